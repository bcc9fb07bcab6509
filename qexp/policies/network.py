"""A multilayer perceptron with ReLU units, whose weights are views of one flat array."""

import itertools

import numpy as np

from qexp.core.arrays import Array

Layers = list[tuple[Array, Array]]


def count_weights(sizes: list[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(sizes))


def layers_of(flat: Array, sizes: list[int]) -> Layers:
    """(matrix [input, output], bias) for each layer."""
    layers, start = [], 0
    for inputs, outputs in itertools.pairwise(sizes):
        block = flat[start : start + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
        layers.append((block[:-1], block[-1]))
        start += block.size
    return layers


def forward(layers: Layers, inputs: Array) -> list[Array]:
    """The inputs, each hidden layer's activations, and the outputs."""
    activations = [inputs]
    for number, (matrix, bias) in enumerate(layers, 1):
        summed = activations[-1] @ matrix
        summed += bias
        activations.append(summed if number == len(layers) else np.maximum(summed, 0, out=summed))
    return activations


def backward(layers: Layers, activations: list[Array], slope: Array, gradient: Layers) -> None:
    """Fill `gradient`, given the loss's slope in each output."""
    for index in reversed(range(len(layers))):
        np.matmul(activations[index].T, slope, out=gradient[index][0])
        slope.sum(axis=0, out=gradient[index][1])
        if index:
            slope = slope @ layers[index][0].T
            slope *= activations[index] > 0
