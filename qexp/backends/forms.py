"""A circuit as a policy wrote it, and the transpiled forms in which it is run."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.errors import InputError, import_extra, suggest

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

BASIS = ["rz", "sx", "x", "cx"]
_SELF_INVERSE = ("x", "cx", "cz", "ecr")
_UNFOLDED = ("rz", "measure", "barrier", "delay")


class Form(IntEnum):
    """A positive one says how many times each noisy gate is run."""

    PLAIN, THREEFOLD, FIVEFOLD = 1, 3, 5
    #: No gates, and the same physical qubits read after being set to 0 or to 1.
    ZEROS, ONES = 0, -1


@dataclass(frozen=True)
class Logical:
    """A circuit before transpiling. Its digest does not depend on the day's calibration."""

    digest: str
    circuit: "QuantumCircuit" = field(compare=False)
    qubits: list[int] = field(compare=False)

    @classmethod
    def of(cls, circuit: "QuantumCircuit", qubits: list[int]) -> "Logical":
        text = repr((circuit.num_qubits, _gates_of(circuit), qubits))
        return cls(hashlib.sha256(text.encode()).hexdigest()[:24], circuit, qubits)


class Pub(NamedTuple):
    """One entry of a job: a form of a circuit, and a row of values for each block of shots."""

    logical: Logical
    form: Form
    values: Array
    recurs: bool = False


def _gates_of(circuit: "QuantumCircuit") -> list[object]:
    def body(gate: Any) -> object:
        named = gate.is_standard_gate() or gate.name.startswith("mcx")
        inner = None if named else gate.operation.definition
        return list(map(str, gate.params)) if inner is None else _gates_of(inner)

    return [
        (gate.name, body(gate), [circuit.find_bit(qubit).index for qubit in gate.qubits])
        for gate in circuit.data
    ]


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


def transpiled(logical: Logical, machine: Any, basis: Sequence[str] = BASIS) -> "QuantumCircuit":
    """With its measurements, for a Qiskit backend or, without one, for `basis` on any wiring."""
    from qiskit import ClassicalRegister, transpile

    measured, count = logical.circuit.copy(), len(logical.qubits)
    measured.add_register(ClassicalRegister(count, "reading"))
    measured.measure(logical.qubits, range(count))
    # Gate noise would pass by an MCX that was not taken apart into the noisy gates.
    target = {"backend": machine} if machine else {"basis_gates": list(basis)}
    # On a device, the second level routes over far fewer qubits.
    return transpile(measured, optimization_level=2 if machine else 1, seed_transpiler=0, **target)


def in_form(plain: "QuantumCircuit", form: Form) -> "QuantumCircuit":
    """Folding follows each gate with its inverse and itself again, which adds only noise."""
    circuit = plain.copy_empty_like()
    circuit.global_phase = 0
    for gate in plain.data:
        if gate.name == "measure" and form == Form.ONES:
            circuit.x(gate.qubits)
        if gate.name == "measure" or form > 0:
            circuit.append(gate)
        for _ in range(max(0, form // 2)):
            if gate.name == "sx":
                # Devices lack its inverse, and turns about Z are free of noise.
                for _ in range(2):
                    circuit.rz(np.pi, gate.qubits)
                    circuit.append(gate)
            elif gate.name not in _UNFOLDED:
                inverse = gate.operation if gate.name in _SELF_INVERSE else gate.operation.inverse()
                circuit.append(inverse, gate.qubits)
                circuit.append(gate)
    return circuit


def measured_qubits(circuit: "QuantumCircuit") -> list[int]:
    """The qubit behind each bit of a reading."""
    readings = [gate for gate in circuit.data if gate.name == "measure"]
    readings.sort(key=lambda gate: circuit.find_bit(gate.clbits[0]).index)
    return [circuit.find_bit(gate.qubits[0]).index for gate in readings]
