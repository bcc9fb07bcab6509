"""The keys of a run's config that belong to no component, and comparing configs."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from qexp.core.arrays import Data
from qexp.core.component import NonNegative, Settings, validate
from qexp.core.cost import Budget
from qexp.envs.grid import Grid

Episodes = Annotated[int, Field(ge=1, le=10**7, strict=True)]


@dataclass(kw_only=True, eq=False)
class Evaluation(Settings):
    """The final test and the learning curve."""

    episodes: Episodes
    validation_episodes: Episodes
    points: Annotated[int, Field(ge=1, le=10**5)]
    pictures: bool


@dataclass(kw_only=True, eq=False)
class RunConfig(Settings):
    """A whole config. Each group's settings are checked by its own class."""

    seed: Annotated[int, Field(ge=0, lt=2**63, strict=True)]
    evaluation: Evaluation
    checkpoint_seconds: NonNegative
    env: dict[str, Any]
    encoding: dict[str, Any]
    policy: dict[str, Any]
    optimizer: dict[str, Any]
    backend: dict[str, Any]
    curriculum: dict[str, Any]
    logger: dict[str, Any]
    budget: Budget = field(default_factory=Budget)
    #: The run folder whose policy training starts from.
    init: str | None = None
    #: The optimizer's keys whose values come from the env's `tuned` block.
    tuned_keys: list[str] = field(default_factory=list)
    #: The experiment or the study that the run is part of.
    origin: dict[str, Any] = field(default_factory=dict)
    #: The whole config of a teacher that is trained on the spot.
    teacher: dict[str, Any] | None = None


#: Keys that a stored config may lack. While empty, they change nothing.
_OPTIONAL = {
    "": ("budget", "init"),
    "budget": ("env_steps", "seconds", "iterations"),
    "env": (
        "attributes",
        "wrappers",
        "action_levels",
        "action_ranges",
        "symbols",
        "start",
        "goal",
        "keep",
        "missing",
        "date_order",
        "sheet",
        "class_weight",
    ),
    "backend": ("budget_seconds",),
    "policy": ("circuit", "circuit_kwargs", "definition"),
    "stages": ("optimizer",),
    "optimizer": ("parsimony", "slack", "lifetime", "polish", "polish_every", "polish_episodes"),
}
#: And those that change nothing while they have these values.
_USUAL: dict[str, Data] = {
    "env": {"agents": 1, "extent": 1, "letter_case": "auto"},
    "backend": {"mitigation": "none"},
    "ddqn": {"anneal": False, "huber": 1},
    "policy": {"horizon": 1, "units": "binary", "step": "scaled", "input_layer": False},
    "td": {"return_steps": 1},
}
#: These say where other values came from.
_PROVENANCE = ("shipped", "tuned_keys")


def comparable(config: Data) -> Data:
    """`config` without its empty optional keys, so that equal settings compare equal."""
    env = dict(config.get("env") or {})
    if env.get("kwargs") and env.pop("_target_", None) == f"{Grid.__module__}.Grid":
        # A grid moves some arguments to keys of its own, and format 1 may hold them unmoved.
        config = config | {"env": validate(Grid, env, "env").settings()}
    trimmed: Data = _trimmed(config, "")
    return trimmed


def _trimmed(node: Any, name: str) -> Any:
    if isinstance(node, list):
        return [_trimmed(item, name) for item in node]
    if not isinstance(node, dict):
        return node
    optional = _OPTIONAL.get("" if name == "teacher" else name, ())
    pairs = ((key, _trimmed(value, key)) for key, value in node.items() if key not in _PROVENANCE)
    usual = _USUAL.get(name, {}) | _USUAL.get(str(node.get("name")), {})
    return {
        key: value
        for key, value in pairs
        if (key not in optional or value not in (None, [], {}))
        and (key, value) not in usual.items()
    }
