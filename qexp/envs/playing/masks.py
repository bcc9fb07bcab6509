"""Action masks, by which an env says which actions it allows at the moment."""

from collections.abc import Callable
from typing import Any

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.playing.recipe import Env, is_stock
from qexp.envs.spaces.space import Space


def read_mask(given: Any, space: Space) -> Array | None:
    """From a mask, or from an `info` that may hold one. Raises ValueError with the fault."""
    given = given.get("action_mask") if isinstance(given, dict) else given
    if given is None:
        return None
    if space.controls is not None:
        raise ValueError("qexp cannot follow unless a wrapper makes its actions one Discrete")
    mask = np.asarray(given, bool).ravel()
    if len(mask) != len(space.actions):
        raise ValueError(f"has {len(mask)} entries for {len(space.actions)} actions")
    if not mask.any():
        raise ValueError("allows no action")
    return mask


def mask_source(env: Env, space: Space) -> Callable[[Any], Array | None] | None:
    """What gives the env's mask from its latest `info`."""
    if is_stock(env.unwrapped) and not env.has_wrapper_attr("action_masks"):
        # Taxi's mask is only a hint: its task is to learn what not to do.
        return None if is_stock(env) or hasattr(env.unwrapped, "action_mask") else _from_info(space)
    if not env.has_wrapper_attr("action_masks"):
        return _from_info(space)
    method = env.get_wrapper_attr("action_masks")
    return (lambda _: read_mask(method(), space)) if callable(method) else _from_info(space)


def _from_info(space: Space) -> Callable[[Any], Array | None]:
    return lambda info: read_mask(info, space)


def first_allowed(actions: Array, masks: Array, preferences: Array | None = None) -> Array:
    """Each forbidden action gives way to the allowed one that is preferred most, or is first."""
    ranks = masks if preferences is None else np.where(masks, preferences, -np.inf)
    return np.where(masks[np.arange(len(masks)), actions], actions, ranks.argmax(axis=1))
