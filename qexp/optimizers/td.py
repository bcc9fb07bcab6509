"""Temporal-difference learning, one state-action pair per iteration."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, cast

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import Count, Positive, Share, Whole
from qexp.core.errors import InputError
from qexp.envs.playing.batch import ONLY_SLOT
from qexp.experience.collector import RECENT_EPISODES, Collector, one_by_one
from qexp.experience.starts import ExploringStarts
from qexp.optimizers.base import Bench, Optimizer
from qexp.policies.values import ActionValues, Transition


@dataclass(kw_only=True, eq=False)
class TemporalDifference(Optimizer):
    """Q-learning, from whole episodes or from states that it sets."""

    iterations: Whole | None  # type: ignore[assignment]
    visits: Count
    noisy_visits: Count
    max_iterations: Count
    experience: Literal["auto", "pairs", "episodes"]
    discount: Share
    rate: Positive
    rate_half_life: Positive
    min_rate: Share
    epsilon: Share
    return_steps: Annotated[int, Field(ge=1, le=1000)] = 1

    needs: ClassVar[dict[str, str]] = {"policy": "state-action values"}
    fixed_keys: ClassVar[tuple[str, ...]] = (
        "visits",
        "noisy_visits",
        "max_iterations",
        "experience",
    )
    keeps_budget: ClassVar[bool] = True

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy, task = cast(ActionValues, bench.policy).q_table(), bench.final_task
        if self.experience == "pairs" and not task.can_set_state:
            raise InputError(
                f"optimizer.experience=pairs needs an env whose state can be set, and env="
                f"{task.name} is not one. Use optimizer.experience=episodes."
            )
        self._by_pairs = task.can_set_state and self.experience != "episodes"
        self._wanted, self._numbers = 0, dict[bytes, int]()
        if self.iterations is None:
            states = (
                len(task.transition_model.start)
                if task.transition_model
                else self.policy.states.count
            )
            repeatable = self._by_pairs and task.deterministic
            visits = self.visits if repeatable else self.noisy_visits
            self._wanted = visits * states * len(task.space.actions)
            self.iterations = min(self._wanted, self.max_iterations)

    def keys_without_effect(self) -> dict[str, str]:
        idle, bench = {}, self.bench
        if self.policy.picks_own_actions:
            idle["epsilon"] = f"policy={bench.policy.name} explores in its own way"
        elif self._by_pairs:
            idle["epsilon"] = "each action is tried in turn (see optimizer.experience)"
        if self._by_pairs and bench.task.deterministic and bench.final_task.deterministic:
            idle |= dict.fromkeys(
                ("rate_half_life", "min_rate", "noisy_visits"), "outcomes never vary"
            )
        elif not (self._by_pairs and bench.final_task.deterministic):
            idle["visits"] = "optimizer.noisy_visits counts on this env"
        if not self._wanted or bench.meter.budget.is_set:
            keys = "visits", "noisy_visits", "max_iterations"
            idle |= dict.fromkeys(keys, "optimizer.iterations or a budget sets the length")
        return idle

    def binding_cap(self) -> str | None:
        if self.iterations != self.max_iterations or self.bench.meter.budget.is_set:
            return None
        enough = f" This env's states would take {self._wanted:,}." if self._wanted else ""
        return f"optimizer.max_iterations={self.max_iterations} ended the training.{enough}"

    def start(self) -> None:
        self._counts = np.zeros(self.policy.table.shape)
        self._error = 0.0
        self._waiting: list[tuple[Transition, float]] = []
        self._open_collector(None, [])

    def _open_collector(self, earlier: Collector | None, known: list[int]) -> None:
        bench = self.bench
        #: None where it plays whole episodes.
        self._starts: ExploringStarts | None = None
        if self._by_pairs:
            self._starts = ExploringStarts(bench.task, bench.meter, bench.rng, known)
            self._collector = Collector(self._starts, lambda *_: ONLY_SLOT, independent=True)
        else:
            self._collector = one_by_one(bench.task, bench.meter, bench.seed, earlier)

    def stage_changed(self, planned_iterations: int) -> None:
        # What was averaged is about another task, so the rate opens up again.
        np.minimum(self._counts, self.rate_half_life, out=self._counts)
        self._open_collector(self._collector, [*self._starts.known] if self._starts else [])

    def _state_of(self, features: Array) -> int:
        key = features.tobytes()
        if (state := self._numbers.get(key)) is None:
            state = int(self.policy.states.states(features)[0])
            if self._by_pairs:
                self._numbers[key] = state
        return state

    def step(self) -> None:
        starts, bench = self._starts, self.bench
        self._collector.begin(anew=self._by_pairs)
        state = self._state_of(self._collector.features)
        if starts is None or self.policy.picks_own_actions:
            moves = self.policy.explore_moves(state, bench.rng, self._epsilon)
        elif not bench.task.deterministic and bench.rng.random() < 0.5:
            # Noise misleads only by making an action look best, so that one gets half the visits.
            moves = [self.policy.explore(state, bench.rng, 0)]
        else:
            moves = [starts.action]
        teaches, later = self.policy.has_state(self._collector.features), None
        walked = self._walk(state, moves)
        for step in reversed(walked if teaches else []):
            # Watkins's rule: a return goes on only through actions that look best.
            if later and later.moves < self.return_steps and self._looks_best(later):
                reward = step.reward + self.discount * later.reward
                step = later._replace(
                    state=step.state, action=step.action, reward=reward, moves=later.moves + 1
                )
            self._queue(later := step)

    @property
    def _epsilon(self) -> float:
        return max(self.epsilon, 1 - 2 * self.bench.schedule.elapsed)

    def _looks_best(self, step: Transition) -> bool:
        values = self.policy.table[step.state]
        return bool(values[step.action] == values.max())

    def _walk(self, state: int, moves: list[int]) -> list[Transition]:
        """Take these moves, and then the best ones until there are `return_steps`."""
        steps = list[Transition]()

        def instead() -> Array:
            rng, values = self.bench.rng, self.policy.table[state, None]
            return rng.random(values.shape) if rng.random() < self._epsilon else values

        while True:
            planned = len(steps) < len(moves)
            action = moves[len(steps)] if planned else self._next_best(state)
            taken = self._collector.step(np.array([action]), ONLY_SLOT, instead)
            successor = None if taken.terminated.item() else self._state_of(taken.after)
            masks = None if successor is None else taken.next_masks
            allowed = None if masks is None else np.flatnonzero(masks).tolist()
            action, reward = taken.actions.item(), taken.rewards.item()
            steps.append(Transition(state, action, reward, successor, allowed))
            self.policy.note(steps[-1])
            if successor is None or len(steps) >= max(len(moves), self.return_steps):
                return steps
            if taken.truncated.item() or not self.bench.meter.left:
                return steps
            state = successor

    def _next_best(self, state: int) -> int:
        if self.policy.picks_own_actions:
            return int(self.policy.table[state].argmax())
        return self.policy.explore(state, self.bench.rng, 0)

    def _queue(self, step: Transition) -> None:
        bench, rate, pair = self.bench, self.rate, (step.state, step.action)
        # Knowing that outcomes never vary takes the model, which episodes alone do not give.
        if not (self._by_pairs and bench.task.deterministic):
            slowing = self.rate_half_life / (self.rate_half_life + self._counts[pair])
            # Falling to nothing over the second half of a stage averages the noise away.
            fading = min(1, max(0.01, 2 * (1 - bench.schedule.elapsed)))
            rate = max(self.min_rate, rate * slowing) * fading
        self._waiting.append((step, float(rate)))
        if len(self._waiting) >= self.policy.lookahead:
            self._learn_waiting()
        self._counts[pair] += 1
        bench.cost.updates += 1

    def _learn_waiting(self) -> None:
        if self._waiting:
            self.policy.prepare([transition for transition, _ in self._waiting])
        for transition, rate in self._waiting:
            error = self.policy.learn(transition, self.discount**transition.moves, rate)
            self._error += 0.01 * (abs(error) - self._error)
        self._waiting = []

    def report(self) -> dict[str, float]:
        self._learn_waiting()
        self.policy.refresh()
        mean = None if self._starts else self._collector.recent_return(RECENT_EPISODES)
        return {
            "train/mean": self.bench.training_return(counted=False) if mean is None else mean,
            "train/progress": float(self.policy.table.max(axis=1).mean()),
            "train/td_error": self._error,
        }

    def state(self) -> Data:
        return {
            "counts": self._counts,
            "error": self._error,
            "waiting": self._waiting,
            "source": (self._starts or self._collector).state(),
        }

    def restore(self, state: Data) -> None:
        self.start()
        self._counts, self._error = state["counts"], state["error"]
        self._waiting = [(Transition(*step), rate) for step, rate in state["waiting"]]
        (self._starts or self._collector).restore(state["source"])
