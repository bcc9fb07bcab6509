"""Random circuits over Qiskit's standard gates, and Qiskit's own answers for them."""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Pauli, Statevector

from qexp.circuits.circuit import Circuit
from qexp.circuits.from_qiskit import from_qiskit, standard_gates

# Each is smooth and of moderate size for any weights, and for inputs between -1 and 1.
FORMULAS = [
    lambda a, b, x, y: a,
    lambda a, b, x, y: x,
    lambda a, b, x, y: 0.7,
    lambda a, b, x, y: a * x,
    lambda a, b, x, y: a * x - b * y + 0.3,
    lambda a, b, x, y: -a / 3 - (b + 1),
    lambda a, b, x, y: 2 * (np.pi - x) * (np.pi - y),
    lambda a, b, x, y: (a * x + b).arctan(),
    lambda a, b, x, y: a * b * (x + y * a),
    lambda a, b, x, y: a.sin() * y.cos() + (x / 2).tan(),
    lambda a, b, x, y: (0.9 * x).arccos() * a + (0.5 * b.cos()).arcsin(),
    lambda a, b, x, y: (x * a / 4).exp() / (2 + y),
    lambda a, b, x, y: (2 + x) ** b.sin() + (1 + a**2).log() - y**2,
    lambda a, b, x, y: (x - 2).abs() * (y + 2).sign() * a.conjugate(),
]


class Case(NamedTuple):
    theirs: QuantumCircuit
    ours: Circuit
    weights: np.ndarray
    inputs: np.ndarray
    slopes: np.ndarray

    def by_qiskit(self, weights, inputs):
        """[row, observable], in float64."""
        named = dict(zip(self.ours.weights, weights, strict=True))
        rows = [named | {f"x[{i}]": value for i, value in enumerate(row)} for row in inputs]
        bound = (self.theirs.assign_parameters(row, strict=False) for row in rows)
        paulis = list(map(Pauli, self.ours.observables))
        return np.array(
            [[s.expectation_value(p).real for p in paulis] for s in map(Statevector, bound)]
        )

    def finite_differences(self):
        """The gradient of the sum of slopes times values, in the weights and in the inputs."""

        def slope(weights, inputs):
            ends = (
                self.by_qiskit(self.weights + k * weights, self.inputs + k * inputs)
                for k in (1e-6, -1e-6)
            )
            return (np.subtract(*ends) * self.slopes).sum(axis=1) / 2e-6

        in_weights = [slope(step, 0).sum() for step in np.eye(len(self.weights))]
        return np.array(in_weights), np.transpose([slope(0, s) for s in np.eye(self.ours.inputs)])


def case_of(circuit, observables, rows=2, seed=0):
    ours = from_qiskit(circuit).observing(observables)
    rng = np.random.default_rng(seed)
    inputs, slopes = (rng.uniform(-1, 1, (rows, n)) for n in (ours.inputs, len(observables)))
    return Case(circuit, ours, rng.normal(size=len(ours.weights)), inputs, slopes)


@st.composite
def cases(draw, most_qubits=5, most_gates=14, rows=2):
    rng = np.random.default_rng(seed := draw(st.integers(0, 10**6)))
    circuit = QuantumCircuit(qubits := draw(st.integers(1, most_qubits)))
    weights, inputs = ParameterVector("θ", 3), ParameterVector("x", 2)
    fitting = [gate for gate in standard_gates().values() if gate.num_qubits <= qubits]
    for qubit in range(qubits):
        circuit.u(*rng.normal(size=3), qubit)
    circuit.ry(weights[0] * inputs[0], 0)

    def angle():
        symbols = [weights[int(i)] for i in rng.integers(3, size=2)] + [
            inputs[int(i)] for i in rng.integers(2, size=2)
        ]
        return FORMULAS[rng.integers(len(FORMULAS))](*symbols)

    for _ in range(draw(st.integers(0, most_gates))):
        gate = fitting[rng.integers(len(fitting))]
        wires = rng.permutation(qubits)[: gate.num_qubits].tolist()
        circuit.append(gate.base_class(*(angle() for _ in gate.params)), wires)
    paulis = st.text("IXYZ", min_size=qubits, max_size=qubits).filter(lambda each: each.strip("I"))
    return case_of(circuit, draw(st.lists(paulis, min_size=1, max_size=4)), rows, seed)
