"""A user's circuit runs as written, under the noise that they gave."""

import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Statevector, random_unitary
from qiskit_aer import noise

import qexp
from qexp.backends.transpiled import sampled
from qexp.backends.transpiled.forms import Form, fake_device, instructions_per_qubit
from qexp.circuits.definition import Definition
from qexp.circuits.from_qiskit import from_qiskit
from qexp.circuits.simulator import Simulator
from qexp.circuits.to_qiskit import on_physical_qubits, physical_observables, to_qiskit
from tests.backends.noisy_oracle import by_aer, random_model
from tests.backends.test_density import BASES, backend_for

ANGLE = Parameter("w") * ParameterVector("x", 1)[0]
LABELS = [("one", 1), ("two", 2)]
PERFECT = {"gate_error": 0, "readout_error": 0}


def stored(circuit, pauli):
    return Definition.of(from_qiskit(circuit), "").circuit().observing([pauli])


def value(circuit, pauli="IZ", name="density", **keys):
    """At w = 0.7 and x = 1, after the circuit was stored as a run stores it."""
    shots = {"density": {"shots": None}, "exact": {}, "aer": {}}.get(name, {"shots": 10**6})
    estimator = backend_for(name, **shots | keys).estimator(Simulator(stored(circuit, pauli)))
    return estimator.expectations([np.array([0.7])], [np.ones((1, 1))])[0].item()


def expected(circuit, pauli, model, device=None):
    return by_aer(circuit, pauli, [{"w": 0.7, "x[0]": 1}], model, device).item()


def random_circuit(rng, qubits, basis, labelled):
    circuit, gates = QuantumCircuit(qubits), get_standard_gate_name_mapping()
    for qubit in range(qubits):
        circuit.ry(ANGLE + qubit, qubit)
    for name in rng.choice([*basis, *basis, "id", "barrier", "delay"], 20):
        wires = rng.permutation(qubits).tolist()
        if name == "barrier":
            circuit.barrier(wires[: rng.integers(1, qubits + 1)])
        elif name == "delay":
            # These are whole multiples of a device's shortest pulse.
            circuit.delay(0.32 * rng.integers(1, 9), wires[0], "us")
        else:
            width = gates[name].num_qubits
            label = LABELS[width - 1][0] if labelled and rng.random() < 0.3 else None
            angles = [rng.normal() + ANGLE * rng.integers(2) for _ in gates[name].params]
            for _ in range(rng.integers(1, 3)):
                circuit.append(gates[name].base_class(*angles, label=label), wires[:width])
    return circuit


def random_pauli(rng, qubits):
    return "".join(rng.permutation(["Z", *rng.choice([*"IXYZ"], qubits - 1)]))


def check(circuit, pauli, truth, **keys):
    assert value(circuit, pauli, **keys) == pytest.approx(truth, abs=1e-5)
    assert value(circuit, pauli, "aer_noisy", **keys) == pytest.approx(truth, abs=5e-3)


def under_random_models(examples):
    @settings(max_examples=examples)
    @given(st.integers(0, 10**6), st.sampled_from(BASES), st.booleans())
    def test(seed, basis, is_placed):
        rng = np.random.default_rng(seed)
        waits = [["delay", "relaxation"], ["delay"], ["relaxation"], []][seed % 4]
        model, qubits = random_model(seed, basis, LABELS, waits), int(rng.integers(2, 4))
        circuit, pauli = random_circuit(rng, qubits, basis, True), random_pauli(rng, qubits)
        if is_placed:
            ring = [[(k + a) % 5, (k + 1 - a) % 5] for k in range(5) for a in (0, 1)]
            wiring = {"coupling_map": ring, "initial_layout": rng.permutation(5)[:qubits].tolist()}
            circuit = transpile(
                circuit, None, [*basis, "id"], **wiring, optimization_level=0, seed_transpiler=seed
            )
        check(circuit, pauli, expected(circuit, pauli, model), model=model)

    return test


test_random_circuits_agree_with_aer = under_random_models(3)
test_many_more_agree = pytest.mark.slow(under_random_models(30))


@pytest.mark.parametrize("name", ["fake_manila", "fake_guadalupe"])
@pytest.mark.slow_after_first
def test_a_circuit_that_was_transpiled_for_a_device_stays_on_its_qubits(name):
    rng, device = np.random.default_rng(1), fake_device(name)
    options = {"initial_layout": [4, 0, 2], "optimization_level": 0, "seed_transpiler": 0}
    circuit = transpile(random_circuit(rng, 3, BASES[0], False), device, **options)
    model = noise.NoiseModel.from_backend(device)
    truth = expected(circuit, "ZXI", model, device)
    check(circuit, "ZXI", truth, device=name)
    assert value(circuit, "ZXI", model=model) == pytest.approx(truth, abs=1e-5)


