"""One stretch of an optimizer's work, with a clock and a meter of its own."""

import contextlib
import dataclasses

from qexp.core.arrays import Data
from qexp.core.cost import Budget, BudgetSpent, TrainingMeter
from qexp.envs.task import Task
from qexp.optimizers.base import Bench, Optimizer
from qexp.optimizers.schedule import Schedule


class Lesson:
    """`bench` has the policy to train, and says whether it comes trained."""

    def __init__(self, optimizer: Optimizer, bench: Bench, task: Task, budget: Budget) -> None:
        self._optimizer, self._budget, self._iteration = optimizer, budget, 0
        self.meter = task.meter = TrainingMeter(budget=budget)
        total = budget.iterations or optimizer.iterations
        self._schedule = Schedule(total, stage_ends=total)
        own = dataclasses.replace(
            bench, task=task, final_task=task, meter=self.meter, schedule=self._schedule
        )
        optimizer.setup(own)
        self.meter.start_clock()

    def start(self) -> None:
        self._optimizer.start()
        self._optimizer.stage_changed(self._schedule.total)

    def step(self) -> None:
        with contextlib.suppress(BudgetSpent):
            self._optimizer.step()
        self._iteration += 1
        self._read_clock()

    def _read_clock(self) -> None:
        # Without a limit on iterations, only those that take no steps could run on for ever.
        counted = self._iteration * bool(self._budget.iterations or not self.meter.steps)
        self._schedule.now = max(self._schedule.total * self.meter.share_spent, counted)

    @property
    def is_over(self) -> bool:
        return self._schedule.now >= self._schedule.total or self._optimizer.done

    def finish(self, freely: bool) -> None:
        """Leaves the result in the policy. `freely`, pruning it may take steps past the budget."""
        budget = self.meter.off_budget() if freely else contextlib.nullcontext()
        with budget, contextlib.suppress(BudgetSpent):
            self._optimizer.report()
            self._optimizer.finish()

    def state(self) -> Data:
        own = {"iteration": self._iteration, "optimizer": self._optimizer.state()}
        return own | self.meter.state()

    def restore(self, state: Data) -> None:
        self.meter.restore(state)
        with self.meter.off_budget():
            self._optimizer.restore(state["optimizer"])
        self.meter.restore(state)
        self.meter.start_clock()
        self._iteration = state["iteration"]
        self._read_clock()
