"""Deciding what kind each column of a dataset is, and which values its feature has."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from qexp.core.arrays import Array
from qexp.core.errors import InputError
from qexp.envs.spaces.cell_values import (
    UNSEEN,
    caseless,
    category_codes,
    category_in,
    is_gap,
    text_of,
)
from qexp.envs.spaces.space import MAX_FEATURES, MISSING, Feature
from qexp.envs.tables.cells import filled
from qexp.envs.tables.columns import Column, Spellings
from qexp.envs.tables.sheet import Sheet

MAX_CATEGORIES, FEW_VALUES = 256, 12
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|index|row|no\.?|nr\.?)|#|unnamed: 0)|.*[a-z]I[Dd]")


class Survey:
    """Finds the features of a sheet, and collects the `notes` and `warnings` about it.

    They name columns, but never show a cell of a feature.
    """

    def __init__(self, sheet: Sheet, letter_case: str, warnings: list[str]) -> None:
        self.sheet, self._letter_case, self.warnings = sheet, letter_case, warnings
        self.notes: list[str] = []
        self._left_out: list[str] = []

    def features(self, skipped: set[str], categorical: set[str], keep: set[str]) -> list[Feature]:
        """Return the features with their kinds and categories. `with_ranges` adds the ranges."""
        cells = self.sheet.cells
        names = [name for name in cells.names if name and name not in skipped]
        self.sheet.witnesses = [name for name in names if name not in categorical]
        found = []
        for name in names:
            is_text = name in categorical or not self._holds_quantities(name)
            forced = name in categorical or name in keep
            if feature := self._categories(name, forced) if is_text else self._quantity(name):
                found.append(feature)
        ids = [f for f in found if f.name not in keep and not f.labels and self._is_id(f)]
        if len(ids) < len(found):
            self._left_out += [feature.name for feature in ids]
            found = [feature for feature in found if feature not in ids]
        if not 1 <= len(found) <= MAX_FEATURES:
            raise InputError(
                f"{cells.path} has {len(found)} usable columns beside the label, and "
                f"qexp takes 1 to {MAX_FEATURES}. Check the file, or leave some out with "
                f"env.ignore.{f' Left out: {self._left_out[0]}.' if self._left_out else ''}"
            )
        if any(
            filled(own) for name, own in zip(cells.names, cells.columns, strict=True) if not name
        ):
            self._left_out.insert(0, "one without a name")
        if self._left_out:
            self.warnings.append(
                "Columns that only name or number the rows were left out: "
                f"{', '.join(self._left_out)}. To use one, list it in env.keep."
            )
        return [replace(each, path=(index,)) for index, each in enumerate(found)]

    def _holds_quantities(self, name: str) -> bool:
        """Tell numbers and dates from text. A few odd cells are later refused by name."""
        column = self.sheet.column(name)
        numbers = column.likely_numbers
        wrong, right = np.isinf(numbers), np.isfinite(numbers).sum()
        if not wrong.any() or column.date_forms:
            return True
        censored = all(
            text_of(column.cells[p]).strip()[:1] in "<>\u2264\u2265" for p in wrong.nonzero()[0]
        )
        rare = column.counts[wrong].sum() <= 0.2 * len(column.places)
        return bool(right > FEW_VALUES and (rare or censored or wrong.sum() <= right / 4))

    def _quantity(self, name: str) -> Feature | None:
        column = self.sheet.column(name)
        dates = bool(np.isinf(column.likely_numbers).any() and column.date_forms)
        values = self.sheet.quantities(name, dates)
        if np.isnan(values).all():
            return None
        feature = Feature(name, (), None, None, discrete=False)
        timed = np.nansum(values % 1) > 0
        return replace(feature, dates="second" if timed else "day") if dates else feature

    def _is_id(self, feature: Feature) -> bool:
        """Detect row numbers, which give the labels away if the rows were sorted by label."""
        values = self.sheet.values(feature)
        values = values[~np.isnan(values)]
        if feature.dates or (values % 1).any():
            return False
        distinct, first = np.unique(values, return_index=True)
        if len(distinct) < 10:
            return False
        if _ID_NAME.fullmatch(feature.name) and len(distinct) > len(values) / 10:
            return True
        # A row that was copied whole repeats its id.
        if len(distinct) < len(values) and len(distinct) < 0.98 * self._distinct_rows:
            return False
        steps = np.diff(first)
        in_order = (steps > 0).all() or (steps < 0).all()
        # So many measurements in so narrow a range would have this many ties.
        ties_expected = len(distinct) ** 2 / (2 * np.ptp(distinct))
        return bool(in_order or ties_expected > 8 + 3 * (self._distinct_rows - len(distinct)))

    @cached_property
    def _distinct_rows(self) -> int:
        return len(set(zip(*self.sheet.cells.columns, strict=True)))

    def _categories(self, name: str, forced: bool) -> Feature | None:
        labels, rows = self.categories(name, quietly=True), len(self.sheet.cells.lines)
        if len(labels) > MAX_CATEGORIES and forced:
            raise InputError(
                f"{name} has {len(labels):,} different values, and the limit for categories is "
                f"{MAX_CATEGORIES}. Group its values, or list it in env.ignore."
            )
        if not forced and len(labels) > min(MAX_CATEGORIES, max(rows // 2, 9)):
            self._left_out.append(f"{name} ({len(labels):,} values)")
            return None
        return with_labels(Feature(name, (), 0, 0, discrete=True), self.categories(name))

    def categories(self, name: str, quietly: bool = False) -> tuple[str, ...]:
        """Return the names of a column's categories, with one for gaps if it has any."""
        column = self.sheet.column(name)
        code = _is_code(column)
        found = column.spellings(
            self._letter_case,
            lambda cell: (code and cell == "NA") or not is_gap(cell, column.gaps),
            self.sheet.typed,
        )
        lacks = any(is_gap(c, column.gaps) and not (code and c == "NA") for c in column.cells)
        if not quietly:
            self.note_case(name, found, naming=False)
        return in_order({*found.names, MISSING} if lacks else set(found.names))

    def note_case(self, name: str, found: Spellings, naming: bool) -> None:
        """Note what became of spellings that differ in case, and list them if `naming`."""
        for families, verdict, other in (
            (found.merged, "count as one", "keep"),
            (found.apart, "stay apart", "merge"),
        ):
            if families:
                which = f" ({'; '.join(map(', '.join, families[:5]))})" if naming else ""
                self.notes.append(
                    f"in {name}, spellings that differ only in letter case {verdict}{which}; "
                    f"env.letter_case={other} changes that"
                )

    def extended(self, feature: Feature) -> Feature:
        """Fill a stored feature's blank categories from the sheet, and append any others."""
        labels = list(feature.labels or ())
        codes, keep_case = category_codes(labels, self.sheet.typed), self._letter_case == "keep"
        own = self.categories(feature.name)
        near_duplicates = {
            key for key in map(caseless, own) if sum(caseless(o) == key for o in own) > 1
        }
        for name in own:
            if (
                category_in(name, codes, (), keep_case or caseless(name) in near_duplicates)
                == UNSEEN
            ):
                place = labels.index("") if "" in labels else len(labels)
                labels[place : place + 1] = [name]
        # A search may try any place, and must be able to write down what it tried.
        labels = [name or f"unknown {place}" for place, name in enumerate(labels)]
        return with_labels(feature, tuple(labels[: max(MAX_CATEGORIES, len(feature.labels or ()))]))


