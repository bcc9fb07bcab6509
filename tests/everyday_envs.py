"""Envs with the habits that real ones have, for `env.id=tests.everyday_envs:Name-v0`."""

import random

import gymnasium
import numpy as np
from gymnasium import spaces


def own(name, **arguments):
    keys = [f"env.kwargs.{key}={value}" for key, value in arguments.items()]
    return ["env=gym", f"env.id=tests.everyday_envs:{name}-v0", *keys]


class Lift(gymnasium.Env):
    """Ride to floor 0 from up to two floors away, at -1 a step. At best that is worth -1.5."""

    action_space = spaces.Discrete(2)
    shared = np.zeros(1)

    def __init__(
        self,
        dtype="float64",
        bounds=None,
        zero=0,
        unit=1,
        chance="own",
        boxed=False,
        buttons=None,
        gauge=None,
        constant=None,
    ):
        self.zero, self.unit, self.chance, self.boxed = zero, unit, chance, boxed
        self.buttons, self.gauge = buttons or {0: -1, 1: 1}, gauge
        self.extra = [] if constant is None else [constant]
        whole = np.dtype(dtype).kind in "iu"
        widest = (np.iinfo(dtype).min, np.iinfo(dtype).max) if whole else (-np.inf, np.inf)
        self.observation_space = spaces.Box(*(bounds or widest), (1 + len(self.extra),), dtype)
        self.floor = Lift.shared if chance == "shared" else np.zeros(1)
        self.private = np.random.default_rng(1)

    def look(self):
        value = self.zero + self.unit * self.floor[0]
        value = float(self.gauge) if self.gauge and self.floor[0] == 3 else value
        return np.array([value, *self.extra], self.observation_space.dtype)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        sources = {"numpy": np.random, "python": random, "private": self.private}
        self.floor[0] = sources.get(self.chance, self.np_random).choice([-2, -1, 1, 2])
        return self.look(), {}

    def step(self, action):
        self.floor[0] = np.clip(self.floor[0] + self.buttons.get(int(action), 0), -3, 3)
        return self.look(), np.float32([-1]) if self.boxed else -1, not self.floor[0], False, {}


class Toss(gymnasium.Env):
    """Call a coin of which nothing is known, drawn in a way that ignores the seed."""

    observation_space, action_space = spaces.Box(0, 1, (1,), float), spaces.Discrete(2)

    def __init__(self, stored=False):
        self.draws, self.stored, self.turn = np.random.default_rng(7), stored, 0
        self.record = self.draws.random((3001, 2))

    def reset(self, *, seed=None, options=None):
        self.turn += 1
        self.pair = self.record[self.turn % 3001] if self.stored else self.draws.random(2)
        return self.pair[:1], {}

    def step(self, action):
        return self.pair[:1], float(action == (self.pair[1] > 0.5)), True, False, {}


class Shelf(gymnasium.Env):
    """Take item 0, 1 or 2, which pays its number. Item 2 is there on every other step."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(3)

    def info(self):
        return {"action_mask": np.array([1, 1, self.stocked])}

    def reset(self, *, seed=None, options=None):
        self.stocked = 0
        return 0, self.info()

    def step(self, action):
        assert action < 2 or self.stocked
        self.stocked = 1 - self.stocked
        return self.stocked, float(action), False, False, self.info()


class Basket(gymnasium.Env):
    """Take three items, each at most once. Item i pays i, so of five the best legal score is 9."""

    def __init__(self, items=5, where="observation"):
        self.items, self.where, self.action_space = items, where, spaces.Discrete(items)
        count = spaces.Box(0, 3, (1,))
        both = spaces.Dict(taken=count, action_mask=spaces.MultiBinary(items))
        self.observation_space = both if where == "observation" else count

    def view(self):
        taken, mask = np.float32([self.taken]), {"action_mask": self.free.copy()}
        return ({"taken": taken} | mask, {}) if self.where == "observation" else (taken, mask)

    def reset(self, *, seed=None, options=None):
        self.taken, self.free = 0, np.ones(self.items, np.int8)
        return self.view()

    def step(self, action):
        assert self.free[action]
        self.free[action], self.taken = 0, self.taken + 1
        observation, info = self.view()
        return observation, float(action), self.taken == 3, False, info


class SharedCounter(gymnasium.Env):
    """Counts to nine, in a variable that all of its copies share."""

    observation_space, action_space, count = spaces.Box(0, 99, (1,)), spaces.Discrete(2), 0

    def reset(self, *, seed=None, options=None):
        SharedCounter.count = 0
        return np.float32([0]), {}

    def step(self, action):
        SharedCounter.count += 1
        return np.float32([self.count]), float(action), self.count >= 9, False, {}


class AskedShelf(Shelf):
    def info(self):
        return {}

    def action_masks(self):
        return [True, True, bool(self.stocked)]


def tripled_lift():
    return gymnasium.wrappers.TransformReward(Lift(), lambda reward: 3 * reward)


gymnasium.register("Lift-v0", Lift, max_episode_steps=8)
gymnasium.register("TripledLift-v0", tripled_lift, max_episode_steps=8)
gymnasium.register("Toss-v0", Toss)
gymnasium.register("Basket-v0", Basket)
gymnasium.register("SharedCounter-v0", SharedCounter)
gymnasium.register("Shelf-v0", Shelf, max_episode_steps=4)
gymnasium.register("AskedShelf-v0", AskedShelf, max_episode_steps=4)
