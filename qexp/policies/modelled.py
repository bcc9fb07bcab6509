"""A policy that is an encoding, a model and the action head."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from qexp.backends.base import Backend
from qexp.core.arrays import Array
from qexp.core.errors import InputError
from qexp.core.program import Program
from qexp.encodings.base import Encoding, VectorEncoding
from qexp.models.base import Model
from qexp.models.values import WithGradient
from qexp.policies.base import Policy
from qexp.policies.vectors import Differentiable


class ModelPolicy(Differentiable):
    """A policy whose `Model` takes the encoding's vectors to the outputs of the action head.

    It has the life cycle of `Policy`: `setup` builds the model and draws its weights, and `attach`
    gives it the backend. A new one writes only `build_model`. It then takes any kind of action,
    and trains under every optimizer that `Differentiable` does.

    Attributes:
        model: What `build_model` returned, after `setup`.
    """

    encoding: VectorEncoding

    needs: ClassVar[dict[str, str]] = {"encoding": "vectors"}

    @abstractmethod
    def build_model(self, inputs: int, outputs: int) -> Model:
        """Build the model. `setup` calls this, also when a stored policy is opened.

        Args:
            inputs: The length of the encoding's vectors.
            outputs: The number of outputs that the env's actions need.

        Returns:
            A model with so many inputs and outputs.

        Raises:
            InputError: The settings cannot work with these sizes.
        """

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        # The model needs the space and the head, and the first weights need the model.
        Policy.setup(self, encoding, rng)
        self.model = self.build_model(self.vectors(self.space.usual.T).shape[1], self.head.width)
        self.weights = self.first_weights(rng)

    def first_weights(self, rng: np.random.Generator) -> Array:
        return self.model.first_weights(rng)

    def vectors(self, features: Array) -> Array:
        """Return the model's inputs for these rows of features."""
        return self.encoding.vectors(features)

    def attach(self, backend: Backend) -> None:
        super().attach(backend)
        self.model.attach(backend)

    @property
    def rate_scales(self) -> Array | float:
        return self.model.rate_scales

    @property
    def pass_size(self) -> int:
        return self.model.units or super().pass_size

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

    def program(self, weights: Array, measured: bool = False) -> Program | None:
        scaling = self.encoding.scaling()
        if scaling is None or self._compiled_outputs:
            return super().program(weights, measured)
        return self.model.program(weights, scaling, measured)

    def source(self) -> str:
        if (model := self.model.source(self.weights)) is None:
            raise InputError(
                f"policy={self.name} cannot be exported. Give it a `source` method, or give one "
                "to its model."
            )
        return f"""{self.encoding.vector_source()}

{self.head.source()}

{model}

def preferences(features):
    return outputs(vector(features))


def decide(features):
    return head(preferences(features))
"""
