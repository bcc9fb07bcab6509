"""A network of ReLU units, whose passes in training are one compiled call each.

On a small batch, NumPy spends more time between the products of matrices than in them.
"""

from collections.abc import Sequence

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel
from qexp.core.gradients import Gradient, Pullback
from qexp.core.lanes import ZERO, f32
from qexp.models.network import Network


class Rectifiers(Network):
    """A `Network` of ReLU units that is faster with weights in single precision.

    Weights in double precision, as the test and `cmaes` have them, are left to NumPy.
    """

    def __init__(self, sizes: Sequence[int], key: str) -> None:
        super().__init__(sizes, True, key)
        self._shape = np.array(sizes)

    def backpropagate(
        self, weights: Array, inputs: Array, in_inputs: bool = False
    ) -> tuple[Array, Pullback]:
        if weights.dtype != f32:
            return super().backpropagate(weights, inputs, in_inputs)
        # It holds all units' values, layer after layer, from the inputs to the outputs.
        rows, outputs = len(inputs), self._sizes[-1]
        units = np.empty(rows * self.units, f32)
        units[: inputs.size] = inputs.ravel()
        _forward(weights, self._shape, units, rows)

        def pullback(slopes: Array) -> Gradient:
            gradient, slopes = np.empty(self.size, f32), np.ascontiguousarray(slopes, f32)
            by_input = _backward(weights, self._shape, units, slopes, gradient, in_inputs)
            return Gradient(gradient, by_input if in_inputs else None)

        return units[len(units) - rows * outputs :].reshape(rows, outputs), pullback


@kernel
def _matrix(flat: Array, start: int, rows: int, columns: int) -> Array:
    return flat[start : start + rows * columns].reshape(rows, columns)


@kernel
def _forward(weights: Array, sizes: Array, units: Array, rows: int) -> None:
    """Fill `units`, which begins with the inputs, one layer after another."""
    start, place = 0, 0
    for layer in range(1, len(sizes)):
        inputs, width = sizes[layer - 1], sizes[layer]
        below = _matrix(units, place, rows, inputs)
        layer_weights = _matrix(weights, start, inputs + 1, width)
        start, place = start + layer_weights.size, place + below.size
        sums, biases = _matrix(units, place, rows, width), layer_weights[inputs]
        np.dot(below, layer_weights[:inputs], sums)
        floor = ZERO if layer + 1 < len(sizes) else f32(-np.inf)
        for row in range(rows):
            for unit in range(width):
                value = sums[row, unit] + biases[unit]
                sums[row, unit] = floor if value < floor else value


@kernel
def _backward(
    weights: Array, sizes: Array, units: Array, slopes: Array, gradient: Array, in_inputs: bool
) -> Array:
    """Fill `gradient`, and return the derivatives in the inputs if they are asked for."""
    rows, start, place = len(slopes), len(weights), len(units) - slopes.size
    for layer in range(len(sizes) - 1, 0, -1):
        inputs, width = sizes[layer - 1], sizes[layer]
        start, place = start - (inputs + 1) * width, place - rows * inputs
        below = _matrix(units, place, rows, inputs)
        layer_gradient = _matrix(gradient, start, inputs + 1, width)
        np.dot(below.T, slopes, layer_gradient[:inputs])
        np.dot(np.ones(rows, f32), slopes, layer_gradient[inputs])
        if layer > 1 or in_inputs:
            slopes = np.dot(slopes, _matrix(weights, start, inputs, width).T)
        if layer > 1:
            for row in range(rows):
                for unit in range(inputs):
                    slopes[row, unit] *= f32(below[row, unit] > 0)
    return slopes
