"""The protocols of the backend group."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.component import Component
from qexp.core.cost import Cost
from qexp.core.errors import InputError
from qexp.quantum.diagrams import Diagrams
from qexp.quantum.grover import GroverSearch
from qexp.quantum.ising import Ising, Thermal
from qexp.quantum.rules import RuleSystems

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


class Backend(Component):
    def setup(self, rng: np.random.Generator, cost: Cost, folder: Path) -> None:
        """All chance must come from `rng`, which checkpoints save. `folder` may not exist yet."""
        self.rng, self.cost, self.folder = rng, cost, folder

    @property
    def noisy(self) -> bool:
        """Whether a policy may act differently here than its closed form says."""
        return False

    def facts(self) -> Data:
        """Extra keys for the result, such as the size of the transpiled circuit."""
        return {}


class GateBackend(Backend, ABC):
    provides: ClassVar[frozenset[str]] = frozenset({"gates"})
    max_qubits: ClassVar[int] = 24

    @abstractmethod
    def measure(self, circuit: "QuantumCircuit", values: Array, qubits: list[int]) -> Array:
        """For each row of parameter values, the chance of each reading of `qubits`.

        Bit k of a reading is `qubits[k]`.
        """

    def check_width(self, qubits: int) -> None:
        if qubits > self.max_qubits:
            raise InputError(
                f"The circuits need {qubits} qubits, and backend={self.name} takes at most "
                f"{self.max_qubits}. Use backend=exact, or an encoding with fewer qubits."
            )

    def diagrams(self, systems: RuleSystems) -> Diagrams | None:
        """The candidates' closed forms, or None where noise means that there are none."""
        return None

    def expectations(self, systems: RuleSystems, features: Array, candidate: int = 0) -> Array:
        """<Z> [observation, action], from one circuit per observation."""
        wires = systems.used_qubits(candidate)
        angles = systems.inputs.angles(features, candidate)[:, wires]
        outputs = list(range(len(wires), len(wires) + systems.actions))
        chances = self.measure(systems.circuit(wires, candidate), angles, outputs)
        bits = np.arange(2**systems.actions)[:, None] >> np.arange(systems.actions) & 1
        expectations: Array = chances @ (1 - 2 * bits)
        return expectations

    def grover_chances(self, search: GroverSearch, marked: int, iterations: int) -> Array:
        """The chance of each action. Under noise, readings that are no action are left out."""
        circuit = search.circuit(marked, iterations)
        readings = self.measure(circuit, np.empty((1, 0)), list(range(circuit.num_qubits)))
        chances: Array = readings[0, : search.actions] + 1e-300
        return chances / float(chances.sum())


class SpinBackend(Backend, ABC):
    provides: ClassVar[frozenset[str]] = frozenset({"spins"})

    @abstractmethod
    def thermal(self, model: Ising, beta: float) -> Thermal:
        """Free energies and averages at inverse temperature `beta`."""

    def check_graph(self, model: Ising) -> None:
        """Raise InputError if models of this shape are beyond the backend."""
