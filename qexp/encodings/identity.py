"""The features as the env gives them."""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.component import configurable
from qexp.encodings.base import VectorEncoding


@configurable
class Identity(VectorEncoding):
    """Each feature is one input, unscaled."""

    uses_ranges = False

    def vectors(self, features: Array) -> Array:
        return features

    def scaling(self) -> tuple[Array, Array]:
        count = len(self.space.features)
        return np.zeros(count), np.ones(count)

    def meanings(self) -> list[str]:
        return [f"{feature.name}, unscaled" for feature in self.space.features]

    def vector_source(self) -> str:
        return "def vector(features):\n    return features\n"
