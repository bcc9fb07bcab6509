"""Format 3 gives the state of the training loop, and of a learned twin, named fields."""

from qexp.core.arrays import Data
from qexp.runs.migrations import migration


@migration("checkpoint", to=3)
def name_the_twins_state(checkpoint: Data, config: Data) -> None:
    state = checkpoint["optimizer"] or {}
    if "referee" in state:
        state["referee"]["best_policy"] = state["referee"].pop("champion")
