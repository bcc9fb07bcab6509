"""Tasks whose own keys are the arguments of their env."""

from dataclasses import dataclass, fields
from functools import cached_property

from qexp.core.arrays import Data
from qexp.envs.task import Task


@dataclass(kw_only=True, eq=False)
class KeyedTask(Task):
    """Any values of those keys make a task in its own right, with a mark that follows from them."""

    def arguments(self) -> Data:
        shared = {each.name for each in fields(Task)}
        own = (each.name for each in fields(self) if each.name not in shared)
        return {name: getattr(self, name) for name in own} | self.kwargs

    def usual_threshold(self) -> float | None:
        """Of the env as its arguments lay it out."""
        return None

    @property
    def is_as_laid_out(self) -> bool:
        return not (self.wrappers or self.attributes)

    @cached_property
    def departure(self) -> str | None:
        return None

    @cached_property
    def reward_threshold(self) -> float | None:
        if self.solved is not None or self.transition_model is not None:
            return super().reward_threshold
        return self.usual_threshold() if self.is_as_laid_out else None
