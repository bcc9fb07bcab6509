"""`env=large_action` as a task."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from pydantic import Field

from qexp.core.arrays import Data
from qexp.core.component import Whole
from qexp.envs.task import Task

Bits = Annotated[int, Field(ge=1, le=256, strict=True)]
#: The mark, as a share of the action's bits.
GOOD_SHARE = 0.95


@dataclass(kw_only=True, eq=False)
class LargeActionTask(Task):
    """Its keys are the env's arguments."""

    state_bits: Bits
    action_bits: Bits
    keys: Annotated[int, Field(ge=1, le=100_000, strict=True)]
    task_seed: Whole

    def arguments(self) -> Data:
        names = "state_bits", "action_bits", "keys", "task_seed"
        return {name: getattr(self, name) for name in names} | self.kwargs

    @cached_property
    def departure(self) -> str | None:
        return None

    @cached_property
    def mark(self) -> float | None:
        usual = None if self.wrappers else GOOD_SHARE * self.arguments()["action_bits"]
        return usual if self.solved is None else self.solved
