"""The loop that steps an optimizer: its clock, its budget, and resuming it."""

import contextlib
import copy
from collections.abc import Iterator
from dataclasses import dataclass

from qexp.core.arrays import Data
from qexp.core.cost import BudgetSpent, TrainingMeter
from qexp.core.state import State
from qexp.optimizers.base import Bench, Optimizer


@dataclass(init=False, eq=False)
class OptimizerLoop(State):
    """Steps an optimizer until its iterations or its budget are spent, or it is done.

    Training inside a learned twin uses this class as it is. A run's `TrainingLoop` adds the
    curriculum's stages and the learning curve.

    Args:
        optimizer: It has been set up with `bench`.
        bench: Its meter holds the budget, and its schedule is the clock that this loop moves.
    """

    meter: TrainingMeter
    iteration: int = 0
    #: The iterations that took no env step under a budget, as with an exact fitness.
    idle: int = 0

    def __init__(self, optimizer: Optimizer, bench: Bench) -> None:
        self.optimizer, self.bench, self.meter = optimizer, bench, bench.meter
        self.schedule, self._budget = bench.schedule, bench.meter.budget
        #: Whether the optimizer has a state, which it may lack if the budget was very small.
        self.started = False
        #: Whether a callback has asked for the end.
        self.halted = False

    def step(self) -> None:
        """Run one iteration, having started the optimizer if need be, and move the clock."""
        steps = self.meter.steps
        with self._within_budget():
            self._start()
            self._step_optimizer()
        self.iteration += 1
        if self._budget.is_set and self.meter.steps == steps:
            self.idle += 1
        self._read_clock()

    @property
    def stopped_by(self) -> str | None:
        """Why training is over, as result.json says it, or None while it goes on."""
        budget, total = self._budget, self.schedule.total
        most = budget.iterations if budget.is_set else total
        # Iterations that take no steps would never spend a budget of steps.
        stalled = budget.seconds is None and self.idle >= total
        if (most is not None and self.iteration >= most) or stalled or not total:
            return "iterations"
        if self.started and self.schedule.in_last_stage and self.optimizer.done:
            return "early_stop"
        kept_back = self.optimizer.steps_kept_back if self.started else 0
        if self.meter.left > kept_back:
            return "callback" if self.halted else None
        if self.meter.steps + kept_back >= self.meter.most_steps:
            return "budget.env_steps"
        return budget.time_key

    def _start(self) -> None:
        if not self.started:
            self.optimizer.start()
            self._begin_stage()
            self.started = True

    def _begin_stage(self) -> None:
        self.optimizer.stage_changed(max(1, round(self.schedule.planned)))

    def _step_optimizer(self) -> None:
        self.optimizer.step()

    @contextlib.contextmanager
    def _within_budget(self) -> Iterator[None]:
        """End the work inside quietly when the budget runs out."""
        is_limited = self._budget.is_set or self._budget.cutoff
        policy, guarded = self.bench.policy, is_limited and not self.optimizer.keeps_budget
        before = copy.deepcopy(policy.parameters()) if guarded else None
        try:
            yield
        except BudgetSpent:
            # The policy may be a trial that the optimizer had no steps left to judge.
            if before is not None:
                policy.load(before)

    def _read_clock(self) -> None:
        """Set the schedule by whichever limit is nearest to being reached."""
        budget, total = self._budget, self.schedule.total
        if not budget.is_set:
            self.schedule.now = self.iteration
            return
        counted = total * self.iteration / budget.iterations if budget.iterations else 0
        idle = self.idle if budget.seconds is None else 0
        self.schedule.now = max(total * self.meter.share_spent, counted, idle)

    def state(self) -> Data:
        """Return the loop's own fields, with the policy's parameters and the optimizer's state."""
        self.meter.settle()
        return super().state() | {
            "policy": self.bench.policy.parameters(),
            "optimizer": self.optimizer.state() if self.started else None,
        }

    def restore(self, state: Data) -> None:
        """Go on from `state`. Steps that are played again to get there are not counted again."""
        super().restore(state)
        self.bench.policy.load(state["policy"])
        self.started = state["optimizer"] is not None
        if self.started:
            with self.meter.off_budget():
                self.optimizer.restore(state["optimizer"])
        self.meter.restore(state["meter"])
        self.meter.start_clock()
        # The steps of a first validation move the clock only once an iteration is over.
        if self.iteration:
            self._read_clock()
