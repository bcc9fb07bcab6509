"""A user's circuit is read as written: from OpenQASM, with any formula, and without entanglers."""

import math
import operator
import warnings
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit import library as gates
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector, random_unitary

import qexp
from qexp.circuits.ablation import without_entanglement
from qexp.circuits.checking import check_against_qiskit
from qexp.circuits.domain import Domain
from qexp.circuits.expressions import from_text, substituted
from qexp.circuits.from_qiskit import from_qiskit, standard_gates
from qexp.circuits.loading import load_definition
from qexp.circuits.published import skolik
from qexp.circuits.qasm import from_qasm
from qexp.circuits.qiskit_formulas import formula_of
from qexp.circuits.to_qiskit import to_qiskit
from tests.circuits.generated import FORMULAS, case_of
from tests.circuits.test_reading import OPERATIONS

HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\ninput float w;\ninput float x0;\nqubit[2] q;\n'
W, X = 0.7, -0.4
A, B, C = map(Parameter, "abc")


def read(text):
    Path("own.qasm").write_text(text)
    return load_definition("own.qasm", 1, {}, True, "").circuit()


def bound(body):
    return read(HEAD + body).with_symbols(lambda symbol: W if symbol[0] == "w" else X)


@pytest.mark.parametrize(
    ("body", "angle"),
    [
        ("gate g(theta, phi) a { ry(theta) a; rz(phi) a; } g(w, x0) q[0];", W),
        ("gate g(x0, w) a { ry(x0 - 2*w) a; } g(w, x0) q[0];", W - 2 * X),
        ("gate g(c, b, a) r { ry(a / c) r; } g(w, 5, x0) q[0];", X / W),
        (
            "gate g(z, a) r { ry(z - a) r; } gate f(z, a) r { g(a, 2*z) r; } f(w, x0) q[0];",
            X - 2 * W,
        ),
        (
            "gate g(z, a) r { ry(sin(z) * a * a + 1) r; } inv @ g(0.5, 2) q[0];",
            -4 * math.sin(0.5) - 1,
        ),
        ("gate rzz(t) a, b { ry(t) a; } rzz(w) q[0], q[1];", W),
        ("ry(arctan(w*x0**2) + 2.0) q[0];", math.atan(W * X**2) + 2),
        (
            "ry(-x0**2 + 2**w**2 - sqrt(w) * log(4/2)) q[0];",
            -(X**2) + 2**W**2 - W**0.5 * math.log(2),
        ),
        ("ry(acos(x0) / (-w*exp(x0)) + π) q[0];", math.acos(X) / (-W * math.exp(X)) + math.pi),
    ],
)
def test_an_angle_in_openqasm_is_what_the_text_says(body, angle):
    expected = [math.cos(angle / 2) ** 2, math.sin(angle / 2) ** 2]
    assert Statevector(to_qiskit(bound(body))).probabilities([0]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("angle", "message"),
    [("1/2*x0", "write 1.0/2"), ("floor(x0)", "function floor"), ("x0^2", r"\^"), ("v", "'v'")],
)
def test_an_angle_in_openqasm_that_cannot_be_read_is_named(angle, message):
    with pytest.raises(qexp.InputError, match=f"6,.*{message}"):
        bound(f"ry({angle}) q[0];")


def test_openqasm_keeps_barriers_delays_and_identities():
    circuit = bound("id q[0]; barrier q; delay[3us] q[1]; delay[8dt] q[0], q[1];")
    assert [(gate.name, gate.qubits, gate.duration) for gate in circuit.gates] == [
        ("id", (0,), None),
        ("barrier", (0, 1), None),
        ("delay", (1,), (3, "us")),
        ("barrier", (0, 1), None),
        ("delay", (0,), (8, "dt")),
        ("delay", (1,), (8, "dt")),
    ]


def every_gate_and_formula():
    circuit, x = QuantumCircuit(4), ParameterVector("x", 2)
    angles = iter([formula(A, B, *x) for formula in FORMULAS] * 5)
    for gate in standard_gates().values():
        circuit.h(0)
        circuit.append(
            gate.base_class(*(next(angles) for _ in gate.params)), range(gate.num_qubits)
        )
    return circuit


@pytest.mark.parametrize("build", [lambda: skolik(3, 2), every_gate_and_formula])
def test_what_qiskit_writes_as_openqasm_is_read_again(build):
    circuit = build()
    again = from_qasm(qasm3.dumps(circuit))
    values = {
        "".join(filter(str.isalnum, p.name)): 0.1 + i / 30 for i, p in enumerate(circuit.parameters)
    }
    first, second = (
        each.assign_parameters(
            [values["".join(filter(str.isalnum, p.name))] for p in each.parameters]
        )
        for each in (circuit, again)
    )
    assert Operator(first).equiv(second)
    assert first.count_ops().get("rzz") == second.count_ops().get("rzz")


def test_quotients_and_signs_have_the_value_that_python_gives():
    rng, symbols = np.random.default_rng(0), {A: ("w", 0), B: ("w", 1), C: ("w", 2)}
    values, ambiguous = [0.31, 0.77, 1.3], 0
    steps = [operator.mul, operator.truediv, lambda a, b: a / -b, lambda a, b: 2 - a / (-b * b)]

    def drawn(depth):
        """Qiskit's expression, and the same arithmetic on numbers."""
        if not depth:
            return [A, B, C][index := rng.integers(3)], values[index]
        return tuple(map(steps[rng.integers(4)], drawn(depth - 1), drawn(rng.integers(depth))))

    for expression, value in [(A / (-B * C), 0.31 / -1.001), *(drawn(3) for _ in range(200))]:
        ambiguous += "/-" in str(expression)
        found = substituted(formula_of(expression, symbols), lambda symbol: values[symbol[1]])
        assert found == pytest.approx(value), expression
    assert ambiguous > 20


