"""Learned twins against the envs whose steps they were fitted to."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from qexp.envs.task import Task
from qexp.experience.transitions import Transitions
from qexp.optimizers.model_selection import ModelSelection, ScoredPolicy, is_not_clearly_worse
from qexp.twins.experience import RealExperience
from qexp.twins.model_bias import ModelBias
from qexp.twins.networks import Ensemble
from qexp.twins.tabular import TabularModel


class Drift(gymnasium.Env):
    """Noise grows to the right, the walk ends past either wall, and that costs 5."""

    observation_space, action_space = spaces.Box(-2, 2, (1,), float), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1, 1)
        return self.x, {}

    def step(self, action):
        reward = float(self.x[0])
        self.x = self.x + 0.2 * action - 0.1 + self.np_random.normal(0, 0.02 + 0.1 * (reward > 0))
        ended = bool(abs(self.x[0]) > 1)
        return self.x, -5.0 if ended else reward, ended, False, {}


gymnasium.register("Drift-v0", Drift, max_episode_steps=10)


def random_experience(name, steps, seed=0):
    task, env, rows = Task(id=name), gymnasium.make(name), []
    space = task.declared_space
    env.action_space.seed(seed)
    starts = [np.ravel(env.reset(seed=seed + start)[0]).astype(float) for start in range(64)]
    while len(rows) < steps:
        before, over = env.reset()[0], False
        while not over:
            action = env.action_space.sample()
            after, reward, terminated, truncated, _ = env.step(action)
            pair = [np.ravel(each).astype(float) for each in (before, after)]
            rows.append((0, pair[0], action, pair[1], float(reward), terminated, truncated))
            before, over = after, terminated or truncated
    played = Transitions(*map(np.array, zip(*rows, strict=True)))
    return RealExperience(space, played, np.array(starts), None, env.spec.max_episode_steps)


def fitted_twin(experience, caution=0):
    rng = np.random.default_rng(0)
    return Ensemble(experience, experience.steps.rewards, 32, None, rng).twin(caution)


def stepped(twin, features, actions):
    """Each row has a seed of its own. Gives the next features, the rewards and the endings."""
    states = np.vstack([features.T, np.arange(len(features)), np.zeros(len(features))])
    after, rewards, ended = twin.step(np.float32(states), actions.reshape(len(features), -1))
    return after[:-2].T, rewards, ended


def test_networks_predict_fresh_steps_of_pendulum():
    twin = fitted_twin(random_experience("Pendulum-v1", 2000))
    fresh = random_experience("Pendulum-v1", 600, seed=100).steps
    after, rewards, ended = stepped(twin, fresh.before, fresh.actions)
    changes = abs(fresh.after - fresh.before).mean(axis=0)
    assert (abs(after - fresh.after).mean(axis=0) < 0.08 * changes).all()
    assert abs(rewards - fresh.rewards).mean() < 0.05 * fresh.rewards.std()
    assert not ended.any()
    assert np.hypot(*after.T[:2]) == pytest.approx(1, abs=0.005)


def test_networks_give_a_random_env_its_spread_and_its_endings():
    twin = fitted_twin(random_experience("Drift-v0", 5000))

    def from_(x):
        return stepped(twin, np.full((2000, 1), x), np.ones(2000))

    for x, deviation in (-0.5, 0.02), (0.4, 0.12):
        after, rewards, ended = from_(x)
        assert after.mean() == pytest.approx(x + 0.1, abs=0.025)
        assert after.std() == pytest.approx(deviation, rel=0.3)
        assert np.median(rewards) == pytest.approx(x, abs=0.05)
        assert ended.mean() < 0.02
    _, rewards, ended = from_(0.9)
    assert ended.mean() == pytest.approx(0.5, abs=0.15)
    assert rewards[ended] == pytest.approx(-5)


def test_counts_approach_the_true_table_of_frozenlake():
    model = TabularModel(random_experience("FrozenLake-v1", 20_000)).model
    true, names = gymnasium.make("FrozenLake-v1").unwrapped.P, model.features[:, 0].astype(int)
    for state in 0, 1, 4:
        row = list(names).index(state)
        for action in range(4):
            going = model.successor[row, action] >= 0
            found = np.bincount(
                names[model.successor[row, action][going]],
                model.probability[row, action][going],
                16,
            )
            expected = np.zeros(16)
            for chance, following, _, ended in true[state][action]:
                expected[following] += chance * (not ended)
            assert found == pytest.approx(expected, abs=0.07)


def test_a_later_policy_takes_over_unless_it_is_clearly_worse():
    selection = ModelSelection(is_not_clearly_worse)
    assert selection.offer(ScoredPolicy("first", returns=[10.0, 12.0, 8.0, 10.0]))
    assert not selection.offer(ScoredPolicy("failing", returns=[-50.0, 12.0]))
    assert selection.offer(ScoredPolicy("later", returns=[9.0, 10.0]))
    assert selection.best.parameters == "later"


def test_one_lucky_episode_bars_no_later_policy_where_returns_are_known_to_spread():
    later = ScoredPolicy(returns=[-134.0, -250.0, -127.0])
    assert is_not_clearly_worse(later, ScoredPolicy(returns=[-120.0], deviation=80))
    assert not is_not_clearly_worse(later, ScoredPolicy(returns=[-120.0], deviation=5))


def test_a_twin_is_given_up_only_after_overestimates_that_brought_nothing():
    useless, useful = ModelBias(baseline=[0.0]), ModelBias(baseline=[0.0])
    for gain in 1.0, 2.0, 3.0:
        assert not useless.is_too_large
        useless.record(100, [0.0], [])
        useful.record(100, [gain], [gain - 1])
    assert useless.is_too_large
    assert not useful.is_too_large
