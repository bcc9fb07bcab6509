"""The paper's encoding: each feature is scaled, passed through arctan, or written in binary."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from qexp.core.arrays import Array
from qexp.encodings.base import QubitEncoding, VectorEncoding
from qexp.envs.space import Feature, Space
from qexp.quantum.inputs import ARCTAN, BIT, SCALE, Inputs, turns_source

# (kind, centre, gain)
Qubit = tuple[int, float, float]


def binary_qubits(feature: Feature) -> list[Qubit]:
    places = reversed(range(max(1, (feature.count - 1).bit_length())))
    return [(BIT, feature.usual[0], 0.5**place) for place in places]


def fixed_inputs(per_feature: list[list[Qubit]]) -> Inputs:
    feature = [index for index, qubits in enumerate(per_feature) for _ in qubits]
    kind, centre, gain = zip(*(qubit for qubits in per_feature for qubit in qubits), strict=True)
    return Inputs(
        np.array(feature), np.array(kind), np.array([centre], float), np.array([gain], float)
    )


def _qubits(feature: Feature) -> list[Qubit]:
    if feature.discrete:
        return binary_qubits(feature)
    if feature.low is None or feature.high is None or feature.low == feature.high:
        return [(ARCTAN, 0.0, 1.0)]
    return [(SCALE, (feature.low + feature.high) / 2, 2 / (feature.high - feature.low))]


@dataclass(kw_only=True, eq=False)
class Angle(QubitEncoding, VectorEncoding):
    """A fixed qubit per continuous feature, and one per bit of a discrete one."""

    provides: ClassVar[frozenset[str]] = frozenset({"qubits", "vectors"})
    uses_ranges: ClassVar[bool] = False

    def setup(self, space: Space) -> None:
        super().setup(space)
        self._inputs = fixed_inputs([_qubits(feature) for feature in space.features])

    def inputs(self, genes: Array) -> Inputs:
        return self._inputs.take(np.zeros(len(genes), int))

    def vectors(self, features: Array) -> Array:
        return self._inputs.angles(features) / np.pi

    def vector_source(self) -> str:
        return turns_source(self._inputs) + "\n\nvector = turns\n"
