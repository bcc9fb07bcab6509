"""The check that a circuit, as qexp has read it, is the one that Qiskit means."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Statevector
from qiskit.transpiler.passes import HighLevelSynthesis

from qexp.circuits.circuit import IDLE, MAX_STATE_QUBITS, Circuit
from qexp.circuits.expressions import INPUT, WEIGHT
from qexp.circuits.from_qiskit import definition_of, standard_gates, wires_of
from qexp.circuits.to_qiskit import to_qiskit
from qexp.core.errors import InputError
from qexp.core.notices import warn

#: A point is drawn from each of these ranges in turn, until all angles are real there.
_RANGES = ((0.1, 0.9), (0.01, 0.05), (-0.9, -0.1), (2, 4), (1000, 2000))
#: Past this, rounding alone would set two ways of working out an angle apart.
_LARGEST_ANGLE = 1e6
_NO_GATES = (*IDLE, "measure", "reset", "global_phase")


def check_against_qiskit(theirs: QuantumCircuit, ours: Circuit) -> None:
    """Bind both circuits at one point, and raise InputError unless they make the same state."""
    rng = np.random.default_rng(0)
    for low, high in _RANGES:
        point = {WEIGHT: len(ours.weights), INPUT: ours.inputs}
        if pair := _bound(theirs, ours, {k: rng.uniform(low, high, n) for k, n in point.items()}):
            break
    else:
        warn("The circuit was not compared with Qiskit: no point was found where it is defined.")
        return
    # Mostly the gates are the same ones, and nothing has to be simulated.
    expected, found = pair
    if expected == found:
        return
    if ours.qubits <= MAX_STATE_QUBITS:
        agrees = _state(expected, ours.qubits).equiv(_state(found, ours.qubits), atol=1e-6)
    else:
        # Circuits that are too wide for a state must agree gate by gate.
        agrees = len(expected) == len(found) and all(map(_is_close, expected, found))
    if not agrees:
        raise InputError(
            "as qexp reads it, it gives another state than in Qiskit. Write it with standard "
            "gates and simpler formulas, or try a newer Qiskit."
        )


def _bound(
    theirs: QuantumCircuit, ours: Circuit, point: dict[str, Any]
) -> tuple[list[Any], list[Any]] | None:
    """Return both circuits' gates at a point, or None if an angle is not a real number there."""
    own = ours.with_symbols(lambda symbol: float(point[symbol[0]][symbol[1]]))
    if not np.all(np.abs(own.angles) < _LARGEST_ANGLE):
        return None
    values = dict(zip(ours.weights, point[WEIGHT], strict=True))
    values |= {name: point[INPUT][index] for name, index in ours.input_names}
    try:
        bound = theirs.assign_parameters([values[each.name] for each in theirs.parameters])
    except (QiskitError, ArithmeticError, RuntimeError, TypeError):
        return None
    if ours.qubits > MAX_STATE_QUBITS:
        bound = _opened(bound)
    elif not all(each.is_standard_gate() or each.is_directive() for each in bound.data):
        # Whole, a wide gate would be one huge matrix, and an evolution would lack its formula.
        bound = HighLevelSynthesis(
            equivalence_library=SessionEquivalenceLibrary,
            basis_gates=[*standard_gates(), *IDLE, "measure", "reset"],
            qubits_initially_zero=False,
        )(bound)
    expected = _gates(bound, wires_of(theirs))
    if not all(np.isfinite(angle).all() for gate, _ in expected for angle in gate.params):
        return None
    return expected, _gates(to_qiskit(own), range(ours.qubits))


def _opened(circuit: QuantumCircuit) -> QuantumCircuit:
    """Put Qiskit's definition in place of each gate that is not standard, in the order written."""
    opened = circuit.copy_empty_like()
    for each in circuit.data:
        if each.is_standard_gate() or each.name in _NO_GATES:
            opened.append(each, copy=False)
        else:
            opened.compose(_opened(definition_of(each, "")), each.qubits, each.clbits, inplace=True)
    return opened


def _is_close(expected: Any, found: Any) -> bool:
    """Tell whether two gates, each with its qubits, differ by rounding at most."""
    (theirs, their_qubits), (ours, our_qubits) = expected, found
    is_alike = theirs.name == ours.name and their_qubits == our_qubits
    return is_alike and np.allclose(theirs.params, ours.params, rtol=1e-9)


def _gates(circuit: QuantumCircuit, wires: Sequence[int]) -> list[Any]:
    """List each operation that changes the state, with the places of its qubits among `wires`."""
    places = {circuit.qubits[wire]: place for place, wire in enumerate(wires)}
    return [
        (each.operation, [places[qubit] for qubit in each.qubits])
        for each in circuit.data
        if each.name not in _NO_GATES
    ]


def _state(gates: list[Any], qubits: int) -> Statevector:
    state = Statevector.from_int(0, 2**qubits)
    for gate, places in gates:
        state = state.evolve(gate, places)
    return state
