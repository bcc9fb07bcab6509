"""From a file's cells to features, labels and the three parts of the rows."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qexp.core.arrays import Array
from qexp.core.errors import InputError
from qexp.envs.space import MAX_ACTIONS, MAX_FEATURES, Feature, Space
from qexp.envs.tables.cells import Cells, find_column, folded, read_cells
from qexp.envs.tables.columns import LACKING, Column
from qexp.envs.tables.rows import Rows

MIN_ROWS, MAX_CATEGORIES, MAX_WHOLE_VALUES = 10, 256, 12


@dataclass(frozen=True)
class Reading:
    """Which file, and how to read it. The keys are explained in conf/env/csv.yaml."""

    path: str
    label: str | None
    ignore: tuple[str, ...]
    categorical: tuple[str, ...]
    decimal: str | None
    validation_share: float
    test_share: float
    split_seed: int


@dataclass(frozen=True)
class Loaded:
    """A table, ready to learn from."""

    space: Space
    rows: Rows
    digest: str
    #: What was left out, for the user to know.
    notes: list[str]


def load(reading: Reading) -> Loaded:
    path = Path(reading.path)
    status = path.stat() if path.is_file() else None
    return _load(reading, status and (status.st_mtime_ns, status.st_size))


@functools.lru_cache(maxsize=2)
def _load(reading: Reading, version: object) -> Loaded:
    cells, notes = read_cells(Path(reading.path), reading.label), list[str]()
    named = [place for place, name in enumerate(cells.names) if name]
    target = find_column(reading.label, cells.names, "label") if reading.label else named[-1]
    kept = [row for row, cell in enumerate(cells.columns[target]) if folded(cell) not in LACKING]
    if unlabelled := len(cells.lines) - len(kept):
        notes.append(f"Rows that have no label were left out: {unlabelled:,} of them.")
    if len(kept) < MIN_ROWS:
        raise InputError(
            f"{reading.path} has {len(kept)} labelled rows. Give it at least {MIN_ROWS}."
        )
    columns = {
        place: Column.of([cells.columns[place][row] for row in kept])
        for place in range(len(cells.names))
    }
    classes, labels = columns.pop(target).categories()
    if not 2 <= len(classes) <= MAX_ACTIONS:
        raise InputError(
            f"The column {cells.names[target]} has {len(classes):,} different values, and a label "
            f"needs 2 to {MAX_ACTIONS}. Choose another with env.label=..., or group its values."
        )
    for name in reading.ignore:
        columns.pop(find_column(name, cells.names, "ignore"), None)
    read = _Columns(cells, columns, [cells.lines[row] for row in kept], reading)
    if read.left_out:
        notes.append(
            f"Columns that only name or number the rows were left out: {', '.join(read.left_out)}."
        )
    if not 1 <= len(read.found) <= MAX_FEATURES:
        raise InputError(
            f"{reading.path} has {len(read.found)} usable columns beside the label, and qexp takes "
            f"1 to {MAX_FEATURES}. Check the file, or leave some out with env.ignore."
        )
    values = np.column_stack([values for _, _, values in read.found])
    shares = reading.validation_share, reading.test_share
    rows = Rows.split(values, labels, *shares, reading.split_seed)
    features = tuple(
        _feature(name, index, categories, rows)
        for index, (name, categories, _) in enumerate(read.found)
    )
    digest = hashlib.sha256(rows.features.tobytes() + rows.labels.tobytes()).hexdigest()[:16]
    return Loaded(Space(features, classes), rows, digest, notes)


class _Columns:
    """Decides what each column is."""

    def __init__(
        self, cells: Cells, columns: dict[int, Column], lines: list[int], reading: Reading
    ) -> None:
        self._path, self._lines = reading.path, lines
        #: Each usable column's name, its categories if it has such, and its values.
        self.found: list[tuple[str, tuple[str, ...] | None, Array]] = []
        self.left_out: list[str] = []
        forced = {find_column(name, cells.names, "categorical") for name in reading.categorical}
        free = [column for place, column in columns.items() if place not in forced]
        decimal = reading.decimal or self._decimal_mark(free, cells.separator)
        for place, column in columns.items():
            name = cells.names[place]
            if place in forced or not self._took_numbers(name, column, decimal):
                self._take_categories(name, column, place in forced)

    def _decimal_mark(self, columns: list[Column], separator: str) -> str:
        doubtful, fits = None, set[str]()
        with_commas = any("," in text for column in columns for text in column.texts)
        for column in columns if with_commas else ():
            point, comma = (column.numbers(mark) for mark in ".,")
            if np.isinf(point).any() != np.isinf(comma).any():
                fits.add("," if np.isinf(point).any() else ".")
            elif not np.isinf(point).any():
                doubtful = doubtful or next((text for text in column.texts if "," in text), None)
        if len(fits) == 1 or (not fits and (separator == "," or not doubtful)):
            return fits.pop() if fits else "."
        cause = f"{doubtful} can be read in two ways" if doubtful else "the columns disagree"
        raise InputError(
            f"The decimal mark of {self._path} is unclear, since {cause}. Add env.decimal=point or "
            "env.decimal=comma."
        )

    def _took_numbers(self, name: str, column: Column, decimal: str) -> bool:
        numbers = column.numbers(decimal)
        values, wrong = numbers[column.places], np.isinf(numbers)
        if wrong.any():
            if np.isinf(values).mean() > 0.2 or np.isfinite(numbers).sum() <= MAX_WHOLE_VALUES:
                return False
            row = int(np.isinf(values).argmax())
            raise InputError(
                f"{self._path}, line {self._lines[row]}: {column.texts[column.places[row]]:.40} is "
                f"not a finite number, as the rest of {name} is. Correct it, empty it, or list "
                "that column in env.categorical."
            )
        if np.isnan(values).all():
            return True
        # Such a column would give the labels away in a table that is sorted by them.
        if not name or ((np.diff(values) == 1).all() and folded(name) in _ROW_NUMBERS):
            self.left_out.append(name or "one without a name")
        else:
            self.found.append((name, None, values))
        return True

    def _take_categories(self, name: str, column: Column, forced: bool) -> None:
        categories, codes = column.categories()
        most = MAX_CATEGORIES if forced else min(MAX_CATEGORIES, max(len(codes) // 2, MIN_ROWS - 1))
        if len(categories) > most or not name:
            self.left_out.append(f"{name or 'one without a name'} ({len(categories):,} values)")
        else:
            self.found.append((name, categories, codes))


_ROW_NUMBERS = {"id", "index", "row", "no", "no.", "nr", "#", "number", "unnamed: 0"}


def _feature(name: str, index: int, categories: tuple[str, ...] | None, rows: Rows) -> Feature:
    """Fills the column's gaps in `rows`. What is learned from values comes from training rows."""
    column, training = rows.features[:, index], rows.examples[0][:, index]
    low, high, gaps = float(np.nanmin(column)), float(np.nanmax(column)), np.isnan(column)
    few = high - low < MAX_WHOLE_VALUES and not (gaps.any() or (column % 1).any())
    if categories or few:
        return Feature(name, (index,), low, high, True, (low, high), labels=categories)
    known = training[~np.isnan(training)]
    first, middle, last = (
        np.quantile(known, [0.01, 0.5, 0.99]).tolist() if len(known) else [low] * 3
    )
    usual = (first, last) if first < last else (low, max(high, low + 1, low + abs(low) * 1e-9))
    if not gaps.any():
        return Feature(name, (index,), low, high, False, usual)
    while middle in column:
        middle += max(1e-9 * (usual[1] - usual[0]), float(np.spacing(abs(middle))))
    column[gaps] = middle
    return Feature(name, (index,), low, max(high, middle), False, usual, missing=middle)
