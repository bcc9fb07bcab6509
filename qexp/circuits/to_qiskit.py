"""Circuits as Qiskit takes them."""

from typing import TYPE_CHECKING

from qexp.circuits.circuit import Circuit
from qexp.circuits.from_qiskit import standard_gates

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


def to_qiskit(opened: Circuit, axes: dict[int, str] | None = None) -> "QuantumCircuit":
    """Each angle of `opened` is a number or an input. Those become theta_000, theta_001 and so on.

    It ends by turning the `axes` that some qubits are to be measured along into Z.
    """
    from qiskit import QuantumCircuit
    from qiskit.circuit import Parameter

    digits, circuit = max(3, len(str(opened.inputs))), QuantumCircuit(opened.qubits)
    parameters = [Parameter(f"theta_{index:0{digits}}") for index in range(opened.inputs)]
    for name, qubits, angles in opened.gates:
        values = (each if isinstance(each, float) else parameters[each[1]] for each in angles)
        circuit.append(standard_gates()[name].base_class(*values), qubits, copy=False)
    for qubit, axis in (axes or {}).items():
        if axis == "Y":
            circuit.sdg(qubit)
        if axis != "Z":
            circuit.h(qubit)
    return circuit
