"""A deep Q-network: the classical baseline of both papers."""

from dataclasses import dataclass
from pprint import pformat
from typing import ClassVar, cast

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.component import Count
from qexp.core.errors import InputError
from qexp.encodings.base import Encoding, VectorEncoding
from qexp.policies.base import Policy
from qexp.policies.network import count_weights, forward, layers_of

MAX_WEIGHTS = 2_000_000


@dataclass(kw_only=True, eq=False)
class DeepQNetwork(Policy):
    hidden: list[Count]

    provides: ClassVar[frozenset[str]] = frozenset({"a network"})
    needs: ClassVar[dict[str, str]] = {"encoding": "vectors", "backend": "classical execution"}

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        super().setup(encoding, rng)
        self.inputs = cast(VectorEncoding, encoding)
        width = self.inputs.vectors(self.space.usual.T).shape[1]
        self.sizes = [width, *self.hidden, len(self.space.actions)]
        if count_weights(self.sizes) > MAX_WEIGHTS:
            raise InputError(
                f"A network is limited to {MAX_WEIGHTS:,} weights. Lower policy.hidden."
            )
        self.weights = np.zeros(count_weights(self.sizes), np.float32)
        #: The network's outputs are returns times this. The optimizer chooses it.
        self.reward_scale = 1.0
        self.layers = layers_of(self.weights, self.sizes)
        for matrix, bias in self.layers:
            reach = len(matrix) ** -0.5
            matrix[:], bias[:] = (rng.uniform(-reach, reach, part.shape) for part in (matrix, bias))

    def action_values(self, features: Array) -> Array:
        # In double precision, like the exported policy.py.
        return (
            forward(self.layers, self.inputs.vectors(features).astype(float))[-1]
            / self.reward_scale
        )

    def decide(self, features: Array) -> Array:
        actions: Array = self.action_values(features).argmax(axis=1)
        return actions

    @property
    def size(self) -> int:
        return len(self.weights)

    def parameters(self) -> Data:
        return {"weights": self.weights, "reward_scale": self.reward_scale}

    def load(self, parameters: Data) -> None:
        self.weights[:] = np.reshape(parameters["weights"], self.weights.shape)
        self.reward_scale = float(parameters["reward_scale"])

    def source(self) -> str:
        layers = [
            list(zip(matrix.T.tolist(), bias.tolist(), strict=True)) for matrix, bias in self.layers
        ]
        return f"""{self.inputs.vector_source()}

# Each unit of each layer: (weights, bias).
LAYERS = {pformat(layers, compact=True, width=100)}


def decide(features):
    inputs = vector(features)
    for layer in LAYERS:
        sums = [bias + sum(w * x for w, x in zip(weights, inputs)) for weights, bias in layer]
        inputs = [max(value, 0.0) for value in sums]
    return sums.index(max(sums))
"""
