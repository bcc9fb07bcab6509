"""A limit on time that long work can see, wherever it runs.

Work that is of use half done asks `time_is_up`. Other work calls `check_time` between pieces of
under a second. Python also hears signals only between compiled calls, so short ones serve both.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from qexp.core.cost import BudgetSpent

PIECE_SECONDS = 0.5

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class OutOfTime(BudgetSpent):
    """Abandons the work under way. Whoever set the limit catches it."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Limit the work inside to `seconds`, in place of any outer limit. `math.inf` lifts that."""
    token = _deadline.set(time.time() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def seconds_left() -> float:
    """Return the time until the current limit, which is negative once it has passed."""
    return _deadline.get() - time.time()


def time_is_up() -> bool:
    """Return whether the current limit has passed."""
    return seconds_left() <= 0


def check_time() -> None:
    """Raise `OutOfTime` if the current limit has passed."""
    if time_is_up():
        raise OutOfTime


class Pace:
    """Cuts work into pieces of about `PIECE_SECONDS`, judging by how long the last one took."""

    def __init__(self) -> None:
        self._work_per_piece = 0.0

    def pieces(self, items: int, work_each: int, least: int) -> Iterator[tuple[int, int]]:
        """Cut `range(items)` into pieces. They follow the clock, so no result may depend on them.

        Args:
            items: How many items there are.
            work_each: The work for one item, in a unit that is the same in every call.
            least: The fewest items in a piece, other than the last.

        Yields:
            Each piece's first item, and the one after its last.

        Raises:
            OutOfTime: The current limit has passed before a piece.
        """
        first = 0
        while first < items:
            check_time()
            began = time.time()
            end = min(items, first + max(least, int(self._work_per_piece / work_each)))
            yield first, end
            seconds = max(time.time() - began, 1e-4)
            self._work_per_piece, first = (end - first) * work_each * PIECE_SECONDS / seconds, end
