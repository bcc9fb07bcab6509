"""Reading a whole column as numbers, dates or categories."""

import datetime
import re
import warnings
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.spaces.cell_values import (
    Cell,
    Gaps,
    as_number,
    days_in,
    is_gap,
    number_in,
)

_DATE_SAMPLES = 12
_POINT_ONLY = re.compile(r"\.(\d\d?|\d{4,})\b|\b0\.\d")


class Column:
    """One column, kept as its distinct `cells` and each row's index among them, in `places`."""

    def __init__(self, cells: Sequence[Cell], gaps: Gaps, percent: float = 0.01) -> None:
        # Python takes True for 1, so the type is a part of the key.
        keys = list(zip(map(type, cells), cells, strict=True))
        numbers = {key: place for place, key in enumerate(dict.fromkeys(keys))}
        self.cells = [cell for _, cell in numbers]
        self.places = np.fromiter(map(numbers.get, keys), int)
        #: How many rows have each of the distinct cells.
        self.counts = np.bincount(self.places)
        self.texts = [cell for cell in self.cells if isinstance(cell, str)]
        #: `percent` is what 1% counts as in text.
        self.gaps, self.percent = gaps, percent
        self._readings: dict[str, Array] = {}

    def _parsed(self, parse: Callable[[Cell, str], float], form: str) -> Array:
        def value(cell: Cell) -> float:
            if is_gap(cell, self.gaps, among_numbers=True):
                return np.nan
            try:
                return parse(cell, form)
            except ValueError:
                return np.inf

        def plain_value(cell: Any) -> float:
            try:
                return value(cell) if isinstance(cell, bool) else float(cell)
            except (TypeError, ValueError):
                return value(cell)

        if form not in self._readings:
            # float reads most cells, and many times faster. It would also take 1_000.
            plain = form == "." and "_" not in "".join(self.texts)
            plain = plain and all(as_number(word) is None for word in self.gaps or ())
            self._readings[form] = np.array(list(map(plain_value if plain else value, self.cells)))
        return self._readings[form]

    def numbers(self, mark: str) -> Array:
        """Return each distinct cell's number, with NaN for a gap and infinity for anything else."""
        return self._parsed(partial(number_in, percent=self.percent), mark)

    @cached_property
    def decimal_marks(self) -> str:
        """The decimal marks that read most cells. It is empty if the mark changes no value."""
        whole = "\n".join(self.texts)
        if "." not in whole and "," not in whole:
            return ""
        # One cell such as 0.5 settles it, which spares a large table the second reading.
        if "," not in whole and not re.search(r"\.\d+\.", whole) and _POINT_ONLY.search(whole):
            return "." if np.isfinite(self.numbers(".")).any() else ""
        point, comma = map(self.numbers, ".,")
        if np.array_equal(point, comma, equal_nan=True):
            return ""
        lead = np.isfinite(point).sum() - np.isfinite(comma).sum()
        return "." if lead > 0 else "," if lead else ".,"

    @property
    def likely_numbers(self) -> Array:
        """`numbers` by a mark that reads most cells, which is enough to tell the column's kind."""
        return self.numbers(self.decimal_marks[:1] or ".")

    def days(self, form: str) -> Array:
        """Do as `numbers`, but read dates as days from 1970."""
        return self._parsed(days_in, form)

    @cached_property
    def date_forms(self) -> list[str]:
        """The formats that read most cells as dates, each to other values. "" is ISO 8601."""
        known = [cell for cell in self.cells if not is_gap(cell, self.gaps, True)]
        samples = known[:: 1 + len(known) // _DATE_SAMPLES]
        readings: dict[bytes, tuple[int, str]] = {}
        for form in sorted({form for cell in samples for form in _forms_of(cell)}):
            days = self.days(form)
            readings.setdefault(days.tobytes(), (int(np.isfinite(days).sum()), form))
        most = max((count for count, _ in readings.values()), default=0)
        return [form for count, form in readings.values() if count == most > len(known) / 2]


def _forms_of(cell: Cell) -> list[str]:
    """Guess the strptime formats in which a cell may be a date."""
    if not isinstance(cell, str):
        return [""] if isinstance(cell, datetime.date) else []
    text = cell.strip()
    if re.match(r"\d{4}-\d\d-\d\d", text):
        return [""]
    if len(text) > 40 or not re.search(r"\d\W+\w|[A-Za-z]{3}\W+\d", text):
        return []
    from pandas.tseries.api import guess_datetime_format

    # pandas guesses no form for a year of two digits.
    long = re.sub(r"^(\d\d\.\d\d\.|\d\d?/\d\d?/|\d\d?-\w\w\w?-)(\d\d)\b", r"\g<1>20\2", text)
    with warnings.catch_warnings(action="ignore"):
        forms = [guess_datetime_format(long, dayfirst=first) or "" for first in (False, True)]
    usual = (f for f in forms if "%Y" in f and re.search("%[mbB]", f) and not re.match("%Y.%d", f))
    dated = [form for form in usual if not re.fullmatch(r"%[Ym][.,]%[Ym]", form)]
    dated += [re.sub("%[bB]", month, form) for form in dated for month in ("%b", "%B")]
    return [form if long == text else form.replace("%Y", "%y") for form in dated]
