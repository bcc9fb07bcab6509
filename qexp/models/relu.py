"""The two passes of a ReLU network in single precision, as one compiled call each.

On a small batch, NumPy spends more time between the products of matrices than in them.
"""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel
from qexp.core.gradients import ForwardPass, Gradient
from qexp.core.lanes import ZERO, f32


def relu_pass(sizes: Array, weights: Array, inputs: Array, in_inputs: bool) -> ForwardPass:
    """Do what `Network.backpropagate` does, for ReLU layers of these sizes."""
    units, outputs = _forward(weights, sizes, np.ascontiguousarray(inputs, f32))

    def pullback(slopes: Array) -> Gradient:
        gradient, slopes = np.empty_like(weights), np.ascontiguousarray(slopes, f32)
        by_input = _backward(weights, sizes, units, slopes, gradient, in_inputs)
        return Gradient(gradient, by_input if in_inputs else None)

    return outputs, pullback


@kernel
def _matrix(flat: Array, start: int, rows: int, columns: int) -> Array:
    return flat[start : start + rows * columns].reshape(rows, columns)


@kernel
def _forward(weights: Array, sizes: Array, given: Array) -> tuple[Array, Array]:
    """Return all units' values, layer after layer from the `given` inputs on, and the outputs."""
    rows, start, place = len(given), 0, 0
    units = np.empty(rows * sizes.sum(), f32)
    units[: given.size] = given.ravel()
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
    return units, sums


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
