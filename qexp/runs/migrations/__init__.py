"""Steps that turn stored data into today's. Every module in this folder is found by itself.

A step changes its argument in place. Steps run in order of their format, then of their module's
name, and then as they are written.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Literal, TypeVar

from qexp.core.arrays import Data

Kind = Literal["settings", "policy", "checkpoint", "result"]
Step = TypeVar("Step", bound=Callable[..., None])

#: For each kind of data, its steps with the format that each leads to.
STEPS: dict[Kind, list[tuple[int, Callable[..., None]]]] = defaultdict(list)


def migration(kind: Kind, to: int) -> Callable[[Step], Step]:
    """Register a step for data that was stored in a format below `to`.

    - `settings`: `step(config)`, for whatever holds groups' nodes: a config, its teacher's, a
      study's or a policy.json. Any group may be missing. Configs have no format number, so the
      step sees today's too, and must leave those as they are.
    - `policy`: `step(document)`, for policy.json.
    - `checkpoint`: `step(state, config)`, with the run's config as it is today.
    - `result`: `step(result, config)`, for result.json. The config is empty if it is lost.
    """

    def register(step: Step) -> Step:
        STEPS[kind].append((to, step))
        return step

    return register


def optimizer_state(checkpoint: Data, config: Data, *modules: str) -> Data:
    """Find a shipped optimizer's state in a checkpoint that is laid out as in format 2.

    Under a learned twin, that is the state of the training inside the twin. `training_loop.py`
    changes the layout, so this serves the steps whose modules come before that one.

    Args:
        checkpoint: What a `checkpoint` step is given.
        config: The run's config.
        modules: The optimizers of interest, by their modules in `qexp.optimizers`.

    Returns:
        The state, to be changed in place. It is empty if the run has another optimizer, or if
        the optimizer had not started.
    """
    state: Data = checkpoint["optimizer"] or {}
    if not any(
        config["optimizer"]["_target_"].startswith(f"qexp.optimizers.{m}.") for m in modules
    ):
        return {}
    if "lesson" in state:
        state = state["lesson"]["progress"]["optimizer"] if state["lesson"] else {}
    return state
