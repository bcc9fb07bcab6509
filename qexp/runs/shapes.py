"""The keys of a run's JSON files that readers rely on. A file may hold more."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]


@dataclass
class _Cost:
    env_steps: Number
    updates: Number
    circuits: Number
    shots: Number
    anneal_reads: Number
    seconds: Number


@dataclass
class _Train:
    mean: Number
    seconds: Number
    accuracy: Number = 1


@dataclass
class _Validation:
    mean: Number
    area: Number


@dataclass
class _Info:
    mean: Number | None
    ci95: tuple[Number, Number] | None


@dataclass
class _Test:
    mean: Number
    ci95: tuple[Number, Number] | None
    episodes: StrictInt
    exact: Number | None
    mark: Number | None
    optimum: Number = 0
    bounds: tuple[Number, Number] | None = None
    info: dict[str, _Info] | None = None


@dataclass
class _Circuit:
    depth: Number
    two_qubit_gates: Number


@dataclass
class Result:
    """result.json, whatever its status."""

    status: Literal["running", "finished", "interrupted", "failed"]
    env: str
    policy: str
    backend: str
    seed: StrictInt
    iterations: StrictInt
    cost: _Cost


@dataclass
class FinishedResult(Result):
    """result.json of a finished run."""

    solved: bool | None
    size: Number
    size_unit: str
    train: _Train
    validation: _Validation
    test: _Test
    circuit: _Circuit | None = None
    qubits: Number | None = None
    curve: Literal["best", "current"] = "current"


@dataclass
class Evaluation:
    """A file in evaluations/."""

    overrides: dict[str, Any]
    test: _Test


@dataclass
class MetricsRow:
    """A line of metrics.jsonl."""

    iteration: StrictInt
    env_steps: Number
    updates: Number
    seconds: Number
    stage: StrictInt
    train: Annotated[Number, Field(alias="train/mean")]
    validation: Annotated[Number, Field(alias="validation/mean")]
