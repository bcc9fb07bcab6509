"""The input qubits of soft rules: which feature rotates each one, and how far."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from qexp.core.arrays import Array

# How a feature x rotates an input qubit, through u = gain * (x - centre).
SCALE, ARCTAN, BIT, STEP = range(4)
KINDS = ("scale", "arctan", "bit", "step")


@dataclass(frozen=True)
class Inputs:
    """The input qubits of several candidates.

    Attributes:
        feature: The index of the feature that each qubit reads, as [qubit].
        kind: Each qubit's index into `KINDS`.
        centre: What is subtracted from the feature, as [candidate, qubit].
        gain: What the difference is multiplied by, as [candidate, qubit].
    """

    feature: Array
    kind: Array
    centre: Array
    gain: Array

    def take(self, which: Array) -> Self:
        """Return the input qubits of the candidates at these indices."""
        return replace(self, centre=self.centre[which], gain=self.gain[which])

    def angles(self, features: Array, candidate: int = 0) -> Array:
        """Return one candidate's Rx angles [row, qubit] for these rows of features."""
        u = self.gain[candidate] * (features[:, self.feature] - self.centre[candidate])
        with np.errstate(invalid="ignore"):
            by_kind = [(1 + np.clip(u, -1, 1)) / 2, 0.5 + np.arctan(u) / np.pi, u // 1 % 2, u > 0]
        angles: Array = np.pi * np.choose(self.kind, by_kind)
        return angles
