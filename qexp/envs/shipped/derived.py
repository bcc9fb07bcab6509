"""Recomputing what Gymnasium's control tasks derive from their attributes when they are made."""

from typing import Any

import numpy as np
from gymnasium import spaces

from qexp.core.arrays import Data


def control_task(env: object) -> str:
    """Return the class name of a control task of Gymnasium's own, and "" for any other env."""
    kind = type(env)
    return kind.__name__ if kind.__module__.startswith("gymnasium.envs.classic_control.") else ""


def _box(high: list[float], low: list[float] | None = None) -> spaces.Box:
    """Make a box, which is symmetric about zero unless `low` is given."""
    return spaces.Box(np.array(low or np.negative(high), np.float32), np.array(high, np.float32))


def derive_constants(env: Any, changed: Data) -> None:
    """Update the derived attributes to match the `changed` ones, which stay as they are."""
    match name := control_task(env):
        case "CartPoleEnv":
            high = [2 * env.x_threshold, np.inf, 2 * env.theta_threshold_radians, np.inf]
            derived = {
                "total_mass": env.masspole + env.masscart,
                "polemass_length": env.masspole * env.length,
                "observation_space": _box(high),
            }
        case "MountainCarEnv" | "Continuous_MountainCarEnv":
            low, high = [env.min_position, -env.max_speed], [env.max_position, env.max_speed]
            derived = {"observation_space": _box(high, low)}
            if name != "MountainCarEnv":
                derived["action_space"] = _box([env.max_action], [env.min_action])
        case "PendulumEnv":
            derived = {
                "observation_space": _box([1, 1, env.max_speed]),
                "action_space": _box([env.max_torque]),
            }
        case "AcrobotEnv":
            derived = {"observation_space": _box([1, 1, 1, 1, env.MAX_VEL_1, env.MAX_VEL_2])}
        case _:
            return
    vars(env).update({key: value for key, value in derived.items() if key not in changed})
