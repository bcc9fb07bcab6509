"""The half of the benchmark on which nothing is chosen."""

import math

import gymnasium
import numpy as np
from gymnasium import spaces

from benchmarks.untuned.tuning import box


class Dosing(gymnasium.Env):
    """Keep a drug's level in the blood near 10. It is absorbed slowly, and 20 ends the episode."""

    horizon = 48
    observation_space, action_space = box([0, 0], [40, 30]), box([0], [6])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.gut, self.blood = 0.0, self.np_random.uniform(0, 8)
        self.clearance = self.np_random.uniform(0.1, 0.2)
        return np.array([self.gut, self.blood], np.float32), {}

    def step(self, action):
        self.gut += float(action[0])
        absorbed = self.gut * self.np_random.uniform(0.25, 0.35)
        self.gut -= absorbed
        self.blood += absorbed - self.clearance * self.blood
        toxic = self.blood > 20
        reward = -10.0 if toxic else math.exp(-(((self.blood - 10) / 3) ** 2))
        return np.array([self.gut, self.blood], np.float32), reward, toxic, False, {}

    @staticmethod
    def reference(observation, base=1.5, first=1, second=3):
        gut, blood = observation
        return np.clip([base + first * (3.5 - gut) + second * (10 - blood)], 0, 6)


class Inventory(gymnasium.Env):
    """Order 0 to 4 cases of three for a random demand. Deliveries and storage cost money."""

    horizon = 30
    observation_space, action_space = spaces.Discrete(21), spaces.Discrete(5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = int(self.np_random.integers(11))
        return self.stock, {}

    def step(self, action):
        ordered = 3 * int(action)
        self.stock = min(self.stock + ordered, 20)
        sold = min(self.stock, int(self.np_random.poisson(4)))
        self.stock -= sold
        reward = 10 * sold - 4 * ordered - 8 * (ordered > 0) - self.stock
        return self.stock, float(reward), False, False, {}

    @staticmethod
    def reference(observation, low=3, full=9):
        return min(round((full - observation) / 3), 4) if observation < low else 0


class Machine(gymnasium.Env):
    """Run a machine that wears with its load, or replace it before it breaks down."""

    horizon = 60
    observation_space = spaces.Dict({"load": spaces.Discrete(3), "wear": box([0], [10])})
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.wear = self.np_random.uniform(0, 5)
        return self.next_job(), {}

    def next_job(self):
        self.load = int(self.np_random.integers(3))
        return {"load": self.load, "wear": np.array([self.wear], np.float32)}

    def step(self, action):
        cost = 0.0
        if action == 1:
            self.wear, cost = 0.0, 1500.0
        self.wear += self.np_random.exponential(0.3 * (1 + self.load))
        cost += 40 * self.wear
        if self.wear > 10:
            self.wear, cost = 0.0, cost + 8000
        return self.next_job(), -cost, False, False, {}

    @staticmethod
    def reference(observation, worn=6, per_load=0.5):
        return int(observation["wear"][0] + per_load * observation["load"] > worn)


class Parking(gymnasium.Env):
    """Reverse, coast or drive until the car rests in the bay. Leaving the street is a crash."""

    horizon = 100
    observation_space, action_space = box([-12, -5], [12, 5]), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.speed = self.np_random.uniform([-8, -1], [8, 1]).tolist()
        return np.array([self.place, self.speed], np.float32), {}

    def step(self, action):
        self.speed = min(max(self.speed + 0.3 * (int(action) - 1), -5), 5)
        self.place += 0.2 * self.speed
        parked, crashed = abs(self.place) < 0.5 and abs(self.speed) < 0.5, abs(self.place) > 11
        reward = 10.0 * parked - 20.0 * crashed - 0.1 - 0.01 * abs(self.place)
        return np.array([self.place, self.speed], np.float32), reward, parked or crashed, False, {}

    @staticmethod
    def reference(observation, braking=0.41):
        place, speed = observation
        return 0 if place + braking * speed * abs(speed) > 0 else 2


class Routing(gymnasium.Env):
    """Give each parcel to a free courier, or to the post. The mask tells who is out on a trip."""

    horizon = 50
    observation_space, action_space = box([0, 0, 0, 0], [1, 1, 1, 1]), spaces.Discrete(4)
    fees, returns = (0.3, 0.6, 1.0), (0.6, 0.4, 0.25)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.free = [True] * 3
        return self.next_parcel(), {}

    def action_masks(self):
        return np.array([True, *self.free])

    def next_parcel(self):
        self.worth = self.np_random.random() ** 2
        return np.array([self.worth, *self.free], np.float32)

    def step(self, action):
        reward = 0.0
        if action:
            reward, self.free[action - 1] = self.fees[action - 1] * self.worth - 0.05, False
        back = self.np_random.random(3) < self.returns
        self.free = [bool(free or came) for free, came in zip(self.free, back, strict=True)]
        return self.next_parcel(), reward, False, False, {}

    @staticmethod
    def reference(observation, third=0.4, second=0.2, first=0.19):
        bars = (3, third), (2, second), (1, first)
        return next((who for who, bar in bars if observation[who] and observation[0] > bar), 0)


class Thermostat(gymnasium.Env):
    """Switch a heater and a cooler, so that a room stays near 21 degrees as the weather drifts."""

    horizon = 96
    observation_space, action_space = box([-np.inf] * 2, [np.inf] * 2), spaces.MultiBinary(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.room, self.outside = self.np_random.uniform([15, 5], [27, 35]).tolist()
        return np.array([self.room, self.outside], np.float32), {}

    def step(self, action):
        heat, cool = map(int, action)
        self.outside += self.np_random.normal(0, 0.3)
        self.room += 0.04 * (self.outside - self.room) + heat - cool
        reward = -abs(self.room - 21) - 0.3 * (heat + cool)
        return np.array([self.room, self.outside], np.float32), reward, False, False, {}

    @staticmethod
    def reference(observation, band=0.5):
        room, outside = observation
        error = room + 0.04 * (outside - room) - 21
        return np.array([error < -band, error > band], np.int8)


ENVS = Dosing, Inventory, Machine, Parking, Routing, Thermostat
