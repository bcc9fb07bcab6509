"""A multilayer perceptron as a model, with its compiled form for rollouts."""

import itertools
from collections.abc import Sequence
from pprint import pformat

import numpy as np

from qexp.core.arrays import Array
from qexp.core.errors import InputError
from qexp.core.gradients import ForwardPass, Gradient
from qexp.core.lanes import CONSTANT_ROWS, ZERO, at, tanh
from qexp.core.program import Program, compiled_act
from qexp.models.base import Model, Scaling
from qexp.models.dense import RELU, TANH, dense_outputs, dense_pass

#: A larger network is refused before its weights are allocated.
MAX_WEIGHTS = 2_000_000


class Network(Model):
    """Fully connected layers, of which the last is linear.

    Args:
        sizes: The number of inputs, of units in each hidden layer, and of outputs.
        relu: Whether the hidden units are ReLU, and not tanh.
        key: The config key that a user should lower if the network is too large.

    Raises:
        InputError: The network has too many weights.
    """

    def __init__(self, sizes: Sequence[int], relu: bool, key: str) -> None:
        self._sizes, self._relu, self.units = np.array(sizes), relu, sum(sizes)
        self._spans = []
        self.size = 0
        for inputs, units in itertools.pairwise(sizes):
            start, self.size = self.size, self.size + (inputs + 1) * units
            self._spans.append((slice(start, self.size), (inputs + 1, units)))
        if self.size > MAX_WEIGHTS:
            raise InputError(f"A network is limited to {MAX_WEIGHTS:,} weights. Lower {key}.")

    def layers(self, weights: Array) -> list[Array]:
        """Return each layer's weights, as a view [..., input or bias, unit] of `weights`."""
        leading = weights.shape[:-1]
        return [weights[..., span].reshape(leading + shape) for span, shape in self._spans]

    def output_layer(self, weights: Array) -> Array:
        return self.layers(weights)[-1]

    def first_weights(self, rng: np.random.Generator) -> Array:
        weights = np.zeros(self.size, np.float32)
        for layer in self.layers(weights):
            bound = (len(layer) - 1) ** -0.5
            layer[:] = rng.uniform(-bound, bound, layer.shape)
        return weights

    @property
    def _activation(self) -> int:
        """What the compiled passes apply in place of `_activated`."""
        return RELU if self._relu else TANH

    def _activated(self, sums: Array) -> Array:
        """Apply the activation function, which may overwrite `sums`."""
        return np.maximum(sums, 0, out=sums) if self._relu else np.tanh(sums, out=sums)

    def _slopes_at(self, activations: Array) -> Array:
        """Return the activation function's derivative where it gave these values."""
        return activations > 0 if self._relu else 1 - activations**2

    def _activations(self, layers: list[Array], inputs: Array) -> list[Array]:
        """Return the inputs, each hidden layer's activations, and the outputs."""
        activations = [inputs.astype(layers[0].dtype, copy=False)]
        for layer in layers:
            summed = activations[-1] @ layer[..., :-1, :]
            summed += layer[..., -1:, :]
            if layer is not layers[-1]:
                summed = self._activated(summed)
            activations.append(summed)
        return activations

    def ideal(self, weights: Array, inputs: Array) -> Array:
        return self._activations(self.layers(weights), inputs)[-1]

    def run(self, weights: Array, inputs: Array) -> Array:
        if weights.dtype != np.float32:
            return super().run(weights, inputs)
        weights, inputs = np.ascontiguousarray(weights), np.ascontiguousarray(inputs, np.float32)
        return dense_outputs(self._sizes, self._activation, weights, inputs)

    def backpropagate(self, weights: Array, inputs: Array, in_inputs: bool = False) -> ForwardPass:
        # Weights in double precision, as the test and `cmaes` have them, are left to NumPy.
        if weights.dtype == np.float32:
            return dense_pass(
                self._sizes, self._activation, weights, inputs, in_inputs, in_weights=True
            )
        layers = self.layers(weights)
        *activations, outputs = self._activations(layers, inputs)

        def pullback(slopes: Array) -> Gradient:
            parts = []
            for layer, below in zip(layers[::-1], activations[::-1], strict=True):
                parts += [slopes.sum(axis=0), (below.T @ slopes).ravel()]
                if layer is not layers[0]:
                    slopes = slopes @ layer[:-1].T
                    slopes *= self._slopes_at(below)
            by_input = slopes @ layers[0][:-1].T if in_inputs else None
            return Gradient(np.concatenate(parts[::-1]), by_input)

        return outputs, pullback

    def backpropagate_to_inputs(self, weights: Array, inputs: Array) -> ForwardPass:
        return dense_pass(self._sizes, self._activation, weights, inputs, True, in_weights=False)

    def program(self, weights: Array, scaling: Scaling, measured: bool) -> Program:
        # The first layer takes over the scaling.
        (middle, gain), folded = scaling, weights.astype(float)
        first = self.layers(folded)[0]
        first[:, :-1] *= gain[:, None]
        first[:, -1] -= middle @ first[:, :-1]
        shape, rows = [self._relu, *self._sizes], CONSTANT_ROWS + sum(self._sizes[1:])
        return Program.of_weights(compiled_act(_act), shape, folded, rows, self._sizes[-1])

    def source(self, weights: Array) -> str:
        layers = [layer.T.tolist() for layer in self.layers(weights)]
        return f"""# Each unit of each layer: its weights, and then its bias.
LAYERS = {pformat(layers, compact=True, width=100)}


def outputs(inputs):
    for layer in LAYERS:
        sums = [sum(w * x for w, x in zip(unit, [*inputs, 1])) for unit in layer]
        inputs = [{"max(value, 0.0)" if self._relu else "math.tanh(value)"} for value in sums]
    return sums
"""


def _act(block: Array, lanes: int, first: int, scratch: int, shape: Array, weights: Array) -> None:
    """Run the network in a rollout. `shape` is 1 for ReLU or 0 for tanh, and then the sizes."""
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
