"""An env with a compiled step: hold a boat at a buoy in gusts, with a continuous throttle."""

import gymnasium
import numpy as np

from qexp.extend import CompiledStep


def move(state, action, constants, rng):
    """The same as Boat.step, on an array that holds the observation."""
    drag, gusts = constants
    state[1] += 0.1 * (action[0] - drag * state[1] + rng.uniform(-gusts, gusts))
    state[0] += 0.1 * state[1]
    return 1 - abs(state[0]), abs(state[0]) > 2


class Boat(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-3, 3, (2,))
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, drag=0.5, gusts=0.4):
        self.drag, self.gusts = drag, gusts

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.speed = self.np_random.uniform(-1, 1, 2)
        return np.float32([self.place, self.speed]), {}

    def step(self, action):
        gust = self.np_random.uniform(-self.gusts, self.gusts)
        self.speed += 0.1 * (float(action[0]) - self.drag * self.speed + gust)
        self.place += 0.1 * self.speed
        lost = bool(abs(self.place) > 2)
        return np.float32([self.place, self.speed]), 1 - abs(self.place), lost, False, {}

    def compiled_step(self):
        return CompiledStep(move, constants=[self.drag, self.gusts])


gymnasium.register("Boat-v0", Boat, max_episode_steps=200)
