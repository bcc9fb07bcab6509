"""A multilayer perceptron's arithmetic. Its weights are views of one flat array."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import vector_kernel
from qexp.core.lanes import ACT, CONSTANT_ROWS, ZERO, at, tanh

Layers = list[tuple[Array, Array]]


def count_weights(sizes: list[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(sizes))


def layers_of(flat: Array, sizes: list[int]) -> Layers:
    """(matrix [..., input, output], bias [..., 1, output]) for each layer."""
    layers, start = [], 0
    for inputs, outputs in itertools.pairwise(sizes):
        end = start + (inputs + 1) * outputs
        block = flat[..., start:end].reshape(*flat.shape[:-1], inputs + 1, outputs)
        layers.append((block[..., :-1, :], block[..., -1:, :]))
        start = end
    return layers


def random_weights(sizes: list[int], rng: np.random.Generator) -> Array:
    weights = np.zeros(count_weights(sizes), np.float32)
    for matrix, bias in layers_of(weights, sizes):
        bound = len(matrix) ** -0.5
        matrix[:], bias[:] = (rng.uniform(-bound, bound, part.shape) for part in (matrix, bias))
    return weights


def forward(layers: Layers, inputs: Array, relu: bool) -> list[Array]:
    """The inputs, each hidden layer's activations, and the outputs."""
    activations = [inputs]
    for number, (matrix, bias) in enumerate(layers, 1):
        summed = activations[-1] @ matrix
        summed += bias
        if number < len(layers):
            np.maximum(summed, 0, out=summed) if relu else np.tanh(summed, out=summed)
        activations.append(summed)
    return activations


def backward(layers: Layers, activations: list[Array], slope: Array, relu: bool) -> Array:
    """The flat gradient, given the loss's slope in each output."""
    parts = []
    for index in reversed(range(len(layers))):
        parts += [slope.sum(axis=0), (activations[index].T @ slope).ravel()]
        if index:
            slope = slope @ layers[index][0].T
            slope *= activations[index] > 0 if relu else 1 - activations[index] ** 2
    return np.concatenate(parts[::-1])


def _act(block: Array, lanes: int, first: int, scratch: int, shape: Array, weights: Array) -> None:
    """`shape` is 1 for ReLU or 0 for tanh, and then the layers' sizes."""
    row, start = scratch + CONSTANT_ROWS, 0
    for layer in range(2, len(shape)):
        inputs, units = shape[layer - 1], shape[layer]
        for unit in range(units):
            out, bias = row + unit, weights[start + inputs * units + unit]
            for i in range(lanes):
                block[at(out, i)] = bias
            for source in range(inputs):
                weight = weights[start + source * units + unit]
                for i in range(lanes):
                    block[at(out, i)] += weight * block[at(first + source, i)]
            if layer + 1 < len(shape) and shape[0]:
                for i in range(lanes):
                    block[at(out, i)] = max(block[at(out, i)], ZERO)
            elif layer + 1 < len(shape):
                for i in range(lanes):
                    block[at(out, i)] = tanh(block[at(out, i)])
        first, row, start = row, row + units, start + (inputs + 1) * units


@functools.cache
def compiled_forward() -> Callable[..., None]:
    return vector_kernel(_act, ACT)
