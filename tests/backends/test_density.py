"""`backend=density` against Aer's density matrix."""

import functools
import sys
import tracemalloc
import types
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit_aer import noise

import qexp
from qexp.backends.base import Backend
from qexp.backends.transpiled.forms import fake_device
from qexp.circuits import blocks, shifts
from qexp.circuits.from_qiskit import shiftable
from qexp.circuits.noisy import schedule
from qexp.circuits.simulator import Simulator
from qexp.config.composer import Composer
from qexp.core.component import build
from qexp.core.cost import Cost
from tests.backends.noisy_oracle import by_aer, random_model, relax_while_waiting
from tests.circuits.generated import case_of, cases
from tests.circuits.test_simulator import shipped

BASES = [["rz", "sx", "x", "cx"], ["u", "cz"], ["rx", "ry", "rz", "h", "rzz", "cx"]]


@functools.cache
def settings_of(name):
    return Composer().option("backend", [f"backend={name}"])


def backend_for(name="density", model=None, **keys):
    if model is not None:
        sys.modules["my_noise"] = types.ModuleType("my_noise")
        sys.modules["my_noise"].__spec__ = sys.__spec__
        sys.modules["my_noise"].build, keys["noise_model"] = lambda: model, "my_noise:build"
    backend = build(Backend, settings_of(name) | keys, "backend")
    backend.setup(np.random.default_rng(0), Cost(), Path())
    return backend


def check_against_aer(case, backend, model, **timing):
    """For a case with one observable and one row."""
    ours = backend.estimator(Simulator(case.ours))
    values, pullback = ours.backpropagate(case.weights, case.inputs, in_inputs=True)
    names = [*case.ours.weights, *(f"x[{index}]" for index in range(case.ours.inputs))]
    point, steps = np.r_[case.weights, case.inputs[0]], 1e-5 * np.eye(len(names))
    rows = [dict(zip(names, point + each, strict=True)) for each in (0, *steps, *-steps)]
    expected, *ends = by_aer(
        case.theirs, case.ours.observables[0][case.ours.ancillas :], rows, model, **timing
    )
    assert values.item() == pytest.approx(expected, abs=1e-5)
    slopes = np.subtract(*np.split(np.array(ends), 2)) * case.slopes.item() / 2e-5
    by_weight, by_input = pullback(case.slopes)
    assert np.r_[by_weight, by_input[0]] == pytest.approx(slopes, abs=1e-3)


def generated(examples):
    @settings(max_examples=examples)
    @given(cases(most_qubits=4, most_gates=6, rows=1), st.sampled_from(BASES), st.integers(0, 999))
    def test(case, basis, seed):
        # The oracle and qexp would take these apart in different ways.
        assume(not shiftable(case.ours).replaced)
        model, case = random_model(seed, basis), case_of(case.theirs, case.ours.observables[:1], 1)
        check_against_aer(case, backend_for(model=model, shots=None), model)

    return test


test_generated_circuits_and_noise_agree_with_aer = generated(5)
test_many_more_agree = pytest.mark.slow(generated(80))


def ring_case():
    circuit, weights, inputs = QuantumCircuit(4), ParameterVector("w", 2), ParameterVector("x", 1)
    for layer in range(2):
        for qubit in range(4):
            circuit.ry(weights[layer] * inputs[0] + qubit, qubit)
        for qubit in range(4):
            circuit.cz(qubit, (qubit + 1) % 4)
    return case_of(circuit, ["IIZZ", "ZIII", "XYII"], rows=1)


@pytest.mark.parametrize("device", ["fake_manila", "fake_guadalupe", "fake_sherbrooke"])
@pytest.mark.slow_after_first
def test_fake_devices_agree_with_aer(device):
    machine = fake_device(device)
    case = case_of(transpile(ring_case().theirs, machine, seed_transpiler=0), ["XYIZ"], rows=1)
    model = noise.NoiseModel.from_backend(machine)
    check_against_aer(case, backend_for(device=device, shots=None), model, device=machine)


