"""The linear layer that takes a circuit's expectation values to a policy's outputs."""

from typing import Literal

import numpy as np

from qexp.core.arrays import Array
from qexp.core.gradients import Gradient, Pullback
from qexp.models.base import Model


class LinearLayer(Model):
    """A linear map with biases, whose `kind` says what is trained.

    In a `dense` layer, every output weighs all inputs. With `each`, an output is its one weight
    times (1 + its own input) / 2. With `alternating`, it is its one weight times the first input,
    with signs that alternate. The `identity` has no weights, and passes the first inputs on.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kind: Literal["dense", "each", "alternating", "identity"],
        rate_scale: float,
    ) -> None:
        self._kind, self.rate_scales, self.units = kind, rate_scale, inputs + 1 + outputs
        #: The map [input or bias, output] when each output's one weight is 1.
        self._pattern = pattern = np.eye(inputs + 1, outputs, dtype=np.float32)
        if kind == "each":
            pattern[-1] = 1
            pattern /= 2
        elif kind == "alternating":
            pattern[1:] = 0
            pattern[0] = (-1) ** np.arange(outputs)
        self.size = {"dense": pattern.size, "identity": 0}.get(kind, outputs)

    def first_weights(self, rng: np.random.Generator) -> Array:
        # Every kind draws, so that a seed gives the same circuit whatever the layer after it.
        dense = rng.normal(0, 0.1, self._pattern.size)
        return np.full(self.size, dense if self._kind == "dense" else 1, np.float32)

    def output_layer(self, weights: Array) -> Array:
        if self._kind == "dense":
            return weights.reshape(self._pattern.shape)
        return weights * self._pattern if self.size else self._pattern

    def backpropagate(
        self, weights: Array, inputs: Array, in_inputs: bool = False
    ) -> tuple[Array, Pullback]:
        layer = self.output_layer(weights)

        def pullback(slopes: Array) -> Gradient:
            by_entry = np.vstack([inputs.T @ slopes, slopes.sum(axis=0)])
            if self._kind != "dense":
                by_entry = (by_entry * self._pattern).sum(axis=0)[: self.size]
            return Gradient(by_entry.ravel(), slopes @ layer[:-1].T)

        return inputs @ layer[:-1] + layer[-1], pullback
