"""From a file to features, labels and the three parts of the rows."""

import dataclasses
import functools
import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from qexp.core.arrays import Array
from qexp.core.errors import InputError
from qexp.core.given import given, name_and_digest
from qexp.envs.playing.rows import Rows
from qexp.envs.spaces.cell_values import GAP_WORDS, UNSEEN, caseless, is_gap, places_of, text_of
from qexp.envs.spaces.space import MAX_ACTIONS, Feature, Schema, Space
from qexp.envs.tables.cells import MAX_CELLS, Cells, filled, frame_cells, read_cells
from qexp.envs.tables.columns import Column
from qexp.envs.tables.labels import control_of, holds_numbers, strata_of, stray_row, total_row
from qexp.envs.tables.schema import Survey, in_order, with_ranges
from qexp.envs.tables.seen_rows import (
    SeenRows,
    categories_of,
    kinds_of,
    recognised,
    repeats_by_nature,
    row_marks,
    unknown_cells,
)
from qexp.envs.tables.sheet import Notation, Sheet, is_percentage
from qexp.envs.tables.splitting import balanced, split

MIN_ROWS = 10
#: In the label's column, the other usual words for a gap may well be classes.
_NO_LABEL = ("?", "#n/a", "nan")


@dataclass(frozen=True)
class Past:
    """What a policy brings to a table."""

    #: One without a `table` was stored by a release that split rows singly, and is read as then.
    space: Space | None = field(default=None, repr=False)
    learned: tuple[SeenRows, ...] = field(default=(), repr=False)
    purpose: Literal["training", "test", "explanation"] = "training"
    #: As `Schema.typed`, where there is no `space` to say it.
    typed: bool = field(default=True, repr=False)

    @property
    def is_typed(self) -> bool:
        return bool(self.space.table and self.space.table.typed) if self.space else self.typed


@dataclass(frozen=True)
class Reading:
    """Which file, and how to read it. The keys are explained in conf/env/csv.yaml."""

    path: str
    label: str | None
    label_kind: str
    ignore: tuple[str, ...]
    categorical: tuple[str, ...]
    keep: tuple[str, ...]
    missing: tuple[str, ...] | None
    letter_case: str
    notation: Notation
    balanced: bool
    shares: tuple[float, float]
    split_seed: int
    past: Past


@dataclass(frozen=True)
class Loaded:
    """A table, ready to learn from."""

    space: Space
    rows: Rows
    digest: str
    learned: SeenRows
    #: [test row]: equal for equal rows.
    test_groups: Array
    #: What was left out, and then how the rest was read. Neither holds a feature's cell.
    warnings: list[str]
    notes: list[str]


def load(reading: Reading) -> Loaded:
    path = Path(reading.path)
    status = path.stat() if path.is_file() else None
    return _load(reading, status and (status.st_mtime_ns, status.st_size))


@functools.lru_cache(maxsize=2)
def _load(reading: Reading, version: object) -> Loaded:
    return _Loader(reading).loaded()


