"""A policy: each action's score is linear in the features."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from qexp.extend import Policy


@dataclass(kw_only=True)
class Linear(Policy):
    first_scale: float

    provides: ClassVar = frozenset({"a weight matrix"})
    needs: ClassVar = {"encoding": "vectors", "backend": "classical execution"}

    def setup(self, encoding, rng):
        super().setup(encoding, rng)
        inputs = encoding.vectors(self.space.usual.T).shape[1]
        self.weights = rng.normal(0, self.first_scale, (inputs, len(self.space.actions)))

    def decide(self, features):
        return (self.encoding.vectors(features) @ self.weights).argmax(axis=1)

    @property
    def size(self):
        return self.weights.size

    def parameters(self):
        return {"weights": self.weights}

    def load(self, parameters):
        self.weights = np.array(parameters["weights"])
