"""The protocol of the optimizer group."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from qexp.backends.base import Backend
from qexp.core.arrays import Data
from qexp.core.component import Component, Whole
from qexp.core.cost import BudgetSpent, Cost, Meter, TrainingMeter
from qexp.core.seeds import Stream
from qexp.envs.task import Task
from qexp.evaluation.objective import Objective
from qexp.optimizers.schedule import Schedule
from qexp.policies.base import Policy, on_backend
from qexp.policies.protocols import SlowToDecide


@dataclass
class Bench:
    """What an optimizer works with."""

    #: The task of the current curriculum stage.
    task: Task
    final_task: Task
    policy: Policy
    backend: Backend
    seed: int
    #: The only source of chance that an optimizer may use. Checkpoints save it.
    rng: np.random.Generator
    meter: TrainingMeter
    schedule: Schedule
    #: Loads or trains the policy to imitate, for optimizers that have a `teacher` key.
    teacher: Callable[[], Policy]
    #: Whether the policy comes trained, from `init`.
    warm: bool = False
    #: About how many steps an episode takes.
    episode_length: float = 1
    #: Where real steps are rationed, a report's returns that steer nothing are the curve's.
    on_curve: Callable[[], float] | None = None
    _objectives: dict[tuple[Task, Meter, bool, bool], Objective] = field(
        default_factory=dict, init=False
    )

    @property
    def cost(self) -> Cost:
        return self.meter.cost

    def objective(self, *, counted: bool = True, only_gymnasium: bool = False) -> Objective:
        """Plays candidates on the current task. Counted ones are expected to use the backend."""
        meter = self.meter if counted else self.meter.aside
        noisy = counted and self.backend.noisy
        # Where every decision waits for a job, a faster env than the real one gains nothing.
        key = self.task, meter, only_gymnasium or (noisy and self.backend.sends_jobs), not noisy
        if key not in self._objectives:
            self._objectives[key] = Objective(*key)
        return self._objectives[key]

    def training_return(self, episodes: int = 20, *, counted: bool = True) -> float:
        """The policy's mean return on the current task, always on the same episodes.

        Their steps count as cost, and their decisions meet the backend's noise, unless the return
        is only for a report and steers nothing.
        """
        if self.on_curve and (self.meter.lifted or not counted):
            return self.on_curve()
        noisy = counted and self.backend.noisy
        policy = self.policy
        alone = on_backend(policy) if noisy else policy.as_candidates()
        seeds = self.task.episode_seeds(self.seed, Stream.TRAIN, episodes)
        mean = self.objective(counted=counted).mean_return(alone, seeds)
        if np.isnan(mean):
            raise BudgetSpent
        return mean

    def affordable(self, episodes: int, times: float) -> int:
        """At most `episodes`, and so few that the budget covers them `times` over."""
        budget = self.meter.budget
        steps = budget.env_steps or math.inf
        if budget.seconds and isinstance(self.policy, SlowToDecide):
            steps = min(steps, budget.seconds / self.policy.decision_seconds())
        return int(min(episodes, steps / times / self.episode_length))


@dataclass(kw_only=True, eq=False)
class Optimizer(Component, ABC):
    """The loop calls `setup`, then `start` or `restore`, `step` over and over, and `finish`."""

    iterations: Whole

    #: The keys that a curriculum stage may not change.
    fixed_keys: ClassVar[tuple[str, ...]] = ()
    #: Whether it needs a list of actions even where the policy could set continuous ones.
    finite_choice: ClassVar[bool] = False
    #: Whether it keeps to the budget itself. Otherwise a step past the budget raises BudgetSpent,
    #: and the loop puts back the policy from before that iteration.
    keeps_budget: ClassVar[bool] = False
    #: Whether its steps can grow to any size, so that continuous actions need no bounds.
    finds_scale: ClassVar[bool] = True

    def setup(self, bench: Bench) -> None:
        """Check the settings against the other parts, raising InputError. Do no training here."""
        self.bench = bench

    @abstractmethod
    def start(self) -> None:
        """Create the state of a new run."""

    @abstractmethod
    def step(self) -> None:
        """One iteration."""

    @abstractmethod
    def report(self) -> dict[str, float]:
        """Bring `bench.policy` up to date and give metrics, at least `train/mean`."""

    @abstractmethod
    def state(self) -> Data:
        """All that `restore` needs, apart from the policy's parameters and `bench.rng`."""

    @abstractmethod
    def restore(self, state: Data) -> None: ...

    def stage_changed(self, planned_iterations: int) -> None:
        """`bench.task` is new, and is expected to last so long. Also called after `start`."""

    @property
    def done(self) -> bool:
        """Whether the current task is solved well enough to stop early."""
        return False

    @property
    def stops_early(self) -> bool:
        """Whether training should end once the task is solved."""
        return bool(vars(self).get("early_stop"))

    @property
    def teacher_source(self) -> str | None:
        """The value of its `teacher` key, if it imitates another policy."""
        return vars(self).get("teacher")

    @property
    def keeps_best(self) -> bool:
        """Whether `report` puts the best policy so far in place, and not the latest."""
        return False

    def finish(self) -> Data:
        """Put the final policy in place. What it returns is added to `train` in the result.

        If that changes the policy, the loop validates it again, unless this gives the new
        `validation/mean`.
        """
        return {}
