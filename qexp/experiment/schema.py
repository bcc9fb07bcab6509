"""The keys of a run's config that belong to no component."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from qexp.core.component import NonNegative, Settings

Episodes = Annotated[int, Field(ge=1, le=10**7, strict=True)]


@dataclass(kw_only=True, eq=False)
class Evaluation(Settings):
    episodes: Episodes
    validation_episodes: Episodes
    points: Annotated[int, Field(ge=1, le=10**5)]
    pictures: bool


@dataclass(kw_only=True, eq=False)
class RunConfig(Settings):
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
    #: The experiment or the study that the run is part of.
    origin: dict[str, Any] = field(default_factory=dict)
    #: The whole config of a teacher that is trained on the spot.
    teacher: dict[str, Any] | None = None
