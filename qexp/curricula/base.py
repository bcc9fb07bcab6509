"""Curricula as schedules over the env's keys."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from qexp.core.component import Component, Settings
from qexp.core.errors import InputError
from qexp.envs.task import Task


@dataclass(kw_only=True, eq=False)
class Stage(Settings):
    #: The share of the iterations after which this stage begins.
    at: Annotated[float, Field(ge=0, lt=1)]
    env: dict[str, Any] = field(default_factory=dict)


@dataclass(kw_only=True, eq=False)
class Curriculum(Component):
    stages: Annotated[list[Stage], Field(min_length=1, max_length=100)]

    def tasks(self, task: Task) -> list[Task]:
        """Each stage's task. The last is the one that is tested."""
        starts = [stage.at for stage in self.stages]
        if starts[0] != 0 or starts != sorted(set(starts)):
            raise InputError(f"curriculum.stages begin at {starts}. Let them start at 0 and rise.")
        try:
            return [task.changed(stage.env) if stage.env else task for stage in self.stages]
        except InputError as error:
            raise InputError(
                f"curriculum={self.name} does not fit env={task.name}: {error} "
                "Use curriculum=none, a grid such as env=grid_5x4, or stages of your own."
            ) from error

    def levelled_off(self, progress: list[float]) -> bool:
        """Whether to leave a stage early, given the learner's progress at each log within it."""
        return False
