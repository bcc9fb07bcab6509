"""Closed forms: the oracle for every other backend."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from qexp.backends.base import GateBackend, SpinBackend
from qexp.backends.estimators import Estimator, Simulating
from qexp.circuits.simulator import Simulator
from qexp.core.arrays import Array
from qexp.core.deadline import check_time
from qexp.core.errors import InputError
from qexp.quantum.ising import Ising, Thermal, elimination_order, exact_thermal

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

MAX_TREEWIDTH = 16


@dataclass(kw_only=True, eq=False)
class Exact(GateBackend, SpinBackend):
    """Circuits and Ising models worked out by formula, without sampling."""

    provides: ClassVar[frozenset[str]] = frozenset({"gates", "spins", "classical execution"})
    max_qubits: ClassVar[int] = 1024
    closed_forms: ClassVar[bool] = True

    def estimator(self, ideal: Simulator) -> Estimator:
        return Simulating(self, ideal)

    def measure(self, circuit: "QuantumCircuit", values: Array, qubits: list[int]) -> Array:
        """For circuits that have no closed form here, such as those of a user's own policy."""
        from qiskit.quantum_info import Statevector

        chances = []
        for row in values:
            check_time()
            chances.append(Statevector(circuit.assign_parameters(row)).probabilities(qubits))
        return np.array(chances)

    def thermal(self, model: Ising, beta: float) -> Thermal:
        return exact_thermal(model, beta)

    def check_graph(self, model: Ising) -> None:
        if len(model.edges) and (width := elimination_order(model)[0]) > MAX_TREEWIDTH:
            raise InputError(
                f"This machine's graph has treewidth {width}, and backend=exact takes at most "
                f"{MAX_TREEWIDTH}. Use backend=neal, or smaller policy.hidden layers."
            )
