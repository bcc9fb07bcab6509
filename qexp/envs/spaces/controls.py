"""Actions that are arrays: Box, MultiDiscrete and MultiBinary. Each number in one is a control."""

import functools
import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from qexp.core.arrays import Array
from qexp.core.errors import InputError

MAX_CONTROLS = 256
MAX_CONTROL_VALUES = 1024
# Many environments write "no bound" as the largest float32.
_UNBOUNDED = 1e30
Bounds = tuple[float | None, float | None]
GymSpace = spaces.Space[Any]
ARRAY_SPACES = spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary


def bounds_of(space: Any, index: tuple[int, ...]) -> Bounds:
    """Return the lowest and highest value of one number of an array space, or None if unbounded."""
    if isinstance(space, spaces.MultiBinary):
        return 0.0, 1.0
    if isinstance(space, spaces.MultiDiscrete):
        first = float(space.start[index])
        return first, first + float(space.nvec[index]) - 1
    # Through text, so that float32's 0.07 stays 0.07 and its range stays symmetric.
    low, high = (float(str(side[index] * 1)) for side in (space.low, space.high))
    return (low if abs(low) < _UNBOUNDED else None), (high if abs(high) < _UNBOUNDED else None)


@dataclass(frozen=True)
class Control:
    """One number of an action, such as a force or a switch."""

    name: str
    low: float | None
    high: float | None
    discrete: bool
    #: The name of each whole value, if they have names.
    labels: tuple[str, ...] | None = None

    def in_words(self, value: float) -> str:
        return f"{self.name} {self.labels[int(value)] if self.labels else f'{value + 0.0:.6g}'}"

    def values(self, levels: int) -> list[float]:
        """Return each whole value or, if it is continuous, `levels` evenly spaced ones."""
        if self.low is None or self.high is None:
            return []
        count = int(self.high - self.low) + 1 if self.discrete else levels
        return [float(f"{value:.12g}") for value in np.linspace(self.low, self.high, count)]


@dataclass(frozen=True)
class Controls:
    """The layout of an action that is an array."""

    parts: tuple[Control, ...]
    shape: tuple[int, ...]
    dtype: str
    #: How many values each continuous control has, where a finite choice is needed.
    levels: int
    #: Whether the user asked for that many, and so for a finite choice where a policy offers both.
    levels_asked: bool = False

    @property
    def names(self) -> list[str]:
        return [part.name for part in self.parts]

    @property
    def continuous(self) -> bool:
        return not any(part.discrete for part in self.parts)

    @property
    def combinations(self) -> int:
        """The size of the finite choice. It is 0 if a control has no bounds."""
        return math.prod(len(part.values(self.levels)) for part in self.parts)

    def with_levels(self, levels: int | None) -> "Controls":
        """Return the controls with the number of levels that the user asked for, if any."""
        return replace(self, levels=levels, levels_asked=True) if levels else self

    @functools.cached_property
    def choices(self) -> Array:
        """Every combination of values, as [choice, control]."""
        return np.array([*itertools.product(*(part.values(self.levels) for part in self.parts))])

    def interpolated(self, values: Array, rows: Array) -> Array:
        """Interpolate `values` [state, choice] at `rows` [candidate, state, control].

        Along each control they follow Lagrange's polynomial through its levels.
        """
        result = values.T[:, None, :]
        for part, column in zip(self.parts, np.moveaxis(rows, -1, 0), strict=True):
            levels = part.values(self.levels)
            shares = (
                math.prod((column - other) / (own - other) for other in levels if other != own)
                for own in levels
            )
            by_level = result.reshape(len(levels), -1, *result.shape[1:])
            result = sum(map(np.multiply, shares, by_level))
        between: Array = result[0]
        return between

    def in_words(self, row: Array) -> str:
        return ", ".join(map(Control.in_words, self.parts, row))


def controls_of(space: GymSpace, levels: int) -> Controls:
    """List the controls of an action space that is an array, and refuse any other space."""
    if not isinstance(space, ARRAY_SPACES):
        raise InputError(
            f"qexp cannot choose {type(space).__name__} actions. Wrap the env so that it takes "
            "Discrete, Box, MultiDiscrete or MultiBinary ones."
        )
    if not 1 <= math.prod(space.shape) <= MAX_CONTROLS:
        raise InputError(
            f"Actions of shape {space.shape} are past the limit of 1 to {MAX_CONTROLS} numbers. "
            "Wrap the env so that it takes fewer."
        )
    parts = tuple(_control(space, index) for index in np.ndindex(space.shape))
    return Controls(parts, space.shape, str(space.dtype), levels)


def _control(space: Any, index: tuple[int, ...]) -> Control:
    name = "a" + "_".join(map(str, index))
    low, high = bounds_of(space, index)
    if np.dtype(space.dtype).kind == "f":
        return Control(name, low, high, discrete=False)
    if low is None or high is None or high - low >= MAX_CONTROL_VALUES:
        raise InputError(
            f"The action's number {name} has over {MAX_CONTROL_VALUES:,} whole values, which is "
            "the limit. Wrap the env so that it takes a Box of floats."
        )
    return Control(name, low, high, discrete=True)
