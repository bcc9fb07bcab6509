"""Reading a column of text as numbers or as categories."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.space import MISSING
from qexp.envs.tables.cells import folded

LACKING = {"", "?", "na", "n/a", "#n/a", "nan", "null", MISSING}
#: Among categories these are names like any other.
_NO_NUMBER = LACKING | {"none", "-", "--", "."}
_DECORATION = re.compile(r"[\s'\u2019%$\u20ac\u00a3]")
_GROUPED = {
    ".": re.compile(r"[-+]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?(e[-+]?\d+)?"),
    ",": re.compile(r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?(e[-+]?\d+)?"),
}


@dataclass(frozen=True)
class Column:
    """Each distinct text once, and each row's place among them."""

    texts: list[str]
    places: Array

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Column":
        numbers = {text: place for place, text in enumerate(dict.fromkeys(cells))}
        return cls(list(numbers), np.fromiter(map(numbers.__getitem__, cells), int, len(cells)))

    def numbers(self, decimal: str) -> Array:
        """For each text: its number, NaN if it says that there is none, or infinity."""
        try:
            if decimal == "." and "_" not in "".join(self.texts):
                return np.array([text or "nan" for text in self.texts], float)
        except ValueError:
            pass
        return np.array([_number(text, decimal) for text in self.texts], float)

    def categories(self) -> tuple[tuple[str, ...], Array]:
        """Their names and each row's code. Spellings that differ in case or spacing are one."""
        keys = [MISSING if folded(text) in LACKING else _key(text) for text in self.texts]
        spellings: dict[str, Counter[str]] = {key: Counter() for key in sorted(keys)}
        for key, text, count in zip(keys, self.texts, np.bincount(self.places), strict=True):
            spellings[key][MISSING if key == MISSING else " ".join(text.split())] += count
        codes = {key: code for code, key in enumerate(spellings)}
        names = tuple(counts.most_common(1)[0][0] for counts in spellings.values())
        return names, np.array([codes[key] for key in keys])[self.places]


def _key(text: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", folded(text))


def _number(text: str, decimal: str) -> float:
    if folded(text) in _NO_NUMBER:
        return np.nan
    plain = _DECORATION.sub("", text).lower().replace("\u2212", "-")
    plain = f"-{plain[1:-1]}" if plain[:1] + plain[-1:] == "()" else plain
    if not _GROUPED[decimal].fullmatch(plain):
        return np.inf
    try:
        return float(plain.replace(",."[decimal == ","], "").replace(",", "."))
    except ValueError:
        return np.inf
