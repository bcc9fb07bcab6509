"""Measuring on as many episodes as there is time for."""

import contextlib
import math
from collections.abc import Callable
from typing import TypeVar

from qexp.core.arrays import Array
from qexp.core.deadline import OutOfTime, seconds_left, time_is_up, time_limit

Result = TypeVar("Result")
GROWTH = 4


def while_time_lasts(measure: Callable[[Array], Result], seeds: Array) -> list[Result]:
    """For ever larger groups of the seeds. The first, of one seed, is measured in any case.

    A group counts whole or not at all, or short episodes would be favoured.
    """
    if seconds_left() == math.inf:
        return [measure(seeds)]
    with time_limit(math.inf):
        results, done = [measure(seeds[:1])], 1
    with contextlib.suppress(OutOfTime):
        while done < len(seeds) and not time_is_up():
            results.append(measure(seeds[done : done * GROWTH]))
            done *= GROWTH
    return results
