"""Circuits that are too wide for a state vector, on the backends that take Qiskit's circuits."""

import itertools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from qiskit.quantum_info import Operator, Pauli, Statevector
from qiskit_aer import AerSimulator

from qexp.backends.aer import Aer
from qexp.backends.aer_noisy import AerNoisy
from qexp.backends.aer_shots import AerShots
from qexp.backends.ibm import Ibm
from qexp.backends.transpiled.forms import Hardware, Logical, fake_device, transpiled
from qexp.circuits.circuit import Circuit, Gate
from qexp.circuits.from_qiskit import qubit_indices
from qexp.circuits.observables import observables_for
from qexp.circuits.reuploading import reuploading_circuit
from qexp.circuits.simulator import Simulator
from qexp.circuits.to_qiskit import to_qiskit
from qexp.core.cost import Cost
from qexp.core.errors import InputError
from tests.backends import services

PAID = {"budget": 9, "retries": 0, "retry_seconds": 0}
RATES = {"gate_error": 0.0, "one_qubit_share": 0.0, "readout_error": 0.0, "device": None}


def shipped(qubits, entangler="cz_line", layers=2, staircase=False):
    """The shipped circuit, with a random number for each angle."""
    circuit = reuploading_circuit(qubits, qubits, layers, ["ry"], entangler, layers, staircase)
    rng = np.random.default_rng(0)
    fixed = circuit.with_angles(lambda _: rng.normal(0, 0.6))
    return replace(fixed, weights=(), inputs=0).observing(observables_for("z", qubits))


def values_on(backend, circuit):
    backend.setup(np.random.default_rng(0), Cost(), Path())
    backend.check_model(circuit.qubits)
    return backend.estimator(Simulator(circuit)).at_angles(np.empty((1, 0)))[0]


def by_qiskit(circuit):
    state = Statevector(to_qiskit(circuit))
    return [state.expectation_value(Pauli(each)).real for each in circuit.observables]


def flips(ones, qubits):
    """A line of CZ on a basis state, with each Z and each neighbouring ZZ, and their values."""
    gates = [Gate("rx", (qubit,), (np.pi * (qubit in ones),)) for qubit in range(qubits)]
    gates += [
        Gate("cz", (qubit, qubit + 1)) for first in (0, 1) for qubit in range(first, qubits - 1, 2)
    ]
    z = np.where(np.isin(range(qubits), ones), -1, 1)
    circuit = Circuit(qubits, 0, (), tuple(gates)).observing(observables_for("zz", qubits))
    return circuit, np.r_[z, z * np.roll(z, -1)]


@pytest.mark.parametrize("entangler", ["cz_line", "cz_ring", "cx_line", "cx_ring"])
def test_the_shipped_circuits_depth_does_not_grow_with_its_width(entangler):
    assert len({to_qiskit(shipped(qubits, entangler)).depth() for qubits in (6, 16, 100)}) == 1


def test_a_staircase_is_another_unitary_only_for_cx():
    for entangler, is_same in [("cz_ring", True), ("cx_ring", False)]:
        even, stairs = (to_qiskit(shipped(5, entangler, staircase=each)) for each in (False, True))
        assert Operator(even).equiv(stairs) == is_same
        pairs = [qubit_indices(stairs, gate) for gate in stairs.data if len(gate.qubits) == 2]
        assert pairs[:5] == [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)]


def on_device(name, circuit):
    device, qubits = fake_device(name), [*range(circuit.qubits)]
    return device.target, transpiled(Logical.of(to_qiskit(circuit), qubits), Hardware(device))


@pytest.mark.parametrize(
    ("name", "entangler", "gates"),
    [("fake_sherbrooke", "cz_line", 198), ("fake_fez", "cz_ring", 200)],
)
def test_a_hundred_qubits_need_no_swap_and_no_broken_coupler(name, entangler, gates):
    target, circuit = on_device(name, shipped(100, entangler))
    pairs = [gate for gate in circuit.data if len(gate.qubits) == 2]
    assert len(pairs) == gates
    assert max(target[gate.name][qubit_indices(circuit, gate)].error for gate in pairs) < 0.5


def test_a_line_takes_better_qubits_than_the_usual_one():
    target, circuit = on_device("fake_sherbrooke", shipped(20))
    errors = np.array([each.error for each in target["measure"].values()])
    assert errors[circuit.layout.final_index_layout()].mean() < np.median(errors)


@pytest.mark.parametrize(
    ("qubits", "entangler", "advice"),
    [(17, "cz_ring", "policy.entangler=cz_line"), (27, "cz_line", "has 21, and the circuit needs")],
)
def test_a_shape_that_the_device_lacks_is_refused(qubits, entangler, advice):
    with pytest.raises(InputError, match=advice):
        on_device("fake_toronto", shipped(qubits, entangler))


