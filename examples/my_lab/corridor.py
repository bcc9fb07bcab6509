"""An env: drift along a corridor, and stay near its middle."""

import gymnasium
import numpy as np


class Corridor(gymnasium.Env):
    def __init__(self, wind=0.02):
        self.wind = wind
        self.observation_space = gymnasium.spaces.Box(-1, 1, (1,))
        self.action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-0.5, 0.5)
        return np.float32([self.place]), {}

    def step(self, action):
        self.place = np.clip(self.place + self.wind + (0.1 if action else -0.1), -1, 1)
        return np.float32([self.place]), float(abs(self.place) < 0.25), False, False, {}


gymnasium.register("Corridor-v0", Corridor, max_episode_steps=20)
