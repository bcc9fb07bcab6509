"""A table's space as it is stored: with no cell that the policy does not need."""

import dataclasses
import math

from qexp.envs.spaces.space import MISSING, Feature, Space
from qexp.envs.tables.values import as_number, as_truth, caseless


def pruned(space: Space, uses: dict[int, set[int]] | None) -> Space:
    """`uses` is from `Policy.uses`. Each number gets a stand-in, since a new row may lack it."""
    if space.table is None:
        return space
    features = []
    for index, feature in enumerate(space.features):
        if not feature.labels:
            features.append(_number(feature, uses is None or index in uses))
        else:
            features.append(feature if uses is None else _category(feature, uses.get(index, set())))
    table = dataclasses.replace(space.table, pruned=uses is not None)
    return dataclasses.replace(space, features=tuple(features), table=table)


def likeness(cell: object) -> str:
    """The same for all cells that could be taken for one category."""
    for key in (as_truth, as_number):
        if key(cell) is not None:
            return repr(float(key(cell)))
    return caseless(cell)


def _category(feature: Feature, codes: set[int]) -> Feature:
    # A name that could be taken for a used one must stay, or it would be.
    labels = feature.labels or ()
    alike = {MISSING, *(likeness(labels[int(code)]) for code in codes)}
    return dataclasses.replace(feature, labels=tuple(n * (likeness(n) in alike) for n in labels))


def _number(feature: Feature, used: bool) -> Feature:
    if not feature.discrete:
        # The least and the greatest value are each somebody's cell.
        low, high = widened(feature.low or 0.0, feature.high or 0.0)
        feature = dataclasses.replace(feature, low=low, high=high)
        if not used:
            feature = dataclasses.replace(feature, usual=(low, high), missing=None)
    if feature.missing is not None:
        return feature
    first, last = feature.usual
    middle = round((first + last) / 2) if feature.discrete else (first + last) / 2
    nudge = max(math.pi * 1e-9 * (last - first or 1), 4 * math.ulp(middle))
    return dataclasses.replace(feature, missing=middle + nudge)


def widened(low: float, high: float) -> tuple[float, float]:
    """The range, with each end moved outward to a round number."""
    step = 10.0 ** math.floor(math.log10(min(high - low, 1e300) or abs(high) or 1))
    return math.floor(low / step) * step, (math.floor(high / step) + 1) * step
