"""What decides how a dataset is read: the env's keys, and the past of the policy."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from qexp.core.component import Whole, configurable
from qexp.envs.spaces.cell_values import caseless
from qexp.envs.spaces.space import Schema, Space
from qexp.envs.tables.seen_rows import SeenRows
from qexp.envs.tables.sheet import Name, Notation

ShareOfRows = Annotated[float, Field(gt=0, le=0.4)]
Names = Annotated[tuple[Name, ...], BeforeValidator(lambda x: x if isinstance(x, list) else [x])]


@dataclass(frozen=True)
class Past:
    """What a policy that has been trained before requires of the reading of a dataset."""

    #: The policy's space, if the columns and categories must be read as that says.
    space: Space | None = None
    #: The rows that it learned from, which no test may have.
    learned: tuple[SeenRows, ...] = ()
    purpose: Literal["training", "test", "explanation"] = "training"
    #: As `Schema.typed`, where there is no `space` to say it.
    typed: bool = True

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

    @property
    def is_pruned(self) -> bool:
        """Whether the policy's space was stored in part, so that the file must fill in the rest."""
        return bool(self.schema and self.schema.pruned)


@configurable
class TableKeys(Notation):
    """The keys that say which file to read, and how. conf/env/csv.yaml explains them."""

    path: str | None
    label: Name | None
    ignore: Names
    categorical: Names
    validation_share: ShareOfRows
    test_share: ShareOfRows
    split_seed: Whole
    keep: Names = ()
    missing: Names | None = None
    letter_case: Literal["auto", "keep", "merge"] = "auto"
    class_weight: Literal["balanced"] | None = None
    label_kind: Literal["auto", "class", "number"] = "class"


@dataclass(kw_only=True, unsafe_hash=True)
class Reading(TableKeys):
    """The keys together with a policy's past, whose schema fills in what they leave open."""

    path: str
    past: Past = field(repr=False)

    def __post_init__(self) -> None:
        self.gaps = self.missing and tuple(map(caseless, self.missing))
        if schema := self.past.schema:
            self.label = self.label or schema.label
            if self.missing is None:
                self.gaps = schema.gaps
            if schema.keep_case:
                self.letter_case = "keep"
