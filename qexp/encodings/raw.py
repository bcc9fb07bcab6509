"""The features themselves. For a network, each is scaled so that its usual range is -1 to 1."""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.component import configurable
from qexp.encodings.base import VectorEncoding, table_source
from qexp.envs.spaces.space import Space


@configurable
class Raw(VectorEncoding):
    """Gives scaled features as vectors. A policy that needs raw features reads them unscaled."""

    #: Whether a feature from 0 to 1 is passed on as it is, so that a sparse image stays sparse.
    keep_binary: bool = False

    provides = frozenset({"raw features"})

    def setup(self, space: Space) -> None:
        super().setup(space)
        ranges = space.usual.copy()
        if self.keep_binary:
            ranges[[feature.is_binary for feature in space.features], 0] = -1
        widths = np.ptp(ranges, axis=1)
        self._middle, self._gain = ranges.mean(axis=1), 2 / np.where(widths, widths, 1)

    def vectors(self, features: Array) -> Array:
        vectors: Array = (features - self._middle) * self._gain
        return vectors

    def scaling(self) -> tuple[Array, Array]:
        return self._middle, self._gain

    def meanings(self) -> list[str]:
        return [
            f"{feature.name}, with {middle - 1 / gain:.4g} to {middle + 1 / gain:.4g} scaled to "
            "-1 to 1"
            for feature, middle, gain in zip(self.space.features, *self.scaling(), strict=True)
        ]

    def vector_source(self) -> str:
        return f"""# Each feature: (middle, gain).
SCALES = {table_source(self._middle, self._gain)}


def vector(features):
    return [(x - middle) * gain for x, (middle, gain) in zip(features, SCALES)]
"""
