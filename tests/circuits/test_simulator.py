import dataclasses

import numpy as np
import pytest
from hypothesis import given
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2, real_amplitudes, zz_feature_map

import qexp
from qexp.circuits import blocks, simulator
from qexp.circuits.observables import observables_for
from qexp.circuits.reuploading import reuploading_circuit
from qexp.circuits.simulator import Simulator
from qexp.evaluation.rollout import outputs_of
from tests.circuits.generated import case_of, cases


@given(cases(rows=19))
def test_values_are_qiskits(case):
    values = Simulator(case.ours).expectations(case.weights, case.inputs)
    assert values[::6] == pytest.approx(case.by_qiskit(case.weights, case.inputs[::6]), abs=1e-5)


@given(cases())
def test_gradients_are_qiskits_finite_differences(case):
    ours, (by_weight, by_input) = Simulator(case.ours), case.finite_differences()
    gradient = ours.backpropagate(case.weights, case.inputs, in_inputs=True)[1](case.slopes)
    assert gradient.weights == pytest.approx(by_weight, abs=1e-3)
    assert gradient.inputs == pytest.approx(by_input, abs=1e-3)
    in_weights_alone = ours.backpropagate(case.weights, case.inputs)[1](case.slopes)
    assert in_weights_alone.weights == pytest.approx(by_weight, abs=1e-3)
    each = ours.row_gradients(case.weights, case.inputs, case.slopes)
    assert each.sum(axis=0) == pytest.approx(by_weight, abs=1e-3)


@given(cases())
def test_the_compiled_form_gives_the_same_outputs(case):
    ours, rng = Simulator(case.ours), np.random.default_rng(0)
    layer, (middle, gain) = (
        rng.normal(size=(case.slopes.shape[1] + 1, 3)),
        rng.uniform(1, 2, (2, 2)),
    )
    program = ours.program(case.weights[None], (middle, gain), layer[None])
    expected = ours.expectations(case.weights, case.inputs) @ layer[:-1] + layer[-1]
    assert outputs_of(program, case.inputs / gain + middle) == pytest.approx(expected, abs=1e-4)


def test_a_feature_map_with_an_ansatz_is_qiskits_at_eight_qubits():
    case = case_of(zz_feature_map(8).compose(real_amplitudes(8)), ["ZZIIIIII", "XIYIIIIZ"])
    values = Simulator(case.ours).expectations(case.weights, case.inputs)
    assert values == pytest.approx(case.by_qiskit(case.weights, case.inputs), abs=1e-5)


def test_a_wide_circuit_keeps_its_digits():
    circuit = efficient_su2(16, reps=1)
    circuit.rx(ParameterVector("x", 1)[0], 3)
    case = case_of(circuit, ["Z" * 16, "I" * 15 + "Z"], rows=1)
    values = Simulator(case.ours).expectations(case.weights / 20, case.inputs)
    assert values == pytest.approx(case.by_qiskit(case.weights / 20, case.inputs), abs=1e-5)


def shipped(qubits, layers, rows):
    circuit = reuploading_circuit(qubits, qubits, layers, ["rx", "ry", "rz"], "cz_ring", layers)
    ours = Simulator(dataclasses.replace(circuit, observables=observables_for("z", qubits)))
    rng = np.random.default_rng(0)
    return ours, rng.normal(0, 3, len(circuit.weights)), *rng.normal(size=(2, rows, qubits))


def test_no_bit_depends_on_the_threads_or_on_keeping_the_states(monkeypatch):
    ours, weights, inputs, slopes = shipped(6, 3, 1001)
    monkeypatch.setattr(blocks, "WORK_PER_PART", 1)
    results = set()
    for cores, kept_bytes in ((1, 2**25), (2, 0), (7, 2**25)):
        monkeypatch.setattr(simulator, "MAX_KEPT_BYTES", kept_bytes)
        monkeypatch.setattr(
            blocks, "on_all_cores", lambda work, _, n=cores: [work(i, n) for i in range(n)]
        )
        values, pullback = ours.backpropagate(weights, inputs, in_inputs=True)
        results.add(b"".join(each.tobytes() for each in (values, *pullback(slopes))))
    assert len(results) == 1


def test_gradients_vanish_on_a_barren_plateau():
    def variance(qubits):
        ours, weights, inputs, _ = shipped(qubits, 20, 16)
        return ours.row_gradients(weights, inputs, np.eye(qubits)[[0] * 16]).var()

    # For a circuit that is random enough, it halves with each qubit.
    assert 8 < variance(4) / variance(8) < 32


def test_an_angle_that_is_no_number_is_refused_but_padding_makes_none():
    circuit, (x,), (weight,) = QuantumCircuit(1), ParameterVector("x", 1), ParameterVector("w", 1)
    circuit.rx(weight * x.log(), 0)
    ours = Simulator(case_of(circuit, ["Z"]).ours)
    gradient = ours.backpropagate(np.ones(1), np.array([[0.5]]))[1](np.ones((1, 1)))
    assert gradient.weights == pytest.approx([-np.sin(np.log(0.5)) * np.log(0.5)], abs=1e-5)
    with pytest.raises(qexp.InputError, match="not a number"):
        ours.expectations(np.ones(1), np.array([[-0.5]]))
