import itertools

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli, Statevector, state_fidelity
from scipy.linalg import expm

import qexp.envs  # noqa: F401

SZ, SX = Pauli("Z").to_matrix() / 2, Pauli("X").to_matrix() / 2


def by_schroedinger(actions, duration):
    start, target = (np.linalg.eigh(-SZ - field * SX)[1][:, 0] for field in (-2, 2))
    for action in actions:
        start = expm(-1j * duration / len(actions) * (-SZ - (-4, 4)[action] * SX)) @ start
    return abs(target.conj() @ start) ** 2


@given(st.lists(st.integers(0, 1), min_size=1, max_size=20), st.floats(0.1, 4))
def test_the_qubit_follows_its_hamiltonian(actions, duration):
    env = gymnasium.make("qexp/Qubit-v0", duration=duration, pulses=len(actions))
    env.reset()
    steps = [env.step(action) for action in actions]
    assert steps[-1][2] and sum(step[1] for step in steps) == steps[-1][4]["fidelity"]
    assert steps[-1][1] == pytest.approx(by_schroedinger(actions, duration))


def test_brute_force_gives_the_known_optima():
    def best(**arguments):
        return gymnasium.make("qexp/Qubit-v0", **arguments).unwrapped.best_fidelity()

    assert [round(best(duration=each), 4) for each in (1, 2)] == [0.5764, 0.9532]
    assert round(best(duration=2.5), 5) == 0.99999
    every = itertools.product((0, 1), repeat=5)
    assert best(duration=2, pulses=5) == pytest.approx(max(by_schroedinger(a, 2) for a in every))


@given(st.integers(2, 4), st.lists(st.integers(0, 23), min_size=1, max_size=12))
def test_ghz_shows_what_qiskit_does(qubits, actions):
    env, circuit = gymnasium.make("qexp/GHZ-v0", qubits=qubits), QuantumCircuit(qubits)
    target = np.zeros(2**qubits)
    target[[0, -1]] = 0.5**0.5
    env.reset()
    for action in (action % (6 * qubits) for action in actions):
        qubit, gate = divmod(action, 6)
        arguments = {0: (np.pi / 4, qubit), 5: (qubit, (qubit + 1) % qubits)}.get(gate, (qubit,))
        getattr(circuit, ("rz", "x", "y", "z", "h", "cx")[gate])(*arguments)
        observation, reward, done, _, info = env.step(action)
        state = Statevector(circuit)
        shown = [state.expectation_value(Pauli(p), [q]).real for q in range(qubits) for p in "XYZ"]
        fidelity = state_fidelity(state, Statevector(target))
        assert observation == pytest.approx(shown, abs=1e-5)
        assert info["fidelity"] == pytest.approx(fidelity) and done == (fidelity > 0.95)
        assert reward == pytest.approx(fidelity * done - 0.01)
        if done:
            break


def test_no_shorter_circuit_gives_three_qubits_a_ghz_state():
    env = gymnasium.make("qexp/GHZ-v0", qubits=3)
    for actions in itertools.product(range(18), repeat=2):
        env.reset()
        assert not any(env.step(action)[2] for action in actions)


@pytest.mark.parametrize(
    "words",
    ["env=qubit env.duration=2", "env=qubit policy=vqc", "env=ghz", "env=ghz policy=vqc"],
)
@pytest.mark.slow_after_first
def test_rules_and_circuits_reach_the_mark_in_a_twin(train, words):
    result = train(*words.split(), "seed=100").result
    assert result["solved"] and result["simulation"]["path"] == "twin"
    assert result["test"]["info"]["fidelity"]["mean"] > 0.943
    assert result["test"]["ci95"] == [result["test"]["mean"]] * 2


def test_rules_that_work_only_in_float32_are_not_taken_for_a_solution(train, tmp_path):
    (rules := tmp_path / "tie.txt").write_text(
        "if -0.4 * Z0 + Y1 + 0.3 * Z1 + 0.1 * Z2 < 0 then CNOT 2 to 0\n"
        "else if Z2 > 0 then H 2\nelse CNOT 0 to 1\n"
    )
    result = train("env=ghz", f"init={rules}", "optimizer.iterations=2").result
    assert result["validation"]["mean"] == pytest.approx(result["test"]["mean"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "policy"),
    [
        ("qubit", "mlp"),
        ("ghz", "dqn"),
        ("ghz", "table"),
        ("qubit", "grover"),
        ("qubit", "rbm"),
        ("ghz", "tree"),
    ],
)
def test_every_family_trains_with_its_defaults(train, env, policy):
    result = train(f"env={env}", f"policy={policy}", "budget.env_steps=600").result
    assert 0 <= result["test"]["info"]["fidelity"]["mean"] <= 1


@pytest.mark.parametrize(("position", "passes"), [(0, True), (2.5, False)])
def test_the_wall_stops_what_misses_the_gate(position, passes):
    env = gymnasium.make("qexp/Gate-v0", position=position)
    env.reset(seed=0)
    steps = (env.step(np.array([0, -10], np.float32)) for _ in range(20))
    observation, reward, crashed, *_ = next(s for s in steps if s[0][2] <= 0)
    assert crashed != passes and (observation[2] < 0) == passes
    assert reward == pytest.approx(np.exp(-0.6 * np.hypot(observation[0], observation[2] + 3)))
