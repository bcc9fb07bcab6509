"""One meaning of cost, and budgets, for every method."""

import copy

import numpy as np
import pytest

from qexp.experiment.training import prepare
from tests.own_envs import COUNTED, GUESS, Counted
from tests.paper import parts_for
from tests.test_extend import LAB

SEARCH = "optimizer.population=6 optimizer.episodes=2 optimizer.validation_episodes=3"
METHODS = {
    "chc": SEARCH,
    "random": f"optimizer=random {SEARCH}",
    "cmaes": f"policy=mlp optimizer=cmaes {SEARCH}",
    "dqn": "policy=dqn policy.hidden=[4]",
    "ppo": "policy=vqc policy.layers=1 optimizer.envs=3 optimizer.epochs=1",
    "reinforce": "policy=mlp optimizer=reinforce",
    "table": "policy=table",
    "grover": "policy=grover",
    "rbm": "policy=rbm backend=exact",
    "tree": "policy=tree optimizer.samples=300 teacher.optimizer.iterations=5",
    "outside": "policy=linear",
}
# One with ranges to probe, and one with a map to draw.
ENVS = {
    "probed": f"{' '.join(GUESS)} env.kwargs.space=unbounded env.max_steps=9",
    "map": "env=grid_4x3 env.p=0.8 curriculum=penalties evaluation.pictures=true",
}


def counted(train, *lines):
    Counted.steps = 0
    result = train(COUNTED, "evaluation.points=3", *" ".join(lines).split(), config_dir=LAB).result
    cost = result["cost"]
    assert cost["env_steps"] + cost["curve_steps"] + result["test"]["steps"] == Counted.steps
    return result


@pytest.mark.parametrize("env", ENVS)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow_after_first
def test_the_counts_add_up_to_a_counter_in_the_env(train, method, env):
    result = counted(train, METHODS[method], ENVS[env], "optimizer.iterations=4")
    assert result["cost"]["env_steps"] > 1000 * (env == "probed") and result["access"] == []


@pytest.mark.parametrize("budget", [7, 1501])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow_after_first
def test_a_budget_of_steps_is_met_exactly(train, method, budget):
    more = "optimizer.samples=9999" * (method == "tree")
    result = counted(train, METHODS[method], more, ENVS["probed"], f"budget.env_steps={budget}")
    assert (result["cost"]["env_steps"], result["stopped_by"]) == (budget, "budget.env_steps")


@pytest.mark.parametrize("line", ["", "policy=mlp", "env=taxi optimizer.fitness=sampled"])
def test_compiled_paths_stop_at_the_budget_too(train, line):
    result = train(*line.split(), "budget.env_steps=30011", "optimizer.early_stop=false").result
    assert result["cost"]["env_steps"] == 30011


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow_after_first
def test_a_budget_of_seconds_ends_every_method(train, method):
    endless = "optimizer.samples=10000000" if method == "tree" else ""
    result = counted(train, METHODS[method], endless, ENVS["probed"], "budget.seconds=0.3")
    assert result["stopped_by"] == "budget.seconds"


def test_in_a_slow_env_the_curve_keeps_to_a_budget_of_seconds_too(train):
    slow = "env=mountaincar env.wrappers=[tests.own_envs:Slow] env.max_steps=30 budget.seconds=0.05"
    cost = train(*slow.split(), "evaluation.validation_episodes=500", "evaluation.episodes=1")
    # The first 300 are the trial of the env's conduct. One whole point would take 15,000.
    assert cost.result["cost"]["curve_steps"] <= 300 + 5 * 30


REAL = {
    "own": f"env=gym env.id=MountainCar-v0 env.max_steps=50 {COUNTED}",
    "without its twin": "env=gym env.id=Pendulum-v1 env.max_steps=50 twin=none",
}


@pytest.mark.parametrize(
    ("method", "env", "limit"),
    [
        ("table", "own", "optimizer.iterations=2500"),
        ("dqn", "own", "optimizer.iterations=40 optimizer.validation_episodes=0"),
        *((method, "own", "budget.env_steps=3000") for method in METHODS),
        *((method, "without its twin", "budget.env_steps=1000") for method in ("table", "chc")),
    ],
)
@pytest.mark.slow_after_first
def test_the_curve_and_the_checks_take_a_fifth_of_trainings_steps(train, method, env, limit):
    line = METHODS[method].replace("samples=300 teacher.optimizer.iterations=5", "samples=9999")
    run = train(*f"{line} {REAL[env]} {limit}".split(), config_dir=LAB)
    cost = run.result["cost"]
    assert 0 < cost["env_steps"] >= 5 * cost["curve_steps"]
    assert run.metrics[-1]["iteration"] == run.result["iterations"]


@pytest.mark.slow
def test_a_learned_twin_leaves_the_curve_a_fifth_too(train):
    line = "env=gym env.id=Pendulum-v1 twin=learned twin.steps=20000 twin.rounds=2"
    cost = train(*line.split(), "budget.env_steps=3000").result["cost"]
    assert cost["env_steps"] == 3000 >= 5 * cost["curve_steps"]


def test_a_limited_curve_is_spread_out_and_resumes_exactly():
    line = f"{REAL['own']} env.max_steps=10 policy=table budget.env_steps=2500".split()
    whole, states = prepare(parts_for(*line), None)[0].loop, []
    for row in whole.run():
        if row is None and whole.iteration in (0, 100):
            states.append(copy.deepcopy(whole.state()))
    steps = [row["env_steps"] for row in whole.rows]
    assert steps[0] == 0 and len(steps) > 4 and max(np.diff(steps)) <= 1500
    for state in states:
        resumed = prepare(parts_for(*line), state | {"lineage": {}})[0].loop
        list(resumed.run())
        assert [row["env_steps"] for row in resumed.rows] == steps
        assert resumed.meter.cost.curve_steps == whole.meter.cost.curve_steps <= 500


def test_stages_and_exploration_span_the_budget(train):
    lines = "env=grid_5x4 policy=table curriculum=stochastic env.p=0.9 budget.env_steps=4000"
    rows = train(*lines.split(), "optimizer.experience=episodes").metrics
    begins = [min(row["env_steps"] for row in rows if row["stage"] == n) for n in (1, 2, 3)]
    assert np.allclose(begins, [1000, 2000, 3000], atol=50) and rows[-1]["env_steps"] == 4000


def test_typed_iterations_still_count_under_a_budget(train):
    result = train("policy=table", "budget.env_steps=1000", "optimizer.iterations=50").result
    assert (result["iterations"], result["stopped_by"]) == (50, "iterations")


@pytest.mark.slow
def test_a_method_that_takes_no_steps_ends_by_its_iterations(train):
    result = train("env=frozenlake", "budget.env_steps=10", "optimizer.early_stop=false").result
    assert (result["iterations"], result["cost"]["env_steps"]) == (1000, 0)


def test_runs_that_are_not_model_free_are_marked(train, cli):
    lines = {"": ["model"], "policy=table": ["state"], "optimizer.fitness=sampled": []}
    for line, access in lines.items():
        assert (
            train("env=grid_4x3", *line.split(), "optimizer.iterations=2").result["access"]
            == access
        )
    student = "policy=tree", "optimizer.teacher=table", "optimizer.samples=50"
    assert train("env=grid_4x3", *student).result["access"] == ["state"]
    printed = cli("report", ".").out
    assert all(word in printed for word in ("reads the model", "sets the state", "model-free"))
