"""Learning from whole episodes that are either rewarded or not.

It is the hybrid agent of Saggio et al., "Experimental quantum speed-up in reinforcement learning
agents" (2021), whose oracle calls are rounds of amplitude amplification.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from qexp.core.arrays import Data
from qexp.core.component import configurable
from qexp.core.cost import BudgetSpent
from qexp.core.errors import InputError
from qexp.core.seeds import Stream
from qexp.core.state import State
from qexp.envs.playing.batch import ONLY_SLOT
from qexp.envs.playing.transition_batch import TransitionBatch
from qexp.envs.task import KNOWN_OUTCOMES
from qexp.evaluation.exact import action_tables, exact_return
from qexp.evaluation.rewarded import Rewarded
from qexp.optimizers.base import Bench, Optimizer
from qexp.policies.projective import Projective


@dataclass(eq=False)
class EpisodeCounts(State):
    """How many episodes were played, those of the oracle calls included, and how they went."""

    episodes: int = 0
    rewarded: int = 0
    #: The iterations since the last rewarded episode.
    failures: int = 0


@configurable
class Episodic(Optimizer):
    """An iteration is any oracle calls, and then one ordinary episode that checks their result.

    It keeps to one start of the env until an episode from there is rewarded.
    """

    learnt: Annotated[float, Field(gt=0, lt=1)]
    early_stop: bool

    needs: ClassVar[dict[str, str]] = {"policy": "whole episodes"}
    keeps_budget = True

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy = bench.policy_as(Projective)
        if not all(
            task.transition_model and task.deterministic for task in (bench.task, bench.final_task)
        ):
            raise InputError(
                f"optimizer={self.name} needs {KNOWN_OUTCOMES}. Leave out twin= and curriculum=."
            )

    def start(self) -> None:
        self._counts = EpisodeCounts()

    def stage_changed(self, planned_iterations: int) -> None:
        self._counts.failures = 0
        self._open_task()

    def _open_task(self) -> None:
        task, meter = self.bench.task, self.bench.meter
        if (model := task.transition_model) is None or not task.deterministic:
            raise InputError(f"optimizer={self.name} needs {KNOWN_OUTCOMES}, in every stage.")
        meter.note_access("model")
        self._model, self._batch = model, TransitionBatch(model, task.space, meter, width=1)
        self._rows, threshold = self.policy.states.states(model.features), task.reward_threshold
        slack = 0 if threshold is None else max(0, model.optimum - threshold)
        self._rewarded = Rewarded(model, slack)
        self._evaluate()

    def _evaluate(self) -> None:
        """Work out the policy's exact return and probability of a reward, and the next start."""
        model = self._model
        self._probability = self._rewarded.weigh(self.policy.table[self._rows])
        (actions,) = action_tables(self.policy.as_candidates(), model, self.policy.space)
        self._return = exact_return(model, actions)
        self._seed = self.bench.task.episode_seeds(
            self.bench.seed, Stream.TRAIN, 1, self._counts.rewarded
        )

    def step(self) -> None:
        bench, policy, rewarded, batch = self.bench, self.policy, self._rewarded, self._batch
        visited = [batch.reset(self._seed, ONLY_SLOT)]
        start, counts, total = batch.state_in(0), self._counts, 0.0
        # The oracle calls must leave the budget one ordinary episode.
        spare_episodes = max(0, bench.meter.left / rewarded.horizon - 1)
        affordable = spare_episodes / max(1, policy.episodes_per_call)
        calls = int(min(policy.oracle_calls(counts.failures, rewarded, bench.rng), affordable))
        actions = policy.propose(rewarded, start, calls, bench.rng)
        # In superposition no episode can end early, so each takes the whole step limit.
        bench.meter.take(calls * policy.episodes_per_call * rewarded.horizon, batch.path)
        bench.cost.oracle_calls += calls
        counts.episodes += calls * policy.episodes_per_call + 1
        # The actions are known already, and `play` would make an iteration a quarter slower.
        for action in actions:
            if not bench.meter.left:
                raise BudgetSpent
            step = batch.step(np.array([action]), ONLY_SLOT)
            total += step.rewards.item()
            if step.terminated.item() or step.truncated.item():
                break
            visited.append(step.features)
        counts.failures += 1
        if rewarded.holds(start, total):
            policy.reinforce(np.concatenate(visited), actions[: len(visited)])
            counts.rewarded += 1
            counts.failures = 0
            bench.cost.updates += 1
            self._evaluate()

    @property
    def done(self) -> bool:
        threshold = self.bench.task.reward_threshold
        is_solved = threshold is None or self._return >= min(threshold, self._model.optimum)
        return self.early_stop and self._probability >= self.learnt and is_solved

    def report(self) -> dict[str, float]:
        return {
            "train/mean": self._return,
            "train/episodes": self._counts.episodes,
            "train/chance": self._probability,
        }

    def finish(self) -> Data:
        note = f"{self._counts.episodes:,} episodes"
        if self.bench.cost.oracle_calls:
            note += " with those of the oracle calls"
        note += f"; the probability of a reward is now {self._probability:.3g}"
        return {"episodes": self._counts.episodes, "chance": self._probability, "note": note}

    def state(self) -> Data:
        return self._counts.state()

    def restore(self, state: Data) -> None:
        self.start()
        self._counts.restore(state)
        self._open_task()
