"""Reading a Qiskit circuit, and taking its gates apart into the few that qexp runs."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from qexp.circuits.circuit import IDLE, MAX_GATES, MAX_QUBITS, Circuit, Gate
from qexp.circuits.expressions import INPUT, WEIGHT, Expression, substituted
from qexp.circuits.qiskit_formulas import Symbols, formula_of
from qexp.core.errors import InputError, describe

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: Each of these rotations obeys the two-term shift rule.
ROTATIONS = ("rx", "ry", "rz")
ELEMENTARY = (*ROTATIONS, "cx", "cz")
CONTROLLED = ("crx", "cry", "crz")
#: Each angle of these gates obeys that rule too.
_SHIFTABLE = (*ROTATIONS, "p", "u", "u1", "u2", "u3", "cp", "cu1", "rxx", "ryy", "rzz", "rzx")
#: An element of the vector x, as Qiskit names it and as it writes it in OpenQASM.
INPUT_NAME = r"x\[\d+\]|_x_\d+_"


def from_qiskit(circuit: "QuantumCircuit", input_name: str = INPUT_NAME) -> Circuit:
    """Read a Qiskit circuit. Resets at its start and measurements at its end are left out.

    Args:
        circuit: The circuit, which may have been transpiled for a device.
        input_name: The pattern of the parameters that are inputs, by default the elements of the
            vector `x`. All other parameters become weights.

    Returns:
        The circuit, marked to be run as it is written.

    Raises:
        InputError: It is too large, or not a unitary circuit. The message names the gate.
    """
    wires = wires_of(circuit)
    if not 1 <= len(wires) <= MAX_QUBITS:
        raise InputError(f"it has {len(wires):,} qubits. Use 1 to {MAX_QUBITS:,}.")
    symbols, weights, inputs, named = {}, list[str](), 0, []
    for parameter in circuit.parameters:
        if not re.fullmatch(input_name, parameter.name):
            symbols[parameter] = WEIGHT, len(weights)
            weights.append(parameter.name)
        else:
            index = int(re.sub(r"\D", "", parameter.name))
            symbols[parameter] = INPUT, index
            named.append((parameter.name, index))
            inputs = max(inputs, index + 1, len(getattr(parameter, "vector", ())))
    replaced = set[str]()
    places = [wires.index(wire) if wire in wires else None for wire in range(circuit.num_qubits)]
    gates = _unitary(_instructions(circuit, places, symbols, replaced))
    return Circuit(
        len(wires),
        inputs,
        tuple(weights),
        gates,
        input_names=tuple(named),
        as_written=True,
        layout=tuple(wires) if circuit.layout else (),
        ancillas=len(wires) - len(_final_wires(circuit)),
        replaced=tuple(sorted(replaced)),
    )


def _final_wires(circuit: "QuantumCircuit") -> list[int]:
    """Return where each qubit that the user wrote ends up, since transpiling may have moved it."""
    return circuit.layout.final_index_layout() if circuit.layout else [*range(circuit.num_qubits)]


def wires_of(circuit: "QuantumCircuit") -> list[int]:
    """Return the index in the Qiskit circuit of each qubit of `from_qiskit(circuit)`.

    The user's qubits come first, and then those that only routing uses. A device's other qubits
    are left out.
    """
    own = _final_wires(circuit)
    if len(own) == circuit.num_qubits:
        return own
    return [*own, *sorted(active_qubits(circuit, (*IDLE, "measure")).difference(own))]


def qubit_indices(circuit: "QuantumCircuit", instruction: Any) -> tuple[int, ...]:
    """Return the index in `circuit` of each qubit of one of its instructions."""
    return tuple([circuit.find_bit(qubit).index for qubit in instruction.qubits])


def active_qubits(
    circuit: "QuantumCircuit", ignored: Sequence[str] = ("barrier", "delay")
) -> set[int]:
    """Return the indices of the qubits on which any but the `ignored` instructions act."""
    qubits = {qubit for each in circuit.data if each.name not in ignored for qubit in each.qubits}
    return {circuit.find_bit(qubit).index for qubit in qubits}


def _unitary(instructions: Iterator[Gate]) -> tuple[Gate, ...]:
    """Return the gates between the resets at a circuit's start and the measurements at its end."""
    gates, used, measured = [], set[int](), set[int]()
    for gate in instructions:
        again = measured.intersection(gate.qubits)
        if gate.name == "measure":
            measured.update(gate.qubits)
        elif gate.name == "reset":
            if used.intersection(gate.qubits):
                raise InputError(
                    f"it has a reset or an initialize on qubit {gate.qubits[0]} after other gates, "
                    "which is not a unitary gate. Put it at the start, or take it out."
                )
        elif not again:
            gates.append(gate)
            used.update(() if gate.name in IDLE else gate.qubits)
        elif gate.name not in IDLE:
            raise InputError(
                f"it has a measure on qubit {min(again)} before a gate {gate.name}. Measure only "
                "at the end."
            )
        elif gate.name == "barrier":
            gates.append(gate)
        if len(gates) > MAX_GATES:
            raise InputError(f"it has over {MAX_GATES:,} gates. Make it smaller.")
    return tuple(gates)


