import numpy as np
import pytest
from qexp.envs.twins import ACTION, DONE, LANES, RETURN, ROWS
from qexp.evaluation.lanes import play_in_twin
from qexp.evaluation.simulators import Simulator

from qexp.core.seeds import Stream, episode_seeds
from tests.paper import parts_for

CONTROL = ["cartpole", "mountaincar", "acrobot"]


@pytest.mark.parametrize("name", CONTROL)
def test_twin_follows_gymnasium_step_by_step(name):
    task = parts_for(f"env={name}").task
    env, rng, endings = task.make(), np.random.default_rng(0), 0
    observation, _ = env.reset(seed=0)
    for _ in range(3000):
        block = np.zeros((ROWS, LANES), np.float32)
        rows = task.twin.rows(np.array(env.unwrapped.state, float))
        # Pushing with the motion reaches high speeds, the walls and the goal.
        pump = (len(task.space.actions) - 1) * (observation[-1] > 0)
        action = int(pump if rng.random() < 0.8 else rng.integers(len(task.space.actions)))
        block[: len(rows), 0], block[ACTION, 0] = rows, action
        task.twin.advance(block.ravel(), LANES)
        observation, reward, terminated, truncated, _ = env.step(action)
        np.testing.assert_allclose(block[: len(observation), 0], observation, rtol=1e-4, atol=3e-5)
        assert (block[RETURN, 0], block[DONE, 0]) == (reward, terminated)
        if terminated or truncated:
            endings += terminated
            observation, _ = env.reset()
    assert endings >= 3


@pytest.mark.parametrize("encoding", ["angle", "learned"])
@pytest.mark.parametrize("name", CONTROL)
def test_whole_episodes_match_gymnasium_from_the_same_starts(name, encoding):
    parts = parts_for(f"env={name}", f"encoding={encoding}")
    task, seeds = parts.task, np.arange(6)
    everyone = parts.policy.express(parts.policy.random_genomes(np.random.default_rng(0), 300))
    means = Simulator(task, noisy=False).play(everyone, seeds).returns.mean(axis=1)
    candidates = everyone.take(np.argsort(-means)[:3])
    env, states = task.make(), []
    for seed in seeds:
        env.reset(seed=int(seed))
        states.append(np.array(env.unwrapped.state, float))
    starts = np.ascontiguousarray(task.twin.rows(np.array(states).T), np.float32)
    ours, _, _ = play_in_twin(task.twin, candidates.diagrams, starts, task.step_limit, 1)
    theirs = Simulator(task, noisy=False, only_gymnasium=True).play(candidates, seeds).returns
    # Long episodes are chaotic, and float32 lets some of them drift apart.
    short = abs(theirs) <= np.median(abs(theirs))
    assert np.mean(ours[short] == theirs[short]) > 0.85


@pytest.mark.parametrize("name", CONTROL)
def test_twin_starts_where_gymnasium_does(name):
    task = parts_for(f"env={name}").task
    env = task.make()
    theirs = np.array([env.reset(seed=seed)[0] for seed in range(1000)])
    draws = np.random.default_rng(0).random((len(task.twin.opening), 1000))
    ours = task.twin.starts(draws).T[:, : theirs.shape[1]]
    quantiles = [0, 0.5, 1]
    np.testing.assert_allclose(
        *(np.quantile(x, quantiles, axis=0) for x in (ours, theirs)), atol=0.015
    )


def test_returns_do_not_depend_on_lanes_or_threads(monkeypatch):
    parts = parts_for("env=cartpole")
    candidates = parts.policy.express(parts.policy.random_genomes(np.random.default_rng(1), 20))
    simulator, seeds = Simulator(parts.task, noisy=False), episode_seeds(0, Stream.TRAIN, 300)
    together = simulator.play(candidates, seeds)
    assert together.steps == together.returns.sum()
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    assert (simulator.play(candidates, seeds).returns == together.returns).all()
    assert (
        np.mean(simulator.play(candidates, seeds[200:207]).returns == together.returns[:, 200:207])
        > 0.99
    )


def test_twin_steps_aside_when_the_dynamics_change():
    assert parts_for("env=mountaincar", "env.kwargs.goal_velocity=0.02").task.twin is None
    assert parts_for("env=mountaincar", "env.max_steps=50").task.twin is not None
