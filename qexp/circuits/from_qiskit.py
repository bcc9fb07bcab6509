"""Reading a Qiskit circuit, and taking its gates apart into the few that qexp runs."""

import dataclasses
import functools
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from qexp.circuits.circuit import MAX_GATES, MAX_QUBITS, Circuit, Gate
from qexp.circuits.expressions import INPUT, WEIGHT, Expression, from_text, substituted
from qexp.core.errors import InputError, describe

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: Each of these rotations obeys the two-term shift rule.
ROTATIONS = ("rx", "ry", "rz")
ELEMENTARY = (*ROTATIONS, "cx", "cz")
CONTROLLED = ("crx", "cry", "crz")
_WITHOUT_EFFECT = ("barrier", "delay", "global_phase", "id")
#: An element of the vector x, as Qiskit names it and as it writes it in OpenQASM.
INPUT_NAME = r"x\[\d+\]|_x_\d+_"


def from_qiskit(circuit: "QuantumCircuit", input_name: str = INPUT_NAME) -> Circuit:
    """The parameters of the vector `x` become the inputs, and all others the weights.

    Raises InputError, naming the gate, for what is not a unitary circuit.
    """
    if not 1 <= circuit.num_qubits <= MAX_QUBITS:
        raise InputError(f"it has {circuit.num_qubits} qubits. Use 1 to {MAX_QUBITS}.")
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
    gates, measured = [], set[int]()
    for name, qubits, angles in _standard_gates(circuit, range(circuit.num_qubits)):
        if name == "measure":
            measured.update(qubits)
        elif again := measured.intersection(qubits):
            raise InputError(
                f"it has a measure on qubit {min(again)} before a gate {name}. Measure only at "
                "the end."
            )
        else:
            gates.append(
                Gate(name, qubits, tuple(angle_of(each, symbols, name) for each in angles))
            )
        if len(gates) > MAX_GATES:
            raise InputError(f"it has over {MAX_GATES:,} gates. Make it smaller.")
    return Circuit(circuit.num_qubits, inputs, tuple(weights), tuple(gates), (), tuple(named))


def _standard_gates(
    circuit: "QuantumCircuit", wires: Sequence[int], outer: str = ""
) -> Iterator[tuple[str, tuple[int, ...], list[Any]]]:
    """Qiskit's standard gates and measurements, with all else replaced by its definition."""
    from qiskit.circuit import Measure

    for each in circuit.data:
        qubits = tuple(wires[circuit.find_bit(qubit).index] for qubit in each.qubits)
        if each.name in _WITHOUT_EFFECT and not getattr(each.operation, "definition", None):
            continue
        if each.is_standard_gate() or isinstance(each.operation, Measure):
            yield each.name, qubits, each.params
        else:
            yield from _standard_gates(_definition(each, outer), qubits, outer or each.name)


def _definition(instruction: Any, outer: str) -> "QuantumCircuit":
    from qiskit import QuantumCircuit, transpile
    from qiskit.exceptions import QiskitError

    operation, name = instruction.operation, instruction.name + f" (inside {outer})" * bool(outer)
    if operation.name == "reset" or instruction.is_control_flow() or not instruction.qubits:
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


def angle_of(value: Any, symbols: dict[Any, tuple[str, int]], gate: str) -> Expression:
    """Qiskit shows an expression's structure only as text, for which names must be plain."""
    from qiskit.circuit import Parameter

    if isinstance(value, Parameter):
        return symbols[value]
    try:
        if not (parameters := getattr(value, "parameters", None)):
            return from_text(repr(float(value)))
        plain = {each: Parameter("@{}{}".format(*symbols[each])) for each in parameters}
        return from_text(str(value.subs(plain)).replace("@", ""))
    except (ValueError, TypeError):
        raise InputError(
            f"its gate {gate} has the angle {value!s:.80}, which is not a real formula. Change it."
        ) from None


def lowered(circuit: Circuit, kept: tuple[str, ...] = ELEMENTARY) -> Circuit:
    """The same circuit, up to a global phase, in the `kept` gates alone."""
    gates = (part for gate in circuit.gates for part in parts_among(kept, gate))
    return dataclasses.replace(circuit, gates=tuple(gates))


def parts_among(kept: tuple[str, ...], gate: Gate) -> Iterator[Gate]:
    if gate.name in kept:
        yield gate
        return
    for name, places, formulas in _parts(gate.name):
        angles = tuple(substituted(each, lambda own: gate.angles[own[1]]) for each in formulas)
        if name not in ROTATIONS or angles != (0.0,):
            yield from parts_among(kept, Gate(name, tuple(gate.qubits[i] for i in places), angles))


@functools.cache
def _parts(name: str) -> tuple[Gate, ...]:
    """Of a standard gate, with its own angles as the weights."""
    if name == "u":
        theta, phi, lam = ((WEIGHT, index) for index in range(3))
        return Gate("rz", (0,), (lam,)), Gate("ry", (0,), (theta,)), Gate("rz", (0,), (phi,))
    general = standard_gates()[name]
    symbols = {parameter: (WEIGHT, index) for index, parameter in enumerate(general.params)}
    return tuple(
        Gate(part, qubits, tuple(angle_of(each, symbols, part) for each in angles))
        for part, qubits, angles in _standard_gates(general.definition, range(general.num_qubits))
    )


@functools.cache
def standard_gates() -> dict[str, Any]:
    """The gates that a `Circuit` may hold, each with a parameter for every angle."""
    from qiskit.circuit.library import get_standard_gate_name_mapping

    others = ("measure", "reset", *_WITHOUT_EFFECT)
    return {k: gate for k, gate in get_standard_gate_name_mapping().items() if k not in others}
