"""From an observation to its features, with the checks of `Space.read_checked`.

`qexp export` copies this file into policy.py, so it uses only the standard library.
"""

import math
from typing import Any


def part_at(path: Any, observation: Any) -> Any:
    for key in path:
        observation = observation[key]
    return observation


def flat_numbers(array: Any) -> list[float]:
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


def checked_features(observation: Any, features: Any, ranges: Any, arrays: Any) -> list[float]:
    """The last three are FEATURES, RANGES and ARRAYS of policy.py."""
    if hasattr(observation, "keys") and features[0][1] == (0,):
        observation = [observation[name] for name, _, _ in features]
    values = []
    for path, shape in arrays.items():
        numbers = flat_numbers(part_at(path, observation))
        if len(numbers) != math.prod(shape):
            raise ValueError(f"it has {len(numbers)} numbers in place of {math.prod(shape)}")
        values += numbers
    for index, (name, path, digit) in enumerate(features):
        if not arrays:
            (value,) = flat_numbers(part_at(path, observation))
            if digit:
                first, place, base = digit
                if index == 0:
                    check_whole("it", value, first, first + place * base - 1)
                value = (value - first) // place % base
            values.append(value)
        if not math.isfinite(values[index]):
            raise ValueError(f"{name} is {values[index]}")
        if index in ranges:
            check_whole(name, values[index], *ranges[index])
    return values
