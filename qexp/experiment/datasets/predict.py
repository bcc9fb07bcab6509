"""`qexp predict`: applying a dataset's policy to new rows."""

import csv
import io
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qexp.core.arrays import Data
from qexp.core.component import validate
from qexp.core.errors import InputError
from qexp.core.notices import warn
from qexp.envs.spaces.cell_values import Cell, scaled, text_of
from qexp.envs.tables.cells import frame_cells, read_cells
from qexp.envs.tables.seen_rows import unknown_cells
from qexp.envs.tables.sheet import Notation, Sheet
from qexp.envs.tables.workbook import Percentage, Uncomputed
from qexp.experiment.datasets.history import learned_rows
from qexp.policies.base import used_features
from qexp.runs.stored import StoredRun

if TYPE_CHECKING:
    import pandas

_ROWS_AT_ONCE = 4096
#: What a spreadsheet would run. A signed number, or a class such as + or -, is none.
_FORMULA = re.compile(r"[=@].|[-+].*[(|!]")


class Predictions:
    """The predictions of a run's policy for some rows.

    Args:
        run: A run on a dataset.
        rows: The path of a file, or anything that pandas makes a DataFrame of.
        env_keys: What the user has said about the notation, such as `decimal`.

    Raises:
        InputError: The rows cannot be read, or lack a column that the policy uses.
    """

    def __init__(self, run: StoredRun, rows: Any, env_keys: Data) -> None:
        policy, notation = run.policy, validate(Notation, env_keys, "env")
        space, schema, self._frame = policy.space, policy.space.schema, None
        if isinstance(rows, str | os.PathLike):
            unmerged = not schema.typed and schema.separator == ""
            self._cells = read_cells(
                Path(rows).expanduser(),
                space.names,
                notation.sheet,
                "unmerged" if unmerged else "typed",
            )
        else:
            self._frame = _as_frame(rows)
            self._cells = frame_cells(self._frame, "the rows")
        self._sheet = Sheet(self._cells, notation, schema.gaps, space, schema.typed)
        uses = used_features(policy)
        used = sorted(range(len(space.features)) if uses is None else uses)
        features, columns = self._sheet.features(space, used), [space.features[i] for i in used]
        if remarks := unknown_cells(self._sheet, columns, features[:, used], learned_rows(run)):
            warn(f"Some predictions are in doubt, since {'; '.join(remarks)}.")
        self._answers = [
            space.action_rows(decided[None]).item() + 0.0
            if space.controls
            else space.actions[int(decided)]
            for first in range(0, len(features), _ROWS_AT_ONCE)
            for decided in policy.decide(features[first : first + _ROWS_AT_ONCE])
        ]

    def _as_text(self, cell: Cell) -> str:
        if isinstance(cell, Percentage):
            return self._as_text(scaled(cell, 100)) + "%"
        if isinstance(cell, float) and self._sheet.writes_commas:
            return text_of(cell).replace(".", ",")
        text = "" if isinstance(cell, Uncomputed) else text_of(cell)
        return f"'{text}" if _FORMULA.match(text) else text

    def as_csv(self) -> str:
        """Write the rows with their own separator, and a last column `prediction`."""
        cells, text = self._cells, io.StringIO()
        answers = (a if isinstance(a, str) else float(f"{a:.12g}") for a in self._answers)
        rows = [
            [*_with_earlier_renamed(cells.names), "prediction"],
            *zip(*cells.columns, answers, strict=True),
        ]
        writer = csv.writer(text, delimiter=cells.separator or ",", lineterminator="\n")
        writer.writerows(map(self._as_text, row) for row in rows)
        return text.getvalue()

    def as_frame(self) -> "pandas.DataFrame":
        """Return the rows and their predictions. Cells keep their types, so a CSV's stay text."""
        import pandas

        frame = self._frame
        if frame is None:
            rows: Any = zip(*self._cells.columns, strict=True)
            if self._cells.separator == "":
                rows = (
                    tuple(None if c == "" or isinstance(c, Uncomputed) else c for c in row)
                    for row in rows
                )
            frame = pandas.DataFrame(rows, columns=self._cells.names)
        if "prediction" in frame:
            frame = frame.set_axis(_with_earlier_renamed(list(frame.columns)), axis=1)
        return frame.assign(prediction=self._answers)


def _with_earlier_renamed(names: list[str]) -> list[str]:
    """Rename any column of earlier predictions, to make way for the new one."""
    earlier = "prediction"
    while earlier in names:
        earlier = f"earlier {earlier}"
    return [earlier if name == "prediction" else name for name in names]


def _as_frame(rows: Any) -> "pandas.DataFrame":
    import pandas

    try:
        frame = pandas.DataFrame(rows)
    except (ValueError, TypeError):
        frame = pandas.DataFrame()
    if frame.empty:
        raise InputError("There are no rows. Give a file, a DataFrame, or a list of dicts.")
    return frame
