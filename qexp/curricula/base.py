"""Curricula as schedules over the keys of the env and the optimizer."""

from dataclasses import field
from typing import Annotated

from pydantic import Field

from qexp.core.arrays import Data
from qexp.core.component import Component, Settings, configurable
from qexp.core.errors import InputError
from qexp.core.nested import differing, merged
from qexp.curricula.stage_evaluator import StageEvaluator
from qexp.envs.task import Task


@configurable
class Stage(Settings):
    """One stretch of training, with its own values for keys of the env and the optimizer."""

    #: The share of the iterations, or of the budget, after which this stage begins.
    at: Annotated[float, Field(ge=0, lt=1)]
    env: Data = field(default_factory=dict)
    optimizer: Data = field(default_factory=dict)

    def applied_to(self, task: Task) -> Task:
        """Apply this stage's `env` keys, and keep what the task makes of them, such as a map.

        Args:
            task: The task as the `env` group gives it.

        Returns:
            The stage's task.
        """
        if not self.env:
            return task
        changed = task.changed(self.env)
        self.env = merged(self.env, differing(task.settings(), changed.settings()))
        # A key that was used up, such as the path, is stored as the task left it.
        self.env |= {key: None for key in self.env if getattr(changed, key, 0) is None}
        return changed


@configurable
class Curriculum(Component):
    """Stages that follow each other at fixed times, unless a subclass leaves them sooner.

    qexp calls `tasks` once, before training. At each point of the learning curve, the training
    loop calls `next_stage`, which by default asks `levelled_off`. A checkpoint keeps `state`.
    """

    stages: Annotated[list[Stage], Field(min_length=1, max_length=100)]

    def tasks(self, task: Task) -> list[Task]:
        """Make each stage's task.

        Args:
            task: The task as the `env` group gives it.

        Returns:
            A task for each stage. The last is the one that is tested.

        Raises:
            InputError: The stages are out of order, or do not fit the env.
        """
        starts = [stage.at for stage in self.stages]
        if starts[0] != 0 or starts != sorted(set(starts)):
            raise InputError(f"curriculum.stages begin at {starts}. Let them start at 0 and rise.")
        try:
            return [stage.applied_to(task) for stage in self.stages]
        except InputError as error:
            raise InputError(
                f"curriculum={self.name} does not fit env={task.name}: {error} "
                "Use curriculum=none, or correct the stages. The shipped stages fit any grid, "
                "such as env=grid_5x4."
            ) from error

    def levelled_off(self, progress: list[float]) -> bool:
        """Decide whether to leave a stage early.

        Args:
            progress: The training return at each point of the curve within the stage.

        Returns:
            Whether the next stage should begin now.
        """
        return False

    def next_stage(self, stage: int, progress: list[float], evaluator: StageEvaluator) -> int:
        """Choose the stage to train in. The training loop asks at each point of the curve.

        Args:
            stage: The number of the current stage.
            progress: The training return at each point of the curve within it.
            evaluator: Plays the policy on any stage's task, at the cost of the run.

        Returns:
            A stage's number. It may be an earlier one, unless that stage's time is up.
        """
        return stage + self.levelled_off(progress)

    def state(self) -> Data:
        """Return what a checkpoint must keep."""
        return {}

    def restore(self, state: Data) -> None:
        """Take back what `state` gave."""
