"""Formulas that must hit a value closely, under a budget at which a critic is used."""

import gymnasium
import numpy as np
import pytest


class Oven(gymnasium.Env):
    """Holding the temperature takes a power between the few levels that a critic knows."""

    observation_space = gymnasium.spaces.Box(np.float32([0, 100]), np.float32([400, 250]))
    action_space = gymnasium.spaces.Box(0, 1, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.wanted = self.np_random.uniform(100, 250)
        self.heat = self.wanted + self.np_random.uniform(-40, 20)
        return np.float32([self.heat, self.wanted]), {}

    def step(self, action):
        change = 40 * float(action[0]) - 0.05 * (self.heat - 20) + self.np_random.normal(0, 0.5)
        self.heat = float(np.clip(self.heat + change, 0, 400))
        reward = -abs(self.heat - self.wanted) / 10
        return np.float32([self.heat, self.wanted]), reward, False, False, {}


@pytest.mark.slow
def test_a_critic_leaves_formulas_the_steps_for_precise_control(train):
    # The noise alone costs about 1.6, and a critic from the start reaches only -11.
    run = train("env.max_steps=40", "budget.env_steps=200000", "seed=100", env=Oven)
    assert run.result["test"]["mean"] > -2.5
