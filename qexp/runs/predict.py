"""`qexp predict`: a table's policy on new rows."""

import csv
import io
import re
from pathlib import Path

from qexp.core.arrays import Array
from qexp.envs.spaces.space import Space
from qexp.envs.tables.cells import read_cells
from qexp.envs.tables.sheet import Notation, Sheet
from qexp.policies.base import Policy

_ROWS_AT_ONCE = 4096
#: What a spreadsheet would run. A signed number, or a class such as + or -, is none.
_FORMULA = re.compile(r"[=@].|[-+].*[(|!]")


def _as_cell(decided: Array, space: Space, sheet: Sheet) -> str:
    if space.controls is None:
        return space.actions[int(decided)]
    number = f"{space.action_rows(decided[None]).item() + 0.0:.12g}"
    return number.replace(".", ",") if sheet.writes_commas else number


def predictions(policy: Policy, path: Path, notation: Notation) -> str:
    """The file's rows as CSV, with its own separator and a last column `prediction`."""
    space, uses = policy.space, policy.uses()
    cells = read_cells(path, [feature.name for feature in space.features], notation.sheet)
    sheet = Sheet(cells, notation, space.layout["gaps"], space)
    features = sheet.features(space, None if uses is None else set(uses))
    chosen = [
        _as_cell(decided, space, sheet)
        for first in range(0, len(features), _ROWS_AT_ONCE)
        for decided in policy.decide(features[first : first + _ROWS_AT_ONCE])
    ]
    earlier = "prediction"
    while earlier in cells.names:
        earlier = f"earlier {earlier}"
    names = [earlier if name == "prediction" else name for name in cells.names]
    rows = [[*names, "prediction"], *zip(*cells.columns, chosen, strict=True)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=cells.separator or ",", lineterminator="\n")
    writer.writerows([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows)
    return text.getvalue()
