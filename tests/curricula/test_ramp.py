from types import SimpleNamespace

import numpy as np
import pytest

import qexp
from qexp.config.composer import Composer
from qexp.curricula.ramp import PATIENCE, Ramp
from qexp.envs.task import Task

GATE = "env=gate policy=mlp optimizer=ppo budget.env_steps=600000 seed=101"


def ramp_on(name, start, levels=4):
    ramp = Ramp(start=start, levels=levels)
    return ramp, ramp.tasks(Task(id=name))


def scoring(returns):
    """A policy with these returns on the levels, where random play gets 0."""
    return SimpleNamespace(
        meter=SimpleNamespace(steps=0),
        at_random=lambda stage: np.zeros(8),
        of_policy=lambda stage: np.zeros(8) + returns[stage],
    )


def test_levels_lead_in_equal_steps_to_the_envs_own_values():
    _, tasks = ramp_on("Pendulum-v1", {"kwargs": {"g": 2}, "attributes": {"m": 3}, "max_steps": 99})
    envs = [task.env_factory.make().unwrapped for task in tasks]
    assert [(env.g, env.m) for env in envs] == [(2, 3), (4, 2.5), (6, 2), (8, 1.5), (10, 1)]
    assert [task.step_limit for task in tasks] == [99, 124, 150, 175, 200]


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_it_goes_as_far_as_the_policy_holds_and_back_when_it_fails(unit):
    ramp, _ = ramp_on("CartPole-v1", {"attributes": {"gravity": 3}})
    fading, waited = scoring(unit * np.array([10, 9, 8.5, 2, 0])), [0] * PATIENCE
    assert ramp.next_stage(0, waited[1:], fading) == 0
    assert ramp.next_stage(0, waited, scoring([0] * 5)) == 0
    assert ramp.next_stage(0, waited, fading) == 3
    assert ramp.next_stage(3, waited, fading) == 3
    assert ramp.next_stage(3, 2 * waited, fading) == 2
    assert ramp.next_stage(3, [0], scoring(unit * np.array([10, 9, 9, 9, 1]))) == 4


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("", "needs an easy value"),
        ("curriculum.start.attributes.gravty=3", "attributes.gravity"),
        ("curriculum.start.attributes.gravity=low", "write it like 9.8"),
        ("curriculum.start.attributes.gravity=9.8", "easier"),
        ("env=tsp curriculum.start.cities=4", "only its dynamics"),
    ],
)
def test_mistakes_are_named(words, advice):
    with pytest.raises(qexp.InputError, match=advice):
        Composer().config(["curriculum=ramp", *words.split()])


@pytest.mark.slow
def test_it_leads_through_the_gate_and_is_tested_on_the_real_one(train, cli):
    easy = (f"curriculum.start.{each}" for each in ("position=0", "width=8", "friction=2"))
    run = train(*GATE.split(), "curriculum=ramp", *easy, "evaluation.episodes=20")
    stages = [row["stage"] for row in run.metrics]
    assert stages[0] == 0 and stages[-1] == 20 and len(set(stages)) > 3
    assert run.result["test"]["mean"] > 60
    again = cli("evaluate", run.path, "env.position=2.5", "env.width=0.5", "env.friction=0").out
    assert f"{run.result['test']['mean']:.5g}" in again
