from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector


def build(inputs, layers=3):
    x, circuit = ParameterVector("x", inputs), QuantumCircuit(inputs)
    for layer in range(layers):
        coupling = Parameter(f"coupling_{layer}")  # shared by all pairs
        for i in range(inputs):
            circuit.ry(Parameter(f"scale_{layer}_{i}") * x[i] + Parameter(f"angle_{layer}_{i}"), i)
        for i in range(inputs):
            circuit.rzz(coupling, i, (i + 1) % inputs)
    return circuit
