"""Takes the entangling gates out of a user's circuit, for `policy.entanglement=false`."""

from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, Barrier, ControlledGate, ControlModifier
from qiskit.circuit.library import UnitaryGate

from qexp.circuits.from_qiskit import definition_of
from qexp.core.errors import InputError


def without_entanglement(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return the circuit without its gates on two or more qubits.

    A standard gate, a controlled one or a matrix goes whole, since the rotations that it would be
    taken apart into are not the user's. Any other block is opened, and keeps its one-qubit gates.
    """
    layout = circuit.layout
    if layout and layout.routing_permutation() != list(range(circuit.num_qubits)):
        raise InputError(
            "some of its two-qubit gates were added by the transpiler to move qubits, so "
            "policy.entanglement=false would mix the qubits up. Give it before transpiling."
        )
    kept = circuit.copy_empty_like()
    for each in circuit.data:
        operation = each.operation
        is_controlled = isinstance(operation, ControlledGate) or (
            isinstance(operation, AnnotatedOperation)
            and any(isinstance(modifier, ControlModifier) for modifier in operation.modifiers)
        )
        if len(each.qubits) < 2 or isinstance(operation, Barrier):
            kept.append(each, copy=False)
        elif not (each.is_standard_gate() or is_controlled or isinstance(operation, UnitaryGate)):
            block = without_entanglement(definition_of(each, ""))
            kept.compose(block, each.qubits, each.clbits, inplace=True)
    return kept
