"""Value normalisation, which lets a critic learn from rewards of any scale.

It follows PopArt (van Hasselt et al., "Learning values across many orders of magnitude", 2016).
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from qexp.core.arrays import Array
from qexp.core.state import State

#: The share of the way that the statistics move toward those of each batch.
STEP_SIZE = 0.2


@dataclass(eq=False)
class ValueNormaliser(State):
    """A value is `mean` plus `std` times the critic's output."""

    mean: float = 0.0
    #: It is 0 until the first values have been seen.
    std: float = 0.0
    #: The floor of `std`. If it is 0, a thousandth of the mean serves.
    min_std: float = 0.0

    def normalise(self, values: Array) -> Array:
        """Return the outputs that a critic should give for these values."""
        outputs: Array = (values - self.mean) / (self.std or 1)
        return outputs

    def denormalise(self, outputs: Array) -> Array:
        """Return the values that a critic's outputs stand for."""
        values: Array = self.mean + self.std * outputs.astype(float)
        return values

    def update(self, values: Array, output_layers: Iterable[Array]) -> None:
        """Move the statistics toward those of a batch, without changing any critic's estimates.

        Args:
            values: The targets of the batch.
            output_layers: Each critic's `Model.output_layer`, which is adjusted in place.
        """
        share = STEP_SIZE if self.std else 1
        mean = self.mean + share * (float(values.mean()) - self.mean)
        variance = (1 - share) * self.std**2 + share * float(np.square(values - mean).mean())
        std = max(variance**0.5, self.min_std or 1e-3 * abs(mean)) or 1
        for layer in output_layers:
            layer[:-1] *= self.std / std
            layer[-1] = (self.std * layer[-1] + self.mean - mean) / std
        self.mean, self.std = mean, std

    def rescale(self, std: float, output_layers: Iterable[Array]) -> None:
        """Take a standard deviation that the caller has chosen, and keep the critics' estimates.

        Args:
            std: The new standard deviation. If it is 0, nothing changes.
            output_layers: As for `update`.
        """
        if std:
            for layer in output_layers:
                layer *= self.std / std
            self.std = std
