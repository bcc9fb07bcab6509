"""What a gate backend is asked to run."""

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
