"""A run must not end with a policy that needs its random draws to do well."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from qexp.extend import check_parts
from qexp.optimizers.ppo import PPO

LEFT, RIGHT, RIDE = range(3)
STUCK, BY_RIDING = -100, -30


class Corridor(gymnasium.Env):
    """Three cells that look alike, with left and right swapped in the second.

    Tossing a coin gets through for about -12, and always going one way never does. A ride always
    leads on, at ten times the cost. The idea is Sutton and Barto's short corridor.
    """

    observation_space = spaces.Box(0, 1, (5,))
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return np.ones(5, np.float32), {}

    def step(self, action):
        leads_on = action in (RIDE, LEFT if self.cell == 1 else RIGHT)
        self.cell = max(0, self.cell + (1 if leads_on else -1))
        return np.ones(5, np.float32), -10.0 if action == RIDE else -1.0, self.cell == 3, False, {}


CORRIDOR = ["env=gym", f"env.id={__name__}:Corridor", "env.max_steps=100", "policy=mlp"]


@pytest.mark.parametrize(
    ("keys", "score"), [([], BY_RIDING), (["optimizer.final_temperature=1"], STUCK)]
)
def test_training_ends_with_a_policy_that_does_not_dither(train, keys, score):
    assert train(*CORRIDOR, "budget.env_steps=12000", *keys).result["test"]["mean"] == score


def test_a_late_collapse_is_left_behind_even_where_episodes_may_be_long(train, monkeypatch):
    def play_and_set_the_action(self):
        self._collect(10)
        self.learner.actor.weights[:] = 0
        action = RIDE if self.bench.meter.share_spent < 0.8 else LEFT
        self.policy.model.output_layer(self.learner.actor.weights)[-1, action] = 1

    monkeypatch.setattr(PPO, "_learn", play_and_set_the_action)
    assert train(*CORRIDOR, "budget.env_steps=2000").result["test"]["mean"] == BY_RIDING


def test_a_run_that_cools_and_validates_late_resumes_exactly():
    check_parts([*CORRIDOR, "budget.env_steps=300", "env.max_steps=10", "optimizer.epochs=1"])
