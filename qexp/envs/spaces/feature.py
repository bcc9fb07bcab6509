"""A feature: one named number of an observation."""

import datetime
from dataclasses import dataclass
from typing import Literal

from qexp.envs.spaces.cell_values import (
    EPOCH,
    MISSING_NAME,
    NO_WORDS,
    SECONDS_A_DAY,
    UNSEEN,
    YES_WORDS,
    caseless,
)

_NO_AND_YES = tuple(zip(NO_WORDS, YES_WORDS, strict=True))


@dataclass(frozen=True)
class Feature:
    """One number of an observation."""

    name: str
    #: Keys and indices that lead from an observation to this number.
    path: tuple[int | str, ...]
    low: float | None
    high: float | None
    discrete: bool
    #: Where the values usually lie. Learned centres, bins and network inputs cover this range.
    usual: tuple[float, float] = (-1.0, 1.0)
    #: (first value, place value), where the feature is one digit of a Discrete observation.
    digit: tuple[int, int] | None = None
    #: The name of each value, where they are categories without an order. A stored policy has ""
    #: in place of each name that it does not need.
    labels: tuple[str, ...] | None = None
    #: The number that stands in for a missing value. It is a typical one that no real value equals.
    missing: float | None = None
    #: Where the values are dates, counted in days from 1970: the finest unit that they have.
    dates: Literal["day", "second"] | None = None

    @property
    def count(self) -> int:
        """How many values a discrete feature has."""
        return int(self.usual[1] - self.usual[0]) + 1

    @property
    def is_yes_or_no(self) -> bool:
        """Whether its values 0 and 1 are a no and a yes."""
        return tuple(map(caseless, (self.labels or ())[:2])) in _NO_AND_YES

    @property
    def is_binary(self) -> bool:
        """Whether it is a number from 0 to 1, for which a dataset's row may say no or yes."""
        return not self.labels and self.usual == (0, 1)

    def in_words(self, value: float) -> str:
        """Write a value as a user knows it: a category, a date, a number or "missing"."""
        if self.labels:
            return (value != UNSEEN and self.labels[int(value)]) or "another value"
        if value == self.missing:
            return MISSING_NAME
        return date_text(value) if self.dates else f"{value:g}"

    def snapped(self, value: float) -> float:
        """Return the nearest threshold that can be written in words and read back exactly."""
        if not self.dates:
            return value
        return (
            float(round(value))
            if self.dates == "day"
            else round(value * SECONDS_A_DAY) / SECONDS_A_DAY
        )


def date_text(days: float) -> str:
    """Write days from 1970 as 2024-03-01 or 2024-03-01T12:30:00, to the nearest second."""
    seconds = min(
        max(round(days * SECONDS_A_DAY), -719162 * SECONDS_A_DAY), 2932896 * SECONDS_A_DAY
    )
    return (EPOCH + datetime.timedelta(seconds=seconds)).isoformat().removesuffix("T00:00:00")
