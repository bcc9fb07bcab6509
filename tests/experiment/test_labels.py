"""Each number of a result is what its name says."""

import errno
import os
import shutil

import gymnasium
import numpy as np
import pytest

import qexp
from qexp.core.deadline import OutOfTime, time_limit
from qexp.core.seeds import Stream, episode_seeds
from qexp.envs.shipped import tour
from qexp.envs.shipped.optimal_tour import by_solver
from qexp.optimizers.cmaes import CMAES
from qexp.optimizers.searching.critic import CriticGuidedSearch

EPISODES = 12
CARTPOLE = "env=gym", "env.id=CartPole-v1", "env.max_steps=200"
VALIDATED = f"optimizer.validation_episodes={EPISODES} optimizer.early_stop=false"
SEARCH = f"{VALIDATED} optimizer.population=8 optimizer.episodes=2"
REAL = "twin=none", "evaluation.curve_share=100", f"evaluation.validation_episodes={EPISODES}"
RAMP = "curriculum=ramp curriculum.start.attributes.gravity=3"


def validation_by_gymnasium(run):
    """The mean return of the policy on disk."""
    env = gymnasium.make("CartPole-v1", max_episode_steps=200)
    policy, total = qexp.load(run.path).policy, 0
    for seed in episode_seeds(run.result["seed"], Stream.VALIDATION, EPISODES).tolist():
        (observation, _), ends = env.reset(seed=seed), [False]
        while not any(ends):
            observation, reward, *ends, _ = env.step(policy.act(observation))
            total += reward
    return total / EPISODES


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    "line",
    [
        f"{SEARCH} optimizer.slack=50 optimizer.target=1000",
        f"{SEARCH} optimizer.slack=50 optimizer.target=1000 optimizer=random",
        f"{SEARCH} optimizer.slack=50 optimizer.target=1000 optimizer.validation_episodes=0",
        f"{SEARCH} {RAMP}",
        f"{SEARCH} policy=mlp optimizer=cmaes",
        f"{VALIDATED} policy=mlp optimizer=ppo {RAMP}",
        f"{VALIDATED} policy=dqn",
        "policy=table",
        "policy=tree optimizer.samples=300 teacher.optimizer.iterations=2",
    ],
)
def test_validation_is_that_of_the_saved_policy(train, line):
    run = train(*CARTPOLE, *REAL, "optimizer.iterations=2", *line.split())
    assert run.result["validation"]["mean"] == pytest.approx(validation_by_gymnasium(run))
    if "slack" in line:
        assert run.result["size"] <= run.metrics[-1]["size"]
        assert run.result["validation"]["mean"] != run.metrics[-1]["validation/mean"]


def test_a_policy_that_an_optimizer_changes_as_it_finishes_is_validated_again(train, monkeypatch):
    def finish(self):
        self.policy.weights[:] = 0
        return {}

    monkeypatch.setattr(CMAES, "finish", finish)
    run = train(
        *CARTPOLE, *REAL, *f"policy=mlp optimizer=cmaes optimizer.iterations=1 {SEARCH}".split()
    )
    assert run.result["validation"]["mean"] == pytest.approx(validation_by_gymnasium(run))
    assert run.result["validation"]["mean"] < run.metrics[-1]["validation/mean"]


@pytest.mark.slow
def test_scores_from_before_a_budget_was_raised_are_not_taken_for_more_episodes(train, cli):
    words = "env=gym", "env.id=MountainCar-v0", "env.max_steps=10", "optimizer.population=4"
    run = train(*words, "optimizer.fitness=sampled", "budget.env_steps=2400")
    cli("resume", run.path, "budget.env_steps=9000")
    rows = qexp.load(run.path).metrics
    assert {row[key] for row in rows for key in ("train/mean", "validation/mean")} == {-10}


@pytest.mark.slow
def test_a_critics_estimates_do_not_pass_for_returns(train, monkeypatch):
    monkeypatch.setattr(CriticGuidedSearch, "_drop_critic_if_unhelpful", lambda *_: None)
    run = train(*CARTPOLE, "env.solved=1000", "budget.env_steps=30000")
    assert run.result["train"]["fitness"] == "critic" and "critic/best" in run.metrics[-1]
    means = [value for row in run.metrics for key, value in row.items() if "train/" in key]
    assert all(8 <= mean <= 200 for mean in [*means, run.result["train"]["mean"]])


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 2])
def test_a_learned_twin_on_a_ramp_leaves_steps_to_validate_on_the_real_task(train, seed):
    line = f"env=gym env.id=CartPole-v1 twin=learned budget.env_steps=1000 {RAMP} seed={seed}"
    cost = train(*line.split()).result["cost"]
    assert cost["env_steps"] == 1000 and cost["curve_steps"] <= 200


@pytest.mark.slow
def test_a_tours_optimum_is_sought_only_where_it_is_read(train, monkeypatch):
    solved = set()
    monkeypatch.setattr(tour, "_reference_lengths", lambda cities: solved.add(cities) or (1, 1))
    words = "env=tsp", "twin=none", "optimizer.iterations=2", "evaluation.validation_episodes=2"
    result = train(*words, "optimizer.episodes=2", "optimizer.validation_episodes=9").result
    assert len(solved) == 2 + result["test"]["episodes"]
    assert "approximation_ratio" in result["validation"]["info"]
    assert result["cost"]["device_circuits"] == result["cost"]["env_steps"]


def test_the_solver_for_tours_keeps_to_a_time_limit():
    distances = tour.distances_between(np.random.default_rng(0).random((100, 2)))
    with time_limit(0), pytest.raises(OutOfTime):
        by_solver(distances)


def test_a_disk_that_is_full_as_a_run_is_trained_further_is_named(train, cli, monkeypatch):
    def copy(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run = train("env=grid_4x3", "policy=table", "optimizer.iterations=5")
    with monkeypatch.context() as full:
        full.setattr(shutil, "copyfile", copy)
        error = cli("resume", run.path, "optimizer.iterations=9", status=1).err
    assert "Cannot write" in error and "Free some space" in error and "OSError" not in error
    assert qexp.load(run.path).result == run.result
    cli("resume", run.path, "optimizer.iterations=9")