class _Loader:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._known = reading, reading.past.space
        self._trains = reading.past.purpose == "training"
        self._warnings, known = list[str](), self._known
        schema = known.table if known else None
        self._single = known is not None and schema is None
        self._gaps = reading.missing if reading.missing is not None or not schema else schema.gaps
        self._case = "keep" if schema and schema.keep_case else reading.letter_case
        label = reading.label or (schema.label if schema else None)
        wanted = [*filter(None, [label]), *(f.name for f in (known.features if known else ()))]
        self._typed = reading.past.is_typed
        if name_and_digest(reading.path):
            cells = frame_cells(given("table", reading.path)[1], "the DataFrame")
        else:
            as_text = not self._typed and (not known or bool(schema and schema.separator == ""))
            cells = read_cells(
                Path(reading.path), wanted, reading.notation.sheet, "text" if as_text else "typed"
            )
        place = cells.find(label, "label") if label else None
        self._label = [*filter(None, cells.names)][-1] if place is None else cells.names[place]
        self._numeric, notation = self._label_is_numeric(cells), reading.notation
        if self._single and not notation.decimal and not _has_commas(cells):
            notation = dataclasses.replace(notation, decimal="point")
        self._sheet = Sheet(self._labelled(cells), notation, self._gaps, known, self._typed)
        self._survey = Survey(self._sheet, self._case)

    def _label_is_numeric(self, cells: Cells) -> bool:
        reading, place = self._reading, cells.names.index(self._label)
        if self._known:
            return self._known.controls is not None
        if reading.label_kind != "auto":
            return reading.label_kind == "number"
        named = any(place in places_of(name, cells.names) for name in reading.categorical)
        return not named and holds_numbers(Column.of(cells.columns[place], self._gaps))

    def _labelled(self, cells: Cells) -> Cells:
        labels = cells.columns[cells.names.index(self._label)]
        words: tuple[str, ...] | None = _NO_LABEL if self._gaps is None else self._gaps
        if self._numeric:
            words = self._gaps
        elif self._known and self._gaps is None:
            words = tuple(set(GAP_WORDS) - set(map(caseless, self._known.actions)))
        lacking = {cell for cell in set(labels) if is_gap(cell, words, self._numeric)}
        kept = [row for row, cell in enumerate(labels) if cell not in lacking]
        # A remark below the table has one cell, which is no label even in that column.
        while kept and labels.count(labels[kept[-1]]) == 1 and _filled(cells, kept[-1]) == 1:
            kept.pop()
        left_out = set(range(len(labels))).difference(kept)
        if unlabelled := sum(_filled(cells, row) > 0 for row in left_out):
            self._warnings.append(f"Rows that have no label were left out: {unlabelled:,} of them.")
        if self._numeric and self._typed:
            total = total_row(Column.of([labels[row] for row in kept], self._gaps))
            if total is not None:
                self._warnings.append(
                    f"Line {cells.lines[kept.pop(total)]} was left out, since its {self._label} is "
                    "the total of the other rows."
                )
        least = 1 if self._reading.past.purpose == "test" else MIN_ROWS
        if len(kept) < least:
            raise InputError(
                f"{cells.path} has {len(kept)} labelled rows. Give it at least {least}."
            )
        return cells.with_rows(kept)

    def _numbers(self) -> Array:
        if self._reading.balanced:
            raise InputError(
                f"env.class_weight is for classes, and {self._label} is read as a number. Leave "
                "the key out, or add env.label_kind=class."
            )
        column = self._sheet.column(self._label)
        if self._reading.label_kind == "auto" and len(column.cells) <= MAX_ACTIONS:
            self._survey.notes += [
                f"{self._label} is read as a number; env.label_kind=class makes classes of it"
            ] * (not self._known)
        return self._sheet.quantities(self._label, dates=False)

    def _classes(self) -> tuple[tuple[str, ...], Array]:
        sheet, name = self._sheet, self._label
        found = sheet.column(name).spellings(self._case, lambda cell: True, self._typed)
        classes = self._known.actions if self._known else in_order(found.names)
        if not 2 <= len(classes) <= MAX_ACTIONS:
            raise InputError(
                f"The column {name} has {len(classes):,} different values, and a label needs 2 to "
                f"{MAX_ACTIONS}. Choose another with env.label=..., or group its values."
                + " If they are amounts, add env.label_kind=number."
                * holds_numbers(sheet.column(name))
            )
        labels = sheet.codes(name, classes, self._case == "keep", are_classes=True)
        if (labels == UNSEEN).any():
            column = sheet.column(name)
            places = np.unique(column.places[labels == UNSEEN])[:10]
            others = [text_of(column.cells[place])[:40] for place in places]
            raise InputError(
                f"{sheet.cells.path} has the classes {', '.join(others)} in {name}, and the policy "
                f"knows only {', '.join(classes)}. Use those names, or train a new policy."
            )
        if not self._known:
            self._survey.note_case(name, found, naming=True)
            if words := [each for each in classes if is_gap(each, self._gaps)]:
                self._survey.notes.append(
                    f"{words[0]} is a class; if it means no label, add env.missing=[{words[0]}]"
                )
        return classes, labels

    def _features(self) -> list[Feature]:
        cells, reading, known = self._sheet.cells, self._reading, self._known
        if known and not self._trains:
            self._sheet.require([feature.name for feature in known.features])
            return list(known.features)

        def listed(key: str) -> set[str]:
            # A run inherits these keys, and its table may no longer have an ignored column.
            names = [name for name in getattr(reading, key) if not known or self._sheet.has(name)]
            return {cells.names[cells.find(name, key)] for name in names}

        ignore, categorical, keep = map(listed, ("ignore", "categorical", "keep"))
        if known:
            self._sheet.require([feature.name for feature in known.features])
            for f in known.features:
                if f.name in ignore or (f.name in categorical and not f.labels):
                    raise InputError(
                        f"The policy that this run starts from reads {f.name} in another way. Take "
                        "it out of env.ignore and env.categorical, or train a new policy."
                    )
            grows = known.table is not None and known.table.pruned
            return [self._survey.extended(f) if grows and f.labels else f for f in known.features]
        names = [name for name in cells.names if name and name not in {self._label, *ignore}]
        features = self._survey.features(names, categorical, keep)
        pairs = zip(cells.names, cells.columns, strict=True)
        unnamed = any(not name and filled(column) for name, column in pairs)
        if left_out := ["one without a name"] * unnamed + self._survey.left_out:
            self._warnings.append(
                f"Columns that only name or number the rows were left out: {', '.join(left_out)}. "
                "To use one, list it in env.keep."
            )
        return features

    def _barred(self, labels: Array) -> Array:
        past, barred = self._reading.past, np.zeros(len(self._sheet.cells.lines), bool)
        for each in past.learned:
            if all(self._sheet.has(name) for name, _ in each.kinds):
                found, by_chance = recognised(self._sheet, labels, each)
                if by_chance and (each.counted or past.purpose == "test"):
                    self._survey.notes.append(
                        f"{found.sum():,} rows equal learned ones, as chance gives between two "
                        "samples, and count as new"
                    )
                else:
                    barred |= found
            else:
                self._warnings.append(
                    "This table lacks columns of the one that the policy learned from, so qexp "
                    "cannot tell whether its test has any of those rows."
                )
        return barred

    def _parts(self, labels: Array, groups: Array) -> tuple[Array, Array, Array]:
        reading, barred = self._reading, self._barred(labels)
        parts = split(strata_of(labels), groups, barred, reading.shares, reading.split_seed)
        if reading.past.purpose == "test":
            # In the order of the run's own test, so that a noisy backend repeats it.
            order = np.concatenate(parts)
            parts = order[barred[order]], order[:0], order[~barred[order]]
        if not len(parts[2]):
            raise InputError(
                f"The policy has learned from every row of {reading.path}, so none is left to test "
                "it on. Give it a table with other rows."
            )
        if barred.any():
            self._survey.notes.append(
                f"{barred.sum():,} rows that the policy learned from earlier, or copies of them, "
                "are not in the test"
            )
        return parts

    def _space(
        self, features: list[Feature], classes: tuple[str, ...], labels: Array, train: Array
    ) -> Space:
        sheet, known = self._sheet, self._known
        if known and not (known.table and known.table.pruned and self._trains):
            return known
        forms = []
        for index, feature in enumerate(features):
            name, dates = feature.name, bool(feature.dates)
            if feature.labels:
                forms.append("")
                continue
            values = sheet.quantities(name, dates)
            features[index] = with_ranges(feature, values, values[train])
            forms.append((sheet.date_form(name) or "") if dates else sheet.decimal_mark(name))
        keep_case, separator = self._case == "keep", sheet.cells.separator
        schema = Schema(
            self._label, tuple(forms), separator, self._gaps, keep_case, typed=self._typed
        )
        controls = known.controls if known else None
        if self._numeric and not controls:
            controls = control_of(self._label, labels[train])
        return Space(tuple(features), classes, controls=controls, table=schema)

    def _remark_on_numbers(self, space: Space, values: Array, labels: Array) -> None:
        """Says how percentages are read, and names each row that could ruin a regression."""
        pairs = zip(space.features, values.T, strict=True)
        columns = {f.name: own for f, own in pairs if not f.labels}
        if self._numeric:
            columns[self._label] = labels
        sheet = self._sheet
        shares = [name for name in columns if any(map(is_percentage, sheet.column(name).cells))]
        if shares and self._typed and not self._known:
            self._survey.notes.append(f"in {', '.join(shares)}, 1% counts as 0.01")
        for name, numbers in columns.items() if self._numeric else ():
            # Errors are squared in the label, so there a smaller stray does as much harm.
            if (row := stray_row(numbers, 0.2 if name == self._label else 0.9)) is not None:
                self._warnings.append(
                    f"On line {sheet.cells.lines[row]}, {name} is so far from all other rows that "
                    "it may decide the fit or the score. If it is a slip or a sum, correct or "
                    "delete that row."
                )

    def loaded(self) -> Loaded:
        sheet, reading, notes = self._sheet, self._reading, self._survey.notes
        testing, features = reading.past.purpose == "test", self._features()
        classes, labels = ((), self._numbers()) if self._numeric else self._classes()
        kinds = kinds_of(features)
        few = repeats_by_nature(sheet, kinds)
        marks = row_marks(sheet, kinds, labels if few else None)
        train, validation, test = self._parts(
            labels, np.arange(len(labels)) if self._single else marks
        )
        if few and not testing:
            notes.append(
                f"the columns form only {few} different rows, too few to hold any back, so test "
                "rows may equal training rows"
            )
        elif self._trains and not self._single and (copies := len(marks) - len(np.unique(marks))):
            notes.append(f"{copies:,} rows repeat others; equal rows stay on one side of the split")
        used = np.r_[train, validation]
        if self._single and not few and (copies := np.isin(marks[test], marks[used]).sum()):
            self._warnings.append(
                f"This run keeps the split that it began with, in which {copies:,} test rows are "
                "copies of rows that it learned from. Train again for an independent test."
            )
        if not (reading.label or self._known):
            notes.append(f"the label is the last column, {self._label}; env.label names another")
        space = self._space(features, classes, labels, train)
        values, order = sheet.features(space), np.r_[used, test]
        notes += unknown_cells(sheet, space.features, values, reading.past.learned)
        self._remark_on_numbers(space, values, labels)
        content = marks.tobytes() + labels.tobytes() + repr(classes).encode()
        if self._single:
            # As that release took it, which held a table of categories alone as integers.
            kind = int if all(feature.labels for feature in features) else float
            content = values[order].astype(kind).tobytes() + labels[order].tobytes()
        digest = hashlib.sha256(content).hexdigest()[:16]
        categories = categories_of(sheet, features)
        learned = SeenRows(kinds, bool(few), np.unique(marks[used]).tobytes(), categories)
        if reading.balanced and not testing:
            train, validation = balanced(train, labels), balanced(validation, labels)
            if len(train) * len(features) > 5 * MAX_CELLS:
                raise InputError(
                    "env.class_weight=balanced repeats the rows of rare classes, which would pass "
                    "100 million cells here. Use fewer rows of the common classes."
                )
        order, ends = np.r_[train, validation, test], len(train) + len(validation)
        rows = Rows(values[order], labels[order], (0, len(train), ends, len(order)))
        return Loaded(space, rows, digest, learned, marks[test], self._warnings, notes)


def _filled(cells: Cells, row: int) -> int:
    return filled(column[row] for column in cells.columns)


def _has_commas(cells: Cells) -> bool:
    return any("," in text_of(cell) for column in cells.columns for cell in column)
