"""Fitting a policy to a teacher's decisions: a tree as in the rule-system paper, or sharp rules."""

import copy
import functools
import math
import time
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, cast

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.cores import one_blas_thread
from qexp.core.deadline import time_limit
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.spaces.space import Space
from qexp.evaluation.actors import MemorylessActor
from qexp.evaluation.episodes import play
from qexp.optimizers.base import Bench, Optimizer
from qexp.optimizers.selector import VALIDATIONS
from qexp.policies.base import Policy
from qexp.policies.capabilities import Imitator

VALIDATION_EPISODES = 100


def _teachers_choice(teacher: Policy, space: Space, features: Array) -> Array:
    """The teacher may have continuous actions, or other levels of them."""
    decided = teacher.decide(features)
    if space.controls is None:
        return decided
    rows = teacher.space.action_rows(decided)
    return space.nearest_choice(rows) if space.actions else rows


@dataclass(kw_only=True, eq=False)
class Distill(Optimizer):
    """Each iteration gathers its share of the samples, and the policy is fitted to all so far.

    One that `asks_again` plays the later rounds itself, which is Ross, Gordon and Bagnell's DAgger.
    Its best round by validation is kept.
    """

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
        self._asks_again = self.policy.asks_again
        self._teacher: Policy | None = None

    def keys_without_effect(self) -> dict[str, str]:
        return {"criterion": "it is for trees"} if self._asks_again else {}

    def start(self) -> None:
        self._features = np.empty((0, len(self.policy.space.features)))
        space = self.policy.space
        self._actions = np.empty(0, int) if space.actions else np.empty((0, self.policy.head.width))
        self._rounds = self._draws = 0
        #: The latest fit's parameters, and the best one's with its rank.
        self._latest: Data | None = None
        self._best: tuple[Data, list[float]] | None = None

    def stage_changed(self, planned_iterations: int) -> None:
        self._best = None

    def step(self) -> None:
        self._rounds += 1
        if self._latest is not None:
            self.policy.load(self._latest)
        teacher = self._teacher = self._teacher or self.bench.teacher()
        # The meter stops this work, which is of use half done. A teacher may move its deadline.
        with time_limit(math.inf):
            self._learn_from(teacher)

    def _learn_from(self, teacher: Policy) -> None:
        # Where later rounds teach something new, each gets its share of a budget.
        share = 1 / max(2, self.iterations - self._rounds + 2) if self._asks_again else 1
        with self.bench.meter.portion(share):
            self._gather(teacher, -(-self.samples * self._rounds // max(1, self.iterations)))
        if len(self._features):
            seed = int(self.bench.rng.integers(2**31))
            seconds = share * (self.bench.meter.deadline - time.time())
            with time_limit(seconds), one_blas_thread():
                self.policy.imitate(self._features, self._actions, self.criterion, seed)
            self.bench.cost.updates += 1
            if self._asks_again:
                self._keep_the_best()

    def _gather(self, teacher: Policy, wanted: int) -> None:
        bench, seen, episodes = self.bench, [self._features], 1
        real = bench.task.copies(bench.meter)
        advice = functools.partial(_teachers_choice, teacher, self.policy.space)
        adviser = MemorylessActor(advice, teacher.preferences)
        while (missing := wanted - sum(map(len, seen))) > 0 and bench.meter.left:
            self._draws += 1
            seeds = episode_seeds(bench.seed, Stream.TRAIN, episodes, self._draws)
            if self._latest is None:
                played = play(real, adviser, seeds, record=True)
                actions = played.taken
            else:
                played = play(real, self.policy.actor(), seeds, record=True)
                masks = played.masks if len(played.masks) else None
                actions = adviser.act(played.visited, masks, played.episodes)
            seen.append(played.visited[:missing])
            self._actions = np.concatenate([self._actions, actions[:missing]])
            episodes = max(1, (missing - played.steps) * episodes // max(1, played.steps))
        self._features = np.concatenate(seen)

    def _keep_the_best(self) -> None:
        bench, policy = self.bench, self.policy
        self._latest = copy.deepcopy(policy.parameters())
        episodes = max(1, bench.affordable(VALIDATION_EPISODES, VALIDATIONS))
        seeds = bench.task.episode_seeds(bench.seed, Stream.VALIDATION, episodes)
        score = bench.objective()(policy.as_candidates(), seeds).returns.mean()
        rank = [-np.inf if np.isnan(score) else float(score), -policy.size]
        if self._best is None or rank >= self._best[1]:
            self._best = self._latest, rank
        policy.load(self._best[0])

    @property
    def done(self) -> bool:
        return self._rounds >= self.iterations

    @property
    def keeps_best(self) -> bool:
        return self._asks_again

    def _agreement(self) -> dict[str, float]:
        """The share of the teacher's choices that the policy makes, or of its numbers' variance."""
        decided = self.policy.decide(self._features)
        if self.policy.space.actions:
            return {"accuracy": float((decided == self._actions).sum() / max(1, len(decided)))}
        from sklearn.metrics import r2_score

        return {"r2": float(r2_score(self._actions, decided)) if len(decided) > 1 else 0.0}

    def report(self) -> dict[str, float]:
        scores = {"mean": self.bench.training_return(counted=False)} | self._agreement()
        return {f"train/{name}": score for name, score in scores.items()}

    def finish(self) -> Data:
        return self._agreement() | {"samples": len(self._features)}

    def state(self) -> Data:
        return {
            "features": self._features,
            "actions": self._actions,
            "counts": [self._rounds, self._draws],
            "fits": [self._latest, self._best],
        }

    def restore(self, state: Data) -> None:
        self._features, self._actions = state["features"], state["actions"]
        self._rounds, self._draws = state["counts"]
        self._latest, self._best = state["fits"]
