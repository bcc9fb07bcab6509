"""Curricula as schedules over the keys of the env and the optimizer."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from qexp.core.arrays import Data
from qexp.core.component import Component, Settings
from qexp.core.errors import InputError
from qexp.core.nested import differing, merged
from qexp.curricula.stage_evaluator import StageEvaluator
from qexp.envs.task import Task


@dataclass(kw_only=True, eq=False)
class Stage(Settings):
    """One stretch of training, with its own values for keys of the env and the optimizer."""

    #: The share of the iterations, or of the budget, after which this stage begins.
    at: Annotated[float, Field(ge=0, lt=1)]
    env: dict[str, Any] = field(default_factory=dict)
    optimizer: dict[str, Any] = field(default_factory=dict)

    def applied_to(self, task: Task) -> Task:
        """Also keeps what the task worked out, such as a map in place of its file's path."""
        if not self.env:
            return task
        changed = task.changed(self.env)
        self.env = merged(self.env, differing(task.settings(), changed.settings()))
        # A key that was used up, such as the path, is stored as the task left it.
        self.env |= {key: None for key in self.env if getattr(changed, key, 0) is None}
        return changed


@dataclass(kw_only=True, eq=False)
class Curriculum(Component):
    """Stages that follow each other at fixed times."""

    stages: Annotated[list[Stage], Field(min_length=1, max_length=100)]

    def tasks(self, task: Task) -> list[Task]:
        """Each stage's task. The last is the one that is tested."""
        starts = [stage.at for stage in self.stages]
        if starts[0] != 0 or starts != sorted(set(starts)):
            raise InputError(f"curriculum.stages begin at {starts}. Let them start at 0 and rise.")
        try:
            tasks = [stage.applied_to(task) for stage in self.stages]
        except InputError as error:
            raise InputError(
                f"curriculum={self.name} does not fit env={task.name}: {error} "
                "Use curriculum=none, or correct the stages. The shipped stages fit any grid, "
                "such as env=grid_5x4."
            ) from error
        return tasks

    def levelled_off(self, progress: list[float]) -> bool:
        """Whether to leave a stage early, given the learner's progress at each log within it."""
        return False

    def next_stage(self, stage: int, progress: list[float], evaluator: StageEvaluator) -> int:
        """Asked at each point of the curve. It may go back, but not to a stage whose time is up."""
        return stage + self.levelled_off(progress)

    def state(self) -> Data:
        """What a checkpoint must keep."""
        return {}

    def restore(self, state: Data) -> None:
        """Take back what `state` gave."""
