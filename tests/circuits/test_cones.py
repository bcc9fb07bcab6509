from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Pauli
from qiskit_aer import AerSimulator

from qexp.circuits import ordering, simulator
from qexp.circuits.cones import light_cones, widest_cone
from qexp.circuits.from_qiskit import lowered, standard_gates
from qexp.circuits.reuploading import reuploading_circuit
from qexp.circuits.simulator import Simulator
from qexp.core.errors import InputError
from qexp.evaluation.rollout import outputs_of
from tests.circuits.generated import FORMULAS, case_of

FAMILIES = [
    ["cz", "rx", "ry", "rz"],
    ["cz", "rzz", "cp", "crz", "ccz", "t", "ry"],
    ["cx", "rxx", "rzx", "crx", "ccx", "sx", "rz"],
    ["cx", "cz", "cy", "ryy", "cry", "ch", "cu", "rx", "ry", "rz"],
    list(standard_gates()),
]


def pauli(qubits, letters):
    return "".join(letters.get(qubit, "I") for qubit in reversed(range(qubits)))


@st.composite
def wirings(draw):
    """A circuit of randomly wired gates, many of which commute, and some short Pauli strings."""
    rng = np.random.default_rng(seed := draw(st.integers(0, 10**6)))
    circuit = QuantumCircuit(qubits := int(rng.integers(5, 11)))
    weights, inputs = ParameterVector("θ", 2), ParameterVector("x", 2)
    family = FAMILIES[rng.integers(len(FAMILIES))]
    for qubit in range(qubits):
        circuit.u(*rng.normal(size=2) + weights[qubit % 2], inputs[qubit % 2], qubit)
    for name in rng.choice(family, rng.integers(4 * qubits)):
        gate = standard_gates()[name]
        angles = (FORMULAS[rng.integers(5)](*weights, *inputs) for _ in gate.params)
        circuit.append(
            gate.base_class(*angles), rng.permutation(qubits)[: gate.num_qubits].tolist()
        )
    places = (rng.integers(qubits, size=rng.integers(1, 3)) for _ in range(6))
    paulis = [pauli(qubits, {qubit: rng.choice([*"XYZ"]) for qubit in own}) for own in places]
    return case_of(circuit, paulis, rows=1, seed=seed)


def by_cones(circuit):
    with mock.patch.object(ordering, "MAX_STATE_QUBITS", 0):
        ours = Simulator(circuit)
    assert len(ours.states) == len(light_cones(circuit))
    return ours


@given(wirings())
def test_cones_give_the_whole_states_values_and_gradients(case):
    weights, inputs = case.weights, case.inputs
    expected, (by_weight, by_input) = case.by_qiskit(weights, inputs), case.finite_differences()
    for ours in map(by_cones, (case.ours, lowered(case.ours))):
        values, pullback = ours.backpropagate(weights, inputs, in_inputs=True)
        assert values == pytest.approx(expected, abs=1e-5)
        assert pullback(case.slopes).weights == pytest.approx(by_weight, abs=1e-3)
        assert pullback(case.slopes).inputs == pytest.approx(by_input, abs=1e-3)
        (own,) = ours.row_gradients(weights, inputs, case.slopes)
        assert own == pytest.approx(by_weight, abs=1e-3)
    with mock.patch.object(simulator, "MAX_COMPILED_WORK", 2**30):
        program = ours.program(weights[None], (np.zeros(2), np.ones(2)), np.eye(7, 6)[None])
    assert outputs_of(program, inputs) == pytest.approx(expected, abs=1e-5)
    for cone in light_cones(case.ours):
        values = Simulator(cone.cut_from(case.ours)).expectations(weights, inputs)
        assert values == pytest.approx(expected[:, cone.observables], abs=1e-5)


def line(qubits, layers, entangler):
    """Layers of rotations by weights and inputs, with the gate `entangler` on neighbours."""
    circuit, rng = QuantumCircuit(qubits), np.random.default_rng(0)
    weights, inputs = ParameterVector("θ", qubits), ParameterVector("x", qubits)
    gate = standard_gates()[entangler]
    for layer in range(layers + 1):
        for qubit in range(qubits):
            circuit.u(rng.normal(), weights[qubit] * inputs[qubit], rng.normal(), qubit)
        for qubit in rng.permutation(qubits - 1).tolist() if layer < layers else ():
            circuit.append(gate.base_class(*rng.normal(size=len(gate.params))), [qubit, qubit + 1])
    return circuit


def each_z(qubits):
    return [pauli(qubits, {qubit: "Z"}) for qubit in range(qubits)]


@pytest.mark.parametrize(("entangler", "layers"), [("cz", 3), ("rzz", 2)])
def test_a_hundred_qubits_agree_with_aers_matrix_product_state(entangler, layers):
    paulis = [*each_z(100), pauli(100, {49: "X", 50: "Y"}), pauli(100, {0: "Y", 99: "X"})]
    case = case_of(line(100, layers, entangler), paulis, rows=1)
    bound = case.theirs.assign_parameters([*case.inputs[0], *case.weights])
    aer = AerSimulator(method="matrix_product_state", max_parallel_threads=1)
    for each in paulis:
        qubits = [qubit for qubit in range(100) if each[~qubit] != "I"]
        bound.save_expectation_value(Pauli(each.replace("I", "")), qubits, label=each)
    theirs = aer.run(bound, shots=1).result().data()
    (values,) = Simulator(case.ours).expectations(case.weights, case.inputs)
    assert values == pytest.approx([theirs[each] for each in paulis], abs=1e-5)


@pytest.mark.parametrize("entangler", ["cz", "rzz", "cp", "rxx", "ryy"])
def test_a_commuting_layer_in_any_order_adds_one_qubit_on_each_side(entangler):
    assert widest_cone(case_of(line(20, 2, entangler), each_z(20)).ours) == 5


def test_rzz_still_commutes_when_it_is_taken_apart():
    assert widest_cone(lowered(case_of(line(20, 2, "rzz"), each_z(20)).ours)) == 5


def shipped(qubits, layers):
    circuit = reuploading_circuit(qubits, qubits, layers, ["ry", "rz"], "cz_ring", layers)
    return circuit.observing(each_z(qubits))


@pytest.mark.parametrize(
    ("qubits", "layers", "states"), [(4, 1, [4]), (8, 3, [8]), (16, 2, [5] * 16), (17, 3, [7] * 17)]
)
def test_the_cheaper_way_is_taken(qubits, layers, states):
    assert Simulator(shipped(qubits, layers)).states == states


def test_gradients_are_the_same_whether_or_not_the_cones_states_are_kept(monkeypatch):
    ours, rng, results = Simulator(shipped(20, 2)), np.random.default_rng(0), []
    weights, inputs = rng.normal(size=len(ours.circuit.weights)), rng.normal(size=(40, 20))
    for kept_bytes in (2**25, 0):
        monkeypatch.setattr(simulator, "MAX_KEPT_CONE_BYTES", kept_bytes)
        results.append(ours.backpropagate(weights, inputs)[1](inputs).weights.tolist())
    assert results[0] == results[1]


def test_an_angle_that_is_no_number_is_noticed_in_any_cone():
    ours, inputs = Simulator(shipped(20, 2)), np.zeros((1, 20))
    inputs[0, 10] = np.inf
    with pytest.raises(InputError, match="not a number"):
        ours.expectations(np.ones(len(ours.circuit.weights)), inputs)


def test_a_cone_that_is_too_wide_is_refused_with_its_width():
    with pytest.raises(InputError, match=r"depends on 19 qubits.* 7 layers fit"):
        Simulator(shipped(100, 9))
