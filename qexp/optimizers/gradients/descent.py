"""What every optimizer that follows gradients shares."""

import contextlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np

from qexp.core.component import Count, Positive
from qexp.core.cores import one_blas_thread
from qexp.core.deadline import OutOfTime
from qexp.core.errors import QexpError
from qexp.optimizers.base import Bench
from qexp.optimizers.gradients.adam import Adam
from qexp.optimizers.selector import Selecting
from qexp.policies.vectors import ValueNetwork

FIRST_ROUND = 5
MAX_NUMBERS = 10**8
#: Adam moves a weight by about its rate in each update, so only a runaway gets it this far.
RUNAWAY = 1e4
#: Under a budget of seconds, a validation is due after this share, however few the iterations.
LONGEST_UNJUDGED = 0.15


@dataclass(kw_only=True, eq=False)
class Descent(Selecting, ABC):
    """The policy holds the best weights that validation has seen, and the learner has its own."""

    learning_rate: Positive
    validate_every: Count
    anneal: bool = False

    needs: ClassVar[dict[str, str]] = {"policy": "a network"}
    finds_scale: ClassVar[bool] = False

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy = cast(ValueNetwork, bench.policy)
        #: It holds the learner's weights, and `start` makes it.
        self._adam: Adam
        self._judged_at = 0.0

    @abstractmethod
    def _learn(self) -> None:
        """The work of one iteration."""

    @abstractmethod
    def _recent_return(self) -> float | None: ...

    @property
    def _fading(self) -> float:
        """The share of each learning rate that is left."""
        return 1 - self.bench.schedule.elapsed * self.anneal

    def _open_selector(self) -> None:
        self.open_selector(self.bench.objective(), FIRST_ROUND, self.bench.task.reward_threshold)

    def stage_changed(self, planned_iterations: int) -> None:
        self._age = 0
        self._open_selector()
        bench = self.bench
        # Judging random weights could take all the time that there is.
        is_trained = bench.warm or bench.cost.updates > 0
        self._offer(validated=is_trained or bench.meter.budget.seconds is None)

    def step(self) -> None:
        before = self.bench.meter.steps
        with one_blas_thread(), np.errstate(all="ignore"), contextlib.suppress(OutOfTime):
            self._learn()
        if not abs(self._adam.weights).max() < RUNAWAY:
            raise QexpError(
                "Training diverged: the policy's weights have run away. Lower "
                "optimizer.learning_rate."
            )
        self._age += 1
        schedule, selector, meter = self.bench.schedule, self.selector, self.bench.meter
        overdue = meter.budget.seconds and meter.share_spent > self._judged_at + LONGEST_UNJUDGED
        due = (self._age % self.validate_every == 0 or overdue) and selector.within_share
        self._offer(validated=False)
        is_last = schedule.age + 1 == schedule.planned
        if due or is_last or selector.is_last_chance(meter.steps - before):
            self._judged_at = meter.share_spent
            # A validation that would take most of the time that is left is given up.
            with meter.portion(0.5 if meter.budget.seconds else 1):
                self._offer(validated=True)

    def _offer(self, validated: bool) -> None:
        """The learner's weights replace the policy's unless those have scored better."""
        weights = self._adam.weights
        alone = self.policy.candidates(weights[None].astype(float)) if validated else None
        self.selector.challenge(weights, alone, -np.inf, self._age)
        assert self.selector.best_policy is not None
        self.policy.weights[:] = self.selector.best_policy.genome

    @property
    def keeps_best(self) -> bool:
        return self.selector.race is not None

    def report(self) -> dict[str, float]:
        metrics, recent = self.selector.metrics(), self._recent_return()
        mean = metrics.get("validation/mean") if recent is None else recent
        mean = self.bench.training_return(counted=False) if mean is None else mean
        return {"train/mean": mean} | metrics
