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

#: In amplitudes times gates. Less work than this is done before another thread has woken.
WORK_PER_PART = 2 * 10**6
#: The same for a round of parts, after which the clock is read.
WORK_PER_ROUND = 10**9
#: The parts of a round, and so the most cores that are used.
MOST_PARTS = 32

T = TypeVar("T")


def floats(array: Array) -> Array:
    return np.ascontiguousarray(array, np.float32)


def in_parts(
    rows: int, block_work: int, run: Callable[[int, int], T], threads: int = MOST_PARTS
) -> list[T]:
    """`run` gets ranges of blocks. They do not depend on the cores, so no rounding does."""
    blocks = -(-rows // WIDTH)
    if (parts := min(blocks, blocks * block_work // WORK_PER_PART)) < 2:
        return [run(0, blocks)]
    parts = min(parts, MOST_PARTS * (1 + blocks * block_work // WORK_PER_ROUND))
    # An even number shares out evenly on two cores.
    parts -= parts % 2
    per_round = min(MOST_PARTS, max(cores(), WORK_PER_ROUND // block_work))
    results: dict[int, T] = {}

    def take_turns(first: int, core: int, cores: int) -> None:
        for part in range(first + core, min(first + per_round, parts), cores):
            results[part] = run(part * blocks // parts, (part + 1) * blocks // parts)

    for first in range(0, parts, per_round):
        check_time()
        on_all_cores(functools.partial(take_turns, first), min(threads, per_round, parts - first))
    return [results[part] for part in range(parts)]


def refuse_nan(parts_with_nan: list[bool]) -> None:
    if any(parts_with_nan):
        raise InputError(
            "An angle of the circuit is not a number, as after an overflow. Check the formulas in "
            "policy.circuit and the size of the inputs, or lower the learning rate."
        )
