"""Running a batch of rows, in blocks of sixteen, on all cores."""

import functools
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from qexp.core.arrays import Array
from qexp.core.cores import cores, on_all_cores
from qexp.core.deadline import check_time
from qexp.core.errors import InputError
from qexp.core.simd import WIDTH

#: Work is counted in amplitudes times gates. Less than this is over before a thread has woken.
WORK_PER_PART = 2 * 10**6
#: The work of one round of parts, after which the deadline is checked.
WORK_PER_ROUND = 10**9
#: The parts of a round, and so the most cores that are used.
MOST_PARTS = 32

T = TypeVar("T")


def floats(array: Array) -> Array:
    """Return the array as the kernels take it: contiguous, and in float32."""
    return np.ascontiguousarray(array, np.float32)


def in_parts(
    rows: int, block_work: int, run: Callable[[int, int], T], threads: int = MOST_PARTS
) -> list[T]:
    """Split a batch into ranges of blocks, and run them in parallel.

    The ranges do not depend on the number of cores, so no rounding does.

    Args:
        rows: The size of the batch.
        block_work: The work of one block of sixteen rows.
        run: Is called with the first block of a range and the one after its last.
        threads: The most threads to use.

    Returns:
        What `run` returned for each range, in order.
    """
    blocks = -(-rows // WIDTH)
    if (parts := min(blocks, blocks * block_work // WORK_PER_PART)) < 2:
        return [run(0, blocks)]
    parts = min(parts, MOST_PARTS * (1 + blocks * block_work // WORK_PER_ROUND))
    # An even number shares out evenly on two cores.
    parts -= parts % 2
    per_round = min(MOST_PARTS, max(cores(), WORK_PER_ROUND // block_work))
    results: dict[int, T] = {}

    def run_share(first: int, core: int, cores: int) -> None:
        for part in range(first + core, min(first + per_round, parts), cores):
            results[part] = run(part * blocks // parts, (part + 1) * blocks // parts)

    for first in range(0, parts, per_round):
        check_time()
        on_all_cores(functools.partial(run_share, first), min(threads, per_round, parts - first))
    return [results[part] for part in range(parts)]


def refuse_nan(parts_with_nan: list[bool]) -> None:
    """Raise InputError if any part of a batch gave a value that is not a number."""
    if any(parts_with_nan):
        raise InputError(
            "An angle of the circuit is not a number, as after an overflow. Check the formulas in "
            "policy.circuit and the size of the inputs, or lower the learning rate."
        )
