"""The shape of a data re-uploading circuit, as tables and as a Qiskit circuit."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from qexp.core.arrays import Array

if TYPE_CHECKING:
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import SparsePauliOp

Rotation = Literal["rx", "ry", "rz"]
Entangler = Literal["cz_ring", "cz_line", "cz_all", "cx_ring", "cx_line", "none"]
Readout = Literal["z", "zz", "parity"]
ROTATIONS = ("rx", "ry", "rz")
#: (name, qubits, the place of its angle or None). The uploads' angles follow the trained ones.
Gate = tuple[str, tuple[int, ...], int | None]


def _ring(qubits: int) -> list[tuple[int, int]]:
    return [*itertools.pairwise(range(qubits)), *([(qubits - 1, 0)] if qubits > 2 else [])]


@dataclass(frozen=True)
class Ansatz:
    """Each layer has trained rotations, the entangler, and an upload: an Rx of the inputs.

    More trained rotations end the circuit.
    """

    qubits: int
    layers: int
    rotations: tuple[Rotation, ...]
    entangler: Entangler
    readout: Readout
    #: How many layers have an upload, from the first on.
    uploads: int
    inputs: int

    @property
    def angle_count(self) -> int:
        """Of the trained angles, which are ordered by layer, qubit and rotation."""
        return (self.layers + 1) * self.qubits * len(self.rotations)

    @cached_property
    def term_inputs(self) -> Array:
        """An upload's angles are sums of terms, each a scale times an input. This is the input.

        Inputs repeat until every qubit has one.
        """
        return np.arange(max(self.inputs, self.qubits)) % self.inputs

    @cached_property
    def term_qubits(self) -> Array:
        """[upload, term]. Inputs that must share a qubit get other partners in each upload."""
        terms = np.arange(len(self.term_inputs))
        return (terms + np.arange(self.uploads)[:, None] * (terms // self.qubits)) % self.qubits

    def upload_angles(self, scales: Array, inputs: Array) -> Array:
        """[row, upload and qubit]."""
        angles = np.zeros((self.uploads, self.qubits, len(inputs)))
        terms = inputs.T[self.term_inputs]
        for own, qubits, factors in zip(angles, self.term_qubits, scales, strict=True):
            np.add.at(own, qubits, factors[:, None] * terms)
        return angles.reshape(self.uploads * self.qubits, len(inputs)).T

    def scale_gradient(self, slopes: Array, inputs: Array) -> Array:
        """From a loss's slope in each of `upload_angles`."""
        places = self.term_qubits + self.qubits * np.arange(self.uploads)[:, None]
        gradient: Array = (slopes.T @ inputs)[places, self.term_inputs]
        return gradient

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """The entangler's (control, target), in order."""
        return {
            "ring": _ring(self.qubits),
            "line": [*itertools.pairwise(range(self.qubits))],
            "all": [*itertools.combinations(range(self.qubits), 2)],
            "none": [],
        }[self.entangler.rpartition("_")[2]]

    @cached_property
    def shuffle(self) -> tuple[Array, Array]:
        """The entangler gives each basis state the amplitude of a source, times a sign."""
        source, sign = np.arange(2**self.qubits), np.ones(2**self.qubits, int)
        for control, target in reversed(self.pairs):
            if self.entangler.startswith("cx"):
                source ^= (source >> control & 1) << target
            else:
                sign *= 1 - 2 * (source >> control & source >> target & 1)
        return source, sign

    @cached_property
    def measured(self) -> list[tuple[int, ...]]:
        """For each observable, the qubits whose Z it multiplies."""
        alone = [(qubit,) for qubit in range(self.qubits)]
        choices: dict[str, Any] = {
            "z": alone,
            "zz": [*alone, *_ring(self.qubits)],
            "parity": [tuple(range(self.qubits))],
        }
        return list(choices[self.readout])

    @cached_property
    def eigenvalues(self) -> Array:
        """[observable, basis state]."""
        masks = np.array([sum(1 << qubit for qubit in each) for each in self.measured])
        ones = np.bitwise_count(masks[:, None] & np.arange(2**self.qubits)).astype(int)
        return np.where(ones & 1, -1, 1)

    def gates(self) -> Iterator[Gate]:
        trained, wires = itertools.count(), range(self.qubits)
        for layer in range(self.layers + 1):
            for qubit, name in itertools.product(wires, self.rotations):
                yield name, (qubit,), next(trained)
            for pair in self.pairs if layer < self.layers else ():
                yield self.entangler[:2], pair, None
            for qubit in wires if layer < self.uploads else ():
                yield "rx", (qubit,), self.angle_count + layer * self.qubits + qubit

    def circuit(self, trained: Array | None = None) -> "QuantumCircuit":
        """Every angle is a parameter or, if the `trained` ones are given, only the uploads'."""
        from qiskit import QuantumCircuit
        from qiskit.circuit import Parameter

        known = [] if trained is None else trained.ravel().tolist()
        count = self.angle_count + self.uploads * self.qubits - len(known)
        digits = max(3, len(str(count)))
        angles = [*known, *(Parameter(f"theta_{place:0{digits}}") for place in range(count))]
        circuit = QuantumCircuit(self.qubits)
        for name, qubits, place in self.gates():
            getattr(circuit, name)(*([] if place is None else [angles[place]]), *qubits)
        return circuit

    def operators(self) -> list["SparsePauliOp"]:
        from qiskit.quantum_info import SparsePauliOp

        terms = (("Z" * len(each), each, 1) for each in self.measured)
        return [SparsePauliOp.from_sparse_list([term], self.qubits) for term in terms]