@pytest.mark.parametrize("name", OPERATIONS)
def test_the_check_passes_the_right_circuit_and_refuses_another(name):
    circuit, operation = gates.efficient_su2(4, reps=1), OPERATIONS[name]()
    circuit.append(operation, [3, 1, 0, 2][: operation.num_qubits])
    circuit.measure_all()
    check_against_qiskit(circuit, ours := from_qiskit(circuit))
    with pytest.raises(qexp.InputError, match="another state than in Qiskit"):
        check_against_qiskit(circuit, ours.with_angles(lambda angle: ("+", angle, 0.01)))


def test_the_check_takes_wide_gates_a_trotter_formula_and_a_large_device():
    wide, small = QuantumCircuit(16), QuantumCircuit(3)
    wide.append(gates.QFTGate(16), wide.qubits)
    small.initialize([0.6, 0.8], 0)
    small.append(gates.PauliEvolutionGate(SparsePauliOp(["XIX", "IZZ"]), A), small.qubits)
    line = [[qubit, qubit + 1] for qubit in range(99)]
    placed = transpile(
        small, None, ["u", "cx", "reset"], line, initial_layout=[40, 43, 42], seed_transpiler=0
    )
    for circuit in wide, small, placed:
        check_against_qiskit(circuit, from_qiskit(circuit))


@pytest.mark.parametrize("angle", [(9 * A).arcsin(), (-A).log(), (A - 300) ** 0.5])
def test_the_check_finds_a_point_where_the_angles_are_real(angle):
    (circuit := QuantumCircuit(1)).ry(angle, 0)
    with warnings.catch_warnings(action="error"):
        check_against_qiskit(circuit, ours := from_qiskit(circuit))
    with pytest.raises(qexp.InputError, match="another state"):
        check_against_qiskit(circuit, ours.with_angles(lambda angle: ("+", angle, 0.1)))


def test_loading_refuses_a_formula_that_it_has_misread(monkeypatch):
    monkeypatch.setattr("qexp.circuits.from_qiskit.formula_of", lambda *_: ("w", 0))
    with pytest.raises(qexp.InputError, match="another state than in Qiskit"):
        read(HEAD + "ry(w * x0) q[0];")


def test_without_entanglement_the_users_gates_on_one_qubit_stay():
    ansatz = gates.real_amplitudes(3, reps=1)
    circuit, expected = QuantumCircuit(3), QuantumCircuit(3)
    circuit.append(ansatz.to_gate(), [2, 0, 1])
    circuit.barrier()
    circuit.append(gates.PauliEvolutionGate(SparsePauliOp(["IIX", "ZZI"]), 0.2), [0, 1, 2])
    circuit.append(gates.RYGate(A).control(2, annotated=True), [0, 1, 2])
    circuit.append(gates.HGate().control(2, annotated=False), [0, 1, 2])
    circuit.unitary(random_unitary(4, seed=0), [0, 1])
    circuit.rzz(B, 0, 1)
    for angle, qubit in zip(ansatz.parameters, [2, 0, 1] * 2, strict=True):
        expected.ry(angle, qubit)
    expected.barrier()
    expected.rx(0.4, 0)
    assert without_entanglement(circuit) == expected


def test_entanglement_cannot_be_taken_from_a_routed_circuit():
    circuit = gates.real_amplitudes(3, entanglement="full")
    routed = transpile(circuit, None, ["u", "cx"], [[0, 1], [1, 2]], optimization_level=0)
    with pytest.raises(qexp.InputError, match="before transpiling"):
        without_entanglement(routed)


@pytest.mark.parametrize(
    ("text", "is_whole"),
    [
        ("x0 ** 3 * asin(w0)", True),
        ("log(1 + x0 * x0) + w0 / (2 + sin(x0)) + abs(x0) ** 0.5 + 2 ** w0", True),
        ("1 / (1 + 3 * exp(w0))", True),
        ("log(x0 ** 2)", False),
        ("log(1 - 2 * abs(x0))", False),
        ("1 + x0 / w0", False),
        ("sin(x0 ** 0.5)", False),
        ("x0 ** w0", False),
    ],
)
def test_a_formula_that_is_always_defined_is_known_as_such(text, is_whole):
    (circuit := QuantumCircuit(1)).ry(A * ParameterVector("x", 1)[0], 0)
    ours = case_of(circuit, ["Z"]).ours.with_angles(lambda _: from_text(text))
    assert Domain(ours).is_whole == is_whole


@pytest.mark.parametrize(
    "line", ["encoding=learned", "policy=vqc policy.layers=1", "policy=eqc env=tsp env.cities=3"]
)
def test_an_exported_circuit_is_read_again(train, line):
    run = train(*line.split(), "optimizer.iterations=0", "env.max_steps=5")
    run.export()
    ours, theirs = read((run.path / "policy.qasm").read_text()), run.policy.to_circuit()
    values = np.linspace(0.2, 1, theirs.num_parameters).tolist()
    state = Statevector(to_qiskit(ours.with_fixed_weights(dict(enumerate(values)))))
    assert state.equiv(
        Statevector(theirs.remove_final_measurements(False).assign_parameters(values))
    )