def _is_code(column: Column) -> bool:
    """Return whether NA is a value in this column, as it is beside EU and APAC."""
    others = [text_of(cell) for cell in column.cells if not is_gap(cell, None)]
    truths = {"TRUE", "FALSE", "YES", "NO"}.issuperset(others)
    return column.gaps is None and not truths and all(re.fullmatch("[A-Z]{2,5}", t) for t in others)


def in_order(names: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(names, key=lambda name: (caseless(name), name)))


def with_labels(feature: Feature, labels: tuple[str, ...]) -> Feature:
    last = float(len(labels) - 1)
    return replace(feature, low=0.0, high=last, usual=(0.0, last), labels=labels)


def with_ranges(feature: Feature, column: Array, training: Array) -> Feature:
    """Give a feature its bounds, its usual range and its stand-in for a missing value.

    `column` has every row's value, with NaN for a gap. The statistics use only `training`.
    """
    gaps = np.isnan(column)
    if gaps.all():
        return feature
    low, high = float(np.nanmin(column)), float(np.nanmax(column))
    # A feature that comes from a stored policy has bounds, and stays continuous if it was.
    may_count = (feature.discrete or feature.low is None) and not feature.dates
    if may_count and high - low < FEW_VALUES and not (gaps.any() or (column % 1).any()):
        return replace(feature, low=low, high=high, discrete=True, usual=(low, high), missing=None)
    known = training[~np.isnan(training)]
    first, middle, last = (
        np.quantile(known, [0.01, 0.5, 0.99]).tolist() if len(known) else [low] * 3
    )
    usual = (first, last) if first < last else (low, max(high, low + 1, low + abs(low) * 1e-9))
    feature = replace(feature, low=low, high=high, discrete=False, usual=usual)
    if not gaps.any():
        return feature
    if feature.missing is not None:
        return replace(feature, low=min(low, feature.missing), high=max(high, feature.missing))
    # Not even the median itself, which a new row may well hold.
    step = max(1e-9 * (usual[1] - usual[0]), float(np.spacing(abs(middle))))
    middle += step
    while middle in column:
        middle += step
    return replace(feature, high=max(high, middle), missing=middle)