def test_the_keys_mean_what_aers_errors_do():
    model, relax = noise.NoiseModel(), noise.thermal_relaxation_error
    short, long = relax(2e-5, 3e-5, 5e-8), relax(2e-5, 3e-5, 4e-7)
    model.add_all_qubit_quantum_error(noise.depolarizing_error(0.01, 1).compose(short), ["sx", "x"])
    two = noise.depolarizing_error(0.02, 2).compose(long.expand(long))
    model.add_all_qubit_quantum_error(two, "cx")
    model.add_all_qubit_readout_error([[0.97, 0.03], [0.03, 0.97]])
    rates = {"gate_error": 0.02, "one_qubit_share": 0.5, "readout_error": 0.03}
    times = {"t1": 2e-5, "t2": 3e-5, "one_qubit_seconds": 5e-8, "two_qubit_seconds": 4e-7}
    relax_while_waiting(model, [2e-5] * 4, [3e-5] * 4)
    case, backend = (
        case_of(ring_case().theirs, ["XYIZ"], 1),
        backend_for(shots=None, **rates, **times),
    )
    check_against_aer(case, backend, model, nanoseconds=(50, 400))


def test_without_errors_it_is_the_state_vector_simulator():
    ideal, weights, inputs, slopes = shipped(6, 3, 40)
    ours = backend_for(gate_error=0, readout_error=0, shots=None).estimator(ideal)
    (values, pullback), (exact, adjoint) = (
        each.backpropagate(weights, inputs, True) for each in (ours, ideal)
    )
    assert values == pytest.approx(exact, abs=1e-5)
    for found, expected in zip(pullback(slopes), adjoint(slopes), strict=True):
        assert found == pytest.approx(expected, abs=1e-3)


def test_no_bit_depends_on_the_threads_or_on_keeping_the_states(monkeypatch):
    ideal, weights, inputs, slopes = shipped(3, 9, 100)
    monkeypatch.setattr(blocks, "WORK_PER_PART", 1)
    results = set()
    for cores, kept_bytes in ((1, 2**28), (2, 0), (7, 60_000)):
        monkeypatch.setattr(schedule, "MAX_KEPT_BYTES", kept_bytes)
        monkeypatch.setattr(
            blocks, "on_all_cores", lambda work, _, n=cores: [work(i, n) for i in range(n)]
        )
        ours = backend_for().estimator(ideal)
        values, pullback = ours.backpropagate(weights, inputs, in_inputs=True)
        found = values, *pullback(slopes), *ours.expectations([weights], [inputs])
        results.add(b"".join(each.tobytes() for each in found))
    assert len(results) == 1


def long_rule():
    circuit, angles = QuantumCircuit(5), ParameterVector("angle", 3)
    for wire, angle in enumerate(angles):
        circuit.rx(angle, wire)
    circuit.mcx([0, 1, 2], 4, ctrl_state=5)
    circuit.mcx([0, 2], 3)
    return circuit


@pytest.mark.parametrize(
    "keys", [{}, {"device": "fake_manila"}, {"t1": 3e-5}, {"model": random_model(1, BASES[0])}]
)
def test_any_circuit_is_measured_as_on_aer_noisy(keys):
    """Here the many gates after the angles become one matrix."""
    values = np.random.default_rng(0).uniform(0, 3, (3, 3))
    exact = backend_for(shots=None, **keys).measure(long_rule(), values, [4, 3])
    counted = backend_for("aer_noisy", shots=10**6, **keys).measure(long_rule(), values, [4, 3])
    assert exact == pytest.approx(counted, abs=2.5e-3)


@pytest.mark.parametrize("mitigation", ["none", "readout", "zne"])
@pytest.mark.slow_after_first
def test_shots_scatter_and_cost_as_on_aer_noisy(mitigation):
    case, found, costs = ring_case(), [], []
    for name in ("density", "aer_noisy"):
        backend = backend_for(name, shots=200, mitigation=mitigation, readout_error=0.05)
        estimator = backend.estimator(Simulator(case.ours))
        found += estimator.expectations([case.weights], [case.inputs.repeat(3000, axis=0)])
        costs.append(backend.cost.shots)
    # Each measures its readout errors with 2,048 shots.
    allowed = 0.05 if mitigation == "readout" else 0.02
    assert found[0].mean(axis=0) == pytest.approx(found[1].mean(axis=0), abs=allowed)
    assert found[0].std(axis=0) == pytest.approx(found[1].std(axis=0), rel=0.1)
    assert costs[0] == pytest.approx(costs[1], rel=1e-3)


