"""A policy that is an encoding, a model and the action head."""

from abc import ABC, abstractmethod
from typing import cast

import numpy as np

from qexp.backends.base import Backend
from qexp.core.arrays import Array
from qexp.core.program import Program
from qexp.encodings.base import VectorEncoding
from qexp.models.base import Model
from qexp.models.values import WithGradient
from qexp.policies.vectors import Differentiable


class ModelPolicy(Differentiable, ABC):
    """The model takes the encoding's vectors to the head's outputs."""

    @abstractmethod
    def build_model(self, inputs: int, outputs: int) -> Model: ...

    def first_weights(self, rng: np.random.Generator) -> Array:
        self.vectors = cast(VectorEncoding, self.encoding).vectors
        self.model = self.build_model(self.vectors(self.space.usual.T).shape[1], self.head.width)
        return self.model.first_weights(rng)

    def attach(self, backend: Backend) -> None:
        super().attach(backend)
        self.model.attach(backend)

    @property
    def rate_scales(self) -> Array | float:
        return self.model.rate_scales

    @property
    def pass_size(self) -> int:
        return self.model.units

    def outputs(self, weights: Array, features: Array) -> Array:
        return self.model.ideal(weights, self.vectors(features))

    def outputs_on_backend(self, weights: Array, features: Array) -> Array:
        return self.model.run(weights, self.vectors(features))

    def own_outputs_on_backend(self, weights: Array, features: list[Array]) -> list[Array]:
        return self.model.run_each(weights, list(map(self.vectors, features)))

    def book(self, decisions: int) -> None:
        self.model.book(decisions)

    def backpropagate(self, weights: Array, features: Array) -> WithGradient:
        outputs, pullback = self.model.backpropagate(weights, self.vectors(features))
        return outputs, lambda slopes: pullback(slopes).weights

    def program(self, weights: Array) -> Program | None:
        scaling = self.encoding.scaling()
        return None if scaling is None else self.model.program(weights, scaling)

    def program_on_backend(self, weights: Array) -> Program | None:
        scaling = self.encoding.scaling()
        return None if scaling is None else self.model.program_on_backend(weights, scaling)

    def source(self) -> str:
        return f"""{self.encoding.vector_source()}

{self.head.source()}

{self.model.source(self.weights)}

def preferences(features):
    return outputs(vector(features))


def decide(features):
    return head(preferences(features))
"""
