"""The rows of an .xlsx workbook, in which numbers, dates and truth values have a type."""

import datetime
import itertools
import re
from typing import Any, Literal
from xml.etree import ElementTree

from qexp.envs.spaces.cell_values import Cell, text_of

_TAG = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
#: A percent sign scales a number unless its format quotes or escapes it.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
#: More blank rows than this lie between a table and a stray cell, and are not rows of the table.
_LONGEST_GAP = 60
#: A run whose schema is not `typed` learned from a workbook as "text", in which merged cells after
#: the first and formulas without a value were empty. Its new rows are read "unmerged" to match.
Manner = Literal["typed", "unmerged", "text"]


class Percentage(float):
    """A number that its sheet shows with a percent sign: 0.4 for 40%."""


class Uncomputed(str):
    """The place, such as B2, of a formula whose value the workbook does not store."""


def sheet_lines(sheet: Any, manner: Manner, most_cells: int) -> list[tuple[int, list[Cell]]]:
    """Return a read-only sheet's numbered rows, all of one length.

    Raises:
        OverflowError: The sheet has more than `most_cells`.
    """
    uncomputed, merged = _formulas_and_merges(sheet, manner)
    rows, room = dict[int, list[Cell]](), most_cells
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if (room := room - max(len(cells), 1)) < 0:
            raise OverflowError
        row = [_value(cell, uncomputed, manner) for cell in cells]
        while row and row[-1] == "":
            row.pop()
        if row:
            rows[number] = row
    width = max(map(len, rows.values()), default=0)
    for above, below in itertools.pairwise(list(rows)):
        if below - above <= _LONGEST_GAP:
            rows.update({number: [] for number in range(above + 1, below)})
    area = sum(end - top for _, top, _, end in merged)
    if max(width * len(rows), area) > most_cells:
        raise OverflowError
    for row in rows.values():
        row += [""] * (width - len(row))
    for left, top, right, end in merged:
        _fill_merged(rows, range(top, end + 1), left - 1, min(right, width))
    return sorted(rows.items())


def _value(cell: Any, uncomputed: set[str], manner: Manner) -> Cell:
    value: Cell | None = cell.value
    # openpyxl's filler for a cell that is not in the file has no place.
    if (
        uncomputed
        and manner != "text"
        and (place := getattr(cell, "coordinate", None)) in uncomputed
    ):
        return Uncomputed(place)
    if value is None:
        return ""
    if manner == "text":
        return "nan" if cell.data_type == "e" else text_of(value)
    if cell.data_type == "n" and "%" in cell.number_format:
        return Percentage(cell.value) if "%" in _LITERAL.sub("", cell.number_format) else value
    return value if isinstance(value, int | float | datetime.date) else str(value)


def _formulas_and_merges(sheet: Any, manner: Manner) -> tuple[set[str], list[tuple[int, ...]]]:
    """Find the places of formulas without a value, and the bounds of merged cells.

    A read-only sheet shows neither, and any other takes gigabytes for a large table.
    """
    from openpyxl.utils import range_boundaries

    # XlsxWriter stores 0 for every formula, and asks the spreadsheet to compute them.
    archive = sheet.parent._archive
    settings = (archive.read(name) for name in archive.namelist() if name == "xl/workbook.xml")
    stand_ins = ("", "0") if b'fullCalcOnLoad="1"' in b"".join(settings) else ("",)
    uncomputed, merged = set[str](), []
    with sheet._get_source() as source:
        for _, element in ElementTree.iterparse(source):
            if element.tag == _TAG + "mergeCell" and manner == "typed":
                merged.append(range_boundaries(element.get("ref")))
            elif element.tag == _TAG + "row":
                for cell in element.iterfind(f"*[{_TAG}f]"):
                    if cell.get("t") != "str" and cell.findtext(_TAG + "v", "") in stand_ins:
                        uncomputed.add(cell.get("r", ""))
                element.clear()
    return uncomputed, merged


def _fill_merged(rows: dict[int, list[Cell]], numbers: range, left: int, right: int) -> None:
    """Give each of some merged cells their value, in the rows that hold anything else."""
    if left >= right or numbers[0] not in rows:
        return
    value = rows[numbers[0]][left]
    for row in filter(None, map(rows.get, numbers)):
        # A title that spans the table stays one cell, or it would pass for a row.
        if any(cell != "" for cell in row[:left] + row[right:]):
            row[left:right] = [value] * (right - left)
