"""Steps that turn stored data into today's. Every module in this folder is found by itself.

A step changes its argument in place. Steps run in order of their format, then of their module's
name, and then as they are written.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Literal, TypeVar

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
