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
    """Measure ever larger groups of episodes until the current time limit passes.

    A group counts whole or not at all, or short episodes would be favoured.

    Args:
        measure: Is called with the seeds of each group.
        seeds: All that are wanted. The first is measured however late it is.

    Returns:
        The result for each group that was finished.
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