def _instructions(
    circuit: "QuantumCircuit",
    places: Sequence[int | None],
    symbols: Symbols,
    replaced: set[str],
    outer: str = "",
) -> Iterator[Gate]:
    """Yield the circuit's standard instructions, and those that any other one is defined by.

    `places` has our qubit for each of the circuit's, or None for one that is left out. The names
    and labels of what is taken apart are added to `replaced`. `outer` names the enclosing gate.
    """
    from qiskit.circuit import Barrier, Delay, Measure, Reset

    for each in circuit.data:
        own = (places[index] for index in qubit_indices(circuit, each))
        name, qubits = each.name, tuple(place for place in own if place is not None)
        if not qubits and name in (*IDLE, "measure", "global_phase"):
            continue
        if each.is_standard_gate() or isinstance(each.operation, Barrier | Measure | Reset):
            angles = tuple(angle_of(value, symbols, name) for value in each.params)
            # A reset is left out. One inside an initialize is not the user's, and has no errors.
            if name == "reset" and not outer:
                replaced.add(name)
            yield Gate(name, qubits, angles, each.label)
        elif isinstance(each.operation, Delay):
            yield Gate(name, qubits, (), each.label, _duration(each.operation))
        else:
            replaced.update(filter(None, (name, each.label)))
            yield from _instructions(
                definition_of(each, outer), qubits, symbols, replaced, outer or name
            )


def _duration(delay: Any) -> tuple[float, str]:
    try:
        return float(delay.duration), delay.unit
    except TypeError:
        raise InputError(
            f"it has a delay of {delay.duration!s:.80}, which is not a number. Give it a fixed "
            "duration."
        ) from None


def definition_of(instruction: Any, outer: str) -> "QuantumCircuit":
    """Return the circuit that an instruction is made of, or raise InputError if there is none."""
    from qiskit import QuantumCircuit, transpile
    from qiskit.exceptions import QiskitError

    operation, name = instruction.operation, instruction.name
    if outer:
        name += f" (inside {outer})"
    if instruction.is_control_flow() or not instruction.qubits:
        raise InputError(f"it has {name}, which is not a unitary gate. Take it out.")
    try:
        if (definition := getattr(operation, "definition", None)) is not None:
            return definition
        # Cliffords, permutations and annotated gates are synthesised only by the transpiler.
        alone = QuantumCircuit(operation.num_qubits, operation.num_clbits)
        alone.append(operation, alone.qubits, alone.clbits)
        basis = ["u", "cx", "swap"]
        return transpile(alone, None, basis, optimization_level=0, qubits_initially_zero=False)
    except (QiskitError, TypeError) as error:
        cause = describe(error).splitlines()[0][:100]
        raise InputError(
            f"Qiskit cannot decompose its gate {name} ({cause}). Write it with standard gates."
        ) from None


def angle_of(value: Any, symbols: Symbols, gate: str) -> Expression:
    """Return a gate's parameter as an expression, or raise InputError if it is no real formula."""
    try:
        return formula_of(value, symbols)
    except (ValueError, TypeError):
        raise InputError(
            f"its gate {gate} has the angle {value!s:.80}, which is not a real formula. Change it."
        ) from None


def lowered(circuit: Circuit, kept: tuple[str, ...] = ELEMENTARY) -> Circuit:
    """Return the same unitary, up to a global phase, in the `kept` gates alone."""
    acting = (gate for gate in circuit.gates if gate.name not in IDLE)
    gates = (part for gate in acting for part in parts_among(kept, gate))
    return replace(circuit, gates=tuple(gates), as_written=False)


def shiftable(circuit: Circuit) -> Circuit:
    """Return the same circuit in gates whose varying angles all obey the two-term shift rule.

    In a circuit that runs as written, only the gates that do not obey it are taken apart.
    """
    if not circuit.as_written:
        return lowered(circuit)
    gates, replaced = list[Gate](), set(circuit.replaced)
    for gate in circuit.gates:
        if gate.name in _SHIFTABLE or gate.is_fixed:
            gates.append(gate)
        else:
            gates += parts_among(ELEMENTARY, gate)
            replaced.update(filter(None, (gate.name, gate.label)))
    return replace(circuit, gates=tuple(gates), replaced=tuple(sorted(replaced)))


def parts_among(kept: tuple[str, ...], gate: Gate) -> Iterator[Gate]:
    """Decompose a gate into the `kept` gates, leaving out rotations by 0."""
    if gate.name in kept:
        yield gate
        return
    for name, places, formulas, *_ in _parts(gate.name):
        angles = tuple(substituted(each, lambda own: gate.angles[own[1]]) for each in formulas)
        if name not in ROTATIONS or angles != (0.0,):
            yield from parts_among(kept, Gate(name, tuple(gate.qubits[i] for i in places), angles))


@functools.cache
def _parts(name: str) -> tuple[Gate, ...]:
    """Return the definition of a standard gate, with the gate's own angles as the weights."""
    if name == "u":
        theta, phi, lam = ((WEIGHT, index) for index in range(3))
        return Gate("rz", (0,), (lam,)), Gate("ry", (0,), (theta,)), Gate("rz", (0,), (phi,))
    general = standard_gates()[name]
    symbols = {parameter: (WEIGHT, index) for index, parameter in enumerate(general.params)}
    parts = _instructions(general.definition, range(general.num_qubits), symbols, set())
    return tuple(part for part in parts if part.name not in IDLE)


@functools.cache
def standard_gates() -> dict[str, Any]:
    """Return the unitary gates that a `Circuit` may hold, with a parameter for every angle."""
    from qiskit.circuit.library import get_standard_gate_name_mapping

    others = ("measure", "reset", "delay", "global_phase")
    return {k: gate for k, gate in get_standard_gate_name_mapping().items() if k not in others}
