"""Input qubits whose thresholds evolve with the rules."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array
from qexp.core.component import configurable
from qexp.encodings.angle import Qubit, binary_qubits, fixed_inputs
from qexp.encodings.base import QubitEncoding, per_feature
from qexp.envs.spaces.space import Feature, Space
from qexp.quantum.inputs import ARCTAN, BIT, STEP, Inputs

Bits = Annotated[int, Field(ge=1, le=16)]
Gain = Annotated[float, Field(ge=1e-3, le=1e6)]


def _from_gray(bits: Array) -> Array:
    """Read the last axis as Gray code, in which neighbouring numbers differ by one bit."""
    places = 1 << np.arange(bits.shape[-1])[::-1]
    numbers: Array = np.bitwise_xor.accumulate(bits, axis=-1) @ places
    return numbers


def _to_gray(numbers: Array, bits: int) -> Array:
    """Write the nearest whole numbers in Gray code, one after another."""
    whole = np.rint(numbers).clip(0, 2**bits - 1).astype(int)
    digits: Array = (whole ^ whole >> 1)[:, None] >> np.arange(bits)[::-1] & 1
    return digits.astype(np.uint8).ravel()


@configurable
class Learned(QubitEncoding):
    """Soft thresholds, whose centres and gains are genes."""

    qubits: Bits | list[Bits]
    centre_bits: Bits
    gain_bits: Bits
    gains: tuple[Gain, Gain]
    discrete: Literal["binary", "thresholds"]

    def setup(self, space: Space) -> None:
        super().setup(space)
        counts = per_feature("qubits", self.qubits, space)
        self._fixed = fixed_inputs(list(map(self._qubits, space.features, counts)))
        # Soft thresholds have a gene for their gain, and steps too have one for their centre.
        self._soft = np.flatnonzero(self._fixed.kind == ARCTAN)
        self._moving = np.flatnonzero(self._fixed.kind != BIT)
        self._is_step = self._fixed.kind[self._moving] == STEP
        self._low, high = space.usual[self._fixed.feature[self._moving]].T
        #: How far apart the possible centres lie.
        self._spacing = (high - self._low) / 2**self.centre_bits
        self.genes = len(self._moving) * self.centre_bits + len(self._soft) * self.gain_bits

    def keys_without_effect(self) -> dict[str, str]:
        unused: dict[str, str] = {}
        if not len(self._soft):
            unused |= dict.fromkeys(("gains", "gain_bits"), "all features are discrete")
        if not len(self._moving):
            unused |= dict.fromkeys(("qubits", "centre_bits"), "all features are read in binary")
        if not any(feature.discrete and feature.count > 2 for feature in self.space.features):
            unused["discrete"] = "no discrete feature has more than two values"
        return unused

    def _qubits(self, feature: Feature, count: int) -> list[Qubit]:
        if not feature.discrete:
            return [(ARCTAN, 0.0, 2 / (feature.usual[1] - feature.usual[0]))] * count
        if self.discrete == "binary" or feature.count <= 2:
            return binary_qubits(feature)
        return [(STEP, 0.0, 1.0)] * count

    def inputs(self, genes: Array) -> Inputs:
        count, split = len(genes), len(self._moving) * self.centre_bits
        inputs = self._fixed.take(np.zeros(count, int))
        place = _from_gray(genes[:, :split].reshape(count, len(self._moving), self.centre_bits))
        centre = self._low + self._spacing * place
        inputs.centre[:, self._moving] = np.where(self._is_step, np.floor(centre) + 0.5, centre)
        level = _from_gray(genes[:, split:].reshape(count, len(self._soft), self.gain_bits))
        lowest, highest = self.gains
        steepness = (highest / lowest) ** (level / (2**self.gain_bits - 1))
        inputs.gain[:, self._soft] *= lowest * steepness
        return inputs

    def genes_of(self, inputs: Inputs) -> Array:
        centre = inputs.centre[0, self._moving]
        # A step's centre lies halfway between whole numbers, and its gene at or past the lower.
        steps = np.ceil((centre - 0.5 - self._low) / self._spacing - 1e-9)
        place = np.where(self._is_step, steps, (centre - self._low) / self._spacing)
        lowest, highest = self.gains
        steepness = inputs.gain[0, self._soft] / self._fixed.gain[0, self._soft] / lowest
        level = np.log(steepness) / (np.log(highest / lowest) or 1) * (2**self.gain_bits - 1)
        return np.concatenate([_to_gray(place, self.centre_bits), _to_gray(level, self.gain_bits)])
