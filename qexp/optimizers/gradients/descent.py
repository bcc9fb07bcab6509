"""What every optimizer that follows gradients shares: its step rule, validation and checkpoints."""

import contextlib
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.component import Count, Positive, Share, configurable
from qexp.core.cores import one_blas_thread
from qexp.core.deadline import OutOfTime
from qexp.core.errors import QexpError
from qexp.core.state import State
from qexp.experience.collector import Collector
from qexp.optimizers.base import Bench
from qexp.optimizers.gradients.step_rules import Adam, StepRule
from qexp.optimizers.selector import Selecting
from qexp.policies.vectors import ValueNetwork

#: How many validation episodes are played before a hopeless policy can be dropped.
FIRST_ROUND = 5
#: The most numbers that a batch or a replay buffer may hold.
MAX_NUMBERS = 10**8
#: Adam moves a weight by about its learning rate in each update, so only divergence gets this far.
MAX_WEIGHT = 1e4
#: Under a budget of seconds, a validation is due after this share, however few the iterations.
MAX_SHARE_UNVALIDATED = 0.15


@dataclass(eq=False)
class Learner(State):
    """What a gradient method has learned so far. Each method adds fields of its own."""

    #: It holds the latest weights of the policy.
    actor: StepRule
    collector: Collector = field(init=False)
    #: How many iterations the current curriculum stage has had.
    age: int = field(default=0, init=False)
    #: The metrics of the latest update.
    diagnostics: dict[str, float] = field(default_factory=dict, init=False)


@configurable
class Descent(Selecting):
    """The base of `ppo`, `reinforce`, `sac` and `ddqn`.

    A subclass makes `self.learner` in `start`, and improves it in `_learn`. The learner has the
    latest weights, while the policy holds the best that validation has seen.
    """

    learning_rate: Positive
    validate_every: Count
    anneal: bool = False
    #: Shares of the budget after which to validate, in place of `validate_every`.
    validate_at: list[Share] = field(default_factory=list)

    needs: ClassVar[dict[str, str]] = {"policy": "a network"}
    finds_scale = False

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy = bench.policy_as(ValueNetwork)  # type: ignore[type-abstract]
        self.learner: Learner
        self._validated_at = 0.0

    def policy_step_rule(self, weights: Array) -> StepRule:
        """Make the step rule that trains `weights`, which are a copy of the policy's."""
        return Adam(weights, self.policy.rate_scales)

    @abstractmethod
    def _learn(self) -> None:
        """Collect one iteration's experience, and learn from it."""

    def _update_policy(self, gradient: Array, features: Array) -> None:
        """Take one step down the gradient of a loss, which was worked out on `features`."""
        self.learner.actor.descend(gradient, self._annealed(self.learning_rate), features)

    def _annealed(self, learning_rate: float) -> float:
        if self.anneal:
            return learning_rate * (1 - self.bench.schedule.elapsed)
        return learning_rate

    def _begin_selection(self) -> None:
        goal, seldom = self.bench.task.reward_threshold, self._validates_by_share
        self.selector.begin_task(self.bench.objective(), FIRST_ROUND, goal, seldom=seldom)

    @property
    def _validates_by_share(self) -> bool:
        return bool(self.validate_at) and self.bench.meter.budget.is_set

    def keys_without_effect(self) -> dict[str, str]:
        reasons = super().keys_without_effect()
        if self._validates_by_share:
            reasons["validate_every"] = "optimizer.validate_at is not empty"
        elif self.validate_at:
            reasons["validate_at"] = "there is no budget"
        return reasons

    def stage_changed(self, planned_iterations: int) -> None:
        self.learner.age, bench = 0, self.bench
        self._begin_selection()
        # Validating random weights could take all the time that there is.
        is_trained = bench.warm or bench.cost.updates > 0
        is_expensive = bench.meter.budget.seconds is not None or self._validates_by_share
        self._offer(validated=is_trained or not is_expensive)

    def step(self) -> None:
        learner, meter, schedule = self.learner, self.bench.meter, self.bench.schedule
        steps_before, share_before = meter.steps, meter.share_spent
        with one_blas_thread(), np.errstate(all="ignore"), contextlib.suppress(OutOfTime):
            self._learn()
        if not abs(learner.actor.weights).max() < MAX_WEIGHT:
            raise QexpError(
                "Training diverged: the policy's weights have run away. Lower "
                "optimizer.learning_rate."
            )
        learner.age += 1
        due = self._is_due(share_before) and self.selector.within_share
        self._offer(validated=False)
        is_last = schedule.age + 1 == schedule.planned
        if due or is_last or self.selector.is_last_chance(meter.steps - steps_before):
            self._validated_at = meter.share_spent
            # A validation that would take most of the time that is left is given up.
            with meter.portion(0.5 if meter.budget.seconds else 1):
                self._offer(validated=True)

    def _is_due(self, share_before: float) -> bool:
        """Return whether to validate after an iteration that began at this share of the budget."""
        meter = self.bench.meter
        if self._validates_by_share:
            return any(share_before < share <= meter.share_spent for share in self.validate_at)
        if meter.budget.seconds and meter.share_spent > self._validated_at + MAX_SHARE_UNVALIDATED:
            return True
        return self.learner.age % self.validate_every == 0

    def _offer(self, validated: bool) -> None:
        """Put the learner's weights into the policy, unless the policy's have scored better."""
        weights = self.learner.actor.weights
        alone = self.policy.candidates(weights[None].astype(float)) if validated else None
        self.selector.challenge(weights, alone, -np.inf, self.learner.age)
        self.policy.weights[:] = self.selector.best.parameters

    @property
    def keeps_best(self) -> bool:
        return self.selector.race is not None

    def report(self) -> dict[str, float]:
        metrics = self.selector.metrics()
        mean = self.learner.collector.recent_return()
        if mean is None:
            mean = metrics.get("validation/mean")
        if mean is None:
            mean = self.bench.training_return(counted=False)
        return {"train/mean": mean} | metrics | self.learner.diagnostics

    def state(self) -> Data:
        return self.learner.state() | {"selector": self.selector.state()}

    def restore(self, state: Data) -> None:
        self.start()
        self._restore_learner(state)
        self._begin_selection()
        self.selector.restore(state["selector"])

    def _restore_learner(self, state: Data) -> None:
        self.learner.restore(state)
