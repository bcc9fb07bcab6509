"""Deciding what each column of a table is, and which values its feature has."""

import dataclasses
import re
from collections.abc import Collection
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
from qexp.envs.tables.columns import Column, Spellings
from qexp.envs.tables.sheet import Sheet

MAX_CATEGORIES, FEW_VALUES = 256, 12
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|index|row|no\.?|nr\.?)|#|unnamed: 0)|.*[a-z]I[Dd]")


class Survey:
    """Finds the features of a sheet. `notes` names columns, but no cell of one."""

    def __init__(self, sheet: Sheet, letter_case: str) -> None:
        self._sheet, self._letter_case = sheet, letter_case
        self.notes: list[str] = []
        self.left_out: list[str] = []

    def features(
        self, names: list[str], categorical: Collection[str], keep: Collection[str]
    ) -> list[Feature]:
        """Each has its kind and categories. `with_ranges` adds what the numbers say."""
        self._sheet.witnesses = [name for name in names if name not in categorical]
        found = []
        for name in names:
            is_text = name in categorical or not self._holds_quantities(name)
            forced = name in categorical or name in keep
            feature = self._categories(name, forced) if is_text else self._quantity(name)
            found += [feature] if feature else []
        ids = [f for f in found if f.name not in keep and not f.labels and self._is_id(f)]
        if len(ids) < len(found):
            self.left_out += [feature.name for feature in ids]
            found = [feature for feature in found if feature not in ids]
        if not 1 <= len(found) <= MAX_FEATURES:
            raise InputError(
                f"{self._sheet.cells.path} has {len(found)} usable columns beside the label, and "
                f"qexp takes 1 to {MAX_FEATURES}. Check the file, or leave some out with "
                f"env.ignore.{f' Left out: {self.left_out[0]}.' if self.left_out else ''}"
            )
        return [dataclasses.replace(each, path=(index,)) for index, each in enumerate(found)]

    def _holds_quantities(self, name: str) -> bool:
        """Also where some cells are of another kind, which are then refused by name."""
        column = self._sheet.column(name)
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
        column = self._sheet.column(name)
        dates = bool(np.isinf(column.likely_numbers).any() and column.date_forms)
        values = self._sheet.quantities(name, dates)
        if np.isnan(values).all():
            return None
        feature = Feature(name, (), None, None, discrete=False)
        timed = np.nansum(values % 1) > 0
        return (
            dataclasses.replace(feature, dates="second" if timed else "day") if dates else feature
        )

    def _is_id(self, feature: Feature) -> bool:
        """Numbers that were handed out to rows give the labels away, if they came in that order."""
        values = self._sheet.quantities(feature.name, bool(feature.dates))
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
        return len(set(zip(*self._sheet.cells.columns, strict=True)))

    def _categories(self, name: str, forced: bool) -> Feature | None:
        labels, rows = self.categories(name, quietly=True), len(self._sheet.cells.lines)
        if len(labels) > MAX_CATEGORIES and forced:
            raise InputError(
                f"{name} has {len(labels):,} different values, and the limit for categories is "
                f"{MAX_CATEGORIES}. Group its values, or list it in env.ignore."
            )
        if not forced and len(labels) > min(MAX_CATEGORIES, max(rows // 2, 9)):
            self.left_out.append(f"{name} ({len(labels):,} values)")
            return None
        return with_labels(Feature(name, (), 0, 0, discrete=True), self.categories(name))

    def categories(self, name: str, quietly: bool = False) -> tuple[str, ...]:
        column = self._sheet.column(name)
        code = _is_code(column)
        found = column.spellings(
            self._letter_case,
            lambda cell: (code and cell == "NA") or not is_gap(cell, column.gaps),
            self._sheet.typed,
        )
        lacks = any(is_gap(c, column.gaps) and not (code and c == "NA") for c in column.cells)
        if not quietly:
            self.note_case(name, found, naming=False)
        return in_order({*found.names, *[MISSING] * lacks})

    def note_case(self, name: str, found: Spellings, naming: bool) -> None:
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
        """With the sheet's other categories in its blank places, and after them."""
        labels = list(feature.labels or ())
        codes, keep_case = category_codes(labels, self._sheet.typed), self._letter_case == "keep"
        own = self.categories(feature.name)
        twins = {key for key in map(caseless, own) if sum(caseless(o) == key for o in own) > 1}
        for name in own:
            if category_in(name, codes, (), keep_case or caseless(name) in twins) == UNSEEN:
                place = labels.index("") if "" in labels else len(labels)
                labels[place : place + 1] = [name]
        # A search may try any place, and must be able to write down what it tried.
        labels = [name or f"unknown {place}" for place, name in enumerate(labels)]
        return with_labels(feature, tuple(labels[: max(MAX_CATEGORIES, len(feature.labels or ()))]))


def _is_code(column: Column) -> bool:
    """Whether NA is a value here, as it is beside EU and APAC."""
    others = [text_of(cell) for cell in column.cells if not is_gap(cell, None)]
    truths = {"TRUE", "FALSE", "YES", "NO"}.issuperset(others)
    return column.gaps is None and not truths and all(re.fullmatch("[A-Z]{2,5}", t) for t in others)


def in_order(names: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(names, key=lambda name: (caseless(name), name)))


def with_labels(feature: Feature, labels: tuple[str, ...]) -> Feature:
    last = float(len(labels) - 1)
    return dataclasses.replace(feature, low=0.0, high=last, usual=(0.0, last), labels=labels)


def with_ranges(feature: Feature, column: Array, training: Array) -> Feature:
    """`column` is [row] with NaN for gaps. What is learned from values comes from `training`."""
    gaps, replace = np.isnan(column), dataclasses.replace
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
