"""What a gate backend is asked to run, and the form of its answer.

An answer has a number for each reading. A wide circuit has too many readings for that, so its
metadata names `groups` of the bits that are read, one for each observable. It still runs once, and
the answer has the readings of one group after another, all from the same shots.
"""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from qexp.core.arrays import Array

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


class Request(NamedTuple):
    """A circuit, a row of parameter values for each run of it, and the qubits to read."""

    circuit: "QuantumCircuit"
    values: Array
    qubits: list[int]

    @classmethod
    def once(cls, circuit: "QuantumCircuit") -> Self:
        """Return the request to run a circuit without parameters, and to read all its qubits."""
        return cls(circuit, np.empty((1, 0)), list(range(circuit.num_qubits)))


def groups_of(circuit: "QuantumCircuit", bits: int) -> list[list[int]]:
    """Return the groups of the bits that a circuit reads. A narrow one has one group of all."""
    groups: list[list[int]] = circuit.metadata.get("groups", [[*range(bits)]])
    return groups


def by_group(answer: Array, groups: list[list[int]]) -> list[Array]:
    """Split an answer [..., reading] into that of each group."""
    return np.split(answer, np.cumsum([1 << len(group) for group in groups[:-1]], dtype=int), -1)


def tally(bits: Array, groups: list[list[int]], times: Array | None = None) -> Array:
    """Count each group's readings in `bits` [shot, bit], whose rows came up so many `times`."""
    counts = [
        np.bincount(bits[:, group] @ (1 << np.arange(len(group))), times, 1 << len(group))
        for group in groups
    ]
    return np.concatenate(counts).astype(int)
