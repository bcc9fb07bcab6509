"""Training parts in memory: stages, the budget and the curve around an optimizer's steps."""

import contextlib
import copy
import functools
import math
import time
from collections.abc import Callable, Iterator

from qexp.core.arrays import Data
from qexp.core.cost import BudgetSpent
from qexp.core.deadline import OutOfTime, seconds_left, time_limit
from qexp.core.errors import InputError, QexpError
from qexp.core.notices import warn
from qexp.curricula.stage_evaluator import StageEvaluator
from qexp.experiment.curve import Curve, Unaffordable
from qexp.experiment.parts import Parts
from qexp.policies.protocols import ReportsMetrics

#: Under a budget of seconds, points are left off the curve once it has taken this share of them.
CURVE_SHARE = 0.1
#: Past a budget of seconds, work has this long to wind up before it is abandoned.
OVERTIME_SECONDS = 1
#: The test, and then the pictures, may take as long as the budget, and at least this long.
LEAST_CONCLUDING_SECONDS = 5


class TrainingLoop:
    """The one training loop. It writes no file, and knows no logger."""

    def __init__(self, parts: Parts) -> None:
        self.parts, self.optimizer, self.meter = parts, parts.trainer, parts.meter
        self.schedule, self._budget = parts.bench.schedule, parts.meter.budget
        self.iteration = self.stage = 0
        self.rows: list[Data] = []
        #: Whether the optimizer has a state, which it may lack if the budget was very small.
        self.started = False
        #: Whether a callback has asked for the end.
        self.halted = False
        self._progress: list[float] = []
        self._idle, self._point, self._on_point, self._curve_seconds = 0, 0, True, 0.0
        total, evaluation = self.schedule.total, parts.settings.evaluation
        self._points = evaluation.points
        self._log_every = max(1, total // evaluation.points)
        begins = [stage.at * total for stage in parts.curriculum.stages]
        self._stage_begins = [*(begins if self._budget.is_set else map(int, begins)), total]
        self.curve = Curve(parts)
        self._stage_evaluator = StageEvaluator(
            parts.training_tasks, parts.policy, parts.meter, parts.settings.seed
        )
        self._generators = parts.bench.rng, parts.backend.rng
        self._first_policy = self.curve.policy_digest()

    def run(self) -> Iterator[Data | None]:
        """Yields each row of metrics, and None before each iteration, when `state` is whole."""
        if not self.started and not self.stopped_by:
            with self._within_budget():
                self.optimizer.start()
                self._enter_stage(0)
                self.started = True
        if not (self.rows or self.iteration or self._progress):
            yield from self._log()
        while not self.stopped_by:
            yield None
            self._iterate()
            if self._is_due():
                yield from self._log()
        if not self.rows or self.rows[-1]["iteration"] != self.iteration:
            yield from self._log()

    @property
    def stopped_by(self) -> str | None:
        budget = self._budget
        most = budget.iterations if budget.is_set else self.schedule.total
        # Iterations that take no steps, as under exact fitness, would never spend a step budget.
        stalled = budget.seconds is None and self._idle >= self.schedule.total
        if (most is not None and self.iteration >= most) or stalled or not self.schedule.total:
            return "iterations"
        if self.started and self._in_last_stage and self.optimizer.done:
            return "early_stop"
        if self.meter.left:
            return "callback" if self.halted else None
        return (
            "budget.env_steps"
            if self.meter.steps >= (budget.env_steps or math.inf)
            else "budget.seconds"
        )

    @property
    def expected_iterations(self) -> int:
        """How many there will be in all. Under a budget this is an estimate."""
        now, total = self.schedule.now, self.schedule.total
        return max(1, round(self.iteration * total / now) if now and self.iteration else total)

    @property
    def seconds_to_conclude(self) -> float:
        """For each piece of work after training. A teacher leaves most time to its student."""
        own = max(self._budget.seconds or math.inf, LEAST_CONCLUDING_SECONDS)
        return min(own, seconds_left() / 3)

    @contextlib.contextmanager
    def if_time_allows(self, work: str) -> Iterator[None]:
        """For work after training that a result can do without."""
        try:
            with time_limit(self.seconds_to_conclude):
                yield
        except OutOfTime:
            warn(f"budget.seconds left no time for {work}.")

    def _in_time(self) -> contextlib.AbstractContextManager[None]:
        return time_limit(max(0, self.meter.deadline - time.time()) + OVERTIME_SECONDS)

    @contextlib.contextmanager
    def _within_budget(self) -> Iterator[None]:
        policy, guarded = self.parts.policy, self._budget.is_set and not self.optimizer.keeps_budget
        before = copy.deepcopy(policy.parameters()) if guarded else None
        try:
            with self._in_time():
                yield
        except BudgetSpent:
            # The policy may be a trial that the optimizer had no steps left to judge.
            if before is not None:
                policy.load(before)

    def _iterate(self) -> None:
        steps = self.meter.steps
        with self._within_budget():
            if (stage := self._stage_due()) != self.stage:
                self._enter_stage(stage)
            self.optimizer.step()
        self.iteration += 1
        self._idle += self._budget.is_set and self.meter.steps == steps
        self._read_clock()

    def _read_clock(self) -> None:
        budget, total = self._budget, self.schedule.total
        if not budget.is_set:
            self.schedule.now = self.iteration
            return
        counted = self.iteration / budget.iterations if budget.iterations else 0
        idle = self._idle if budget.seconds is None else 0
        self.schedule.now = max(total * max(self.meter.share_spent, counted), idle)

    @property
    def _in_last_stage(self) -> bool:
        return self.stage == len(self.parts.tasks) - 1

    def _stage_due(self) -> int:
        """The curriculum chooses at each point of the curve, but no stage outlasts its time."""
        earliest = max(i for i, at in enumerate(self._stage_begins[:-1]) if at <= self.schedule.now)
        last, stage = len(self.parts.tasks) - 1, self.stage
        if self._on_point and earliest < last:
            stage = self.parts.curriculum.next_stage(stage, self._progress, self._stage_evaluator)
        return min(max(stage, earliest), last)

    def _open_stage(self, stage: int, began: float) -> None:
        self.stage, self.parts.bench.task = stage, self.parts.training_tasks[stage]
        vars(self.parts.optimizer).update(self.parts.stage_values[stage])
        self.schedule.stage_began, self.schedule.stage_ends = began, self._stage_begins[stage + 1]

    def _enter_stage(self, stage: int) -> None:
        self._open_stage(stage, self.schedule.now)
        self._progress = []
        self.optimizer.stage_changed(max(1, round(self.schedule.planned)))

    def _is_due(self) -> bool:
        """Whether to log. Points are evenly spaced, and early iterations get more of them."""
        if self._budget.is_set:
            point = int(self.schedule.now / self.schedule.total * self._points)
        else:
            point = self.iteration // self._log_every
        self._on_point, self._point = point > self._point, point
        if (
            self._curve_seconds
            > CURVE_SHARE * (self._budget.seconds or math.inf) * self.meter.share_spent
        ):
            return False
        dense = point < 8 and self.iteration % (1 << max(0, self.iteration.bit_length() - 4)) == 0
        return self._on_point or dense

    def _report(self) -> dict[str, float]:
        if self.started:
            with contextlib.suppress(OutOfTime), self._in_time():
                return self._optimizers_report()
        return {"train/mean": self.parts.bench.training_return(counted=False)}

    def _optimizers_report(self) -> dict[str, float]:
        try:
            metrics: dict[str, float] = self.optimizer.report()
        except BudgetSpent:
            with self.meter.off_budget():
                metrics = self.optimizer.report()
        if "train/mean" not in (metrics or {}):
            raise InputError(
                f"The report method of optimizer={self.optimizer.name} must return a dict of "
                'numbers that has the key "train/mean".'
            )
        return metrics

    def _metrics(self, point: Callable[[], dict[str, float]]) -> dict[str, float]:
        parts = self.parts
        parts.bench.on_curve = (lambda: point()["validation/mean"]) if self.curve.rationed else None
        try:
            metrics = self._report()
            if isinstance(parts.policy, ReportsMetrics):
                metrics = metrics | parts.policy.metrics()
        finally:
            parts.bench.on_curve = None
        if self._on_point:
            self._progress.append(metrics.get("train/progress", metrics["train/mean"]))
        return metrics if self._has_own_validation(metrics) else metrics | point()

    def _has_own_validation(self, metrics: Data) -> bool:
        """Whether the optimizer gave a `validation/mean` that stands in for the curve's."""
        # The curve is free of noise, so it must not replace a score that has met it.
        is_exact = self.parts.task.transition_model is not None and not self.parts.backend.noisy
        return "validation/mean" in metrics and self._in_last_stage and not is_exact

    def _log(self) -> Iterator[Data]:
        """A row, unless its point of the curve would take too many steps."""
        parts, began = self.parts, time.perf_counter()
        place = not self.iteration, bool(self.stopped_by)
        try:
            metrics = self._metrics(functools.cache(lambda: self.curve.point(*place)))
        except Unaffordable:
            return
        metrics |= self.curve.info(last=bool(self.stopped_by))
        if lost := [name for name, value in metrics.items() if not math.isfinite(value)]:
            raise QexpError(
                f"Training diverged: {lost[0]} is {metrics[lost[0]]}. Lower the learning rate."
            )
        self._curve_seconds += (time.perf_counter() - began) * bool(self.rows)
        self.meter.settle()
        spent = {"budget_spent": self.schedule.now / max(1, self.schedule.total)}
        row = {
            "iteration": self.iteration,
            "env_steps": parts.cost.env_steps,
            "updates": parts.cost.updates,
            "seconds": round(parts.cost.seconds, 4),
            "stage": self.stage,
            "size": parts.policy.size,
            **parts.backend.spent(),
            **(spent if self._budget.is_set else {}),
            **metrics,
        }
        self.rows.append(row)
        yield row

    def finish(self) -> tuple[Data, Data]:
        """Put the final policy in place.

        Returns:
            What the optimizer adds to the result, and the final policy's `validation/` metrics.
            Those differ from the last row's if finishing changed the policy, as pruning does.
        """
        extra: Data = {}
        cause, last_on_curve = self.stopped_by or "", self.curve.policy_digest()
        if self.started:
            with self._within_budget():
                extra = self.optimizer.finish()
        metrics = self.rows[-1]
        if self.curve.policy_digest() != last_on_curve:
            own = self._has_own_validation(extra)
            metrics = extra if own else self.curve.point(first=False, last=True)
        metrics = metrics | self.curve.info(last=True)
        self.meter.settle()
        if cause.startswith("budget"):
            self._say_if_too_small(cause)
        return (
            {key: value for key, value in extra.items() if key != "validation/mean"},
            {key: value for key, value in metrics.items() if key.startswith("validation/")},
        )

    def _say_if_too_small(self, budget: str) -> None:
        if self.curve.policy_digest() == self._first_policy:
            outcome = "the policy is still as it began"
        elif self.iteration <= 1 and not hasattr(self.optimizer, "teacher"):
            outcome = "it ran out before one iteration was over"
        else:
            return
        warn(
            f"{budget} is too small for optimizer={self.optimizer.name} here: {outcome}. "
            "Raise it, or choose a smaller policy or a faster backend."
        )

    def state(self) -> Data:
        return self.meter.state() | {
            "iteration": self.iteration,
            "stage": self.stage,
            "rows": self.rows,
            "progress": self._progress,
            "curve": self.curve.state(),
            "curriculum": self.parts.curriculum.state(),
            "schedule": [self.schedule.stage_began, self._idle, self._on_point],
            "generators": [generator.bit_generator.state for generator in self._generators],
            "policy": self.parts.policy.parameters(),
            "backend": self.parts.backend.state(),
            "optimizer": self.optimizer.state() if self.started else None,
        }

    def restore(self, state: Data) -> None:
        """What is played again to get here is not counted again."""
        self.iteration, self.rows = state["iteration"], state["rows"]
        self._progress, self.started = state["progress"], state["optimizer"] is not None
        self.curve.restore(state.get("curve") or self.curve.state())
        self.parts.curriculum.restore(state.get("curriculum", {}))
        began, self._idle, on_point = state["schedule"]
        self._open_stage(state["stage"], began)
        self.parts.policy.load(state["policy"])
        self.meter.restore(state)
        if self.started:
            with self.meter.off_budget():
                self.optimizer.restore(state["optimizer"])
        self.meter.restore(state)
        self.parts.backend.restore(state["backend"])
        for generator, saved in zip(self._generators, state["generators"], strict=True):
            generator.bit_generator.state = saved
        self.meter.start_clock()
        # The steps of a first validation move the clock only once an iteration is over.
        if self.iteration:
            self._read_clock()
            self._is_due()
        self._on_point = on_point
