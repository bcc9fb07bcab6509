"""Envs, circuits and callbacks that exist only in a Python process."""

import functools
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Statevector

import qexp
from qexp.api.words import words_of
from qexp.config.overrides import values
from qexp.core.fingerprint import fingerprint
from tests.conftest import QUICK

CELL = """
import gymnasium, numpy as np
SLOPE = {slope}
def pay(side, place):
    return float(side == (place > 0)) {operator} SLOPE
class Sides(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)
    def __init__(self, prize=1):
        self.prize = prize
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.place, {{}}
    def step(self, action):
        return self.place, self.prize * pay(action, self.place[0]), True, False, {{}}
    def __reduce__(self):
        raise AssertionError("It was pickled.")
"""
SHORT = "optimizer.iterations=2", "optimizer.population=6", "optimizer.validation_episodes=5"


def cell(slope=1, operator="*"):
    """The class as a notebook has it: in no file."""
    exec(CELL.format(slope=slope, operator=operator), names := {"__name__": "__main__"})
    return names["Sides"]


def ring(inputs, turns=1):
    x, circuit = ParameterVector("x", inputs), QuantumCircuit(2)
    for index, weight in enumerate(ParameterVector("w", turns * inputs)):
        circuit.ry(x[index % inputs] + weight, index % 2)
        circuit.cx(index % 2, 1 - index % 2)
    return circuit


def test_a_cells_env_trains_and_its_policy_loads_anywhere(train, cli):
    run = train("optimizer.iterations=20", "optimizer.validation_episodes=20", env=cell())
    assert run.result["env"] == "Sides" and run.result["test"]["mean"] == 1
    assert run.evaluate()["overrides"] == {} and "Rules" in run.explain([0.5]).text
    code = f"import qexp; print(qexp.load({str(run.path)!r}).policy.act([0.9]))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1\n"
    cli("export", run.path), cli("report", run.path)
    for verb in ("evaluate", "explain"):
        assert "The env Sides was given in Python" in cli(verb, run.path, status=2).err
    again = qexp.load(run, env=cell()).evaluate()
    assert again["overrides"] == {} and again["test"] == run.result["test"]


def test_another_env_has_an_evaluation_of_its_own(train):
    kind = cell()
    run = train(*SHORT, env=kind)
    means = [run.evaluate(env=lambda prize=n: kind(prize))["test"]["mean"] for n in (2, 3)]
    assert means == pytest.approx([n * run.result["test"]["mean"] for n in (2, 3)]) and all(means)
    assert len(list(run.path.glob("evaluations/*.json"))) == 2


def test_envs_with_one_name_are_never_pooled_or_mistaken_for_each_other():
    words = [*QUICK, *SHORT, "hydra.sweep.dir=all/a"]
    qexp.multirun(words, {"seed": [0, 1]}, env=cell())
    assert len(qexp.multirun(words, {"seed": [0, 1]}, env=cell()).table) == 1
    with pytest.raises(qexp.InputError, match="the value of SLOPE is another"):
        qexp.multirun(words, {"seed": [0, 1]}, env=cell(slope=2))
    qexp.run([*QUICK, *SHORT, "seed=2", "hydra.run.dir=all/b"], env=cell(slope=2))
    settings = qexp.table("all").setting
    assert settings.nunique() == 2 and settings.str.contains("env.version").all()


def test_the_digest_follows_code_and_values_and_nothing_else():
    kind, rng = cell(), np.random.default_rng()

    def closing(prize):
        return lambda: kind(prize + 0 * rng.random())

    makers = [kind, cell(slope=2), cell(operator="+"), closing(1), closing(2)]
    makers += [functools.partial(kind, prize=n) for n in (1, np.ones(2), np.zeros(2), {"a": [1]})]
    before = list(map(fingerprint, makers))
    makers[3]()
    assert len(set(before)) == len(makers) and list(map(fingerprint, makers)) == before
    # A notebook's loop variable may share its name with an attribute.
    kind.step.__globals__["place"] = 7
    assert fingerprint(cell()) == fingerprint(kind) == before[0]
    kind.observation_space = gymnasium.spaces.Box(-2, 2, (1,))
    assert fingerprint(kind) != before[0]


@pytest.mark.slow
def test_nothing_leaves_the_process_however_long_the_search(train, monkeypatch):
    monkeypatch.setattr("qexp.evaluation.objective.STEPS_BEFORE_WORKERS", 0)
    monkeypatch.setattr("qexp.evaluation.workers.Workers.play", None)
    train(*SHORT, env=cell())  # Numba pickles the kernels that it compiles here.
    monkeypatch.setattr(pickle, "dump", None)
    assert train(*SHORT, env=cell()).result["status"] == "finished"


