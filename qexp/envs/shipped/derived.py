"""Recomputing what Gymnasium's control tasks derive from their attributes when they are made."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from qexp.core.arrays import Data


def class_name(env: object) -> str:
    """Return "module:Class" for a control task of Gymnasium's own, and "" for any other env."""
    module = type(env).__module__.removeprefix("gymnasium.envs.classic_control.")
    return f"{module}:{type(env).__name__}" if module != type(env).__module__ else ""


def _box(low: list[float], high: list[float]) -> spaces.Box:
    return spaces.Box(np.array(low, np.float32), np.array(high, np.float32))


def _even_box(*high: float) -> spaces.Box:
    return _box([-bound for bound in high], list(high))


def _cartpole(env: Any) -> Data:
    return {
        "total_mass": env.masspole + env.masscart,
        "polemass_length": env.masspole * env.length,
        "observation_space": _even_box(
            2 * env.x_threshold, np.inf, 2 * env.theta_threshold_radians, np.inf
        ),
    }


def _mountaincar(env: Any) -> Data:
    low, high = [env.min_position, -env.max_speed], [env.max_position, env.max_speed]
    return {"observation_space": _box(low, high)}


def _mountaincar_continuous(env: Any) -> Data:
    return _mountaincar(env) | {"action_space": _box([env.min_action], [env.max_action])}


def _pendulum(env: Any) -> Data:
    observations = _even_box(1, 1, env.max_speed)
    return {"observation_space": observations, "action_space": _even_box(env.max_torque)}


def _acrobot(env: Any) -> Data:
    return {"observation_space": _even_box(1, 1, 1, 1, env.MAX_VEL_1, env.MAX_VEL_2)}


_DERIVED: dict[str, Callable[[Any], Data]] = {
    "cartpole:CartPoleEnv": _cartpole,
    "mountain_car:MountainCarEnv": _mountaincar,
    "continuous_mountain_car:Continuous_MountainCarEnv": _mountaincar_continuous,
    "pendulum:PendulumEnv": _pendulum,
    "acrobot:AcrobotEnv": _acrobot,
}


def derive_constants(env: Any, changed: Data) -> None:
    """Update the derived attributes to match the `changed` ones, which stay as they are."""
    if derive := _DERIVED.get(class_name(env)):
        vars(env).update({key: value for key, value in derive(env).items() if key not in changed})
