"""Loading a dataset: from a file to its space and its training, validation and test rows."""

import functools
import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from qexp.core.arrays import Array
from qexp.core.errors import InputError
from qexp.core.given import given, name_and_digest
from qexp.envs.playing.rows import Rows
from qexp.envs.spaces.cell_values import text_of
from qexp.envs.spaces.space import Feature, Schema, Space
from qexp.envs.tables.cells import MAX_CELLS, Cells, frame_cells, read_cells
from qexp.envs.tables.labels import (
    LabelColumn,
    control_of,
    stray_row,
)
from qexp.envs.tables.reading import Reading
from qexp.envs.tables.schema import Survey, with_ranges
from qexp.envs.tables.seen_rows import (
    SeenRows,
    categories_of,
    kinds_of,
    repeats_by_nature,
    row_hashes,
    unknown_cells,
)
from qexp.envs.tables.sheet import Sheet, is_percentage
from qexp.envs.tables.splitting import balanced, split
from qexp.envs.tables.workbook import Manner


@dataclass(frozen=True)
class Loaded:
    """A dataset that is ready to learn from."""

    space: Space
    rows: Rows
    digest: str
    learned: SeenRows
    #: A number for each test row, which is equal for equal rows.
    test_groups: Array
    #: Warnings say what was left out, and notes how the rest was read. Neither shows a feature.
    warnings: list[str]
    notes: list[str]


def load(reading: Reading) -> Loaded:
    """Load a dataset, or return it from the cache if its file is unchanged."""
    path = Path(reading.path)
    status = path.stat() if path.is_file() else None
    return _load(reading, status and (status.st_mtime_ns, status.st_size))


@functools.lru_cache(maxsize=2)
def _load(reading: Reading, version: object) -> Loaded:
    return _Loader(reading).loaded()


