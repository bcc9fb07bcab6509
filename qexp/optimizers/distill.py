"""Fitting a CART tree to a teacher's decisions, as the rule-system paper's baseline does."""

import functools
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, cast

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.space import Space
from qexp.evaluation.episodes import play
from qexp.optimizers.base import Bench, Optimizer
from qexp.policies.base import Policy
from qexp.policies.capabilities import Imitator


def _teachers_choice(teacher: Policy, space: Space, features: Array) -> Array:
    """The teacher may have continuous actions, or other levels of them."""
    decided = teacher.decide(features)
    return space.nearest_choice(teacher.space.action_rows(decided)) if space.controls else decided


@dataclass(kw_only=True, eq=False)
class Distill(Optimizer):
    """Each iteration gathers its share of the samples, and the tree is fitted to all so far."""

    teacher: str
    samples: Annotated[int, Field(ge=1, le=10**7)]
    criterion: Literal["entropy", "gini"]

    needs: ClassVar[dict[str, str]] = {"policy": "a tree"}
    fixed_keys: ClassVar[tuple[str, ...]] = ("teacher",)
    finite_choice: ClassVar[bool] = True
    keeps_budget: ClassVar[bool] = True

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy = cast(Imitator, bench.policy)
        self._teacher: Policy | None = None

    def start(self) -> None:
        self._features = np.empty((0, len(self.policy.space.features)))
        self._actions = np.empty(0, int)
        self._rounds = self._draws = 0

    def step(self) -> None:
        teacher = self._teacher = self._teacher or self.bench.teacher()
        self._rounds += 1
        bench, seen, episodes = self.bench, [self._features], 1
        wanted = -(-self.samples * self._rounds // max(1, self.iterations))
        real = bench.task.copies(bench.meter)
        decide = functools.partial(_teachers_choice, teacher, self.policy.space)
        while (missing := wanted - sum(map(len, seen))) > 0 and bench.meter.left:
            self._draws += 1
            seeds = episode_seeds(bench.seed, Stream.TRAIN, episodes, self._draws)
            played = play(real, decide, seeds, record=True, prefer=teacher.preferences)
            seen.append(played.visited[:missing])
            self._actions = np.r_[self._actions, played.taken[:missing].astype(int)]
            episodes = max(1, (missing - played.steps) * episodes // max(1, played.steps))
        self._features = np.concatenate(seen)
        if len(self._features):
            seed = int(bench.rng.integers(2**31))
            self.policy.imitate(self._features, self._actions, self.criterion, seed)
            bench.cost.updates += 1

    @property
    def done(self) -> bool:
        return self._rounds >= self.iterations

    def _accuracy(self) -> float:
        agree = self.policy.decide(self._features) == self._actions
        return float(agree.sum() / max(1, len(agree)))

    def report(self) -> dict[str, float]:
        return {
            "train/mean": self.bench.training_return(counted=False),
            "train/accuracy": self._accuracy(),
        }

    def finish(self) -> Data:
        return {"accuracy": self._accuracy(), "samples": len(self._features)}

    def state(self) -> Data:
        return {
            "features": self._features,
            "actions": self._actions,
            "counts": [self._rounds, self._draws],
        }

    def restore(self, state: Data) -> None:
        self._features, self._actions = state["features"], state["actions"]
        self._rounds, self._draws = state["counts"]
