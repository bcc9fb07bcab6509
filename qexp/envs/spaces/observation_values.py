"""Reading and checking one observation that a user has given.

`qexp export` copies this file into policy.py, so it uses only the standard library.
"""

import math
from typing import Any


def part_at(path: Any, observation: Any) -> Any:
    """Return the part of an observation that a path of keys and indices leads to."""
    for key in path:
        observation = observation[key]
    return observation


def flat_numbers(array: Any) -> list[float]:
    """Return the numbers of a scalar, an array or nested lists, as one flat list."""
    array = array.tolist() if hasattr(array, "tolist") else array
    if isinstance(array, str) or not hasattr(array, "__iter__"):
        return [float(array)]
    rows = [flat_numbers(row) for row in array]
    if len(set(map(len, rows))) > 1:
        raise ValueError("its rows differ in length")
    return [number for row in rows for number in row]


def check_whole(name: str, value: float, low: float, high: float) -> None:
    if value % 1 or not low <= value <= high:
        raise ValueError(f"{name} must be a whole number from {low:g} to {high:g}")


def check_values(values: Any, features: Any, ranges: Any) -> None:
    """Raise ValueError for a value that is not finite, or is outside its discrete range."""
    for index, value in enumerate(values):
        name = features[index][0]
        if not math.isfinite(value):
            raise ValueError(f"{name} is {'NaN' if math.isnan(value) else value}")
        if index in ranges:
            check_whole(name, value, *ranges[index])


def checked_features(observation: Any, features: Any, ranges: Any, arrays: Any) -> list[float]:
    """Return an observation's features. The last three arguments are `Space.observation_layout`."""
    if hasattr(observation, "keys") and features[0][1] == (0,):
        observation = [observation[name] for name, _, _ in features]
    values = []
    for path, shape in arrays.items():
        numbers = flat_numbers(part_at(path, observation))
        if len(numbers) != math.prod(shape):
            raise ValueError(f"it has {len(numbers)} numbers in place of {math.prod(shape)}")
        values += numbers
    for _, path, digit in () if arrays else features:
        (value,) = flat_numbers(part_at(path, observation))
        if digit:
            first, place, base = digit
            if not values:
                check_whole("it", value, first, first + place * base - 1)
            value = (value - first) // place % base
        values.append(value)
    check_values(values, features, ranges)
    return values