class _Loader:
    """Carries out one `Reading`. `_known` is the space of an earlier policy, if there is one."""

    def __init__(self, reading: Reading) -> None:
        past, notation = reading.past, reading.notation
        self._reading, self._known, self._trains = reading, past.space, past.purpose == "training"
        #: Whether the policy's space was stored in part, so that this file must fill in the rest.
        self._completes = past.schema and past.schema.pruned
        cells, warnings = _cells_of(reading), list[str]()
        self._label = LabelColumn(cells, reading)
        if past.splits_singly and not notation.decimal and not _has_commas(cells):
            notation = replace(notation, decimal="point")
        cells = self._label.labelled_rows(cells, warnings)
        self._sheet = Sheet(cells, notation, reading.gaps, past.space, past.is_typed)
        self._survey = Survey(self._sheet, reading.letter_case, warnings)

    def _features(self) -> list[Feature]:
        """Choose the columns that are features, and find their kinds and categories."""
        sheet, known = self._sheet, self._known

        def listed(key: str) -> set[str]:
            # A run inherits these keys, and its file may no longer have an ignored column.
            names = (name for name in getattr(self._reading, key) if not known or sheet.has(name))
            return {sheet.cells.names[sheet.cells.find(name, key)] for name in names}

        ignore, categorical, keep = map(listed, ("ignore", "categorical", "keep"))
        if not known:
            return self._survey.features({self._label.name, *ignore}, categorical, keep)
        sheet.require(known.features)
        if not self._trains:
            return list(known.features)
        for f in known.features:
            if f.name in ignore or (f.name in categorical and not f.labels):
                raise InputError(
                    f"The policy that this run starts from reads {f.name} in another way. Take "
                    "it out of env.ignore and env.categorical, or train a new policy."
                )
        return [
            self._survey.extended(f) if self._completes and f.labels else f for f in known.features
        ]

    def _space(
        self, features: list[Feature], classes: tuple[str, ...], labels: Array, train: Array
    ) -> Space:
        """Give the features their ranges from the training rows, and record the schema."""
        sheet, known, label = self._sheet, self._known, self._label
        if known and not (self._completes and self._trains):
            return known
        forms = [""] * len(features)
        for index, feature in enumerate(features):
            if not feature.labels:
                name, values = feature.name, sheet.values(feature)
                features[index] = with_ranges(feature, values, values[train])
                forms[index] = sheet.date_form(name) if feature.dates else sheet.decimal_mark(name)
        keep_case, separator = self._reading.letter_case == "keep", sheet.cells.separator
        schema = Schema(
            label.name, tuple(forms), separator, sheet.gaps, keep_case, typed=sheet.typed
        )
        controls = known.controls if known else None
        if label.numeric and not controls:
            controls = control_of(label.name, labels[train])
        return Space(tuple(features), classes, controls=controls, table=schema)

    def _remark_on_numbers(self, space: Space, values: Array, labels: Array) -> None:
        """Say how percentages are read, and name each row that could ruin a regression."""
        sheet, label = self._sheet, self._label
        columns = {
            f.name: own for f, own in zip(space.features, values.T, strict=True) if not f.labels
        }
        if label.numeric:
            columns[label.name] = labels
            for name, numbers in columns.items():
                # Errors are squared in the label, so there a smaller outlier does as much harm.
                if (row := stray_row(numbers, 0.2 if name == label.name else 0.9)) is not None:
                    self._survey.warnings.append(
                        f"On line {sheet.cells.lines[row]}, {name} is so far from all other rows "
                        "that it may decide the fit or the score. If it is a slip or a sum, "
                        "correct or delete that row."
                    )
        shares = [name for name in columns if any(map(is_percentage, sheet.column(name).cells))]
        if shares and sheet.typed and not self._known:
            self._survey.notes.append(f"in {', '.join(shares)}, 1% counts as 0.01")

    def loaded(self) -> Loaded:
        sheet, reading, survey, label = self._sheet, self._reading, self._survey, self._label
        notes, singly = survey.notes, reading.past.splits_singly
        testing, features = reading.past.purpose == "test", self._features()
        classes, labels = ((), label.numbers(survey)) if label.numeric else label.classes(survey)
        kinds = kinds_of(features)
        few = repeats_by_nature(sheet, kinds)
        hashes = row_hashes(sheet, kinds, labels if few else None)
        train, validation, test = split(
            survey, labels, np.arange(len(labels)) if singly else hashes, reading
        )
        if few and not testing:
            notes.append(
                f"the columns form only {few} different rows, too few to hold any back, so test "
                "rows may equal training rows"
            )
        elif self._trains and not singly and (copies := len(hashes) - len(np.unique(hashes))):
            notes.append(f"{copies:,} rows repeat others; equal rows stay on one side of the split")
        used = np.r_[train, validation]
        if singly and not few and (copies := np.isin(hashes[test], hashes[used]).sum()):
            survey.warnings.append(
                f"This run keeps the split that it began with, in which {copies:,} test rows are "
                "copies of rows that it learned from. Train again for an independent test."
            )
        if not (reading.label or self._known):
            notes.append(f"the label is the last column, {label.name}; env.label names another")
        space = self._space(features, classes, labels, train)
        values, order = sheet.features(space, range(len(features))), np.r_[used, test]
        notes += unknown_cells(sheet, space.features, values, reading.past.learned)
        self._remark_on_numbers(space, values, labels)
        content = hashes.tobytes() + labels.tobytes() + repr(classes).encode()
        if singly:
            # Such runs took the digest of the values, which were integers if all were categories.
            kind = int if all(feature.labels for feature in features) else float
            content = values[order].astype(kind).tobytes() + labels[order].tobytes()
        digest = hashlib.sha256(content).hexdigest()[:16]
        categories = categories_of(sheet, features)
        learned = SeenRows(kinds, bool(few), np.unique(hashes[used]).tobytes(), categories)
        if reading.balanced and not testing:
            train, validation = balanced(train, labels), balanced(validation, labels)
            if len(train) * len(features) > 5 * MAX_CELLS:
                raise InputError(
                    "env.class_weight=balanced repeats the rows of rare classes, which would pass "
                    "100 million cells here. Use fewer rows of the common classes."
                )
        order, ends = np.r_[train, validation, test], len(train) + len(validation)
        rows = Rows(values[order], labels[order], (0, len(train), ends, len(order)))
        return Loaded(space, rows, digest, learned, hashes[test], survey.warnings, notes)


def _cells_of(reading: Reading) -> Cells:
    if name_and_digest(reading.path):
        return frame_cells(given("table", reading.path)[1], "the DataFrame")
    past, known = reading.past, reading.past.space
    wanted = [*filter(None, [reading.label]), *(f.name for f in (known.features if known else ()))]
    of_workbook = not known or (past.schema and past.schema.separator == "")
    manner: Manner = "text" if of_workbook and not past.is_typed else "typed"
    return read_cells(Path(reading.path), wanted, reading.notation.sheet, manner)


def _has_commas(cells: Cells) -> bool:
    return any("," in text_of(cell) for column in cells.columns for cell in column)
