"""A multilayer perceptron over an encoding's vectors."""

from collections.abc import Callable
from dataclasses import dataclass
from pprint import pformat
from typing import ClassVar, Literal, cast

import numpy as np

from qexp.core.arrays import Array
from qexp.core.component import Count
from qexp.core.errors import InputError
from qexp.core.lanes import CONSTANT_ROWS
from qexp.encodings.base import VectorEncoding
from qexp.evaluation.candidates import Program
from qexp.policies.network import (
    backward,
    compiled_forward,
    count_weights,
    forward,
    layers_of,
    random_weights,
)
from qexp.policies.vectors import MAX_WEIGHTS, Differentiable


@dataclass(kw_only=True, eq=False)
class Perceptron(Differentiable):
    """Fully connected layers. With no hidden layer it is a linear policy."""

    hidden: list[Count]
    activation: Literal["tanh", "relu"]

    needs: ClassVar[dict[str, str]] = {"encoding": "vectors", "backend": "classical execution"}

    def first_weights(self, rng: np.random.Generator) -> Array:
        self._vectors = cast(VectorEncoding, self.encoding).vectors
        self._relu = self.activation == "relu"
        self.sizes = [self._vectors(self.space.usual.T).shape[1], *self.hidden, self.head.width]
        if count_weights(self.sizes) > MAX_WEIGHTS:
            raise InputError(
                f"A network is limited to {MAX_WEIGHTS:,} weights. Lower policy.hidden."
            )
        return random_weights(self.sizes, rng)

    @property
    def units(self) -> int:
        return sum(self.sizes)

    def outputs(self, weights: Array, features: Array) -> Array:
        inputs = self._vectors(features).astype(weights.dtype, copy=False)
        return forward(layers_of(weights, self.sizes), inputs, self._relu)[-1]

    def backpropagate(
        self, weights: Array, features: Array
    ) -> tuple[Array, Callable[[Array], Array]]:
        layers = layers_of(weights, self.sizes)
        inputs = self._vectors(features).astype(weights.dtype, copy=False)
        activations = forward(layers, inputs, self._relu)
        return activations[-1], lambda slope: backward(layers, activations, slope, self._relu)

    def program(self, weights: Array) -> Program | None:
        if (scaling := self.encoding.scaling()) is None:
            return None
        # The first layer takes over the encoding's scaling.
        (middle, gain), folded = scaling, weights.astype(float)
        matrix, bias = layers_of(folded, self.sizes)[0]
        matrix *= gain[:, None]
        bias -= middle[None] @ matrix
        shape, rows = [self._relu, *self.sizes], CONSTANT_ROWS + sum(self.sizes[1:])
        return Program.of_weights(compiled_forward(), shape, folded, rows, self.head.width)

    def source(self) -> str:
        layers = [
            list(zip(matrix.T.tolist(), bias[0].tolist(), strict=True))
            for matrix, bias in layers_of(self.weights, self.sizes)
        ]
        return f"""{self.encoding.vector_source()}

{self.head.source()}

# Each unit of each layer: (weights, bias).
LAYERS = {pformat(layers, compact=True, width=100)}


def preferences(features):
    inputs = vector(features)
    for layer in LAYERS:
        sums = [bias + sum(w * x for w, x in zip(weights, inputs)) for weights, bias in layer]
        inputs = [{"max(value, 0.0)" if self._relu else "math.tanh(value)"} for value in sums]
    return sums


def decide(features):
    return head(preferences(features))
"""
