"""Reading the cells of a dataset's row as the numbers that a policy sees.

`qexp export` copies this file into policy.py, so it uses only the standard library.
"""

import contextlib
import datetime
import math
import re
import unicodedata
from typing import Any

#: Text, or a number, a truth value or a date from a workbook or a DataFrame. "" is an empty cell.
Cell = str | float | datetime.date
#: The words that mean "no value", as env.missing gives them, or None for the usual ones.
Gaps = tuple[str, ...] | None
#: What rules call a value that a dataset lacks.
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


def text_of(cell: Any) -> str:
    """Write a cell as a name or a message shows it."""
    if isinstance(cell, datetime.date):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def tidy(cell: Any) -> str:
    """Normalise a cell's spacing and Unicode form, and write 2.0 as 2."""
    text = " ".join(unicodedata.normalize("NFKC", text_of(cell)).split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def caseless(cell: Any) -> str:
    """Do as `tidy`, and also drop letter case and a full stop after the last word."""
    return re.sub(r"(?<=[^\W\d])\.$", "", tidy(cell).casefold())


def is_gap(cell: Any, words: Any, among_numbers: bool = False) -> bool:
    """Return whether a cell has no value. `words` are env.missing, or None for the usual."""
    if not isinstance(cell, str):
        if cell is None or str(cell).lower() in ("nan", "nat", "<na>"):
            return True
        return bool(words) and as_number(cell) in set(map(as_number, words)) - {None}
    if words is None:
        words = GAP_WORDS + NO_NUMBER_WORDS if among_numbers else GAP_WORDS
    return caseless(cell) in ("", *words)


def scaled(number: float, factor: float) -> float:
    """Multiply without the rounding error that would tell 12.3% from 0.123."""
    return number if factor == 1 else float(f"{number * factor:.15g}")


def number_in(cell: Any, mark: str, percent: float = 0.01) -> float:
    """Read a finite number, or raise ValueError.

    In text, `mark` is the decimal mark and 1% counts as `percent`.
    """
    number = math.nan
    if isinstance(cell, str):
        plain = _DECORATION.sub("", cell).lower().replace("\u2212", "-")
        plain = f"-{plain[1:-1]}" if plain[:1] + plain[-1:] == "()" else plain
        if _GROUPED[mark].fullmatch(plain):
            number = float(plain.replace("." if mark == "," else ",", "").replace(",", "."))
            number = scaled(number, percent if "%" in cell else 1)
    elif not isinstance(cell, bool | datetime.date):
        number = float(cell)
    if not math.isfinite(number):
        raise ValueError(cell)
    return number


def days_in(cell: Any, form: str = "") -> float:
    """Read a date as days from 1970, or raise ValueError.

    Text is in ISO 8601, or in `form` for strptime.
    """
    if isinstance(cell, datetime.datetime):
        moment = datetime.datetime.combine(cell.date(), cell.timetz())
    elif form and not re.match(r"\s*\d{4}-\d\d-\d\d", str(cell)):
        moment = datetime.datetime.strptime(str(cell).strip(), form)
    else:
        moment = datetime.datetime.fromisoformat(str(cell).strip())
    moment = moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())
    return round((moment - EPOCH).total_seconds()) / SECONDS_A_DAY


def as_number(cell: Any) -> Any:
    """Return the number that a spreadsheet makes of 007, 1.50 or 10%, or else None."""
    for read in (float, lambda text: number_in(text, "."), lambda text: number_in(text, ",")):
        with contextlib.suppress(TypeError, ValueError):
            return read(cell)
    return None


def as_truth(cell: Any) -> Any:
    """Return True for a yes and False for a no, however it is written, or else None."""
    word = caseless(cell)
    return word in (*YES_WORDS, "1") if word in (*YES_WORDS, *NO_WORDS, "1", "0") else None


def category_codes(labels: Any, typed: bool = True) -> Any:
    """Index the categories by each way to compare a cell. `typed` is the schema's."""
    codes_by_key: Any = {tidy: {}, caseless: {}, as_number: {}, as_truth: {}}
    for key, codes in codes_by_key.items():
        for code, label in enumerate(labels):
            if label and key(label) is not None and not (key is as_truth and label.isdigit()):
                codes.setdefault(key(label), []).append(code)
    # In an untyped run, a name that was left blank may be a Y that training kept apart from yes.
    if not typed and "" in labels and len(labels) - (MISSING_NAME in labels) > 2:
        codes_by_key[as_truth] = {}
    return codes_by_key | {"typed": typed}


def category_in(cell: Any, codes: Any, words: Any, keep_case: bool) -> int:
    """Return a cell's category, or UNSEEN. `codes` are from `category_codes`."""
    if is_gap(cell, words) and not (isinstance(cell, str) and tidy(cell) in codes[tidy]):
        cell = MISSING_NAME
    keys = [tidy] if keep_case else [tidy, caseless]
    if codes["typed"] or not isinstance(cell, str):
        keys.append(as_number)
    if not keep_case or caseless(cell) not in codes[caseless] or isinstance(cell, bool):
        keys.append(as_truth)
    for key in keys:
        if len(found := codes[key].get(key(cell), ())) == 1:
            return int(found[0])
    return UNSEEN


def cell_value(cell: Any, column: Any, layout: Any) -> float:
    """Read one cell. `layout` is `Space.layout`, and `column` is one of its columns."""
    name, form = column["name"], column["form"]
    if column["labels"]:
        if "codes" not in column:
            column["codes"] = category_codes(column["labels"], layout["typed"])
        if column["by_code"] and as_number(cell) in range(len(column["labels"])):
            return float(cell)
        return category_in(cell, column["codes"], layout["gaps"], layout["keep_case"])
    if is_gap(cell, layout["gaps"], among_numbers=True):
        if column["missing"] is None:
            raise ValueError(f"{name} lacks a value, which it never did in training")
        return float(column["missing"])
    if column["binary"] and as_truth(cell) is not None:
        return float(as_truth(cell))
    for mark in (form or ".", ".", ","):
        with contextlib.suppress(TypeError, ValueError):
            if column["dates"]:
                return days_in(cell, form)
            return number_in(cell, mark, column["percent"])
    kind = "a date such as 2024-12-31" if column["dates"] else "a finite number"
    raise ValueError(f"{name} is {cell!s:.40}, which is not {kind}")


def places_of(name: str, names: Any) -> list[int]:
    """Find a name in `names`: as it is, or else with other spacing or letter case."""
    for key in (str, tidy, caseless):
        if found := [place for place, other in enumerate(names) if key(other) == key(name)]:
            return found
    return []


def row_values(row: Any, layout: Any, needed: Any = None) -> list[float]:
    """Read a dict or a pandas row by name, or a list in the order of the columns.

    A named row may lack the columns whose indices are not in `needed`.
    """
    columns = layout["columns"]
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
            values.append(float(cell_value(cells[places[0]], column, layout)))
        elif needed is None or index in needed:
            raise ValueError(f"it has {len(places) or 'no'} columns named {column['name']}")
        else:
            values.append(0.0)
    return values
