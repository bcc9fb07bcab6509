"""Removing from a stored feature every cell of the dataset that the policy does not need."""

import math
from dataclasses import replace

from qexp.envs.spaces.cell_values import MISSING_NAME, as_number, as_truth, caseless
from qexp.envs.spaces.feature import Feature


def pruned_feature(feature: Feature, index: int, uses: dict[int, set[int]] | None) -> Feature:
    """Return the feature at `index` as it is stored. `uses` is as in `Space.for_storage`."""
    if not feature.labels:
        return _pruned_number(feature, uses is None or index in uses)
    if uses is None:
        return feature
    # A name that could be taken for a used one must stay, or it would be.
    kept = {MISSING_NAME, *(likeness(feature.labels[int(code)]) for code in uses.get(index, ()))}
    labels = (name if likeness(name) in kept else "" for name in feature.labels)
    return replace(feature, labels=tuple(labels))


def likeness(cell: object) -> str:
    """Return a key that is the same for all cells that could be taken for one category."""
    for key in (as_truth, as_number):
        if key(cell) is not None:
            return repr(float(key(cell)))
    return caseless(cell)


def _pruned_number(feature: Feature, used: bool) -> Feature:
    """Round the bounds, and add a stand-in for a missing value, which a new row may have."""
    if not feature.discrete:
        # The least and the greatest value are each somebody's cell.
        low, high = widened(feature.low or 0.0, feature.high or 0.0)
        feature = replace(feature, low=low, high=high)
        if not used:
            feature = replace(feature, usual=(low, high), missing=None)
    if feature.missing is not None:
        return feature
    first, last = feature.usual
    middle = round((first + last) / 2) if feature.discrete else (first + last) / 2
    nudge = max(math.pi * 1e-9 * (last - first or 1), 4 * math.ulp(middle))
    return replace(feature, missing=middle + nudge)


def widened(low: float, high: float) -> tuple[float, float]:
    """Return the range with each end moved outward to a round number."""
    step = 10.0 ** math.floor(math.log10(min(high - low, 1e300) or abs(high) or 1))
    return math.floor(low / step) * step, (math.floor(high / step) + 1) * step
