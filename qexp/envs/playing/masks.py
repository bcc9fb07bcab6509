"""Action masks, by which an env says which actions it allows at the moment.

A mask has a truth value for each action. None stands for one that allows them all.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.playing.env_factory import Env, is_builtin
from qexp.envs.spaces.space import MASK_KEY, Space


def read_mask(observation: Any, given: Any, space: Space) -> Array | None:
    """Read the action mask that goes with an observation.

    Args:
        observation: It is searched for a mask if `given` has none.
        given: A mask, an `info` that may hold one, or None.
        space: The space whose actions the mask must fit.

    Returns:
        The mask, or None if there is none.

    Raises:
        ValueError: The mask does not fit. The text continues "an action mask that".
    """
    given = given.get(MASK_KEY) if isinstance(given, dict) else given
    if given is None and space.shows_mask:
        given = observation.get(MASK_KEY) if hasattr(observation, "get") else None
    if given is None:
        return None
    if space.controls is not None:
        raise ValueError("qexp cannot follow unless a wrapper makes its actions one Discrete")
    mask = np.array(given, bool).ravel()
    if len(mask) != len(space.actions):
        raise ValueError(f"has {len(mask)} entries for {len(space.actions)} actions")
    if not mask.any():
        raise ValueError("allows no action")
    return mask


def mask_source(env: Env, space: Space) -> Callable[[Any, Any], Array | None] | None:
    """Return a function from an observation and `info` to the mask, if the env may have one."""
    if env.has_wrapper_attr("action_masks"):
        if callable(method := env.get_wrapper_attr("action_masks")):
            return lambda observation, _: read_mask(observation, method(), space)
    # Taxi's mask is only a hint: its task is to learn what not to do.
    elif is_builtin(env.unwrapped) and (is_builtin(env) or hasattr(env.unwrapped, MASK_KEY)):
        return (lambda seen, _: read_mask(seen, None, space)) if space.shows_mask else None
    return lambda observation, info: read_mask(observation, info, space)


def masked(values: Array, masks: Array | None, lowest: float = -np.inf) -> Array:
    """Return `values` [row, action] with `lowest` in the place of each forbidden action's."""
    return values if masks is None else np.where(masks, values, lowest)


def first_allowed(actions: Array, masks: Array, preferences: Array | None = None) -> Array:
    """Replace each forbidden action by the most preferred allowed one, or else the first."""
    ranks = masks if preferences is None else masked(preferences, masks)
    return np.where(masks[np.arange(len(masks)), actions], actions, ranks.argmax(axis=1))
