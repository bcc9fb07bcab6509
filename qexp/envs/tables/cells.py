"""Finding the header and the cells in a CSV file, as spreadsheets save one."""

import csv
import itertools
import statistics
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from qexp.core.errors import InputError, suggest

MAX_BYTES, MAX_CELLS, MAX_COLUMNS = 200_000_000, 20_000_000, 1000
_SEPARATORS, _OPENING_LINES = ",;\t|", 60


@dataclass(frozen=True)
class Cells:
    """The text of a table."""

    names: list[str]
    columns: list[tuple[str, ...]]
    #: The line of the file on which each row ends.
    lines: list[int]
    separator: str


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def find_column(name: str, names: list[str], key: str) -> int:
    for form in (str, folded):
        if form(name) in (known := list(map(form, names))):
            return known.index(form(name))
    raise InputError(f"env.{key} names {name}, which is no column. {suggest(name, names[:40])}")


def read_cells(path: Path, label: str | None) -> Cells:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of 200 MB. Use a sample of its rows.")
        with path.open(encoding="utf-8-sig", newline="") as file:
            opening = list(itertools.islice(file, _OPENING_LINES))
            separator = max(_SEPARATORS, key=lambda each: _promise(opening, each, label))
            return _cells(itertools.chain(opening, file), separator, label, path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check env.path.") from error
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file ({error}). Check its quotes.") from None


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _promise(opening: list[str], separator: str, label: str | None) -> tuple[bool, float, int]:
    """The right separator shows the label, and gives most lines the same number of cells."""
    rows = [row for row in csv.reader(opening, delimiter=separator) if _filled(row)] or [[]]
    width = statistics.mode(map(len, reversed(rows)))
    named = any(len(row) > 1 and folded(label or "\0") in map(folded, row) for row in rows)
    return named, sum(len(row) == width > 1 for row in rows) / len(rows), width


def _cells(lines: Iterable[str], separator: str, label: str | None, path: Path) -> Cells:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, numbers, cells, shared = [], [], 0, dict[str, str]()
    for row in reader:
        if "".join(row).strip():
            if (cells := cells + len(row)) > MAX_CELLS or len(row) > MAX_COLUMNS:
                raise InputError(
                    f"{path} is past the limit of 20 million cells and {MAX_COLUMNS:,} columns. "
                    "Use a part of it."
                )
            # Equal cells share one string, which saves most of the memory.
            rows.append(list(map(shared.setdefault, row, row)))
            numbers.append(reader.line_num)
    first = _header_row(rows[:_OPENING_LINES], label, path)
    header = rows[first]
    body = list(zip(rows, numbers, strict=True))[first + 1 :]
    body = [(row, number) for row, number in body if row != header]
    for row, number in body:
        # A line with one cell is a note, but another short one may have lost any of its cells.
        if _filled(row[len(header) :]) or 1 < len(row) < len(header) - _trailing_blanks(header):
            raise InputError(
                f"{path}, line {number} has {len(row)} cells, and the header has {len(header)}. "
                f"Give it a cell for each column, and quote any that holds a {separator!r}."
            )
        row += [""] * (len(header) - len(row))
    names = [" ".join(name.split()) for name in header]
    for name, count in Counter(map(folded, filter(None, names))).items():
        if count > 1:
            raise InputError(f"{path} has {count} columns named {name}. Rename all but one.")
    columns = list(zip(*(row for row, _ in body), strict=False))[: len(names)]
    return Cells(names, columns or [()] * len(names), [number for _, number in body], separator)


def _trailing_blanks(row: list[str]) -> int:
    return sum(1 for _ in itertools.takewhile(lambda cell: not cell.strip(), reversed(row)))


def _header_row(opening: list[list[str]], label: str | None, path: Path) -> int:
    """The first row that is about as full as any. Those above it are titles."""
    fullest = max(map(_filled, opening), default=0)
    if fullest < 2:
        raise InputError(
            f"{path} holds no table. It needs a header, and a column of labels beside at least one "
            "other, separated by commas, semicolons or tabs."
        )
    full = [place for place, row in enumerate(opening) if _filled(row) >= max(2, fullest - 1)]
    named = (place for place in full if label and folded(label) in map(folded, opening[place]))
    first = next(named, full[0])
    if label is None and any(
        cell.strip("-+.,0123456789 ") == "" != cell for cell in opening[first]
    ):
        raise InputError(
            f"{path} seems to have no header, since its first row holds numbers. Add a row of "
            "names or, if those are the names, say which column to predict with env.label=..."
        )
    return first
