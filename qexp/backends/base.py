"""The protocols of the backend group."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.component import Component
from qexp.core.cost import Cost
from qexp.core.errors import InputError
from qexp.quantum.ising import Ising, Thermal

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


def ones_in(chances: Array) -> Array:
    """From the chance of each reading to the chance that each qubit reads 1."""
    readings = np.arange(chances.shape[1])
    ones: Array = chances @ (readings[:, None] >> np.arange(len(readings).bit_length() - 1) & 1)
    return ones


class Backend(Component):
    """What runs a policy's circuits or Ising models."""

    #: Whether a policy may work its circuit's result out by formula, and run nothing.
    closed_forms: ClassVar[bool] = False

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
    """A backend that runs circuits."""

    provides: ClassVar[frozenset[str]] = frozenset({"gates"})
    max_qubits: ClassVar[int] = 24

    @abstractmethod
    def measure(self, circuit: "QuantumCircuit", values: Array, qubits: list[int]) -> Array:
        """For each row of parameter values, the chance of each reading of `qubits`.

        Bit k of a reading is `qubits[k]`.
        """

    def ones_on_basis_states(
        self, circuit: "QuantumCircuit", values: Array, qubits: list[int]
    ) -> Array:
        """[row, qubit]: the share of readings that are 1, where each input is exactly 0 or 1.

        Such rows repeat a great deal, and without noise each distinct one is run once.
        """
        self.check_width(circuit.num_qubits)
        if self.noisy:
            return ones_in(self.measure(circuit, values, qubits))
        return self.recalled(
            circuit, values, lambda new: ones_in(self.measure(circuit, new, qubits))
        )

    def recalled(
        self, circuit: "QuantumCircuit", values: Array, work_out: Callable[[Array], Array]
    ) -> Array:
        """What `work_out` gives for each row, asking it only about rows that are new."""
        if vars(self).get("_recalled", [None])[0] is not circuit:
            self._recalled = circuit, dict[bytes, Array]()
        known, keys = self._recalled[1], [row.tobytes() for row in values]
        if new := {key: row for key, row in zip(keys, values, strict=True) if key not in known}:
            known.update(zip(new, work_out(np.array([*new.values()])), strict=True))
        return np.array([known[key] for key in keys])

    def check_width(self, qubits: int) -> None:
        if qubits > self.max_qubits:
            raise InputError(
                f"The circuits need {qubits} qubits, and backend={self.name} takes at most "
                f"{self.max_qubits}. Use backend=exact, or an encoding with fewer qubits."
            )

    def truth_tables(self, circuits: Iterable[tuple["QuantumCircuit", int]]) -> list[Array] | None:
        """For circuits of classical gates, each given with its number of input qubits.

        A table holds the reading of the other qubits for each pattern of the inputs. A backend
        that cannot tell without noise gives None.
        """
        return None


class SpinBackend(Backend, ABC):
    """A backend that solves Ising models."""

    provides: ClassVar[frozenset[str]] = frozenset({"spins"})

    @abstractmethod
    def thermal(self, model: Ising, beta: float) -> Thermal:
        """Free energies and averages at inverse temperature `beta`."""

    def averages(self, model: Ising, beta: float) -> Thermal:
        """The same for a caller that has no use for the free energy."""
        return self.thermal(model, beta)

    def hold_temperature(self, beta: float) -> None:
        """Samples at this `beta` must really have that temperature, and not merely be cold."""

    def check_graph(self, model: Ising) -> None:
        """Raise InputError if models of this shape are beyond the backend."""