def test_a_users_ring_that_the_device_lacks_is_routed():
    _, circuit = on_device("fake_toronto", replace(shipped(17, "cz_ring"), as_written=True))
    assert circuit.num_nonlocal_gates() > 2 * 17


@pytest.mark.parametrize(("backend", "tolerance"), [(Aer(), 1e-6), (AerShots(shots=4000), 0.06)])
def test_aer_gives_qiskits_values_on_a_ring_in_any_basis(backend, tolerance):
    others = ["X" + "I" * 15 + "Y", "IIIZX" + "I" * 11 + "Z"]
    circuit = shipped(17, "cx_ring", layers=1).observing([*observables_for("zz", 17), *others])
    assert values_on(backend, circuit) == pytest.approx(by_qiskit(circuit), abs=tolerance)
    assert backend.cost.circuits == 3


def test_aer_gives_a_hundred_qubits_as_its_own_matrix_product_state_does():
    circuit, simulator = shipped(100), AerSimulator(method="matrix_product_state")
    saving = to_qiskit(circuit)
    for qubit in range(100):
        saving.save_expectation_value(Pauli("Z"), [qubit], str(qubit))
    saved = simulator.run(saving, shots=1).result().data()
    assert values_on(Aer(), circuit) == pytest.approx([saved[str(q)] for q in range(100)], abs=1e-6)


def test_all_observables_come_from_the_same_shots():
    z, zz = values_on(AerShots(shots=1), shipped(70).observing(observables_for("zz", 70))).reshape(
        2, -1
    )
    assert set(z) == {-1, 1}
    assert zz.tolist() == (z * np.roll(z, -1)).tolist()


@pytest.mark.parametrize("backend", [Aer(), AerShots(shots=8), AerNoisy(shots=8, **RATES)])
def test_a_grid_that_aer_would_not_finish_is_refused(backend):
    places = itertools.combinations(itertools.product(range(6), range(10)), 2)
    pairs = [(10 * a + b, 10 * c + d) for (a, b), (c, d) in places if abs(a - c) + abs(b - d) == 1]
    gates = [Gate("ry", (qubit,), (1.0,)) for qubit in range(60)]
    gates += [Gate("rzz", pair, (1.0,)) for pair in pairs]
    with pytest.raises(InputError, match="Aer may never finish"):
        values_on(backend, Circuit(60, 0, (), tuple(gates)).observing(observables_for("z", 60)))


def test_too_many_noisy_shots_are_refused():
    with pytest.raises(InputError, match=r"backend=density, or at most backend.shots="):
        values_on(AerNoisy(shots=100_000, **RATES), shipped(100))


def test_errors_follow_their_gates_and_qubits():
    circuit, ideal = flips([0, 3, 65], 66)
    rates = RATES | {"readout_error": 1.0}
    assert values_on(AerNoisy(shots=2, **rates), circuit).tolist() == [*-ideal[:66], *ideal[66:]]
    # Each CZ leaves a fifth of the shots at random, and the two ends meet only one.
    circuit, ideal = flips([0, 3], 17)
    shrunk = values_on(AerNoisy(shots=600, **RATES | {"gate_error": 0.2}), circuit) * ideal
    assert shrunk[1:16].mean() == pytest.approx(0.8**2, abs=0.04)
    assert shrunk[[0, 16]].mean() == pytest.approx(0.8, abs=0.06)


def test_readout_mitigation_corrects_each_observable():
    circuit, ideal = flips([0, 3], 17)
    backend = AerNoisy(shots=1000, mitigation="readout", **RATES | {"readout_error": 0.1})
    found = values_on(backend, circuit) * ideal
    assert found.reshape(2, -1).mean(axis=1) == pytest.approx([1, 1], abs=0.04)


@pytest.mark.slow
def test_a_fake_device_runs_a_wide_circuit_and_refuses_too_many_shots():
    circuit, ideal = flips([0, 3, 11], 18)
    found = values_on(Ibm(device="fake_hanoi", shots=64, **PAID), circuit)
    assert np.sign(found).tolist() == ideal.tolist()
    assert 0.7 < (found * ideal).mean() < 1
    with pytest.raises(InputError, match=r"at most backend.shots="):
        values_on(Ibm(device="fake_hanoi", shots=8192, **PAID), shipped(18))


@pytest.mark.slow
@pytest.mark.parametrize("mitigation", ["none", "readout", "zne"])
def test_the_service_gets_one_job_whose_answer_is_kept(monkeypatch, mitigation):
    service, (circuit, ideal) = services.Ibm(monkeypatch), flips([0, 3, 70, 99], 100)
    for _ in range(2):
        backend = Ibm(device="ibm_sherbrooke", shots=32, mitigation=mitigation, **PAID)
        assert values_on(backend, circuit) == pytest.approx(ideal)
    service.close()
    (entry,) = Path("jobs").glob("*.json")
    assert len(service.jobs) == 1
    assert len(json.loads(entry.read_text())["answer"][0][0]) == 100 * (2 + 4)
