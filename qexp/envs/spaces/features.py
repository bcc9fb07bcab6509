"""Listing the features of a Gymnasium observation space."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from qexp.core.errors import InputError
from qexp.envs.spaces.controls import bounds_of
from qexp.envs.spaces.space import MAX_FEATURES, Feature


def _integer(name: str, path: tuple[int | str, ...], first: int, count: int) -> Feature:
    low, high = float(first), float(first + count - 1)
    return Feature(name, path, low, high, discrete=True, usual=(low, high))


def features_of(space: spaces.Space[Any], path: tuple[int | str, ...] = ()) -> Iterator[Feature]:
    def name(index: tuple[int, ...] = ()) -> str:
        parts = (*path, *index)
        named = bool(parts) and isinstance(parts[0], str)
        return ("" if named else "x") + "_".join(map(str, parts)) if parts else "state"

    if math.prod(space.shape or ()) > MAX_FEATURES:
        raise InputError(
            f"Observations of shape {space.shape} are an image or too large (the limit is "
            f"{MAX_FEATURES} numbers). Wrap the env so that it gives a short list of features."
        )
    if isinstance(space, spaces.Discrete):
        yield _integer(name(), path, int(space.start), int(space.n))
    elif isinstance(space, spaces.MultiDiscrete):
        for index in np.ndindex(space.shape):
            first, count = int(space.start[index]), int(space.nvec[index])
            yield _integer(name(index), (*path, *index), first, count)
    elif isinstance(space, spaces.MultiBinary):
        for index in np.ndindex(space.shape):
            yield _integer(name(index), (*path, *index), 0, 2)
    elif isinstance(space, spaces.Box):
        for index in np.ndindex(space.shape):
            yield Feature(name(index), (*path, *index), *_real_bounds(space, index), discrete=False)
    elif isinstance(space, spaces.Tuple):
        for position, part in enumerate(space.spaces):
            yield from features_of(part, (*path, position))
    elif isinstance(space, spaces.Dict):
        usable = [key for key, part in space.spaces.items() if _is_usable(part)]
        if not path and 0 < len(usable) < len(space.spaces):
            others = " or ".join(
                f"{key} ({_obstacle(part)})"
                for key, part in space.spaces.items()
                if key not in usable
            )
            keys = ",".join(map(str, usable))
            raise InputError(
                f"qexp cannot encode the observation's {others}. Leave that out with: "
                f"'env.wrappers=[{{name:FilterObservation,kwargs:{{filter_keys:[{keys}]}}}}]'"
            )
        for key, part in space.spaces.items():
            yield from features_of(part, (*path, key))
    else:
        raise InputError(
            f"qexp cannot encode {type(space).__name__} observations. Wrap the env so that it "
            "gives Box, Discrete, MultiDiscrete, MultiBinary, Tuple or Dict."
        )


def _real_bounds(box: spaces.Box, index: tuple[int, ...]) -> tuple[float | None, float | None]:
    """A type's own limits say nothing about the values. An unsigned type's 0 does."""
    low, high = bounds_of(box, index)
    if box.dtype is None or box.dtype.kind == "b":
        return low, high
    dtype: Any = box.dtype
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    at_least, at_most = box.low[index] == limits.min != 0, box.high[index] == limits.max
    return None if at_least else low, None if at_most else high


def _is_usable(space: spaces.Space[Any]) -> bool:
    try:
        return bool(list(features_of(space)))
    except InputError:
        return False


def _obstacle(space: spaces.Space[Any]) -> str:
    size = math.prod(space.shape or ())
    return f"{size} numbers; the limit is {MAX_FEATURES}" if size > MAX_FEATURES else "no number"


def split_digits(whole: Feature, digits: dict[str, int]) -> list[Feature]:
    """Read one Discrete number as several features, such as row and column."""
    if not whole.discrete or math.prod(digits.values()) != whole.count:
        raise InputError(
            f"env.digits {digits} does not multiply to the env's number of states. "
            "Correct it, or set env.digits=null."
        )
    place, features = whole.count, []
    for name, count in digits.items():
        place //= count
        digit = (int(whole.usual[0]), place)
        features.append(replace(_integer(name, whole.path, 0, count), digit=digit))
    return features