def flipped(qubits=2):
    circuit = QuantumCircuit(qubits)
    circuit.x(0)
    circuit.rz(ANGLE, 0)
    return circuit


def model_with(error, name, basis=BASES[0], pairs=()):
    model = noise.NoiseModel(basis)
    for pair in pairs:
        model.add_quantum_error(error, name, pair)
    if not pairs:
        model.add_all_qubit_quantum_error(error, name)
    return model


@pytest.mark.parametrize("name", ["exact", "aer", "aer_shots"])
def test_backends_without_noise_read_the_qubit_where_it_ends(name):
    circuit = QuantumCircuit(3)
    circuit.initialize([0, 1], 0)
    circuit.ry(ANGLE, 1)
    circuit.barrier()
    circuit.id(1)
    circuit.delay(1, 1, "us")
    circuit.cx(0, 2, label="far")
    line = [[k + a, k + 1 - a] for k in range(39) for a in (0, 1)]
    options = {"initial_layout": [30, 7, 34], "optimization_level": 0, "seed_transpiler": 0}
    placed = transpile(circuit, None, [*BASES[0], "id"], line, **options)
    assert value(placed, "ZZI", name) == pytest.approx(-math.cos(0.7), abs=5e-3)


def test_an_export_keeps_what_was_written():
    circuit = flipped()
    circuit.barrier(label="here")
    circuit.id(1)
    circuit.delay(2.5, 0, "us")
    circuit.cx(0, 1, label="slow")
    exported = to_qiskit(stored(circuit, "IZ").opened()[0])
    assert exported.data[2:] == circuit.data[2:]
    assert [gate.label for gate in exported.data] == [gate.label for gate in circuit.data]
    assert exported.data[4].operation.unit == "us"


def test_an_export_is_on_the_physical_qubits():
    line = [[k + a, k + 1 - a] for k in range(4) for a in (0, 1)]
    own = stored(transpile(flipped(), None, BASES[0], line, initial_layout=[3, 1]), "IZ")
    exported = on_physical_qubits(to_qiskit(own.opened()[0]))
    assert {exported.find_bit(gate.qubits[0]).index for gate in exported.data} == {3}
    (observable,) = physical_observables(own)
    assert Statevector(exported.assign_parameters([1])).expectation_value(
        observable
    ) == pytest.approx(-1)


def test_a_qubit_relaxes_in_a_delay_and_while_it_waits():
    circuit = flipped()
    circuit.delay(10, 0, "us")
    circuit.barrier()
    for _ in range(100):
        circuit.x(1)
    circuit.cx(0, 1)
    seconds = 10e-6 + 101 * 35e-9 + 300e-9
    check(circuit, "IZ", 1 - 2 * math.exp(-seconds / 20e-6), t1=20e-6, **PERFECT)


def test_a_delay_of_any_length_runs_on_a_device():
    device, circuit = fake_device("fake_manila"), flipped()
    circuit.delay(100_001, 0)
    circuit.barrier()
    truth = expected(circuit, "IZ", noise.NoiseModel.from_backend(device), device)
    assert value(circuit, device="fake_manila") == pytest.approx(truth, abs=1e-5)


def test_single_shots_on_aer_relax_too(monkeypatch):
    monkeypatch.setattr("qexp.backends.aer_noisy.MAX_DENSITY_QUBITS", 0)
    circuit = flipped()
    circuit.delay(20, 0, "us")
    found = value(circuit, name="aer_noisy", t1=20e-6, shots=4000, **PERFECT)
    assert found == pytest.approx(1 - 2 / math.e, abs=0.06)


@pytest.mark.slow
@pytest.mark.parametrize("widest", [11, 0])
def test_a_qubit_relaxes_in_ibms_local_mode(monkeypatch, widest):
    monkeypatch.setattr("qexp.backends.devices.ibm_local.MAX_DENSITY_QUBITS", widest)
    circuit = flipped()
    circuit.delay(96, 0, "us")
    circuit.cx(0, 1, label="any")
    found = value(circuit, name="ibm", device="fake_manila", shots=4000, budget=1)
    assert found == pytest.approx(value(circuit, device="fake_manila"), abs=0.06)
    assert found > -0.3


def test_errors_on_named_qubits_land_on_them_on_a_device():
    circuit = flipped()
    circuit.cx(0, 1)
    model = model_with(noise.depolarizing_error(0.5, 2), "cx", pairs=[(0, 1), (1, 0)])
    assert value(circuit, model=model, device="fake_guadalupe") == pytest.approx(-0.5)


@pytest.mark.parametrize("relaxes", [True, False])
@pytest.mark.slow_after_first
def test_a_model_from_a_device_brings_its_wiring(relaxes):
    circuit = flipped(4)
    for qubit in range(4):
        circuit.cx(qubit, (qubit + 1) % 4)
    model = noise.NoiseModel.from_backend(fake_device("fake_manila"), thermal_relaxation=relaxes)
    found = value(circuit, "ZZZZ", model=model)
    assert found == pytest.approx(value(circuit, "ZZZZ", model=model, device="fake_manila"))


