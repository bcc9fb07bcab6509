"""What a gate backend is asked to run."""

from typing import TYPE_CHECKING, NamedTuple

from qexp.core.arrays import Array

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


class Request(NamedTuple):
    """A circuit, a row of parameter values for each run of it, and the qubits to read."""

    circuit: "QuantumCircuit"
    values: Array
    qubits: list[int]
