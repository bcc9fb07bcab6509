"""Rules in words, in the units of the environment."""

import itertools
import math

import numpy as np

from qexp.envs.spaces.space import UNSEEN, Feature, date_text

MAX_LISTED_VALUES = 1024


def latest_date(value: float, feature: Feature) -> float:
    """The last day or second up to `value`. The same dates lie after both."""
    per_day = 1 if feature.dates == "day" else 86400
    return math.floor(round(value * per_day, 3)) / per_day


def number(value: float, feature: Feature) -> str:
    """A date, or three digits, or more where the feature's range is small beside its values."""
    if feature.dates:
        return date_text(latest_date(value, feature))
    width = feature.usual[1] - feature.usual[0] or 1
    digits = 3 + max(0, math.floor(math.log10(abs(value) / width or 1)))
    value = 0.0 if abs(value) < 1e-9 * width else value
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def values_in_words(feature: Feature, values: list[int]) -> str:
    """Such as "row is 2", "sum is at most 16" or "column is 0 or 2 to 4"."""
    if not values:
        return f"{feature.name} has no possible value"
    if feature.labels:
        return _categories_in_words(feature, values)
    groups = itertools.groupby(enumerate(values), key=lambda pair: pair[1] - pair[0])
    runs = [[value for _, value in group] for _, group in groups]
    if len(runs) == 1 and len(values) > 2 and values[0] == feature.low:
        return f"{feature.name} is at most {values[-1]}"
    if len(runs) == 1 and len(values) > 2 and values[-1] == feature.high:
        return f"{feature.name} is at least {values[0]}"
    parts = [f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs]
    return f"{feature.name} is {' or '.join(', '.join(parts).rsplit(', ', 1))}"


def _categories_in_words(feature: Feature, codes: list[int]) -> str:
    """What holds for an unseen category is told by the categories for which it does not."""
    negated = UNSEEN in codes
    named = sorted(set(range(feature.count)) - set(codes)) if negated else codes
    *others, last = [feature.in_words(code) for code in named] or ["restricted"]
    listed = f"{', '.join(others)} or {last}" if others else last
    return f"{feature.name} is {'not ' * negated}{listed}"


def sides(feature: Feature) -> tuple[str, str]:
    return ("up to", "after") if feature.dates else ("below", "above")


def interval_in_words(feature: Feature, low: float, high: float) -> str:
    """The values above `low` and up to `high`, either of which may be infinite."""
    if feature.discrete and feature.count <= MAX_LISTED_VALUES:
        values = range(int(feature.usual[0]), int(feature.usual[1]) + 1)
        return values_in_words(feature, [value for value in values if low < value <= high])
    if np.isfinite(low) and np.isfinite(high) and not feature.dates:
        return f"{feature.name} between {number(low, feature)} and {number(high, feature)}"
    ends = zip(sides(feature)[::-1], (low, high), strict=True)
    bounds = (f"{side} {number(end, feature)}" for side, end in ends if np.isfinite(end))
    return f"{feature.name} {', '.join(bounds)}"
