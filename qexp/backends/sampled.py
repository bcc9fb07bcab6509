"""What gate backends that take shots of transpiled circuits share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from qexp.backends.base import GateBackend
from qexp.core.arrays import Array, Data
from qexp.core.errors import InputError, import_extra, suggest

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

BASIS = ["rz", "sx", "x", "cx"]
_KEPT_CIRCUITS = 256


def fake_device(name: str) -> Any:
    """One of Qiskit Runtime's snapshots of real devices, such as fake_manila."""
    fakes = import_extra("qiskit_ibm_runtime.fake_provider", "ibm")
    known = {
        kind.backend_name: kind
        for kind in vars(fakes).values()
        if getattr(kind, "backend_name", None)
    }
    if name not in known:
        raise InputError(f"backend.device={name} is not a fake device. {suggest(name, known)}")
    return known[name]()


def size_of(circuit: "QuantumCircuit") -> Data:
    return {"depth": circuit.depth(), "two_qubit_gates": circuit.num_nonlocal_gates()}


@dataclass(kw_only=True, eq=False)
class SampledGates(GateBackend, ABC):
    """A gate backend that counts shots."""

    shots: Annotated[int, Field(ge=1, le=10**6)]

    @property
    def noisy(self) -> bool:
        return True

    @property
    def machine(self) -> Any:
        """The Qiskit backend to transpile for, or None for any connectivity in BASIS."""
        return None

    @abstractmethod
    def counts(self, circuit: "QuantumCircuit", values: Array) -> Array:
        """How often each reading came up, for each row of parameter values."""

    def check_width(self, qubits: int) -> None:
        super().check_width(qubits)
        if self.machine is not None and qubits > self.machine.num_qubits:
            raise InputError(
                f"The circuits need {qubits} qubits, and {self.machine.name} has "
                f"{self.machine.num_qubits}. Use a larger backend.device, such as fake_guadalupe."
            )

    @cached_property
    def _transpiled(self) -> dict[object, "QuantumCircuit"]:
        return {}

    def transpiled(
        self, circuit: "QuantumCircuit", values: Array, qubits: list[int]
    ) -> tuple["QuantumCircuit", Array]:
        """The circuit as it is run, and the values in the order of its parameters."""
        from qiskit import ClassicalRegister, transpile

        gates = (
            (g.name, str(g.params), *(circuit.find_bit(q).index for q in g.qubits))
            for g in circuit.data
        )
        key = (*gates, *qubits)
        if key not in self._transpiled:
            if len(self._transpiled) >= _KEPT_CIRCUITS:
                self._transpiled.clear()
            measured = circuit.copy()
            measured.add_register(ClassicalRegister(len(qubits), "reading"))
            measured.measure(qubits, range(len(qubits)))
            # Gate noise would pass by an MCX that was not taken apart into the noisy gates.
            target = {"backend": self.machine} if self.machine else {"basis_gates": BASIS}
            self._transpiled[key] = transpile(
                measured, optimization_level=1, seed_transpiler=0, **target
            )
        self._latest = self._transpiled[key]
        names = [parameter.name for parameter in circuit.parameters]
        order = [names.index(parameter.name) for parameter in self._latest.parameters]
        return self._latest, values[:, order]

    def measure(self, circuit: "QuantumCircuit", values: Array, qubits: list[int]) -> Array:
        return self.booked(self.counts(*self.transpiled(circuit, values, qubits)))

    def booked(self, counts: Array) -> Array:
        """As shares of the shots, which are added to the cost."""
        self.cost.circuits += len(counts)
        self.cost.shots += len(counts) * self.shots
        return counts / self.shots

    def facts(self) -> Data:
        return {"circuit": size_of(self._latest)} if self._transpiled else {}
