"""A circuit as a policy wrote it, and the transpiled forms in which it is run."""

import hashlib
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from qexp.backends.requests import groups_of
from qexp.backends.transpiled.placing import placed
from qexp.backends.transpiled.scheduling import align_delays
from qexp.circuits.circuit import MAX_STATE_QUBITS
from qexp.circuits.from_qiskit import qubit_indices
from qexp.circuits.to_qiskit import on_physical_qubits
from qexp.core.arrays import Array, Data
from qexp.core.errors import InputError, import_extra, suggest

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

BASIS = ["rz", "sx", "x", "cx"]
_SELF_INVERSE = ("x", "cx", "cz", "ecr", "delay")
#: A measurement adds these to a circuit, and every device can make them on any qubit.
_OF_MEASUREMENT = ("h", "sdg", "barrier")
#: What IBM counts for each gate, and for setting a qubit to 0, when it checks a job's size.
_INSTRUCTIONS = {"barrier": 0, "rz": 1, "delay": 1, "id": 2, "sx": 2, "x": 2, "measure": 10}
_OF_OTHER_GATES, _OF_STARTING = 5, 50


class Form(IntEnum):
    """A variant of a transpiled circuit. A positive value says how often each noisy gate runs."""

    PLAIN, THREEFOLD, FIVEFOLD = 1, 3, 5
    #: To calibrate the readout, the same physical qubits are only set to 0 or to 1, and read.
    ZEROS, ONES = 0, -1


@dataclass(frozen=True)
class Logical:
    """A circuit before transpiling, with the qubits to read.

    Its digest does not depend on the day's calibration. Stored jobs are named by it.
    """

    digest: str
    circuit: "QuantumCircuit" = field(compare=False)
    qubits: list[int] = field(compare=False)

    @classmethod
    def of(cls, circuit: "QuantumCircuit", qubits: list[int]) -> "Logical":
        text = repr((circuit.num_qubits, _gates_of(circuit), qubits))
        if is_as_written(circuit):
            marks = [(each.label, getattr(each.operation, "unit", 0)) for each in circuit.data]
            text += repr((circuit.metadata, marks))
        text += str(circuit.metadata.get("groups", ""))
        return cls(hashlib.sha256(text.encode()).hexdigest()[:24], circuit, qubits)

    @property
    def groups(self) -> list[list[int]]:
        """The groups of bits whose readings are counted."""
        return groups_of(self.circuit, len(self.qubits))


class Pub(NamedTuple):
    """One entry of a job, as Qiskit calls it: a circuit, and a row of values per block of shots."""

    logical: Logical
    form: Form
    values: Array
    #: Whether these rows come up again and again, so that a simulator may remember their states.
    recurs: bool = False


def is_as_written(circuit: "QuantumCircuit") -> bool:
    """Tell whether a circuit is a user's, by its metadata or by gates that qexp never writes."""
    if "layout" in circuit.metadata or circuit.layout:
        return True
    return any(
        gate.name == "id" or (gate.label and gate.is_standard_gate()) for gate in circuit.data
    )


def _gates_of(circuit: "QuantumCircuit") -> list[object]:
    """List the circuit's gates for its digest. Stored jobs depend on this exact form."""

    def body(gate: Any) -> object:
        named = gate.is_standard_gate() or gate.name.startswith("mcx")
        inner = None if named else gate.operation.definition
        return list(map(str, gate.params)) if inner is None else _gates_of(inner)

    return [(gate.name, body(gate), list(qubit_indices(circuit, gate))) for gate in circuit.data]


def fake_device(name: str) -> Any:
    """Return one of Qiskit Runtime's snapshots of real devices, such as fake_manila."""
    fakes = import_extra("qiskit_ibm_runtime.fake_provider", "ibm")
    known = {
        kind.backend_name: kind
        for kind in vars(fakes).values()
        if getattr(kind, "backend_name", None)
    }
    if name not in known:
        raise InputError(f"backend.device={name} is not a fake device. {suggest(name, known)}")
    return known[name]()


def instructions_per_qubit(circuit: "QuantumCircuit") -> int:
    """Count the instructions of IBM's control system on a transpiled circuit's busiest qubit."""
    counts = Counter[Any]()
    for gate in circuit.data:
        counts.update(dict.fromkeys(gate.qubits, _INSTRUCTIONS.get(gate.name, _OF_OTHER_GATES)))
    return _OF_STARTING + max(counts.values())


def size_of(circuit: "QuantumCircuit") -> Data:
    """Return a circuit's depth and its number of two-qubit gates."""
    return {"depth": circuit.depth(), "two_qubit_gates": circuit.num_nonlocal_gates()}


