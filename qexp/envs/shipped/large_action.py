"""Sallans and Hinton's task (JMLR 5, 2004), which has too many actions to list."""

import numpy as np
from gymnasium import spaces

from qexp.core.arrays import Array
from qexp.envs.shipped.shipped_env import ShippedEnv, StepResult


class LargeAction(ShippedEnv):
    """An episode is one step from a random state.

    Each key is a random state with a random action. The reward is the number of bits that agree
    with the action of the nearest key, which is the first of those that are equally near.
    """

    def __init__(
        self,
        state_bits: int = 12,
        action_bits: int = 40,
        keys: int = 13,
        task_seed: int = 0,
        max_steps: int = 1,
    ) -> None:
        self.step_limit = max_steps
        rng = np.random.default_rng(task_seed)
        self.key_states = rng.integers(2, size=(keys, state_bits), dtype=np.int8)
        self.key_actions = rng.integers(2, size=(keys, action_bits), dtype=np.int8)
        self.observation_space = spaces.MultiBinary(state_bits)
        self.action_space = spaces.MultiBinary(action_bits)
        self.state: Array = self.key_states[0]

    def _start_episode(self) -> Array:
        self.state = self.np_random.integers(2, size=len(self.state), dtype=np.int8)
        return self.state.copy()

    def step(self, action: Array) -> StepResult:
        nearest = (self.key_states != self.state).sum(axis=1).argmin()
        reward = float(np.count_nonzero(self.key_actions[nearest] == action))
        return self._start_episode(), reward, True, False, {}
