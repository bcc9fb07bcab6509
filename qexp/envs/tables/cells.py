"""Finding the header and the cells in a CSV file or a workbook, as spreadsheets save one."""

import csv
import itertools
import statistics
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from qexp.core.errors import InputError, describe, suggest
from qexp.envs.tables.values import caseless, places_of

MAX_BYTES, MAX_WORKBOOK_BYTES = 200_000_000, 20_000_000
MAX_CELLS, MAX_COLUMNS = 20_000_000, 1000
_SEPARATORS, _OPENING_LINES = ",;\t|", 60
Lines = Iterable[tuple[int, list[str]]]


@dataclass(frozen=True)
class Cells:
    """The text of a table."""

    path: Path
    names: list[str]
    columns: list[tuple[str, ...]]
    #: The line of the file on which each row begins.
    lines: list[int]
    #: Empty for a workbook.
    separator: str

    def find(self, name: str, key: str) -> int:
        if places := places_of(name, self.names):
            return places[0]
        raise InputError(
            f"env.{key} names {name}, which is no column. {suggest(name, self.names[:40])}"
        )

    def with_rows(self, rows: Sequence[int]) -> "Cells":
        if len(rows) == len(self.lines):
            return self
        columns = [tuple(column[row] for row in rows) for column in self.columns]
        return Cells(self.path, self.names, columns, [self.lines[r] for r in rows], self.separator)


def read_cells(path: Path, wanted: Sequence[str], sheet: str | None = None) -> Cells:
    """`wanted` are names that the header should have, where any are known."""
    is_workbook, keys = path.suffix.lower() in (".xlsx", ".xlsm"), set(map(caseless, wanted))
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"qexp does not read {path.suffix} files. Save {path} as .xlsx or CSV.")
    try:
        if path.stat().st_size > (limit := MAX_WORKBOOK_BYTES if is_workbook else MAX_BYTES):
            raise InputError(
                f"{path} is over the limit of {limit // 10**6} MB. Use a sample of its rows."
            )
        if is_workbook:
            return _cells(_sheet_lines(path, keys, sheet), "", keys, path)
        with path.open(encoding="utf-8-sig", newline="") as file:
            opening = list(itertools.islice(file, _OPENING_LINES))
            separator = max(_SEPARATORS, key=lambda each: _fitness(opening, each, keys))
            lines = _csv_lines(itertools.chain(opening, file), separator, path)
            return _cells(lines, separator, keys, path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _named(row: Sequence[str], keys: set[str]) -> int:
    return len(keys.intersection(map(caseless, row))) if keys else 0


def _fitness(opening: list[str], separator: str, keys: set[str]) -> tuple[int, float, int]:
    """The right separator shows the known names, and gives most lines one number of cells."""
    try:
        rows = [row for row in csv.reader(opening, delimiter=separator) if _filled(row)] or [[]]
    except csv.Error:
        rows = [[]]
    width = statistics.mode(map(len, reversed(rows)))
    named = max(_named(row, keys) for row in rows)
    return named, sum(len(row) == width > 1 for row in rows) / len(rows), width


def _csv_lines(text: Iterable[str], separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    unpadded = (line.rstrip(" \r\n") + "\n" for line in text)
    reader = csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True)
    begins = 1
    try:
        for row in reader:
            # Two stray quotes pair up, and what lies between them looks like one cell.
            if reader.line_num > begins and any(_holds_rows(c, separator, len(row)) for c in row):
                raise csv.Error("its cell takes in the rows below")
            yield begins, row
            begins = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {begins}: a quote is not closed where its cell ends ({error}). Close or "
            'remove it. Inside a quoted cell, write a quote as "".'
        ) from None


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    first, *later = cell.split("\n")
    whole = all(line.count(separator) == width - 1 for line in later[:-1] if line)
    ends = bool(later) and first.count(separator) + later[-1].count(separator) == width - 1
    # In prose a comma is followed by a space.
    return width > 1 and whole and ends and f"{separator} " not in "".join(later)


