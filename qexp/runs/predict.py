"""`qexp predict`: a table's policy on new rows."""

import csv
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qexp.core.errors import InputError
from qexp.envs.tables.cells import Cells, read_cells
from qexp.envs.tables.learned import Learned
from qexp.envs.tables.sheet import Notation, Sheet
from qexp.policies.base import Policy

if TYPE_CHECKING:
    import pandas

_ROWS_AT_ONCE = 4096
#: What a spreadsheet would run. A signed number, or a class such as + or -, is none.
_FORMULA = re.compile(r"[=@].|[-+].*[(|!]")


class Predictions:
    """`rows` is the path of a file, or anything that pandas makes a DataFrame of."""

    def __init__(
        self, policy: Policy, rows: Any, notation: Notation, learned: Sequence[Learned] = ()
    ) -> None:
        space, uses, self._frame = policy.space, policy.uses(), None
        if isinstance(rows, str | os.PathLike):
            names = [feature.name for feature in space.features]
            self._cells = read_cells(Path(rows).expanduser(), names, notation.sheet)
        else:
            self._frame = _as_frame(rows)
            self._cells = _cells_of(self._frame)
        self._sheet = Sheet(self._cells, notation, space.layout["gaps"], space)
        features = self._sheet.features(space, None if uses is None else set(uses))
        self._answers = [
            space.action_rows(decided[None]).item() + 0.0
            if space.controls
            else space.actions[int(decided)]
            for first in range(0, len(features), _ROWS_AT_ONCE)
            for decided in policy.decide(features[first : first + _ROWS_AT_ONCE])
        ]

    def _names(self) -> list[str]:
        """A column of earlier predictions makes way for the new one."""
        earlier, names = "prediction", self._cells.names
        while earlier in names:
            earlier = f"earlier {earlier}"
        return [earlier if name == "prediction" else name for name in names]

    def _as_cell(self, answer: str | float) -> str:
        if isinstance(answer, str):
            return answer
        return f"{answer:.12g}".replace(".", "," if self._sheet.writes_commas else ".")

    def as_csv(self) -> str:
        """The rows with their own separator, and a last column `prediction`."""
        cells, text = self._cells, io.StringIO()
        answers = map(self._as_cell, self._answers)
        rows = [[*self._names(), "prediction"], *zip(*cells.columns, answers, strict=True)]
        writer = csv.writer(text, delimiter=cells.separator or ",", lineterminator="\n")
        writer.writerows([f"'{c}" if _FORMULA.match(c) else c for c in row] for row in rows)
        return text.getvalue()

    def as_frame(self) -> "pandas.DataFrame":
        """A file's cells stay text."""
        import pandas

        frame = self._frame
        if frame is None:
            frame = pandas.DataFrame(zip(*self._cells.columns, strict=True), columns=self._names())
        elif "prediction" in frame:
            frame = frame.set_axis(self._names(), axis=1)
        return frame.assign(prediction=self._answers)


def _as_frame(rows: Any) -> "pandas.DataFrame":
    import pandas

    try:
        frame = pandas.DataFrame(rows)
    except (ValueError, TypeError):
        frame = pandas.DataFrame()
    if frame.empty:
        raise InputError("There are no rows. Give a file, a DataFrame, or a list of dicts.")
    return frame


def _cells_of(frame: "pandas.DataFrame") -> Cells:
    """Whole numbers that a gap has turned into floats are whole again."""
    columns = [
        tuple(column.convert_dtypes().astype("string").fillna("")) for _, column in frame.items()
    ]
    names, lines = list(map(str, frame.columns)), list(range(1, len(frame) + 1))
    return Cells(Path("the rows"), names, columns, lines, ",")
