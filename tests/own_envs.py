"""Environments as a user would write them, for `env.id=tests.own_envs:Name-v0`."""

import copy

import gymnasium
import numpy as np
from gymnasium import spaces

BOX = spaces.Box(-1, 1, (2,))
# Each space, with the test that gives away the rewarded action.
SPACES = {
    "box": (BOX, lambda x: x[1] > 0.3),
    "unbounded": (spaces.Box(-np.inf, np.inf, (2, 2)), lambda x: x[1, 0] > 0),
    "wide": (spaces.Box(-1, 1, (40,)), lambda x: x[31] > 0),
    "discrete": (spaces.Discrete(6, start=-2), lambda x: x >= 2),
    "multidiscrete": (spaces.MultiDiscrete([3, 4], start=[1, 5]), lambda x: x[1] >= 7),
    "multibinary": (spaces.MultiBinary(3), lambda x: x[0] != x[2]),
    "tuple": (spaces.Tuple([spaces.Discrete(2), BOX]), lambda x: x[0] == 1),
    "dict": (
        spaces.Dict(door=spaces.Discrete(2), at=spaces.Tuple([BOX])),
        lambda x: x["at"][0][1] > 0,
    ),
    "image": (spaces.Box(0, 255, (8, 8, 3), np.uint8), None),
    "text": (spaces.Text(4), None),
}


class Guess(gymnasium.Env):
    """Pays 1 for the right one of the actions 5 and 6, and never ends by itself."""

    def __init__(self, space="box", fault=None):
        self.observation_space = copy.deepcopy(SPACES[space][0])
        self.action_space = spaces.Discrete(2, start=5)
        self.space, self.fault = space, fault

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.shown = self.observation_space.sample()
        return self.shown, {}

    def step(self, action):
        assert action in self.action_space
        if self.fault == "raises":
            raise RuntimeError("the pump broke")
        reward = float(action - 5 == SPACES[self.space][1](self.shown))
        self.shown = self.observation_space.sample()
        if self.fault == "observation":
            self.shown[0] = np.nan
        return self.shown, np.nan if self.fault == "reward" else reward, False, False, {}


gymnasium.register("Guess-v0", "tests.own_envs:Guess")
GUESS = ["env=gym", "env.id=tests.own_envs:Guess-v0"]
