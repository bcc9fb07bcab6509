"""A circuit that is too wide for one state gets all that a narrow one has."""

import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, qpy
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator

import qexp
from qexp.circuits.checking import check_against_qiskit
from qexp.circuits.from_qiskit import from_qiskit
from qexp.circuits.observables import observables_for
from tests.circuits.test_reading import OPERATIONS
from tests.policies.test_own_circuits import BRIEF, build

INPUTS = 24
WIDE = "policy=vqc", "policy.qubits=null", "policy.layers=2"
OBSERVATION = np.linspace(-1, 1, INPUTS, dtype=np.float32)


class Mean(gymnasium.Env):
    """The best action is the mean of all inputs."""

    observation_space = gymnasium.spaces.Box(-1, 1, (INPUTS,))
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.inputs = self.np_random.uniform(-1, 1, INPUTS).astype(np.float32)
        return self.inputs, {}

    def step(self, action):
        return self.inputs, -abs(float(action[0] - self.inputs.mean())), True, False, {}


def by_aer(circuit, values, observables):
    bound = circuit.assign_parameters(values)
    for place, observable in enumerate(observables):
        bound.save_expectation_value(observable, bound.qubits, label=str(place))
    found = AerSimulator(method="matrix_product_state").run(bound).result().data()
    return [found[str(place)] for place in range(len(observables))]


def test_a_wide_policy_trains_resumes_and_is_explained_and_exported(train):
    run = train(*WIDE, *BRIEF, env=Mean).resume({"optimizer.iterations": 3})
    text = run.explain(OBSERVATION).text
    assert "24 qubits" in text and "widest light cone: 5 qubits" in text
    assert "12 smaller terms" in text and "12 more observables" in text
    run.export()
    policy, exported = run.policy, runpy.run_path(str(run.path / "policy.py"))
    circuit = qasm3.load(run.path / "policy.qasm")
    expected = by_aer(circuit, policy.angles(OBSERVATION), policy.observables())
    assert policy.expectations(OBSERVATION) == pytest.approx(expected, abs=1e-5)
    assert exported["expectations"](OBSERVATION.tolist()) == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_a_hundred_observables_do_not_saturate_the_head():
    line = "policy.qubits=100 budget.env_steps=10000 evaluation.episodes=20 seed=101"
    assert qexp.run([*WIDE, *line.split()]).result["test"]["mean"] > 200


@pytest.mark.slow_after_first
@pytest.mark.parametrize("name", ["mine.qpy", "mine.qasm"])
def test_a_users_wide_circuit_agrees_with_aer(train, name):
    circuit = build(INPUTS, 2)
    Path("mine.qasm").write_text(qasm3.dumps(circuit))
    with Path("mine.qpy").open("wb") as file:
        qpy.dump(circuit, file)
    readout = "policy.readout=[Z0, x3Z4, Y23 X11]"
    run = train("policy=vqc", f"policy.circuit={name}", readout, *BRIEF, env=Mean)
    terms = ("Z", [0], 1), ("XZ", [3, 4], 1), ("YX", [23, 11], 1)
    observables = [SparsePauliOp.from_sparse_list([term], INPUTS) for term in terms]
    given = circuit if name == "mine.qpy" else qasm3.load(name)
    expected = by_aer(given, run.policy.parameter_values(OBSERVATION), observables)
    assert run.policy.expectations(OBSERVATION) == pytest.approx(expected, abs=1e-5)
    run.export()
    exported = runpy.run_path(str(run.path / "policy.py"))
    assert exported["expectations"](OBSERVATION.tolist()) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", OPERATIONS)
def test_the_check_against_qiskit_needs_no_state(name):
    circuit, operation = QuantumCircuit(40), OPERATIONS[name]()
    circuit.initialize([0.6, 0.8], 7)
    circuit.append(efficient_su2(20, reps=1).to_gate(), range(39, 19, -1))
    circuit.append(operation, [33, 1, 0, 2][: operation.num_qubits])
    circuit.measure_all()
    check_against_qiskit(circuit, ours := from_qiskit(circuit))
    with pytest.raises(qexp.InputError, match="another state than in Qiskit"):
        check_against_qiskit(circuit, ours.with_angles(lambda angle: ("+", angle, 0.01)))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("policy.layers=9", "on 19 qubits.*policy.layers=7 or fewer"),
        ("policy.layers=9 policy.entangler=cx_line", "policy.layers=4 or fewer"),
        ("policy.readout=parity", "on 24 qubits.*policy.readout"),
        ("policy.qubits=1024 policy.entangler=cz_all", "over 100,000 gates"),
    ],
)
def test_too_wide_a_cone_is_refused_with_what_would_fit(train, line, message):
    with pytest.raises(qexp.InputError, match=message):
        train(*WIDE, "policy.readout=z", *line.split(), env=Mean)


def test_a_readout_can_name_its_qubits():
    assert observables_for(["Z0", "x1Y3", "Z2 X0", "IXII"], 4) == ("IIIZ", "YIXI", "IZIX", "IXII")
    assert observables_for("X0 Y2", 3) == ("YIX",)


@pytest.mark.parametrize("typed", ["Z100", "Z1X1", "Z", "I0", "Z0,Z1", "Z-1", "0", "", "Z" * 99])
def test_a_mistaken_readout_gets_a_short_message(typed):
    with pytest.raises(qexp.InputError, match="a qubit from 0 to 99") as raised:
        observables_for([typed], 100)
    assert len(str(raised.value)) < 250
