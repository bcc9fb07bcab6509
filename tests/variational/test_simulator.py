import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

from qexp.variational import device, simulator
from qexp.variational.ansatz import ROTATIONS, Ansatz
from qexp.variational.simulator import Simulator

ENTANGLERS = ["cz_ring", "cz_line", "cz_all", "cx_ring", "cx_line", "none"]


@st.composite
def circuits(draw, most_qubits=6, rows=3):
    layers = draw(st.integers(1, 3))
    ansatz = Ansatz(
        draw(st.integers(1, most_qubits)),
        layers,
        tuple(draw(st.lists(st.sampled_from(ROTATIONS), min_size=1, max_size=3))),
        draw(st.sampled_from(ENTANGLERS)),
        draw(st.sampled_from(["z", "zz", "parity"])),
        draw(st.sampled_from([1, layers])),
        draw(st.integers(1, 9)),
    )
    return ansatz, *numbers(ansatz, rows, draw(st.integers(0, 10**6)))


def numbers(ansatz, rows, seed=0):
    """Angles, scales, inputs and slopes."""
    rng = np.random.default_rng(seed)
    sizes = ansatz.term_qubits.size, (rows, ansatz.inputs), (rows, len(ansatz.measured))
    return rng.normal(0, 3, ansatz.angle_count), *(rng.normal(size=size) for size in sizes)


def all_angles(ansatz, angles, scales, inputs):
    uploads = ansatz.upload_angles(scales.reshape(ansatz.uploads, -1), inputs)
    return np.hstack([np.tile(angles, (len(inputs), 1)), uploads])


def by_qiskit(ansatz):
    circuit, operators = ansatz.circuit(), ansatz.operators()

    def measure(values):
        states = (Statevector(circuit.assign_parameters(row)) for row in values)
        return np.array([[s.expectation_value(each).real for each in operators] for s in states])

    return measure


@given(circuits())
def test_values_are_qiskits(case):
    ansatz, *given, _ = case
    values, ours = all_angles(ansatz, *given), Simulator(ansatz)
    expected = by_qiskit(ansatz)(values)
    assert ours.expectations(*given) == pytest.approx(expected, abs=1e-5)
    assert ours.expectations_at(values) == pytest.approx(expected, abs=1e-5)


def test_a_wide_circuit_keeps_its_digits():
    ansatz = Ansatz(16, 1, ("ry",), "cx_line", "parity", 1, 2)
    angles, *given, _ = numbers(ansatz, 1)
    expected = by_qiskit(ansatz)(all_angles(ansatz, angles / 20, *given))
    assert Simulator(ansatz).expectations(angles / 20, *given) == pytest.approx(expected, abs=1e-5)


@given(circuits(rows=19))
def test_adjoint_gradients_are_those_of_the_shift_rule(case):
    ansatz, *given, slopes = case
    values, ours = all_angles(ansatz, *given), Simulator(ansatz)
    shifted = device.by_shift(ours.expectations_at, values, slopes, values.shape[1])
    in_angles, in_uploads = np.split(shifted, [ansatz.angle_count], axis=1)
    angles, scales = ours.gradient(*given, slopes)
    assert angles == pytest.approx(in_angles.sum(axis=0), abs=1e-4)
    assert scales == pytest.approx(ansatz.scale_gradient(in_uploads, given[2]).ravel(), abs=1e-4)


def test_gradients_are_qiskits_finite_differences():
    ansatz = Ansatz(2, 2, ("rz", "ry"), "cx_ring", "zz", 2, 3)
    angles, scales, inputs, slopes = numbers(ansatz, 2)
    measure, weights = by_qiskit(ansatz), np.r_[angles, scales]

    def loss(weights):
        return (measure(all_angles(ansatz, *np.split(weights, [12]), inputs)) * slopes).sum()

    expected = [(loss(weights + s) - loss(weights - s)) / 2e-5 for s in 1e-5 * np.eye(len(weights))]
    gradient = np.concatenate(Simulator(ansatz).gradient(angles, scales, inputs, slopes))
    assert gradient == pytest.approx(expected, abs=1e-5)


def test_spsa_is_right_on_average():
    ansatz = Ansatz(2, 1, ("ry",), "cz_ring", "z", 1, 2)
    *given, slopes = numbers(ansatz, 1)
    values, measure = all_angles(ansatz, *given), Simulator(ansatz).expectations_at
    many = (np.repeat(each, 20_000, axis=0) for each in (values, slopes))
    estimate = device.by_spsa(measure, *many, 6, 0.05, np.random.default_rng(0)).mean(axis=0)
    assert estimate == pytest.approx(device.by_shift(measure, values, slopes, 6)[0], abs=0.03)


def test_no_bit_depends_on_the_threads(monkeypatch):
    ansatz = Ansatz(6, 3, ROTATIONS, "cz_ring", "z", 3, 4)
    *given, slopes = numbers(ansatz, 1001)
    monkeypatch.setattr(simulator, "WORK_PER_THREAD", 1)
    results = []
    for parts in (1, 2, 7):
        monkeypatch.setattr(
            simulator, "on_all_cores", lambda work, _, n=parts: [work(i, n) for i in range(n)]
        )
        ours = Simulator(ansatz)
        arrays = ours.expectations(*given), *ours.gradient(*given, slopes)
        results.append([each.tobytes() for each in arrays])
    assert results[0] == results[1] == results[2]


def test_gradient_variance_shows_a_barren_plateau():
    def variance(qubits):
        ansatz = Ansatz(qubits, 20, ROTATIONS, "cz_ring", "z", 20, qubits)
        return Simulator(ansatz).gradient_variance(*numbers(ansatz, 16)[:3])

    # For a circuit that is random enough, it halves with each qubit.
    assert 8 < variance(4) / variance(8) < 32
