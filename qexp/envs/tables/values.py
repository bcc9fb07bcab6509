"""From one cell of a table to the number that a policy sees.

`qexp export` copies this file into policy.py, so it uses only the standard library.
"""

import datetime
import math
import re
import unicodedata
from typing import Any

#: What rules call a value that a table lacks.
MISSING_NAME = "missing"
#: The code of a category that the policy does not know. It equals no other.
UNSEEN = -1
#: Cells that mean "no value", unless env.missing lists others.
GAP_WORDS = ("?", "na", "n/a", "#n/a", "nan", "null", MISSING_NAME)
#: And those that do so only among numbers and dates.
NO_NUMBER_WORDS = ("none", "-", "--", ".", "\u2013", "\u2014")
#: The ways to write a yes and a no.
YES_WORDS, NO_WORDS = ("yes", "y", "true"), ("no", "n", "false")
EPOCH, SECONDS_A_DAY = datetime.datetime(1970, 1, 1), 86400
_DECORATION = re.compile(r"[\s'\u2019%$\u20ac\u00a3]")
_GROUPED = {
    ".": re.compile(r"[-+]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?(e[-+]?\d+)?"),
    ",": re.compile(r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?(e[-+]?\d+)?"),
}


def tidy(cell: Any) -> str:
    """The same for spellings that differ only in spacing, in Unicode's form, or as 2 and 2.0."""
    text = " ".join(unicodedata.normalize("NFKC", str(cell)).split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def caseless(cell: Any) -> str:
    """Also without a full stop after its last word."""
    return re.sub(r"(?<=[^\W\d])\.$", "", tidy(cell).casefold())


def is_gap(cell: Any, words: Any, among_numbers: bool = False) -> bool:
    """`words` are those of env.missing, or None for the usual ones."""
    if not isinstance(cell, str):
        return cell is None or str(cell).lower() in ("nan", "nat", "<na>")
    if words is None:
        words = GAP_WORDS + NO_NUMBER_WORDS * among_numbers
    return caseless(cell) in ("", *words)


def number_in(text: str, mark: str) -> float:
    """With `mark` as the decimal mark. Raises ValueError for anything but a finite number."""
    plain = _DECORATION.sub("", text).lower().replace("\u2212", "-")
    plain = f"-{plain[1:-1]}" if plain[:1] + plain[-1:] == "()" else plain
    if _GROUPED[mark].fullmatch(plain):
        number = float(plain.replace(",."[mark == ","], "").replace(",", "."))
        if math.isfinite(number):
            return number
    raise ValueError(text)


def days_in(text: str, form: str = "") -> float:
    """Days from 1970 to a date in ISO 8601, or in `form` for strptime. Raises ValueError."""
    text = text.strip()
    if form and not re.match(r"\d{4}-\d\d-\d\d", text):
        moment = datetime.datetime.strptime(text, form)
    else:
        moment = datetime.datetime.fromisoformat(text)
    moment = moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())
    return round((moment - EPOCH).total_seconds()) / SECONDS_A_DAY


def as_number(cell: Any) -> Any:
    """What pandas would make of a category such as 007 or 1.50."""
    try:
        return float(cell)
    except (TypeError, ValueError):
        return None


def category_codes(labels: Any) -> Any:
    """For each way to compare a cell, the codes under each key."""
    tables: Any = {tidy: {}, caseless: {}, as_number: {}}
    for key, table in tables.items():
        for code, label in enumerate(labels):
            if label and key(label) is not None:
                table.setdefault(key(label), []).append(code)
    return tables


def category_in(cell: Any, codes: Any, words: Any, keep_case: bool) -> int:
    """`codes` are from `category_codes`."""
    if is_gap(cell, words) and not (isinstance(cell, str) and tidy(cell) in codes[tidy]):
        cell = MISSING_NAME
    keys = [tidy] + [caseless] * (not keep_case) + [as_number] * (not isinstance(cell, str))
    for key in keys:
        if len(found := codes[key].get(key(cell), ())) == 1:
            return int(found[0])
    return UNSEEN


def cell_value(cell: Any, column: Any, table: Any) -> float:
    """`table` is from `Space.layout`, and `column` is one of its columns."""
    name, form = column["name"], column["form"]
    if column["labels"]:
        if "codes" not in column:
            column["codes"] = category_codes(column["labels"])
        if column["by_code"] and as_number(cell) in range(len(column["labels"])):
            return float(cell)
        return category_in(cell, column["codes"], table["gaps"], table["keep_case"])
    if is_gap(cell, table["gaps"], among_numbers=True):
        if column["missing"] is None:
            raise ValueError(f"{name} lacks a value, which it never did in training")
        return float(column["missing"])
    for mark in (form or ".", ".", ","):
        try:
            if column["dates"]:
                return days_in(str(cell), form)
            if isinstance(cell, str):
                return number_in(cell, mark)
            return number_in(repr(float(cell)), ".")
        except (TypeError, ValueError):
            pass
    kind = "a date such as 2024-12-31" if column["dates"] else "a finite number"
    raise ValueError(f"{name} is {cell!s:.40}, which is not {kind}")


def places_of(name: str, names: Any) -> list[int]:
    """Where `names` has this one: as it is, or else in another letter case."""
    for key in (str, tidy, caseless):
        if found := [place for place, other in enumerate(names) if key(other) == key(name)]:
            return found
    return []


def row_values(row: Any, table: Any, needed: Any = None) -> list[float]:
    """For a dict or a pandas row, by name, or for a list of the columns in their order.

    A named row may lack the columns whose indices are not in `needed`.
    """
    columns = table["columns"]
    row = row._asdict() if hasattr(row, "_asdict") else row
    names = list(row.keys()) if hasattr(row, "keys") else []
    cells = [row[name] for name in names] if names else list(row)
    if names == list(range(len(names))):
        if len(cells) != len(columns):
            raise ValueError(f"it has {len(cells)} values, not {len(columns)}")
        names = [column["name"] for column in columns]
    values = []
    for index, column in enumerate(columns):
        places = places_of(column["name"], names)
        if len(places) == 1:
            values.append(float(cell_value(cells[places[0]], column, table)))
        elif needed is None or index in needed:
            raise ValueError(f"it has {len(places) or 'no'} columns named {column['name']}")
        else:
            values.append(0.0)
    return values
