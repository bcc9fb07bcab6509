from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Statevector

from qexp import InputError
from qexp.backends.exact import Exact
from qexp.core.cost import Cost

ONCE = np.empty((1, 0))


def exact():
    backend = Exact()
    backend.setup(np.random.default_rng(0), Cost(), Path())
    return backend


@settings(max_examples=20)
@given(st.integers(1, 5), st.integers(0, 999))
def test_readings_are_qiskits_for_any_qubits_in_any_order(width, seed):
    rng, circuit = np.random.default_rng(seed), random_circuit(width, 3, seed=seed)
    for parameter in [*ParameterVector("x", 2), *ParameterVector("a", 11)]:
        circuit.ry(2 * parameter, int(rng.integers(width)))
    circuit.compose(random_circuit(width, 2, seed=seed + 1), inplace=True)
    values, backend = rng.normal(size=(3, 13)), exact()
    qubits = rng.permutation(width)[: rng.integers(1, width + 1)].tolist()
    expected = [Statevector(circuit.assign_parameters(row)).probabilities(qubits) for row in values]
    found = backend.measure(circuit, values, qubits)
    assert found == pytest.approx(np.array(expected), abs=1e-5) and backend.cost.circuits == 3
    assert found.min() >= 0 and found.sum(axis=1) == pytest.approx(1, abs=1e-12)


def test_a_circuit_that_was_changed_is_read_again():
    backend, circuit = exact(), QuantumCircuit(2)
    assert backend.measure(circuit, ONCE, [0, 1]).argmax() == 0
    circuit.x(1)
    assert backend.measure(circuit, ONCE, [0, 1]).argmax() == 2
    assert backend.measure(circuit, ONCE, [1, 0]).argmax() == 1


def test_circuits_beyond_the_simulator_still_run():
    prepared, wide = QuantumCircuit(1), QuantumCircuit(17)
    prepared.initialize([0.6, 0.8])
    wide.x(16)
    assert exact().measure(prepared, ONCE, [0])[0] == pytest.approx([0.36, 0.64])
    assert exact().measure(wide, ONCE, [16])[0] == pytest.approx([0, 1])


def test_too_many_values_are_refused():
    with pytest.raises(InputError, match="each of 0 parameters"):
        exact().measure(QuantumCircuit(1), np.ones((2, 3)), [0])
