import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter, ParameterVector
from qiskit.circuit import library as gates
from qiskit.quantum_info import Operator, SparsePauliOp, random_clifford, random_unitary

import qexp
from qexp.circuits.definition import Definition
from qexp.circuits.expressions import from_text, to_text
from qexp.circuits.from_qiskit import from_qiskit, lowered, standard_gates
from qexp.circuits.simulator import Simulator
from qexp.circuits.source import circuit_source
from qexp.circuits.to_qiskit import to_qiskit
from tests.circuits.generated import case_of, cases

X, W = ParameterVector("x", 1)[0], Parameter("a weight, oddly named")


@pytest.mark.parametrize("name", standard_gates())
def test_every_standard_gate_is_taken_apart_into_the_same_unitary(name):
    general = standard_gates()[name]
    circuit = QuantumCircuit(general.num_qubits)
    circuit.append(
        general.base_class(*[0.3, -1.1, 2.5, 0.9][: len(general.params)]), circuit.qubits
    )
    assert Operator(to_qiskit(lowered(from_qiskit(circuit)))).equiv(circuit)


def named_like_a_standard_gate():
    inner = QuantumCircuit(1, name="rx")
    inner.ry(W * X, 0)
    return inner.to_gate()


OPERATIONS = {
    "unitary": lambda: gates.UnitaryGate(random_unitary(4, seed=0)),
    "evolution": lambda: gates.PauliEvolutionGate(SparsePauliOp(["XYZ", "ZZI"], [1, 0.5]), W * X),
    "open controls": lambda: gates.RYGate(W).control(2, ctrl_state="01", annotated=False),
    "annotated": lambda: gates.RZGate(W).control(2, annotated=True),
    "mcx": lambda: gates.MCXGate(3),
    "clifford": lambda: random_clifford(3, seed=0),
    "permutation": lambda: gates.PermutationGate([2, 0, 1]),
    "qft": lambda: gates.QFTGate(3),
    "preparation": lambda: gates.StatePreparation([0.5, 0.5j, -0.5, 0.5]),
    "diagonal": lambda: gates.DiagonalGate([1, 1j, -1, 1]),
    "own name": named_like_a_standard_gate,
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_whatever_qiskit_can_decompose_runs(name):
    circuit, operation = gates.efficient_su2(4, reps=1), OPERATIONS[name]()
    circuit.rx(X, 0)
    circuit.append(operation, [3, 1, 0, 2][: operation.num_qubits])
    case = case_of(circuit, ["XYZI", "IZIX", "YIIZ"])
    values = Simulator(case.ours).expectations(case.weights, case.inputs)
    assert values == pytest.approx(case.by_qiskit(case.weights, case.inputs), abs=1e-5)


def test_final_measurements_and_the_delays_after_them_are_dropped():
    circuit = QuantumCircuit(2, 1)
    circuit.rx(X, 0)
    circuit.measure(0, 0)
    circuit.delay(5, 0)
    circuit.h(1)
    circuit.measure_all()
    assert [gate.name for gate in from_qiskit(circuit).gates] == ["rx", "h", "barrier"]


def conditional(circuit):
    with circuit.if_test((0, 1)):
        circuit.x(1)


@pytest.mark.parametrize(
    ("add", "named"),
    [
        (lambda circuit: (circuit.h(0), circuit.reset(0)), "reset"),
        (lambda circuit: (circuit.h(0), circuit.initialize([0, 1], 0)), "initialize on qubit 0"),
        (lambda circuit: (circuit.measure(0, 0), circuit.cx(1, 0)), "measure on qubit 0 .* cx"),
        (conditional, "if_else"),
        (lambda circuit: circuit.append(Gate("mystery", 1, []), [0]), "mystery"),
        (lambda circuit: circuit.ry(1j * W, 0), "ry has the angle"),
        (lambda circuit: circuit.ry(math.inf, 0), "ry has the angle"),
    ],
)
def test_what_cannot_run_is_refused_by_name(add, named):
    add(circuit := QuantumCircuit(2, 1))
    with pytest.raises(qexp.InputError, match=named):
        from_qiskit(circuit)


@given(cases())
def test_the_stored_and_the_exported_form_are_the_same_circuit(case):
    expected = case.by_qiskit(case.weights, case.inputs)
    stored = Definition.of(case.ours, "").circuit()
    again = dataclasses.replace(stored, observables=case.ours.observables)
    assert Simulator(again).expectations(case.weights, case.inputs) == pytest.approx(
        expected, abs=1e-5
    )
    bound, module = again.with_fixed_weights(dict(enumerate(case.weights.tolist()))), {"math": math}
    exec(circuit_source(bound, np.ones((2, 1))), module)
    assert module["measure"](case.inputs[0].tolist()) == pytest.approx(expected[0], abs=1e-9)


@pytest.mark.parametrize(
    "line", ["rx 2; x0", "cx 0 0", "rx 0; w1", "rx 0", "rx -1; x0", "reset 0", "rx 0; exit()", ""]
)
def test_an_edited_definition_is_refused(line):
    stored = Definition(made_by="", qubits=2, inputs=1, input_names=[], weights=["w"], gates=[line])
    with pytest.raises(qexp.InputError, match="no gate of this circuit"):
        stored.circuit()


def test_a_sum_of_thousands_of_terms_is_written_and_read():
    terms = [("x", index) for index in range(5000)]
    groups = from_text(to_text(("+", *terms)))[1:]
    assert [term for each in groups for term in (each[1:] if each[0] == "+" else [each])] == terms
