"""Circuits from papers, for `policy.circuit`."""

from typing import TYPE_CHECKING

from qexp.circuits.observables import ring

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


def skolik(inputs: int, layers: int = 5) -> "QuantumCircuit":
    """Build a circuit with a qubit for each input, and trained scales inside an arctangent.

    It is from Skolik, Jerbi and Dunjko, "Quantum agents in the Gym: a variational quantum algorithm
    for deep Q-learning", 2022.

    Args:
        inputs: The number of inputs.
        layers: The number of layers, each of which uploads the inputs.

    Returns:
        The circuit.
    """
    from qiskit import QuantumCircuit
    from qiskit.circuit import ParameterVector

    x, circuit = ParameterVector("x", inputs), QuantumCircuit(inputs)
    for layer in range(layers):
        scale, y, z = (ParameterVector(f"{name}_{layer}", inputs) for name in ("scale", "y", "z"))
        for qubit in range(inputs):
            circuit.rx((scale[qubit] * x[qubit]).arctan(), qubit)
            circuit.ry(y[qubit], qubit)
            circuit.rz(z[qubit], qubit)
        for pair in ring(inputs):
            circuit.cz(*pair)
    return circuit
