"""The protocols of the backend group."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeVar

import numpy as np

from qexp.backends.estimators import Estimator, Measuring
from qexp.backends.requests import Request
from qexp.circuits.simulator import Simulator
from qexp.core.arrays import Array, Data
from qexp.core.component import Component
from qexp.core.cost import Cost
from qexp.core.errors import InputError
from qexp.core.program import Program
from qexp.quantum.ising import Ising, Thermal

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


_RECALLED_CIRCUITS = 512
_COUNTS = ("circuits", "device_circuits", "shots", "anneal_reads")

T = TypeVar("T")


def ones_in(chances: Array) -> Array:
    """From the chance of each reading to the chance that each qubit reads 1."""
    readings = np.arange(chances.shape[1])
    ones: Array = chances @ (readings[:, None] >> np.arange(len(readings).bit_length() - 1) & 1)
    return ones


class Backend(Component):
    """What runs a policy's circuits or Ising models."""

    #: Whether each call costs so much that decisions should share it.
    sends_jobs: ClassVar[bool] = False

    def setup(self, rng: np.random.Generator, cost: Cost, folder: Path) -> None:
        """All chance must come from `rng`, which checkpoints save. `folder` may not exist yet."""
        self.rng, self.cost, self.folder = rng, cost, folder

    @property
    def noisy(self) -> bool:
        """Whether its answers vary by chance, or depart from the ideal circuit's."""
        return False

    @property
    def portable(self) -> bool:
        """Whether another process may be given a copy, since that would have nothing to book."""
        return False

    def pick(self, *, formula: T, circuits: T) -> T:
        """Of a policy's two ways to one result, the one that is this backend's."""
        return circuits

    def facts(self) -> Data:
        """Extra keys for the result, such as the size of the transpiled circuit."""
        return {}

    def spent(self) -> Data:
        """For each row of metrics, what it has run so far."""
        counts = {key: getattr(self.cost, key) for key in _COUNTS}
        return {key: count for key, count in counts.items() if count}

    def state(self) -> Data:
        """What a checkpoint must keep, apart from `rng`."""
        return {}

    def restore(self, state: Data) -> None:
        """Take back what `state` gave. An empty one starts afresh."""


class GateBackend(Backend, ABC):
    """A backend that runs circuits."""

    provides: ClassVar[frozenset[str]] = frozenset({"gates"})
    sends_jobs: ClassVar[bool] = True
    max_qubits: ClassVar[int] = 24
    when_too_wide: ClassVar[str] = "backend=exact, or an encoding with fewer qubits"
    #: Whether a job costs so much that it pays to call `expect` before a test.
    plans_ahead: ClassVar[bool] = False

    @abstractmethod
    def measure(self, circuit: "QuantumCircuit", values: Array, qubits: list[int]) -> Array:
        """For each row of parameter values, the chance of each reading of `qubits`.

        Bit k of a reading is `qubits[k]`.
        """

    def measure_all(self, requests: Sequence[Request]) -> list[Array]:
        """The same for several circuits, in one job where there are jobs."""
        return [self.measure(*request) for request in requests]

    def estimator(self, ideal: Simulator) -> Estimator:
        """Its way to the expectations and gradients of the circuit that `ideal` simulates."""
        return Measuring(self, ideal)

    def recurring(self, requests: Sequence[Request]) -> list[Array]:
        """The same for rows that come up again and again. Their circuits must not be changed."""
        if self.noisy:
            return self.measure_all(requests)
        return [self.recalled(request, self.measure) for request in requests]

    def to_draw_from(self, request: Request, along: Sequence[Request]) -> Array:
        """For a caller that draws one reading from a recurring row, so that one shot will do.

        It may soon want those `along` too.
        """
        return self.recurring([request])[0]

    def expect(self, requests: Sequence[Request], times: float, along: Sequence[Request]) -> None:
        """Each of these rows will recur about `times` times, and those `along` may come up."""

    def ones_on_basis_states(self, requests: Sequence[Request]) -> list[Array]:
        """[row, qubit]: the share of readings that are 1, where each input is exactly 0 or 1."""
        for request in requests:
            self.check_width(request.circuit.num_qubits)
        return list(map(ones_in, self.recurring(requests)))

    def recalled(
        self, request: Request, work_out: Callable[["QuantumCircuit", Array, list[int]], Array]
    ) -> Array:
        """What `work_out` gives for each row, asking it only about rows that are new."""
        circuit, values, qubits = request
        circuits = vars(self).setdefault("_recalled", {})
        if len(circuits) >= _RECALLED_CIRCUITS:
            circuits.clear()
        # The circuit is kept, so that no other gets its id.
        known = circuits.setdefault(id(circuit), (circuit, {}))[1]
        keys = [row.tobytes() for row in values]
        if new := {key: row for key, row in zip(keys, values, strict=True) if key not in known}:
            found = work_out(circuit, np.array([*new.values()]), qubits)
            known.update(zip(new, found, strict=True))
        return np.array([known[key] for key in keys])

    @property
    def searched_qubits(self) -> int:
        """Under noise, a search cuts each list of rules down to a circuit of so many."""
        return self.max_qubits

    def check_width(self, qubits: int) -> None:
        if qubits > self.max_qubits:
            raise InputError(
                f"The circuits need {qubits} qubits, and backend={self.name} takes at most "
                f"{self.max_qubits}. Use {self.when_too_wide}."
            )

    def truth_tables(self, circuits: Iterable[tuple["QuantumCircuit", int]]) -> list[Array] | None:
        """For circuits of classical gates, each given with its number of input qubits.

        A table holds the reading of the other qubits for each pattern of the inputs. A backend
        that cannot tell without noise gives None.
        """
        return None

    def program(
        self, circuits: Iterable[tuple["QuantumCircuit", list[int]]], inputs: Callable[[], Program]
    ) -> Program | None:
        """The compiled form of rule systems, each given as its circuit and the qubits to read.

        Parameter k is the Rx angle of qubit k, and output k of `inputs()` is the chance that it
        turns that qubit to 1. The result's outputs are the shares of readings that are 1.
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
