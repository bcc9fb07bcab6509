"""`env=large_action` as a task."""

from typing import Annotated

from pydantic import Field

from qexp.core.component import Count, Whole, configurable
from qexp.envs.field import KeyedTask

Bits = Annotated[Count, Field(le=256)]
#: The reward threshold, as a share of the action's bits.
GOOD_SHARE = 0.95


@configurable
class LargeActionTask(KeyedTask):
    """Matching a long string of action bits, `qexp/LargeAction-v0`."""

    state_bits: Bits
    action_bits: Bits
    keys: Annotated[Count, Field(le=100_000)]
    task_seed: Whole

    def usual_threshold(self) -> float:
        return float(GOOD_SHARE * self.arguments()["action_bits"])
