"""A group of units for each feature, so that states which share a value share its weights."""

from pprint import pformat

import numpy as np

from qexp.core.arrays import Array
from qexp.core.component import configurable
from qexp.core.errors import InputError
from qexp.encodings.base import VectorEncoding, per_feature
from qexp.encodings.bins import Binned
from qexp.envs.spaces.space import Space

MAX_UNITS = 10_000


@configurable
class Factored(Binned, VectorEncoding):
    """A one-hot code for each discrete feature, and a thermometer code for each continuous one.

    A continuous feature is cut into bins. It has a unit for each edge, which is on above that edge,
    so that neighbouring bins look alike.
    """

    def setup(self, space: Space) -> None:
        super().setup(space)
        pairs = list(zip(space.features, per_feature("bins", self.bins, space), strict=True))
        if not 1 <= sum(f.count if f.discrete else bins - 1 for f, bins in pairs) <= MAX_UNITS:
            raise InputError(
                f"encoding=factored needs 1 to {MAX_UNITS:,} units. Change encoding.bins, or split "
                "a large Discrete observation with env.digits."
            )
        #: Each unit is on where its feature lies from `low` up to `high`.
        self._units: list[tuple[int, float, float]] = []
        for index, (feature, bins) in enumerate(pairs):
            if feature.discrete:
                values = (feature.usual[0] + step for step in range(feature.count))
                self._units += [(index, value - 0.5, value + 0.5) for value in values]
            else:
                edges = np.linspace(*feature.usual, bins + 1)[1:-1].tolist()
                self._units += [(index, edge, 1e308) for edge in edges]
        self._feature, self._low, self._high = map(np.array, zip(*self._units, strict=True))

    def vectors(self, features: Array) -> Array:
        values = features[:, self._feature]
        return ((self._low <= values) & (values < self._high)).astype(np.float32)

    def meanings(self) -> list[str]:
        lines = []
        for index, low, _ in self._units:
            feature = self.space.features[index]
            test = f"is {low + 0.5:g}" if feature.discrete else f"is at least {low:.4g}"
            lines.append(f"1 if {feature.name} {test}, and otherwise 0")
        return lines

    def vector_source(self) -> str:
        return f"""# Each unit: (feature, low, high).
UNITS = {pformat(self._units, compact=True, width=100)}


def vector(features):
    return [float(low <= features[index] < high) for index, low, high in UNITS]
"""
