"""The numbers in an env's `info`, such as a fidelity or a cost."""

from collections.abc import Iterable, Mapping

import numpy as np

Info = dict[str, float]

#: A larger number stands in for infinity or is a hash, and its statistics would overflow.
LARGEST = 1e100
_NUMBERS, _NUMPY = (float, int), (np.ndarray, np.generic)


def numbers_in(info: object, prefix: str = "") -> Info:
    """Collect the numbers in an `info`, with True as 1.

    Nested keys are joined with _, which also stands for dots and slashes.
    """
    found: Info = {}
    for key, value in info.items() if isinstance(info, Mapping) else ():
        # Dots and slashes separate the parts of a key in results and in W&B.
        name = prefix + str(key).replace(".", "_").replace("/", "_")
        if isinstance(value, _NUMPY) and value.size == 1:
            value = value.item()
        if not isinstance(value, _NUMBERS):
            found |= numbers_in(value, f"{name}_")
        elif abs(value) < LARGEST:
            found[name] = float(value)
    return found


def by_key(infos: Iterable[Info]) -> dict[str, list[float]]:
    """Return each key's values, from the episodes that gave it."""
    columns: dict[str, list[float]] = {}
    for info in infos:
        for key, value in info.items():
            columns.setdefault(key, []).append(value)
    return columns
