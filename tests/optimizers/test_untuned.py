"""Defaults on envs that have no tuned values."""

import numpy as np
import pytest

from benchmarks.untuned import ENVS
from benchmarks.untuned.scaling import anchors
from qexp.envs.task import Task
from qexp.evaluation.actors import FunctionActor
from qexp.experience.collector import side_by_side
from qexp.optimizers.searching.action_critic import ActionCritic
from qexp.optimizers.selector import Selector


def untuned(name):
    return "env=gym", f"env.id=benchmarks.untuned:{name}-v0", "evaluation.episodes=100"


def scaled(run, name):
    low, high = anchors(name, 0, 100)
    return (run.result["test"]["mean"] - low) / (high - low)


@pytest.mark.parametrize(
    "line", ["optimizer=ppo budget.env_steps=8000", "optimizer=cmaes optimizer.iterations=150"]
)
@pytest.mark.slow_after_first
def test_a_network_learns_a_linear_map_to_two_bounded_numbers(train, line):
    assert scaled(train(*untuned("Linear"), "policy=mlp", *line.split()), "Linear") > 0.95


@pytest.mark.parametrize("optimizer", ["ppo", "cmaes"])
@pytest.mark.slow_after_first
def test_the_end_of_a_budget_is_validated(train, monkeypatch, optimizer):
    validated, challenge = [], Selector.challenge

    def note(selector, genome, alone, *rest):
        challenge(selector, genome, alone, *rest)
        validated.append(selector._bench.meter.steps * (alone is not None))

    monkeypatch.setattr(Selector, "challenge", note)
    rare = f"optimizer={optimizer}", "optimizer.validate_every=1000", "budget.env_steps=2000"
    train(*untuned("Linear"), "policy=mlp", *rare, "evaluation.points=1")
    assert any(1800 < steps < 2000 for steps in validated)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Maze", "Queue"])
def test_a_critic_leads_rules_to_the_reference(train, name):
    run = train(*untuned(name), "budget.env_steps=60000")
    assert (run.result["train"]["fitness"], run.result["cost"]["env_steps"]) == ("critic", 60000)
    assert scaled(run, name) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("line", ["optimizer.fitness=sampled", "optimizer.critic_up_to=0"])
def test_a_search_can_do_without_the_critic(train, line):
    run = train("env=pendulum", "budget.env_steps=30000", line)
    assert run.result["train"]["fitness"] == "sampled"


@pytest.mark.parametrize("scale", [1e-3, 1e4])
@pytest.mark.slow_after_first
def test_the_critics_regrets_are_those_of_dynamic_programming(scale):
    task, rng = Task(id="FrozenLake-v1", kwargs={"is_slippery": False}), np.random.default_rng(0)
    collector = side_by_side(task, task.meter, rng, 64)
    steps = collector.collect(
        FunctionActor(lambda features, _: rng.integers(4, size=len(features))), 300
    )
    critic = ActionCritic(task.space, 0.8, rng)
    for rate in (0.003, 0.0005):
        critic.learn(steps._replace(rewards=scale * steps.rewards), 40, rate)
    table, values = task.env_factory.make().unwrapped.P, np.zeros((16, 4))
    for _ in range(20):
        for state, action in np.ndindex(16, 4):
            ((_, after, reward, ended),) = table[state][action]
            values[state, action] = reward + 0.8 * values[after].max() * (not ended)
    states = [0, 1, 2, 4, 6, 8, 9, 10, 13, 14]
    regrets = critic.regrets(task.space.read(states), None) / scale
    assert regrets == pytest.approx((values.max(axis=1)[:, None] - values)[states], abs=0.1)


@pytest.mark.parametrize("name", ENVS)
def test_each_reference_is_well_above_random_play(name):
    at_random, reference = anchors(name, 0, 5)
    assert reference - at_random > 0.25 * max(abs(at_random), abs(reference))
