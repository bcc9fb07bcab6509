"""Environments as a user would write them, for `env.id=tests.own_envs:Name-v0`."""

import copy
import time

import gymnasium
import numpy as np
from gymnasium import spaces

from qexp.extend import CompiledStep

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
    "image": (spaces.Box(0, 255, (32, 32, 3), np.uint8), None),
    "text": (spaces.Text(4), None),
}


class Guess(gymnasium.Env):
    """Pays 1 for the right one of the actions 5 and 6, and never ends by itself."""

    def __init__(self, space="box", fault=None, sound_steps=0):
        self.observation_space = copy.deepcopy(SPACES[space][0])
        self.action_space = spaces.Discrete(2, start=5)
        self.space, self.fault, self.sound_steps = space, fault, sound_steps

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.shown, self.age = self.observation_space.sample(), 0
        return self.shown, {}

    def step(self, action):
        assert action in self.action_space
        self.age += 1
        fault = self.age > self.sound_steps and self.fault
        if fault == "raises":
            raise RuntimeError("the pump broke")
        reward = float(action - 5 == SPACES[self.space][1](self.shown))
        self.shown = self.observation_space.sample()
        if fault == "observation":
            self.shown[0] = np.nan
        return self.shown, np.nan if fault == "reward" else reward, False, False, {}


gymnasium.register("Guess-v0", "tests.own_envs:Guess")
GUESS = ["env=gym", "env.id=tests.own_envs:Guess-v0"]


class Counted(gymnasium.Wrapper):
    """Counts the steps of all its copies."""

    steps = 0

    def step(self, action):
        Counted.steps += 1
        return self.env.step(action)


class Slow(gymnasium.Wrapper):
    def step(self, action):
        time.sleep(0.001)
        return self.env.step(action)


COUNTED = "env.wrappers=[tests.own_envs:Counted]"
ACTIONS = {
    "box": spaces.Box(np.float32([0, -3]), np.float32([2, 5])),
    "matrix": spaces.Box(-1, 1, (2, 1), np.float64),
    "unbounded": spaces.Box(-np.inf, np.inf, (1,)),
    "multidiscrete": spaces.MultiDiscrete([3, 4], start=[-1, 2]),
    "multibinary": spaces.MultiBinary(3),
    "wide": spaces.MultiBinary(12),
    "amounts": spaces.Box(np.array([0, -5]), np.array([20, 3]), dtype=np.int64),
}


class Aim(gymnasium.Env):
    """One step, which pays 0 for the right action. That depends on the observation's sign."""

    observation_space = spaces.Box(-1, 1, (1,))

    def __init__(self, actions="box", slip=0.0):
        self.action_space, self.slip = ACTIONS[actions], slip
        ends = {
            "box": ([0, 1], [2, 5]),
            "multidiscrete": ([-1, 4], [1, 3]),
            "multibinary": ([1, 0, 1], [0, 1, 1]),
            "amounts": ([4, -3], [13, 2]),
            "wide": ([1, 0] * 6, [0, 1] * 6),
        }
        size = np.prod(self.action_space.shape)
        self.targets = np.array(ends.get(actions, ([-1] * size, [1] * size)), float)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = np.float32([self.np_random.choice([-0.5, 0.5])])
        return self.side, {}

    def step(self, action):
        assert self.action_space.contains(action) and action.dtype == self.action_space.dtype
        miss = abs(action.ravel() - self.targets[int(self.side[0] > 0)]).sum()
        return self.side.copy(), -float(miss), True, False, {}


def aim(state, action, constants, rng):
    first = 1 + len(action) * (state[0] > 0)
    return constants[0] - np.abs(action - constants[first : first + len(action)]).sum(), True


class CompiledAim(Aim):
    def compiled_step(self):
        return CompiledStep(aim, [self.slip, *self.targets.ravel()])


gymnasium.register("Aim-v0", Aim)
gymnasium.register("CompiledAim-v0", CompiledAim)
AIM = ["env=gym", "env.id=tests.own_envs:Aim-v0"]