class Hardware(NamedTuple):
    """What a circuit is transpiled for."""

    #: A Qiskit backend or Target. Without one, `basis` and `pairs` describe it.
    qiskit_backend: Any = None
    basis: Sequence[str] = BASIS
    #: The qubits that a gate can join. Without any, it can join all.
    pairs: Sequence[tuple[int, ...]] = ()
    #: Whether the circuit's qubit k must start on qubit k, unless it has a layout.
    in_place: bool = False

    @property
    def target(self) -> Any:
        """The machine's Qiskit Target, or None."""
        return getattr(self.qiskit_backend, "target", self.qiskit_backend)

    def options(self) -> Data:
        """Return the arguments that describe it to Qiskit's transpiler."""
        if self.qiskit_backend:
            return {
                "target" if self.qiskit_backend is self.target else "backend": self.qiskit_backend
            }
        # Gate noise would pass by an MCX that was not taken apart into the noisy gates.
        wiring = list(map(list, self.pairs)) or None
        return {"basis_gates": sorted({*self.basis, "id"}), "coupling_map": wiring}

    def runs(self, circuit: "QuantumCircuit") -> bool:
        """Tell whether a device has each gate of the circuit on those very qubits."""
        return self.qiskit_backend is not None and all(
            gate.name in _OF_MEASUREMENT
            or self.target.instruction_supported(gate.name, qubit_indices(circuit, gate))
            for gate in circuit.data
        )


def transpiled(logical: Logical, hardware: Hardware) -> "QuantumCircuit":
    """Add a circuit's measurements, and transpile it.

    A user's gates are each translated alone, and never merged or cancelled.

    Args:
        logical: The circuit, with the qubits to read.
        hardware: What it is to run on.

    Returns:
        The transpiled circuit, whose register `reading` has a bit for each qubit that is read.

    Raises:
        InputError: The circuit's layout uses a qubit that the device lacks.
    """
    from qiskit import ClassicalRegister
    from qiskit.transpiler import generate_preset_pass_manager

    layout, as_written = logical.circuit.metadata.get("layout"), is_as_written(logical.circuit)
    circuit, options = on_physical_qubits(logical.circuit), hardware.options()
    read = [layout[qubit] for qubit in logical.qubits] if layout else logical.qubits
    circuit.add_register(ClassicalRegister(len(read), "reading"))
    circuit.measure(read, range(len(read)))
    target = hardware.target
    if target and circuit.num_qubits > target.num_qubits:
        raise InputError(
            f"The circuit uses qubit {circuit.num_qubits - 1}, and the device has only "
            f"{target.num_qubits} qubits. Use the backend.device that it was made for."
        )
    if target and target.dt:
        align_delays(circuit, target)
    wired = target or hardware.pairs
    if wired and (layout or hardware.in_place or (as_written and hardware.runs(circuit))):
        options["initial_layout"] = list(range(circuit.num_qubits))
    elif target and circuit.num_qubits > MAX_STATE_QUBITS:
        options["initial_layout"] = placed(circuit, target, may_swap=as_written)
    # On a device, the second level routes over far fewer qubits.
    stages = generate_preset_pass_manager(2 if wired else 1, seed_transpiler=0, **options)
    if as_written:
        stages.init, stages.optimization = generate_preset_pass_manager(0, **options).init, None
    if not target:
        # It would only convert the units of delays, and refuses a mixture.
        stages.scheduling = None
    runnable = stages.run(circuit)
    runnable.metadata = logical.circuit.metadata
    return runnable


def with_labels(circuit: "QuantumCircuit", kept: Container[str]) -> "QuantumCircuit":
    """Remove all but the `kept` labels, since Aer gives a labelled gate no errors by name."""
    for place, gate in enumerate(circuit.data):
        if gate.label and gate.label not in kept:
            circuit.data[place] = gate.replace(operation=_labelled(gate.operation, None))
    return circuit


def _labelled(operation: Any, label: str | None) -> Any:
    operation = operation.to_mutable()
    operation.label = label
    return operation


def _inverse(gate: Any) -> Any:
    """Return a gate's inverse with the gate's errors, even if it is another gate, as for iSWAP."""
    from qiskit.circuit.library import UnitaryGate

    if gate.name in _SELF_INVERSE:
        return gate.operation
    if (inverse := gate.operation.inverse()).name == gate.name:
        return _labelled(inverse, gate.label)
    return UnitaryGate(gate.matrix.conj().T, gate.label or gate.name)


def in_form(plain: "QuantumCircuit", form: Form, rz_is_free: bool = True) -> "QuantumCircuit":
    """Make a form of a transpiled circuit: a folded one, or one that calibrates the readout.

    Folding follows each gate with its inverse and itself again, which adds only noise. See
    Giurgica-Tiron and others, "Digital zero noise extrapolation for quantum error mitigation",
    2020.
    """
    circuit = plain.copy_empty_like()
    circuit.global_phase = 0
    unfolded = ("measure", "rz") if rz_is_free else ("measure",)
    for gate in plain.data:
        if gate.name == "measure" and form == Form.ONES:
            circuit.x(gate.qubits)
        if gate.name == "measure" or form > 0:
            circuit.append(gate)
        for _ in range(form // 2):
            if gate.name == "sx" and rz_is_free:
                # Devices lack its inverse, and rotations about Z are free of noise.
                for _ in range(2):
                    circuit.rz(np.pi, gate.qubits)
                    circuit.append(gate)
            elif (gate.label or gate.name) not in unfolded and gate.name != "barrier":
                circuit.append(_inverse(gate), gate.qubits)
                circuit.append(gate)
    return circuit


def measured_qubits(circuit: "QuantumCircuit") -> list[int]:
    """Return the qubit behind each bit of a reading."""
    readings = (gate for gate in circuit.data if gate.name == "measure")
    qubits = {gate.clbits[0]: qubit_indices(circuit, gate)[0] for gate in readings}
    return [qubits[bit] for bit in circuit.clbits if bit in qubits]
