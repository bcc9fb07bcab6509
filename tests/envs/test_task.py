import threading
import tracemalloc

import numpy as np
import pytest

import qexp
from qexp.core.cost import Meter
from qexp.evaluation import objective
from tests.own_envs import GUESS, SPACES
from tests.paper import parts_for

WIDE_AND_SOFT = "env.kwargs.space=wide", "encoding=learned"


@pytest.mark.parametrize("space", [name for name in SPACES if SPACES[name][1] and name != "wide"])
@pytest.mark.slow_after_first
def test_rules_learn_a_users_env_of_any_space(train, space):
    budget = (
        "env.max_steps=8",
        "env.solved=7.5",
        "optimizer.episodes=4",
        "optimizer.validation_episodes=8",
    )
    run = train(
        *GUESS,
        f"env.kwargs.space={space}",
        *budget,
        "optimizer.population=20",
        "policy.max_rules=4",
    )
    observations, answer = SPACES[space]
    observations.seed(0)
    policy = qexp.load(run.path).policy
    assert (
        np.mean(
            [policy.act(x) == 5 + answer(x) for x in (observations.sample() for _ in range(200))]
        )
        > 0.8
    )


def test_an_env_without_a_step_limit_gets_one():
    assert parts_for(*GUESS).task.step_limit == 1000


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ([*GUESS, "env.kwargs.space=image"], "image"),
        ([*GUESS, "env.kwargs.space=text"], "cannot encode Text"),
        ([*GUESS, "env.kwargs.colour=1"], "colour"),
        (["env=gym", "env.id=CartPol-v1"], "CartPole"),
        ([*GUESS, *WIDE_AND_SOFT, "policy.max_rules=30"], "past the limit"),
        ([*GUESS, *WIDE_AND_SOFT, "backend=aer"], "at most 24"),
        ([*GUESS, "env.kwargs.space=wide", "policy=table"], "100,000 states"),
    ],
)
def test_what_cannot_work_is_refused(cli, overrides, cause):
    assert cause in cli(*overrides, status=2).err


@pytest.mark.slow
def test_forty_inputs_and_ten_rules_take_little_memory(train):
    tracemalloc.start()
    small = "env.max_steps=3", "optimizer.episodes=1", "optimizer.iterations=3"
    small += ("optimizer.validation_episodes=4",)
    run = train(*GUESS, "env.kwargs.space=wide", "encoding=angle", "policy.conditions=null", *small)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert run.policy.to_circuit().num_qubits == 42 and peak < 200e6


def test_a_policy_whose_backend_cannot_be_pickled_still_plays(monkeypatch):
    monkeypatch.setattr(objective, "STEPS_BEFORE_WORKERS", 0)
    monkeypatch.setattr(objective, "cores", lambda: 2)
    parts = parts_for("env=cartpole", "policy=grover")
    parts.backend.connection = threading.Lock()
    play = objective.Objective(parts.task, Meter(), only_gymnasium=True)
    assert play(parts.policy.as_candidates(), np.arange(4)).returns.shape == (1, 4)


@pytest.mark.slow
def test_worker_processes_give_the_same_policy(train, monkeypatch):
    setting = *GUESS, "env.max_steps=5", "optimizer.iterations=4", "optimizer.episodes=4"
    alone = train(*setting)
    monkeypatch.setattr(objective, "STEPS_BEFORE_WORKERS", 0)
    monkeypatch.setattr(objective, "cores", lambda: 2)
    shared = train(*setting)
    assert shared.policy.parameters() == alone.policy.parameters()
    assert shared.result["validation"] == alone.result["validation"]


def test_lunarlander_trains(train):
    pytest.importorskip("Box2D")
    small = "optimizer.iterations=1", "optimizer.population=4", "optimizer.episodes=1"
    assert (
        train("env=lunarlander", *small, "optimizer.validation_episodes=2").result["test"]["steps"]
        > 0
    )
