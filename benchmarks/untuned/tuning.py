"""The half of the benchmark on which defaults are chosen."""

import gymnasium
import numpy as np
from gymnasium import spaces


def box(low, high):
    return spaces.Box(np.float32(low), np.float32(high))


class Battery(gymnasium.Env):
    """Wait, buy or sell a unit at a wandering price. A mask forbids what the charge rules out."""

    horizon = 48
    observation_space, action_space = box([0, 0], [100, 4]), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.price, self.charge = self.np_random.uniform(30, 70), 0
        return self.observe(), self.info()

    def observe(self):
        return np.array([self.price, self.charge], np.float32)

    def info(self):
        return {"action_mask": np.array([1, self.charge < 4, self.charge > 0], np.int8)}

    def step(self, action):
        bought = (0, 1, -1)[action]
        self.charge += bought
        reward = -bought * self.price - abs(bought)
        self.price = min(max(25 + self.price / 2 + self.np_random.normal(0, 15), 0), 100)
        return self.observe(), reward, False, False, self.info()

    @staticmethod
    def reference(observation, fair=55, slope=4, gap=2):
        price, charge = observation
        worth = fair - slope * charge
        if price < worth - gap and charge < 4:
            return 1
        return 2 if price > worth + gap and charge > 0 else 0


class Fishery(gymnasium.Env):
    """Catch a share of a stock that grows back. The episode ends if the stock collapses."""

    horizon = 40
    observation_space, action_space = box([0], [15_000]), box([0], [0.5])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tonnes = self.np_random.uniform(2000, 9000)
        return np.array([self.tonnes], np.float32), {}

    def step(self, action):
        catch = float(action[0]) * self.tonnes
        left = self.tonnes - catch
        growth = 0.3 * left * (1 - left / 10_000)
        self.tonnes = min((left + growth) * self.np_random.lognormal(0, 0.05), 15_000)
        return np.array([self.tonnes], np.float32), catch, self.tonnes < 1000, False, {}

    @staticmethod
    def reference(observation, spared=4700):
        return np.clip(1 - spared / observation, 0, 0.5)


class Linear(gymnasium.Env):
    """One step: answer a number with two bounded ones that are linear in it."""

    horizon = 1
    observation_space, action_space = box([0], [10]), box([0, -5], [1, 5])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.number = np.array([self.np_random.uniform(0, 10)], np.float32)
        return self.number.copy(), {}

    def step(self, action):
        first, second = (action - self.reference(self.number)).tolist()
        return self.number.copy(), -(first**2) - (second / 10) ** 2, True, False, {}

    @staticmethod
    def reference(observation):
        number = float(observation[0])
        return np.array([number / 10, 4 - 0.8 * number])


class Maze(gymnasium.Env):
    """Only the goal pays, and one move in ten the wind blows the walker south instead."""

    horizon = 40
    # Walls, the goal, and in each other cell the first move of a shortest path.
    cells = ("EES#S", "N#S#S", "N#EES", "N###S", "NW#GW")
    observation_space, action_space = spaces.MultiDiscrete([5, 5]), spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, self.column = 0, 0
        return np.array([0, 0]), {}

    def step(self, action):
        blown = self.np_random.random() < 0.1
        down, right = ((-1, 0), (0, 1), (1, 0), (0, -1))[2 if blown else action]
        row, column = self.row + down, self.column + right
        if 0 <= row < 5 and 0 <= column < 5 and self.cells[row][column] != "#":
            self.row, self.column = row, column
        won = self.cells[self.row][self.column] == "G"
        return np.array([self.row, self.column]), float(won), won, False, {}

    @classmethod
    def reference(cls, observation):
        return "NESW".index(cls.cells[observation[0]][observation[1]])


class Queue(gymnasium.Env):
    """Two switches: whether to admit customers, and whether to pay for a second server."""

    horizon = 100
    observation_space, action_space = spaces.Discrete(16), spaces.MultiBinary(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.waiting = int(self.np_random.integers(16))
        return self.waiting, {}

    def step(self, action):
        admit, hire = map(int, action)
        served = min(self.waiting, int(self.np_random.binomial(1 + hire, 0.5)))
        arrived = admit * int(self.np_random.poisson(0.9))
        self.waiting = min(self.waiting - served + arrived, 15)
        return self.waiting, 5 * served - 1.2 * hire - 0.25 * self.waiting, False, False, {}

    @staticmethod
    def reference(observation, full=5, busy=2):
        return np.array([observation < full, observation >= busy], np.int8)


class Tanks(gymnasium.Env):
    """A pump fills one tank, which drains into a second. Hold the second at a given level."""

    horizon = 100
    observation_space, action_space = box([0, 0, 0.2], [1, 1, 0.6]), box([0], [12])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.upper, self.lower, self.goal = self.np_random.uniform([0, 0, 0.2], 0.6).tolist()
        return self.observe(), {}

    def observe(self):
        return np.array([self.upper, self.lower, self.goal], np.float32)

    def step(self, action):
        between, out = 0.08 * self.upper**0.5, 0.08 * self.lower**0.5
        self.upper = min(max(self.upper + 0.01 * float(action[0]) - between, 0), 1)
        self.lower = min(max(self.lower + between - out, 0), 1)
        return self.observe(), -abs(self.lower - self.goal) / 100, False, False, {}

    @staticmethod
    def reference(observation, first=60, second=200):
        upper, lower, goal = observation
        return np.clip([8 * goal**0.5 + first * (goal - upper) + second * (goal - lower)], 0, 12)


ENVS = Battery, Fishery, Linear, Maze, Queue, Tanks
