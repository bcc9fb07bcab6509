"""Input qubits: which feature turns each one, and how far."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np

from qexp.core.arrays import Array

# How a feature x turns an input qubit, through u = gain * (x - centre).
SCALE, ARCTAN, BIT, STEP = range(4)
KINDS = ("scale", "arctan", "bit", "step")


@dataclass(frozen=True)
class Inputs:
    """The input qubits of several candidates: [qubit], and [candidate, qubit] for the last two."""

    feature: Array
    kind: Array
    centre: Array
    gain: Array

    def take(self, which: Array) -> Self:
        return dataclasses.replace(self, centre=self.centre[which], gain=self.gain[which])

    def angles(self, features: Array, candidate: int = 0) -> Array:
        """Rx angles [observation, qubit]."""
        u = self.gain[candidate] * (features[:, self.feature] - self.centre[candidate])
        with np.errstate(invalid="ignore"):
            turns = [(1 + np.clip(u, -1, 1)) / 2, 0.5 + np.arctan(u) / np.pi, u // 1 % 2, u > 0]
        angles: Array = np.pi * np.choose(self.kind, turns)
        return angles
