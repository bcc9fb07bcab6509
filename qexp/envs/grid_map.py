"""Grid maps, as people type them or save them from a spreadsheet."""

import re
from collections.abc import Iterable

from qexp.core.errors import InputError

START, GOAL, WALL, PENALTY = "S", "G", "W", "P"
SYMBOLS = ".SGWP"
MAX_CELLS = 2500
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
_LEGEND = "Use . (free), S (start), G (goal), W (wall) and P (penalty)."
Cell = tuple[int, int]


def parse_map(text: str, source: str) -> list[str]:
    """The rows of the map in `text`. Errors name `source` and the line."""
    lines = dict(enumerate((line.strip(" \ufeff") for line in text.splitlines()), start=1))
    comments = {n: line for n, line in lines.items() if line.lstrip('\t"').startswith("#")}
    rows, total = {}, 0
    for number, line in lines.items():
        cells = [] if number in comments else _cells(re.sub(r"\s#\s*\w\w.*", "", line))
        total += sum(map(bool, cells))
        if total > MAX_CELLS:
            raise InputError(f"{source} has more than {MAX_CELLS:,} cells, which is the limit.")
        if any(cells):
            rows[number] = cells
    if not rows:
        raise InputError(f"{source} has no rows. {_LEGEND}")
    # A spreadsheet pads its rows with empty cells.
    margin = min(next(i for i, cell in enumerate(cells) if cell) for cells in rows.values())
    grid = {
        n: _row(cells[margin:], f"{source}, line {n}", n == min(rows)) for n, cells in rows.items()
    }
    _check_shape(grid, comments, source)
    _check_paths(list(grid.values()), list(grid), source)
    return list(grid.values())


def _cells(line: str) -> list[str]:
    """One symbol per cell, and "" where two separators have nothing between them."""
    fields = re.split("[,;]" if re.search("[,;]", line) else "\t", line.replace('"', ""))
    return [cell for field in fields for cell in "".join(field.split()) or [""]]


def _row(cells: list[str], place: str, is_first: bool) -> str:
    while not cells[-1]:
        cells.pop()
    for column, cell in enumerate(cells, start=1):
        if not cell:
            raise InputError(
                f"{place}, column {column}: the cell is empty. Write . for a free cell."
            )
        if cell not in set(SYMBOLS + SYMBOLS.lower()):
            title = " If this line is a title, start it with #." if is_first else ""
            raise InputError(f"{place}, column {column}: unknown symbol {cell!r}. {_LEGEND}{title}")
    return "".join(cells).upper()


def _check_shape(grid: dict[int, str], comments: dict[int, str], source: str) -> None:
    first = min(grid)
    width = len(grid[first])
    for number, row in grid.items():
        if len(row) != width:
            raise InputError(
                f"{source}, line {number}: this row has {len(row)} cells, but the row on line "
                f"{first} has {width}. Give every row the same length."
            )
    for number, line in comments.items():
        cells = "".join(_cells(line)).upper()
        if len(cells) == width and cells.strip("#") and set(cells) <= {*SYMBOLS, "#"}:
            raise InputError(
                f"{source}, line {number}: this could be a comment, or a row with # for a wall. "
                "Write walls as W, or delete the line."
            )


def cells_of(rows: list[str], symbol: str) -> list[Cell]:
    return [(y, x) for y, row in enumerate(rows) for x, cell in enumerate(row) if cell == symbol]


def moved(rows: list[str], cell: Cell, action: int) -> Cell:
    y, x = cell[0] + MOVES[action][0], cell[1] + MOVES[action][1]
    blocked = not (0 <= y < len(rows) and 0 <= x < len(rows[0])) or rows[y][x] == WALL
    return cell if blocked else (y, x)


def _connected(rows: list[str], origins: Iterable[Cell]) -> set[Cell]:
    seen = frontier = set(origins)
    while frontier:
        frontier = {moved(rows, cell, action) for cell in frontier for action in range(4)} - seen
        seen = seen | frontier
    return seen


def _check_paths(rows: list[str], line_numbers: list[int], source: str) -> None:
    starts, goals = cells_of(rows, START), cells_of(rows, GOAL)
    for cells, name in ((starts, "start. Mark one with S"), (goals, "goal. Mark one with G")):
        if not cells:
            raise InputError(f"{source} has no {name}.")
    for cells, others, problem in (
        (goals, starts, "this goal is unreachable from every start"),
        (starts, goals, "every goal is unreachable from this start"),
    ):
        for y, x in sorted(set(cells) - _connected(rows, others)):
            raise InputError(
                f"{source}, line {line_numbers[y]}, column {x + 1}: {problem}. Open a way to it."
            )
