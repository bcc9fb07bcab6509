"""Policy distillation: fitting a tree or sharp rules to a teacher's decisions.

Rules are fitted with DAgger: Ross, Gordon and Bagnell, "A Reduction of Imitation Learning and
Structured Prediction to No-Regret Online Learning" (2011).
"""

import copy
import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import configurable
from qexp.core.cores import one_blas_thread
from qexp.core.deadline import time_limit
from qexp.core.seeds import Stream, episode_seeds
from qexp.core.state import State
from qexp.evaluation.actors import MemorylessActor
from qexp.evaluation.episodes import play
from qexp.optimizers.base import Bench, Optimizer
from qexp.optimizers.model_selection import ModelSelection, ScoredPolicy, is_no_worse
from qexp.optimizers.selector import VALIDATIONS
from qexp.policies.base import Policy
from qexp.policies.capabilities import Imitator

VALIDATION_EPISODES = 100


@dataclass(eq=False)
class _Progress(State):
    """The samples so far, and the fits to them."""

    #: Observations as [sample, feature], and the teacher's decision for each.
    features: Array
    actions: Array
    #: Keeps the fit with the best validation return and, among equals, the smallest.
    selection: ModelSelection
    #: The parameters of the latest fit, which plays the next round of DAgger.
    latest: Data | None = None
    rounds: int = 0
    #: How many batches of episode seeds have been drawn.
    draws: int = 0


@configurable
class Distill(Optimizer):
    """Each iteration gathers its share of the samples, and the policy is fitted to all so far.

    The teacher plays the episodes. A policy that `asks_again` plays the later ones itself, while
    the teacher labels what it sees, and its best fit by validation is kept.
    """

    teacher: str
    samples: Annotated[int, Field(ge=1, le=10**7)]
    criterion: Literal["entropy", "gini"]
    needs: ClassVar[dict[str, str]] = {"policy": "a tree"}
    fixed_keys = ("teacher",)
    finite_choice = True
    keeps_budget = True

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy = bench.policy_as(Imitator)  # type: ignore[type-abstract]
        self._teacher: Policy | None = None

    def keys_without_effect(self) -> dict[str, str]:
        return {"criterion": "it is for trees"} if self.policy.asks_again else {}

    def start(self) -> None:
        space = self.policy.space
        actions = np.empty(0, int) if space.actions else np.empty((0, self.policy.head.width))
        features = np.empty((0, len(space.features)))
        self._progress = _Progress(features, actions, ModelSelection(is_no_worse))

    def stage_changed(self, planned_iterations: int) -> None:
        self._progress.selection.forget_scores()

    def step(self) -> None:
        bench, policy, progress = self.bench, self.policy, self._progress
        progress.rounds += 1
        if progress.latest is not None:
            policy.load(progress.latest)
        teacher = self._teacher = self._teacher or bench.teacher()
        # Where later rounds teach something new, each gets its share of a budget.
        share = 1 / max(2, self.iterations - progress.rounds + 2) if policy.asks_again else 1
        # The meter stops this work, which is of use half done. A teacher may move its deadline.
        with time_limit(math.inf):
            with bench.meter.portion(share):
                wanted = math.ceil(self.samples * progress.rounds / max(1, self.iterations))
                self._gather(teacher, wanted)
            if not len(progress.features):
                return
            seed = int(bench.rng.integers(2**31))
            with time_limit(share * bench.meter.seconds_left), one_blas_thread():
                policy.imitate(progress.features, progress.actions, self.criterion, seed)
            bench.cost.updates += 1
            if policy.asks_again:
                self._keep_the_best()

    def _gather(self, teacher: Policy, wanted: int) -> None:
        """Play real episodes until there are `wanted` samples in all, or the budget is spent."""
        bench, progress, episodes = self.bench, self._progress, 1
        real = bench.task.copies(bench.meter)
        space = self.policy.space

        def choice(features: Array) -> Array:
            """Return the teacher's decisions, in the student's space, which may be coarser."""
            decided = teacher.decide(features)
            if space.controls is None:
                return decided
            rows = teacher.space.action_rows(decided)
            return space.nearest_choice(rows) if space.actions else rows

        expert = MemorylessActor(choice, teacher.preferences)
        while (missing := wanted - len(progress.features)) > 0 and bench.meter.left:
            progress.draws += 1
            seeds = episode_seeds(bench.seed, Stream.TRAIN, episodes, progress.draws)
            if progress.latest is None:
                played = play(real, expert, seeds, record=True)
                actions = played.taken
            else:
                played = play(real, self.policy.actor(), seeds, record=True)
                masks = played.masks if len(played.masks) else None
                actions = expert.act(played.visited, masks, played.episodes)
            progress.features = np.concatenate([progress.features, played.visited[:missing]])
            progress.actions = np.concatenate([progress.actions, actions[:missing]])
            episodes = max(1, (missing - played.steps) * episodes // max(1, played.steps))

    def _keep_the_best(self) -> None:
        bench, policy, progress = self.bench, self.policy, self._progress
        progress.latest = copy.deepcopy(policy.parameters())
        episodes = max(1, bench.affordable(VALIDATION_EPISODES, VALIDATIONS))
        seeds = bench.task.episode_seeds(bench.seed, Stream.VALIDATION, episodes)
        mean = bench.objective()(policy.as_candidates(), seeds).returns.mean()
        score = -np.inf if np.isnan(mean) else float(mean)
        progress.selection.offer(
            ScoredPolicy(progress.latest, score=score, preference=-policy.size)
        )
        policy.load(progress.selection.best.parameters)

    @property
    def done(self) -> bool:
        return self._progress.rounds >= self.iterations

    @property
    def keeps_best(self) -> bool:
        return self.policy.asks_again

    def _agreement(self) -> dict[str, float]:
        """Measure how well the policy matches the teacher on the samples: accuracy, or else R²."""
        actions, decided = self._progress.actions, self.policy.decide(self._progress.features)
        if self.policy.space.actions:
            return {"accuracy": float((decided == actions).sum() / max(1, len(decided)))}
        from sklearn.metrics import r2_score

        return {"r2": float(r2_score(actions, decided)) if len(decided) > 1 else 0.0}

    def report(self) -> dict[str, float]:
        scores = {"mean": self.bench.training_return(counted=False)} | self._agreement()
        return {f"train/{name}": score for name, score in scores.items()}

    def finish(self) -> Data:
        return self._agreement() | {"samples": len(self._progress.features)}

    def state(self) -> Data:
        return self._progress.state()

    def restore(self, state: Data) -> None:
        self.start()
        self._progress.restore(state)