def _sheet_lines(path: Path, keys: set[str], sheet: str | None) -> Lines:
    import pandas

    try:
        with warnings.catch_warnings(action="ignore"):
            frames = pandas.read_excel(
                path, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
    except OSError:
        raise
    except Exception as error:
        raise InputError(
            f"{path} is not a workbook that can be read ({describe(error)}). Save it again as "
            ".xlsx, without a password, or as CSV."
        ) from None
    sheets = {
        name: [[str(cell).removesuffix(" 00:00:00") for cell in row] for row in frame.to_numpy()]
        for name, frame in frames.items()
    }

    def resemblance(name: str) -> tuple[int, bool]:
        """How many of the wanted columns the sheet names, and whether it looks like a table."""
        opening = sheets[name][:_OPENING_LINES]
        named = max((_named(row, keys) for row in opening), default=0)
        return named, sum(_filled(row) > 1 for row in opening) > 1

    best = max(map(resemblance, sheets))
    names = [name for name in sheets if resemblance(name) == best]
    if sheet is not None:
        names = [list(sheets)[place] for place in places_of(sheet, list(sheets))]
    if len(names) != 1:
        raise InputError(
            f"{path} has the sheets {', '.join(sheets)}. Choose one with env.sheet=..."
        )
    return enumerate(sheets[names[0]], 1)


def _cells(lines: Lines, separator: str, keys: set[str], path: Path) -> Cells:
    rows, cells, shared = list[tuple[int, list[str]]](), 0, dict[str, str]()
    for number, row in lines:
        if (cells := cells + len(row)) > MAX_CELLS or len(row) > MAX_COLUMNS:
            raise InputError(
                f"{path} is past the limit of 20 million cells and {MAX_COLUMNS:,} columns. "
                "Use a part of it."
            )
        if row and (rows or _filled(row)):
            # Equal cells share one string, which saves most of the memory.
            rows.append((number, list(map(shared.setdefault, row, row))))
    while rows and not _filled(rows[-1][1]):
        rows.pop()
    first = _header_row([row for _, row in rows[:_OPENING_LINES]], keys, path)
    header = rows[first][1]
    width = max(place for place, name in enumerate(header, 1) if name.strip())
    # A line with one cell is a note, but another short one may have lost any of its cells.
    body = [each for each in rows[first + 1 :] if each[1] != header and len(each[1]) > (width > 1)]
    repeats = sum(row == header for _, row in rows[first + 1 :])
    for number, row in body:
        if _filled(row[len(header) :]) or (len(row) < width and _filled(row)):
            raise InputError(
                f"{path}, line {number} has {len(row)} cells, and the header has {len(header)}. "
                f"Give it a cell for each column, and quote any that holds a {separator!r}."
            )
        row += [""] * (len(header) - len(row))
    names = [" ".join(name.split()) for name in header]
    columns = list(zip(*(row for _, row in body), strict=False))[: len(names)] or [()] * len(names)
    recurring = sum(bool(name) and name in own for name, own in zip(header, columns, strict=True))
    if _named(header, keys) < 2 and (recurring > _filled(header) / 2 or repeats > len(body) / 5):
        raise InputError(
            f"{path} seems to have no header, since the cells of line {rows[first][0]} come again "
            "as values below. Add a first row that names the columns."
        )
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(f"{path} has {count} columns named {name}. Rename all but one.")
    return Cells(path, names, columns, [number for number, _ in body], separator)


def _header_row(opening: list[list[str]], keys: set[str], path: Path) -> int:
    """The row with the known names, or the first that is about as full as any, below titles."""
    fullest = max(map(_filled, opening), default=0)
    if any(ranks := [(_named(row, keys), _filled(row)) for row in opening if keys]):
        best = max(range(len(ranks)), key=lambda place: (ranks[place][0], ranks[place][1] > 1))
        if ranks[best][0]:
            return best
    if fullest < 2:
        raise InputError(
            f"{path} holds no table. It needs a header{' that names the columns' * bool(keys)}, "
            "and cells separated by commas, semicolons or tabs."
        )
    first = next(place for place, row in enumerate(opening) if _filled(row) >= max(2, fullest - 1))
    if not keys and any(cell.strip("-+.,/0123456789 ") == "" != cell for cell in opening[first]):
        raise InputError(
            f"{path} seems to have no header, since its first row holds numbers. Add a row of "
            "names or, if those are the names, say which column to predict with env.label=..."
        )
    return first
