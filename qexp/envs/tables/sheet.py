"""Reading a file's columns as values, in the notation that the file shows or the user names."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Annotated, Literal, NoReturn

import numpy as np
from pydantic import BeforeValidator

from qexp.core.arrays import Array
from qexp.core.component import Settings, configurable
from qexp.core.errors import InputError
from qexp.envs.spaces.cell_values import (
    Cell,
    Gaps,
    as_truth,
    category_codes,
    category_in,
    places_of,
    scaled,
    text_of,
)
from qexp.envs.spaces.space import Feature, Schema, Space
from qexp.envs.tables.cells import Cells
from qexp.envs.tables.columns import Column
from qexp.envs.tables.workbook import Percentage, Uncomputed

#: YAML reads a name such as 2024 or true as a number or a truth value.
Name = Annotated[str, BeforeValidator(lambda x: str(x) if isinstance(x, int | float) else x)]


@configurable
class Notation(Settings):
    """What the user said about how cells are written. conf/env/csv.yaml explains the keys."""

    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["day_first", "month_first"] | None = None
    sheet: Name | None = None


class Sheet:
    """Reads a dataset's columns by name.

    `known` is the space of a policy that learned from another file. `gaps` and `typed` are as in
    `Schema`.
    """

    def __init__(
        self,
        cells: Cells,
        notation: Notation,
        gaps: Gaps,
        known: Space | None,
        typed: bool,
    ) -> None:
        self.cells, self._notation, self.gaps, self.typed = cells, notation, gaps, typed
        self._schema = known.schema if known else Schema(None, (), cells.separator, typed=typed)
        self._features = {feature.name: feature for feature in known.features} if known else {}
        #: The space of the policy, if it has been trained before.
        self.known = known
        self._columns: dict[str, Column] = {}
        #: Where a column leaves its notation open, a file of the same kind is read as before.
        self._earlier: dict[str, str] = {}
        separators = {self._schema.separator, cells.separator}
        if None in separators or len(separators) == 1:
            self._earlier = dict(zip(self._features, self._schema.forms, strict=False))
        #: The columns whose numbers say which decimal mark the file has.
        self.witnesses = [name for name, f in self._features.items() if not f.labels]

    def has(self, name: str) -> bool:
        return len(places_of(name, self.cells.names)) == 1

    def column(self, name: str) -> Column:
        if name not in self._columns:
            cells = self.cells.columns[places_of(name, self.cells.names)[0]]
            column = Column(cells, self.gaps, self._percent(name, in_text=True))
            if place := next((c for c in column.texts if isinstance(c, Uncomputed)), None):
                raise InputError(
                    f"{self.cells.path}, cell {place} of {name} is a formula whose value was never "
                    "computed. Open the workbook in a spreadsheet program and save it."
                )
            self._columns[name] = column
        return self._columns[name]

    def _percent(self, name: str, in_text: bool) -> float:
        """Return what 1% counts as in this column, so that a stored policy keeps its units."""
        if in_text and not self.typed and self.cells.separator == "":
            return 1
        usual = 0.0, 0.0
        if name in self._features:
            usual = self._features[name].usual
        elif self.known and self.known.controls:
            label = self.known.controls.parts[0]
            usual = label.low or 0.0, label.high or 0.0
        return self._schema.percent(usual, in_text)

    @cached_property
    def _marks_shown(self) -> set[str]:
        columns = map(self.column, filter(self.has, self.witnesses))
        # A text column may hold a stray number, which says nothing about the others.
        return {
            mark
            for column in columns
            if len(mark := column.decimal_marks) == 1
            and np.isinf(column.numbers(mark)).mean() < 0.5
        }

    @property
    def writes_commas(self) -> bool:
        """Whether a number that is added to the file should have a decimal comma."""
        if shown := self._notation.decimal or self._marks_shown:
            return shown in ("comma", {","})
        return "," in self._earlier.values()

    def decimal_mark(self, name: str) -> str:
        """Return a column's decimal mark, or "" if no cell depends on it."""
        if self._notation.decimal:
            return "." if self._notation.decimal == "point" else ","
        column = self.column(name)
        if len(marks := column.decimal_marks) < 2:
            return marks
        doubtful = next(text for text in column.texts if "." in text or "," in text)
        # A number that a program wrote into a workbook as text comes with a point.
        if self.cells.separator == "" and "," not in doubtful:
            return "."
        if len(self._marks_shown) == 1:
            return min(self._marks_shown)
        if mark := self._earlier.get(name):
            return mark
        if self.cells.separator in (",", None):
            return "."
        self._refuse(
            name,
            column.cells.index(doubtful),
            "can be read in two ways, since the decimal mark is unclear. Add env.decimal=point or "
            "env.decimal=comma",
        )

    def date_form(self, name: str) -> str:
        """Return the strptime format of a column's dates, or "" for ISO 8601 or no dates."""
        column = self.column(name)
        forms, order = column.date_forms, self._notation.date_order
        if len(forms) < 2:
            return forms[0] if forms else ""
        if order:
            return min(forms, key=lambda form: form.find("%d" if order == "day_first" else "%m"))
        if self._earlier.get(name) in forms:
            return self._earlier[name]
        first, second = map(column.days, forms[:2])
        self._refuse(
            name,
            ((first != second) & ~np.isnan(first)).argmax(),
            "can be read in two ways. Add env.date_order=day_first or env.date_order=month_first",
        )

    def quantities(self, name: str, dates: bool) -> Array:
        """Return each row's number or date, with NaN for a gap. Any other cell is refused."""
        column = self.column(name)
        values = column.days(self.date_form(name)) if dates else self._numbers(name)
        if np.isinf(values).any():
            self._refuse(
                name,
                np.isinf(values).argmax(),
                f"is not {'a date' if dates else 'a finite number'}, as the rest of {name} is. "
                "Correct or empty such cells. In training, env.missing lists words for no value, "
                "and env.categorical or env.ignore take the column's name",
            )
        return values.take(column.places)

    def values(self, feature: Feature) -> Array:
        """Return `quantities` for a feature of numbers or dates."""
        return self.quantities(feature.name, bool(feature.dates))

    def _numbers(self, name: str) -> Array:
        """Do as `Column.numbers`, but in the units of the policy."""
        column, feature = self.column(name), self._features.get(name)
        values = column.numbers(self.decimal_mark(name) or ".").copy()
        if self._percent(name, in_text=False) == 1:
            for index, cell in enumerate(column.cells):
                if isinstance(cell, Percentage):
                    values[index] = scaled(cell, 100)
        if feature and feature.is_binary:
            for place in np.flatnonzero(np.isinf(values)):
                if (truth := as_truth(column.cells[place])) is not None:
                    values[place] = truth
        if column.percent != 1 and "%" in "".join(column.texts):
            for place in np.flatnonzero(np.isfinite(values) & (values != 0)):
                cell = column.cells[place]
                # A typed 0.4 is a fraction, but the text 0.4 may have lost its sign.
                if not is_percentage(cell) and (isinstance(cell, str) or abs(values[place]) > 1):
                    problem = f"stands among the percentages of {name}. Give it a percent sign too"
                    self._refuse(name, place, problem)
        return values

    def codes(self, name: str, labels: tuple[str, ...], keep_case: bool, gaps: Gaps) -> Array:
        """Return each row's index in `labels`, or UNSEEN."""
        column, codes = self.column(name), category_codes(labels, self.typed)
        found = [category_in(cell, codes, gaps, keep_case) for cell in column.cells]
        return np.array(found, int).take(column.places)

    def features(self, space: Space, needed: Sequence[int]) -> Array:
        """Return [row, feature]. Only the features with an index in `needed` are read."""
        self.require(space.features[index] for index in needed)
        values = np.zeros((len(self.cells.lines), len(space.features)))
        for index in needed:
            feature = space.features[index]
            if feature.labels:
                values[:, index] = self.codes(
                    feature.name, feature.labels, space.schema.keep_case, self.gaps
                )
                continue
            own = self.values(feature)
            if (gaps := np.isnan(own)).any() and feature.missing is None:
                raise InputError(
                    f"{self.cells.path}, line {self.cells.lines[gaps.argmax()]} lacks a value of "
                    f"{feature.name}, which no row did in training. Fill it in, or train again."
                )
            values[:, index] = np.where(gaps, feature.missing or 0.0, own)
        return values

    def require(self, features: Iterable[Feature]) -> None:
        """Refuse a file that lacks the column of any of these features."""
        if lacking := [feature.name for feature in features if not self.has(feature.name)]:
            raise InputError(
                f"{self.cells.path} lacks {'columns' if lacking[1:] else 'a column'} that the "
                f"policy was trained with: {', '.join(lacking[:20])}. Its own are "
                f"{', '.join(filter(None, self.cells.names[:40]))}. Columns go by name."
            )

    def _refuse(self, name: str, place: int | np.intp, problem: str) -> NoReturn:
        column = self.column(name)
        line = self.cells.lines[(column.places == place).argmax()]
        cell = text_of(column.cells[place])
        raise InputError(f"{self.cells.path}, line {line}: {cell:.40} {problem}.")


def is_percentage(cell: Cell) -> bool:
    return isinstance(cell, Percentage) or (isinstance(cell, str) and "%" in cell)
