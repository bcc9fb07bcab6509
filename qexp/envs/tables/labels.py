"""The column to predict: classes or numbers."""

import dataclasses

import numpy as np

from qexp.core.arrays import Array
from qexp.core.errors import InputError
from qexp.envs.spaces.controls import Control, Controls
from qexp.envs.spaces.pruning import widened
from qexp.envs.tables.columns import Column
from qexp.envs.tables.schema import FEW_VALUES

#: For policies that choose from a list, a numeric label has so many evenly spaced values.
LEVELS = 16
#: Each part of the rows gets about the same share of each of so many ranges of a numeric label.
STRATA = 10


def holds_numbers(column: Column) -> bool:
    """Also where a few cells are of another kind, which are then refused by name."""
    numbers = column.likely_numbers
    distinct = np.unique(numbers[np.isfinite(numbers)])
    if len(distinct) > FEW_VALUES:
        return bool(column.counts[np.isinf(numbers)].sum() <= 0.2 * len(column.places))
    return len(distinct) > 2 and bool((distinct % 1).any()) and not np.isinf(numbers).any()


def total_row(column: Column) -> int | None:
    """The first or the last row, if it holds the sum of the others and is far larger than any."""
    numbers = column.likely_numbers[column.places]
    if len(numbers) > 2 and np.isfinite(numbers).all():
        for row in (len(numbers) - 1, 0):
            others = np.delete(numbers, row)
            # The cells may have been rounded after they were added up.
            is_sum = np.isclose(others.sum(), numbers[row], rtol=0.002, atol=0)
            if is_sum and abs(numbers[row]) > 2 * abs(others).max():
                return row
    return None


def stray_row(numbers: Array, share: float) -> int | None:
    """The row that is ten standard deviations from the others, and has `share` of the variance."""
    if len(np.unique(numbers)) <= FEW_VALUES:
        return None
    distances = numbers / abs(numbers).max()
    distances = abs(distances - distances.mean())
    row, squares = int(distances.argmax()), distances**2
    others = np.delete(numbers, row) / abs(numbers).max()
    is_far = distances[row] > 10 * others.std() and squares[row] > share * squares.sum()
    return row if is_far else None


def strata_of(labels: Array) -> Array:
    if labels.dtype.kind != "f":
        return labels
    return np.searchsorted(np.quantile(labels, np.arange(1, STRATA) / STRATA), labels)


def control_of(name: str, training: Array) -> Controls:
    """The label as an action. Its bounds are round numbers, since the extremes are cells."""
    if not np.ptp(training):
        raise InputError(
            f"{name} is {training[0]:g} in every training row, so there is nothing to predict. "
            "Choose another column with env.label=..."
        )
    if abs(training).max() > 1e29 or np.ptp(training) < 1e-29:
        raise InputError(f"The values of {name} are past 1e29 or within 1e-29. Use other units.")
    low, high = widened(float(training.min()), float(training.max()))
    return Controls((Control(name, low, high, discrete=False),), (1,), "float64", LEVELS)


def with_levels(controls: Controls | None, levels: int | None) -> Controls | None:
    if controls is None or levels is None:
        return controls
    return dataclasses.replace(controls, levels=levels, levels_asked=True)