def test_a_gate_that_the_model_passes_by_is_named():
    circuit, error = flipped(3), noise.depolarizing_error(0.5, 2)
    circuit.cx(0, 2)
    with pytest.warns(UserWarning, match="cx gates on qubits for which"):
        assert value(circuit, "IIZ", model=model_with(error, "cx", pairs=[(0, 1)])) == -1
    circuit.cx(0, 1, label="pretty")
    with pytest.warns(UserWarning, match="label pretty are perfect"):
        assert value(circuit, "IIZ", model=model_with(error, "cx")) == pytest.approx(-0.5)


def test_a_label_does_not_spare_a_gate_the_noise_of_the_keys():
    circuit = flipped()
    circuit.cx(0, 1, label="pretty")
    check(circuit, "IZ", -0.8, gate_error=0.2, one_qubit_share=0, readout_error=0)


def test_zne_folds_rotations_about_z_if_they_have_errors():
    model = model_with(noise.depolarizing_error(0.05, 1), "rz")
    kept = (15 * 0.95 - 10 * 0.95**3 + 3 * 0.95**5) / 8
    assert value(flipped(), model=model, mitigation="zne") == pytest.approx(-kept)


def test_zne_folds_a_gate_whose_inverse_is_another():
    circuit = flipped()
    circuit.ry(1, 0)
    circuit.iswap(0, 1)
    circuit.ry(0.3, 1)
    model = model_with(noise.depolarizing_error(0.05, 2), "iswap", ["rz", "sx", "iswap"])
    kept = (15 * 0.95 - 10 * 0.95**3 + 3 * 0.95**5) / 8
    truth = kept * value(circuit, "ZI", "exact")
    check(circuit, "ZI", truth, model=model, mitigation="zne")


@pytest.mark.parametrize(
    ("add", "name", "cause"),
    [
        (lambda c: c.unitary(random_unitary(4, seed=0), [0, 1], label="mine"), "mine", "for mine"),
        (lambda c: c.swap(0, 1) and c.cy(0, 1, label="mine"), "mine", "errors for mine"),
        (lambda c: c.barrier(label="mine"), "mine", "errors for mine"),
        (lambda c: c.crx(ANGLE, 0, 1), "crx", "errors for crx"),
        (lambda c: c.x(0, label="mine"), "mine", "error of 2 qubits for mine"),
    ],
)
def test_an_error_that_would_be_lost_is_refused_by_name(add, name, cause):
    add(circuit := flipped())
    with pytest.raises(qexp.InputError, match=cause):
        value(circuit, model=model_with(noise.depolarizing_error(0.1, 2), name))


def test_what_has_no_duration_or_place_is_refused():
    (circuit := flipped()).delay(160, 0)
    with pytest.raises(qexp.InputError, match="delay of 160 dt"):
        value(circuit, t1=1e-5)
    placed = transpile(flipped(), fake_device("fake_guadalupe"), initial_layout=[9, 8])
    with pytest.raises(qexp.InputError, match="uses qubit 9"):
        value(placed, device="fake_manila")
    circuit.delay(Parameter("time"), 0)
    with pytest.raises(qexp.InputError, match="delay of time"):
        from_qiskit(circuit)


def test_jobs_keep_to_the_limit_on_instructions(monkeypatch):
    monkeypatch.setattr(sampled, "INSTRUCTIONS_PER_JOB", 2000)
    backend, circuit, sizes = backend_for("aer_shots", shots=1), flipped(), []
    job = backend.job

    def noting(pubs, shots):
        (pub,) = pubs
        row = instructions_per_qubit(backend.transpiled(pub.logical, Form.PLAIN))
        sizes.append(len(pub.values) * row)
        return job(pubs, shots)

    monkeypatch.setattr(backend, "job", noting)
    assert backend.measure(circuit, np.ones((100, 2)), [0]).tolist() == [[0, 1]] * 100
    # The start counts 50, x 2, rz 1 and the measurement 10.
    assert sum(sizes) == 6300
    assert 1000 < max(sizes) <= 2000


@pytest.mark.slow
def test_a_job_on_record_is_not_cut_and_paid_for_again(monkeypatch):
    def answers():
        backend = backend_for("ibm", device="fake_manila", shots=8, budget=1)
        return backend.measure(flipped(), np.ones((50, 2)), [0]).tolist()

    first = answers()
    monkeypatch.setattr(sampled, "INSTRUCTIONS_PER_JOB", 2000)
    assert answers() == first
    assert len(list(Path("jobs").glob("*.json"))) == 1
