"""One meaning of cost, and budgets, for every method."""

import numpy as np
import pytest

from tests.own_envs import COUNTED, GUESS, Counted
from tests.test_extend import LAB

SEARCH = "optimizer.population=6 optimizer.episodes=2 optimizer.validation_episodes=3"
METHODS = {
    "chc": SEARCH,
    "random": f"optimizer=random {SEARCH}",
    "cmaes": f"policy=mlp {SEARCH}",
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


def test_stages_and_exploration_span_the_budget(train):
    lines = "env=grid_5x4 policy=table curriculum=stochastic env.p=0.9 budget.env_steps=4000"
    rows = train(*lines.split(), "optimizer.experience=episodes").metrics
    begins = [min(row["env_steps"] for row in rows if row["stage"] == n) for n in (1, 2, 3)]
    assert np.allclose(begins, [1000, 2000, 3000], atol=50) and rows[-1]["env_steps"] == 4000


def test_typed_iterations_still_count_under_a_budget(train):
    result = train("policy=table", "budget.env_steps=1000", "optimizer.iterations=50").result
    assert (result["iterations"], result["stopped_by"]) == (50, "iterations")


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
