"""Fitting a CART tree to a teacher's decisions, as the rule-system paper's baseline does."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, cast

import numpy as np
from pydantic import Field

from qexp.core.arrays import Data
from qexp.core.seeds import Stream, episode_seeds
from qexp.evaluation.episodes import Arena
from qexp.optimizers.base import Bench, Optimizer
from qexp.policies.base import Policy
from qexp.policies.tree import Splits, Tree


@dataclass(kw_only=True, eq=False)
class Distill(Optimizer):
    """Each iteration gathers its share of the samples, and the tree is fitted to all so far."""

    teacher: str
    samples: Annotated[int, Field(ge=1, le=10**7)]
    criterion: Literal["entropy", "gini"]

    needs: ClassVar[dict[str, str]] = {"policy": "a tree"}

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy = cast(Tree, bench.policy)
        self._teacher: Policy | None = None

    def start(self) -> None:
        self._features = np.empty((0, len(self.policy.space.features)))
        self._actions = np.empty(0, int)
        self._rounds = self._draws = 0

    def step(self) -> None:
        teacher = self._teacher = self._teacher or self.bench.teacher()
        self._rounds += 1
        wanted = -(-self.samples * self._rounds // self.iterations)
        arena, seen = Arena(self.bench.task.spec, self.bench.task.space), [self._features]
        episodes = 1
        while (missing := wanted - sum(map(len, seen))) > 0:
            self._draws += 1
            played = arena.play(
                teacher.decide,
                episode_seeds(self.bench.seed, Stream.TRAIN, episodes, self._draws),
                record=True,
            )
            seen.append(played.visited[:missing])
            self.bench.cost.env_steps += played.steps
            episodes = max(1, (missing - played.steps) * episodes // played.steps)
        self._features = np.concatenate(seen)
        self._actions = teacher.decide(self._features)
        self._fit()

    def _fit(self) -> None:
        from sklearn.tree import DecisionTreeClassifier

        seed = int(self.bench.rng.integers(2**31))
        tree = DecisionTreeClassifier(
            criterion=self.criterion, max_depth=self.policy.max_depth, random_state=seed
        )
        self.policy.splits = Splits.from_classifier(tree.fit(self._features, self._actions))
        self.bench.cost.updates += 1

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