@pytest.mark.parametrize(
    ("mitigation", "errors"),
    [("readout", {"gate_error": 0, "readout_error": 0.1}), ("zne", {"readout_error": 0})],
)
def test_mitigation_brings_values_and_gradients_near_the_ideal(mitigation, errors):
    case = ring_case()
    ideal = Simulator(case.ours)

    def misses(mitigation):
        ours = backend_for(shots=None, mitigation=mitigation, **errors).estimator(ideal)
        (values, pullback), (exact, adjoint) = (
            each.backpropagate(case.weights, case.inputs, False) for each in (ours, ideal)
        )
        gradients = pullback(case.slopes).weights, adjoint(case.slopes).weights
        return np.array([abs(values - exact).max(), abs(np.subtract(*gradients)).max()])

    assert (misses(mitigation) < misses("none") / 10).all()


def test_the_shift_rule_gives_the_exact_gradient_and_both_cost_a_device_the_same():
    case, found, costs = ring_case(), [], []
    for rule in (None, shifts.by_shift):
        backend = backend_for(shots=None, mitigation="zne", device="fake_manila")
        estimator = backend.estimator(Simulator(case.ours))
        found.append(
            estimator.backpropagate(case.weights, case.inputs, False, rule)[1](case.slopes)
        )
        costs.append(backend.cost)
    assert found[0].weights == pytest.approx(found[1].weights, abs=1e-4)
    # Two settings in three forms, as they are and with each of eight angles shifted both ways.
    assert costs[0].device_circuits == costs[1].device_circuits == costs[1].circuits == 6 * 17


@pytest.mark.slow
def test_ten_qubits_have_gradients_within_two_gigabytes():
    # With five layers, every light cone holds all ten qubits.
    ideal, weights, inputs, slopes = shipped(10, 5, 32)
    ours = backend_for(gate_error=0, readout_error=0, shots=None).estimator(ideal)
    tracemalloc.start()
    found = ours.backpropagate(weights, inputs, False)[1](slopes).weights
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == pytest.approx(ideal.backpropagate(weights, inputs)[1](slopes).weights, abs=1e-3)
    assert 2**28 < peak < 1.7e9


def failing():
    raise ValueError("no calibration")


def correlated():
    model = noise.NoiseModel()
    model.add_readout_error(np.full((4, 4), 0.25), [0, 1])
    return model


def only_cx():
    return noise.NoiseModel(["cx"])


def on_iswap():
    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(noise.depolarizing_error(0.1, 2), "iswap")
    return model


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("policy.qubits=13 policy.layers=7", "at most 10. Use backend=aer_noisy"),
        ("backend.t1=50", "write backend.t1=50e-6"),
        ("backend.t1=1e-5 backend.t2=3e-5", "at most twice"),
        ("backend.shots=0", "backend.shots"),
        ("backend.device=fake_manila policy.qubits=6", "fake_manila has 5"),
        ("backend.noise_model=nowhere:build", "nowhere cannot be imported"),
        (f"backend.noise_model={__name__}:failing", "no calibration"),
        (f"backend.noise_model={__name__}:long_rule", "it gave QuantumCircuit"),
        (f"backend.noise_model={__name__}:correlated", "readout error of several qubits"),
    ],
)
def test_bad_settings_are_refused_before_training(words, cause):
    with pytest.raises(qexp.InputError, match=cause):
        Composer().config(["policy=vqc", "backend=density", *words.split()])


def test_a_model_whose_gates_do_not_suit_the_circuit_says_so():
    with pytest.raises(qexp.InputError, match="more basis_gates"):
        backend_for(model=only_cx()).measure(long_rule(), np.ones((1, 3)), [4])
    with pytest.warns(UserWarning, match="run with cx gates, which have no error"):
        backend_for(model=on_iswap()).measure(long_rule(), np.ones((1, 3)), [4])
