import runpy

import numpy as np
import pytest
from qiskit import qasm3, qpy
from qiskit.quantum_info import Statevector

import qexp
from qexp.extend import check_parts
from tests.paper import observations_of, parts_for

SMALL = "policy=vqc", "policy.qubits=2", "policy.layers=1", "policy.rotations=[ry]"
BRIEF = "optimizer.iterations=1", "optimizer.envs=2", "optimizer.steps=8", "optimizer.epochs=1"


@pytest.mark.parametrize(
    "line",
    ["env=acrobot", "env=pendulum policy.readout=zz policy.entangler=cx_ring", "env=frozenlake"],
)
def test_qiskit_and_every_export_give_the_policys_values(train, cli, line):
    run = train("policy=vqc", "policy.layers=2", "optimizer.iterations=1", *line.split())
    cli("export", run.path)
    policy, exported = run.policy, runpy.run_path(str(run.path / "policy.py"))
    with (run.path / "policy.qpy").open("rb") as file:
        circuits = policy.to_circuit(), qasm3.load(run.path / "policy.qasm"), qpy.load(file)[0]
    for observation in observations_of(parts_for(*line.split()[:1]).task, 4):
        angles, values = policy.angles(observation), policy.expectations(observation)
        for circuit in circuits:
            state = Statevector(circuit.assign_parameters(angles))
            expected = [state.expectation_value(each).real for each in policy.observables()]
            assert values == pytest.approx(expected, abs=1e-5)
        features = exported["read"](observation)
        assert exported["expectations"](features) == pytest.approx(values, abs=1e-5)
        assert np.pi * np.array(exported["turns"](features)) == pytest.approx(angles)
        assert exported["act"](observation) == pytest.approx(policy.act(observation), abs=1e-4)


def test_each_ablation_takes_its_part_out():
    def shape(*switches):
        policy = parts_for("policy=vqc", *(f"policy.{each}=false" for each in switches)).policy
        circuit = policy.to_circuit()
        return policy.size, circuit.num_parameters, circuit.num_nonlocal_gates()

    assert shape() == (72 + 20 + 10, 20, 20)
    assert shape("reuploading") == (72 + 4 + 10, 4, 20)
    assert shape("entanglement") == (102, 20, 0)
    assert shape("input_scaling", "output_scaling") == (72, 20, 20)


@pytest.mark.parametrize("switch", ["reuploading", "input_scaling", "output_scaling"])
@pytest.mark.parametrize("how", ["policy.gradient=auto", "policy.gradient=shift", "backend=aer"])
def test_the_whole_gradient_is_right_by_every_route(how, switch):
    policy = parts_for(*SMALL, "policy.layers=2", how, f"policy.{switch}=false").policy
    rng, weights = np.random.default_rng(0), policy.weights.astype(float)
    features, slope = policy.space.typical_states(rng, 3), rng.normal(size=(3, 2))
    steps = 0.01 * np.eye(len(weights))
    change = policy.outputs(weights + steps, features) - policy.outputs(weights - steps, features)
    outputs, gradient_of = policy.backpropagate(weights, features)
    assert outputs == pytest.approx(policy.outputs(weights[None], features)[0], abs=1e-5)
    assert gradient_of(slope) == pytest.approx((change * slope).sum(axis=(1, 2)) / 0.02, abs=3e-4)


def test_exact_predicts_the_circuits_that_aer_runs(train):
    line = *SMALL, *BRIEF, "optimizer.minibatches=2", "evaluation.episodes=1"
    exact, aer = train(*line), train(*line, "backend=aer")
    assert aer.policy.weights == pytest.approx(exact.policy.weights, abs=1e-4)
    cost, tested = exact.result["cost"], exact.result["test"]["steps"]
    # Each of 16 steps: to act, to learn from, and then its gradient in 4 + 2 angles.
    assert cost["circuits"] == 16 * 3 + tested and cost["device_circuits"] == 16 * (2 + 2 * 6)
    assert aer.result["cost"]["circuits"] == cost["device_circuits"] + tested
    spsa = train(*line, "backend=aer_shots", "policy.gradient=spsa").result
    assert spsa["cost"]["circuits"] - spsa["test"]["steps"] == 16 * (2 + 2)


def test_compiled_rollouts_are_booked_as_circuits(train):
    few = "optimizer.iterations=2", "optimizer.validation_episodes=9", "optimizer.episodes=2"
    result = train(*SMALL, "optimizer=cmaes", *few).result
    assert result["simulation"]["path"] == "twin"
    assert result["cost"]["device_circuits"] == result["cost"]["env_steps"] > 0


@pytest.mark.parametrize("optimizer", ["ppo", "reinforce", "ddqn", "cmaes"])
def test_it_conforms_under_each_optimizer(optimizer):
    few = "optimizer.iterations=4", "optimizer.validation_episodes=3", "optimizer.validate_every=2"
    check_parts([*SMALL, "env=pendulum", "env.max_steps=90", f"optimizer={optimizer}", *few])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("policy.qubits=1025", "policy.qubits.*1024"),
        ("policy.layers=1000000000", "policy.layers.*100"),
        ("policy.rotations=[rq]", "policy.rotations"),
        ("policy.qubits=1 policy.output_scaling=false", "Raise policy.qubits"),
        ("policy.qubits=6 backend=aer_noisy backend.device=fake_manila", "has 5"),
        ("optimizer.steps=100000000", "Lower optimizer.envs"),
        ("optimizer.learning_rate=1e5", "diverged.*Lower optimizer.learning_rate"),
    ],
)
def test_what_cannot_work_says_so(train, line, message):
    with pytest.raises(qexp.QexpError, match=message):
        train("policy=vqc", *line.split())


def test_explain_draws_the_circuit_and_the_map(train, cli):
    run = train(*SMALL, *BRIEF, "env=mountaincar", "optimizer=ppo", "env.max_steps=9")
    assert run.metrics[-1]["vqc/gradient_variance"] > 0
    assert "push left = " in cli("explain", run.path, "--observation", "-0.5,0").out
    assert {"circuit.png", "policy_map.png"} <= {path.name for path in run.path.iterdir()}
