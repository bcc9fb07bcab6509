"""What decides how a dataset is read: the env's keys, and the past of the policy."""

from dataclasses import dataclass, field
from typing import Literal

from qexp.envs.spaces.space import Schema, Space
from qexp.envs.tables.seen_rows import SeenRows
from qexp.envs.tables.sheet import Notation


@dataclass(frozen=True)
class Past:
    """What a policy that has been trained before requires of the reading of a dataset."""

    #: The policy's space, if the columns and categories must be read as that says.
    space: Space | None = field(default=None, repr=False)
    #: The rows that it learned from, which no test may have.
    learned: tuple[SeenRows, ...] = field(default=(), repr=False)
    purpose: Literal["training", "test", "explanation"] = "training"
    #: As `Schema.typed`, where there is no `space` to say it.
    typed: bool = field(default=True, repr=False)

    @property
    def schema(self) -> Schema | None:
        return self.space.table if self.space else None

    @property
    def splits_singly(self) -> bool:
        """Whether copies of a row may be separated, as in the runs that stored no schema."""
        return self.space is not None and self.schema is None

    @property
    def is_typed(self) -> bool:
        return bool(self.schema and self.schema.typed) if self.space else self.typed


@dataclass(frozen=True)
class Reading:
    """Which file to read, and how. conf/env/csv.yaml explains the keys."""

    path: str
    label: str | None
    label_kind: str
    ignore: tuple[str, ...]
    categorical: tuple[str, ...]
    keep: tuple[str, ...]
    #: The words for a missing value, or None for the usual ones.
    gaps: tuple[str, ...] | None
    letter_case: str
    notation: Notation
    balanced: bool
    shares: tuple[float, float]
    split_seed: int
    past: Past
