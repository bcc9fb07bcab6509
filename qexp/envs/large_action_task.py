"""`env=large_action` as a task."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from qexp.core.component import Whole
from qexp.envs.keyed import KeyedTask

Bits = Annotated[int, Field(ge=1, le=256, strict=True)]
#: The reward threshold, as a share of the action's bits.
GOOD_SHARE = 0.95


@dataclass(kw_only=True, eq=False)
class LargeActionTask(KeyedTask):
    """Matching a long string of action bits, `qexp/LargeAction-v0`."""

    state_bits: Bits
    action_bits: Bits
    keys: Annotated[int, Field(ge=1, le=100_000, strict=True)]
    task_seed: Whole

    def usual_threshold(self) -> float:
        return float(GOOD_SHARE * self.arguments()["action_bits"])
