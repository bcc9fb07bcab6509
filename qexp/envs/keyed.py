"""Tasks whose own keys are the arguments of their env."""

from dataclasses import dataclass, fields
from functools import cached_property

from qexp.core.arrays import Data
from qexp.envs.task import Task


@dataclass(kw_only=True, eq=False)
class KeyedTask(Task):
    """A task for any values of its keys, with a reward threshold that follows from them."""

    changed_key = None

    def arguments(self) -> Data:
        shared = {each.name for each in fields(Task)}
        own = (each.name for each in fields(self) if each.name not in shared)
        return {name: getattr(self, name) for name in own} | self.kwargs

    def usual_threshold(self) -> float | None:
        """Return the reward threshold for the env's arguments, if one is known."""
        return None

    @cached_property
    def reward_threshold(self) -> float | None:
        if self.solved is not None or self.transition_model is not None:
            return super().reward_threshold
        return self.usual_threshold() if not (self.wrappers or self.attributes) else None
