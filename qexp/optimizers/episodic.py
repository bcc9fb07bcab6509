"""Learning from whole episodes that are either rewarded or not."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, cast

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.cost import BudgetSpent
from qexp.core.errors import InputError
from qexp.core.seeds import Stream
from qexp.envs.playing.batch import ONLY_SLOT
from qexp.envs.playing.transition_batch import TransitionBatch
from qexp.envs.task import KNOWN_OUTCOMES
from qexp.evaluation.actors import Actor
from qexp.evaluation.episodes import play
from qexp.evaluation.exact import action_tables, exact_return
from qexp.evaluation.rewarded import Rewarded
from qexp.optimizers.base import Bench, Optimizer
from qexp.policies.projective import Projective


class _Scripted(Actor):
    """Takes a fixed sequence of actions in one episode, whatever it observes."""

    def __init__(self, actions: list[int]) -> None:
        self._actions = iter(actions)

    def act(self, features: Array, masks: Array | None, slots: Array) -> Array:
        return np.array([next(self._actions)])


@dataclass(kw_only=True, eq=False)
class Episodic(Optimizer):
    """An iteration is any oracle calls, and then one ordinary episode that checks their result.

    It keeps to one start of the env until an episode from there is rewarded.
    """

    learnt: Annotated[float, Field(gt=0, lt=1)]
    early_stop: bool

    needs: ClassVar[dict[str, str]] = {"policy": "whole episodes"}
    keeps_budget: ClassVar[bool] = True

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy = cast(Projective, bench.policy)
        if not all(
            task.transition_model and task.deterministic for task in (bench.task, bench.final_task)
        ):
            raise InputError(
                f"optimizer={self.name} needs {KNOWN_OUTCOMES}. Leave out twin= and curriculum=."
            )

    def start(self) -> None:
        self._episodes = self._rewards = self._failures = 0

    def stage_changed(self, planned_iterations: int) -> None:
        self._failures = 0
        self._open_task()

    def _open_task(self) -> None:
        task, meter = self.bench.task, self.bench.meter
        if task.transition_model is None or not task.deterministic:
            raise InputError(f"optimizer={self.name} needs {KNOWN_OUTCOMES}, in every stage.")
        meter.note_access("model")
        self._model, self._batch = (
            task.transition_model,
            TransitionBatch(task.transition_model, task.space, meter, width=1),
        )
        self._rows = self.policy.states.states(task.transition_model.features)
        slack = (
            0
            if task.reward_threshold is None
            else max(0, task.transition_model.optimum - task.reward_threshold)
        )
        self._rewarded = Rewarded(task.transition_model, slack)
        self._weigh()

    def _weigh(self) -> None:
        model, rewarded = self._model, self._rewarded
        rewarded.weigh(self.policy.table[self._rows])
        starts = np.flatnonzero(model.start)
        self._chance = float(model.start[starts] @ list(map(rewarded.chance, starts.tolist())))
        (actions,) = action_tables(self.policy.as_candidates(), model, self.policy.space)
        self._return = exact_return(model, actions)
        self._seed = self.bench.task.episode_seeds(self.bench.seed, Stream.TRAIN, 1, self._rewards)

    def step(self) -> None:
        bench, policy, rewarded, batch = self.bench, self.policy, self._rewarded, self._batch
        batch.reset(self._seed, ONLY_SLOT)
        start = batch.state_in(0)
        calls = self._affordable(policy.oracle_calls(self._failures, rewarded, bench.rng))
        actions = policy.propose(rewarded, start, calls, bench.rng)
        # In superposition no episode can end early, so each takes the whole step limit.
        bench.meter.take(calls * policy.episodes_per_call * rewarded.horizon, batch.path)
        bench.cost.oracle_calls += calls
        self._episodes += calls * policy.episodes_per_call + 1
        played = play(batch, _Scripted(actions), self._seed, record=True)
        if np.isnan(played.returns[0]):
            raise BudgetSpent
        self._failures += 1
        if rewarded.holds(start, played.returns[0]):
            policy.reinforce(played.visited, played.taken.tolist())
            self._rewards, self._failures = self._rewards + 1, 0
            bench.cost.updates += 1
            self._weigh()

    def _affordable(self, calls: int) -> int:
        """As many as leave the budget one ordinary episode."""
        episodes = max(0, self.bench.meter.left / self._rewarded.horizon - 1)
        return int(min(calls, episodes / max(1, self.policy.episodes_per_call)))

    @property
    def done(self) -> bool:
        mark = self.bench.task.reward_threshold
        is_solved = mark is None or self._return >= min(mark, self._model.optimum)
        return self.early_stop and self._chance >= self.learnt and is_solved

    def report(self) -> dict[str, float]:
        counts = {"train/episodes": self._episodes, "train/chance": self._chance}
        return {"train/mean": self._return, **counts}

    def finish(self) -> Data:
        calls = " with those of the oracle calls" * bool(self.bench.cost.oracle_calls)
        note = (
            f"{self._episodes:,} episodes{calls}; the chance of a reward is now {self._chance:.3g}"
        )
        return {"episodes": self._episodes, "chance": self._chance, "note": note}

    def state(self) -> Data:
        return {"counts": [self._episodes, self._rewards, self._failures]}

    def restore(self, state: Data) -> None:
        self._episodes, self._rewards, self._failures = state["counts"]
        self._open_task()