@pytest.mark.slow
def test_a_given_env_serves_a_teacher_a_resume_a_continuation_and_a_sweep(train):
    kind = cell()
    taught = "policy=tree", "optimizer.samples=50", "teacher.optimizer.iterations=5"
    assert train(*taught, env=kind).result["teacher"]
    run = train(*SHORT, "env.features=[place]", env=kind)
    with pytest.raises(qexp.InputError, match="argument env="):
        qexp.load(run).resume({"optimizer.iterations": 4})
    with pytest.warns(UserWarning, match="the value of SLOPE is another"):
        qexp.load(run).resume({"optimizer.iterations": 4}, env=cell(slope=2))
    assert train(*SHORT, f"init={run.path}", env=kind).config["env"]["features"] == ["place"]
    sweep = [*QUICK, "sweep=chc", "sweep.trials=2", "sweep.seeds=1", "sweep.confirm_seeds=0"]
    found = qexp.sweep([*sweep, "optimizer.iterations=2"], env=kind)
    assert len(found.trials) == 2 and "python/" not in str(found)
    with pytest.raises(qexp.InputError, match="other processes"):
        qexp.sweep([*sweep, "sweep.workers=2"], env=kind)


@pytest.mark.slow
def test_a_lambda_around_a_registered_env_keeps_its_name_limit_and_pictures(train):
    run = train(*SHORT, env=lambda: gymnasium.make("CartPole-v1", max_episode_steps=9))
    assert run.result["env"] == "CartPole" and run.result["test"]["bounds"] == [0, 9]
    assert "episode.gif" in [file.name for file in run.explain().files]


def test_a_lambda_that_draws_a_new_map_each_time_has_no_exact_score(train):
    with pytest.warns(UserWarning, match="each copy draws its own map"):
        run = train(*SHORT, env=lambda: gymnasium.make("FrozenLake-v1", desc=generate_random_map()))
    assert run.result["test"]["exact"] is None


def test_a_quantum_circuit_is_trained_as_it_is_and_stored(train):
    circuit, observation = ring(4), [0.1, -0.2, 0.05, 0.3]
    path = train("optimizer.iterations=1", circuit=circuit).path
    run = qexp.load(path)
    bound = run.policy.parameter_values(observation)
    state = Statevector(circuit.assign_parameters([bound[p.name] for p in circuit.parameters]))
    expected = [state.expectation_value(each).real for each in run.policy.observables()]
    assert run.policy.expectations(observation) == pytest.approx(expected, abs=1e-5)
    assert run.result["qubits"] == 2 and run.evaluate()["test"] == run.result["test"]
    assert qexp.compose(circuit=ring(4))["policy"]["circuit"] == run.config["policy"]["circuit"]
    longer = train("optimizer.iterations=1", "policy.circuit_kwargs.turns=2", circuit=ring)
    assert longer.result["size"] == run.result["size"] + 4


def test_a_callback_sees_every_row_and_can_stop_a_run_that_then_resumes_alike(train):
    words, rows = ("env=grid_4x3", "policy=table", "optimizer.iterations=200"), []
    whole = train(*words, callback=lambda row: rows.append(row) or 1)
    assert rows == whole.metrics and whole.result["stopped_by"] == "iterations"
    run = train(*words, callback=lambda row: np.int64(row["iteration"]) >= 50)
    assert (run.result["stopped_by"], run.result["iterations"]) == ("callback", 50)
    assert run.result["test"]["episodes"] == 5
    assert run.resume().result["iterations"] == 200
    assert np.array_equal(run.policy.table, whole.policy.table)


@pytest.mark.parametrize(
    ("overrides", "arguments", "advice"),
    [
        ({}, {"env": "acrobot"}, "write {\"env\": 'acrobot'}"),
        ({}, {"env": gymnasium.make("CartPole-v1")}, "env=lambda: CartPoleEnv"),
        ({}, {"env": lambda: 3}, "must give a gymnasium.Env"),
        ({}, {"env": lambda size: 3}, "missing 1 required"),
        ({"env.id": "Acrobot-v1"}, {"env": cell()}, "Drop one"),
        ({"env": cell()}, {}, "argument env="),
        ({}, {"circuit": "mine.qpy"}, "policy.circuit"),
        ({}, {"circuit": ring(3)}, "takes 3 inputs, and is given 4"),
        ({"policy": "mlp"}, {"circuit": ring(4)}, "circuit= needs policy=vqc"),
        ({}, {"callback": [print]}, "takes a function"),
        ({"seed": range(3)}, {}, "qexp.multirun"),
        ({"experiment": "families"}, {}, "qexp.multirun"),
        ({"sweep": "chc"}, {}, "qexp.sweep"),
        ("env=acrobot", {}, "['env=acrobot']"),
        (None, {}, "as a dict"),
    ],
)
def test_a_mistake_names_its_fix(overrides, arguments, advice, tmp_path):
    with pytest.raises(qexp.InputError) as caught:
        qexp.run(overrides, **arguments)
    assert advice in str(caught.value) and not list(tmp_path.iterdir())


LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3), max_leaves=6))
def test_a_dicts_value_arrives_as_it_was_given(value):
    assert repr(values(words_of({"env": {"kwargs": {"a": value}}}))["env.kwargs.a"]) == repr(value)
