"""The values of one feature that a path through a tree lets pass."""

import math
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.spaces.space import MISSING, UNSEEN, Feature
from qexp.rules.words import interval_in_words, values_in_words


class Span(NamedTuple):
    """The values above `low` and up to `high`, but for the `excluded` ones. Or `only` one."""

    low: float = -math.inf
    high: float = math.inf
    excluded: tuple[float, ...] = ()
    only: float | None = None

    def split(self, value: float, by_equality: bool) -> tuple["Span", "Span"]:
        """Into the values up to `value` and those above, or else the others and `value` itself."""
        if by_equality:
            return self._replace(excluded=(*self.excluded, value)), self._replace(only=value)
        return self._replace(high=value), self._replace(low=value)

    def holds(self, values: Array) -> Array:
        if self.only is not None:
            return np.equal(values, self.only)
        inside: Array = (self.low < values) & (values <= self.high)
        return inside & ~np.isin(values, self.excluded)

    def in_words(self, feature: Feature) -> str:
        if feature.labels:
            codes = np.arange(UNSEEN, feature.count)
            return values_in_words(feature, codes[self.holds(codes)].tolist())
        if self.only is not None:
            return f"{feature.name} is {feature.in_words(self.only)}"
        if (self.low, self.high) == (-math.inf, math.inf):
            return f"{feature.name} is not {MISSING}"
        gaps = feature.missing is not None and self.holds(np.array(feature.missing))
        return interval_in_words(feature, self.low, self.high) + f" or {MISSING}" * bool(gaps)
