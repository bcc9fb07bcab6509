"""Closed forms: the oracle for every other backend."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from qexp.backends.base import GateBackend
from qexp.core.arrays import Array
from qexp.quantum.diagrams import Diagrams
from qexp.quantum.rules import RuleSystems

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


@dataclass(kw_only=True, eq=False)
class Exact(GateBackend):
    provides: ClassVar[frozenset[str]] = frozenset({"gates", "classical"})
    max_qubits: ClassVar[int] = 1024

    def diagrams(self, systems: RuleSystems) -> Diagrams:
        return Diagrams.from_rules(systems)

    def expectations(self, systems: RuleSystems, features: Array, candidate: int = 0) -> Array:
        return self.diagrams(systems).expectations(features, candidate)

    def measure(self, circuit: "QuantumCircuit", values: Array, qubits: list[int]) -> Array:
        """For circuits that have no closed form here, such as those of a user's own policy."""
        from qiskit.quantum_info import Statevector

        bound = [circuit.assign_parameters(row) for row in values]
        return np.array([Statevector(each).probabilities(qubits) for each in bound])
