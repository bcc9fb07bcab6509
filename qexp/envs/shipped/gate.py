"""A point mass that must pass a gate in a wall, after Klink et al. (NeurIPS 2020)."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from qexp.core.arrays import Array
from qexp.envs.playing.own_twin import CompiledStep
from qexp.envs.shipped.shipped_env import ShippedEnv, StepResult

ROOM, START_Y, GOAL_Y, NEAR = 4.0, 3.0, -3.0, 0.25
MAX_FORCE, GAIN, NOISE = 10.0, 1.5, 0.05
TICKS, TICK, STEP_LIMIT = 10, 0.01, 100


def _step(state: Array, action: Array, constants: Array, rng: Any) -> tuple[float, bool]:
    """The wall lies along y = 0. The constants are the gate's position and width, and friction."""
    position, width, friction = constants
    x, speed_x, y, speed_y = state
    crashed = False
    push_x = GAIN * min(max(action[0], -MAX_FORCE), MAX_FORCE)
    push_y = GAIN * min(max(action[1], -MAX_FORCE), MAX_FORCE)
    for _ in range(TICKS):
        next_x = min(max(x + TICK * speed_x, -ROOM), ROOM)
        next_y = min(max(y + TICK * speed_y, -ROOM), ROOM)
        speed_x += TICK * (push_x - friction * speed_x + rng.normal(0.0, NOISE))
        speed_y += TICK * (push_y - friction * speed_y + rng.normal(0.0, NOISE))
        if (y < 0) != (next_y < 0):
            crossing = x + (next_x - x) * y / (y - next_y)
            if abs(crossing - position) > width / 2:
                x, speed_x, y, speed_y, crashed = crossing, 0.0, 0.0, 0.0, True
                break
        x, y = next_x, next_y
    state[:] = x, speed_x, y, speed_y
    return math.exp(-0.6 * math.hypot(x, y - GOAL_Y)), crashed


class NarrowGate(ShippedEnv):
    """Each step pays more the nearer the goal is. Hitting the wall ends the episode."""

    feature_names = ["x", "x speed", "y", "y speed"]  # noqa: RUF012
    action_names = ["x force", "y force"]  # noqa: RUF012

    def __init__(
        self,
        position: float = 2.5,
        width: float = 0.5,
        friction: float = 0.0,
        max_steps: int | None = None,
    ) -> None:
        bounds = np.array([ROOM, np.inf, ROOM, np.inf])
        self.observation_space = spaces.Box(-bounds, bounds, dtype=np.float64)
        self.action_space = spaces.Box(-MAX_FORCE, MAX_FORCE, (2,), np.float32)
        self.step_limit = max_steps or STEP_LIMIT
        self._constants = np.array([position, width, friction])

    def _start_episode(self) -> Array:
        self._state = np.array([0, 0, START_Y, 0])
        return self._state.copy()

    def step(self, action: Array) -> StepResult:
        force = np.asarray(action, float)
        reward, crashed = _step(self._state, force, self._constants, self.np_random)
        info = {"success": math.hypot(self._state[0], self._state[2] - GOAL_Y) < NEAR}
        return self._state.copy(), reward, crashed, self._count_step(), info

    def compiled_step(self) -> CompiledStep:
        return CompiledStep(_step, self._constants.tolist())
