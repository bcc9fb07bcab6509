"""Whole noisy circuits in compiled code: the chances of readings, shots, and gradients.

A `circuit` is its plan, its terms' factors for some weights, its table and its numbers.
"""

from typing import Any

import numpy as np

from qexp.circuits.kernels import aligned, set_constants, to_lanes
from qexp.circuits.noisy.layout import BACKWARD, FORWARD, READINGS, RESULT, SEED
from qexp.circuits.noisy.passes import run_steps
from qexp.circuits.plan import FLOATS, REGISTERS, SLOPES, TERM, TERMS, count
from qexp.circuits.rotations import pull_back_nodes, set_rotations
from qexp.core.arrays import Array
from qexp.core.binomial import binomial_of
from qexp.core.compiled import kernel, vector_kernel
from qexp.core.draws import hashed
from qexp.core.simd import WIDTH, load, store


@vector_kernel
def take_shots(work: Array, table: Array, lanes: int, shots: int, key: int) -> None:
    """Each lane's chances become the shares of so many shots."""
    for lane in range(lanes):
        first, own = table[RESULT] + lane, hashed(key, lane)
        end, whole, left = first + table[READINGS] * WIDTH, 0.0, shots
        for place in range(first, end, WIDTH):
            whole += max(0.0, work[place])
        for place in range(first, end, WIDTH):
            chance, drawn = max(0.0, work[place]), left
            if left and place + WIDTH < end:
                drawn = binomial_of(hashed(own, place - first), left, chance / whole)
            work[place], whole, left = drawn / shots, whole - chance, left - drawn


@kernel
def evaluate(
    work: Array, circuit: Any, inputs: Array, shares: Array, draws: Any, first: int, end: int
) -> bool:
    """Fills `shares` [row, reading] for a range of blocks. `draws` is the shots, or 0, and a seed.

    Returns whether any chance is not a number.
    """
    (plan, reals, table, numbers), (shots, seed), has_nan = circuit, draws, False
    set_constants(work, plan)
    result = table[RESULT]
    for row in range(first * WIDTH, end * WIDTH, WIDTH):
        to_lanes(work, plan[REGISTERS] + WIDTH, inputs, row)
        set_rotations(work, plan, reals)
        run_steps(work, table, numbers, FORWARD, 0)
        lanes = min(WIDTH, len(inputs) - row)
        for lane in range(lanes):
            has_nan |= np.isnan(work[result + lane])
        if shots:
            take_shots(work, table, lanes, shots, hashed(seed, row))
        for lane in range(lanes):
            own = shares[row + lane]
            for reading in range(len(own)):
                own[reading] = work[np.uint64(result + reading * WIDTH + lane)]
    return has_nan


@kernel
def differentiate(
    work: Array, circuit: Any, inputs: Array, slopes: Array, in_inputs: Array, first: int, end: int
) -> Array:
    """Gives the terms' sums over a range of blocks, for a loss's `slopes` [row, reading].

    Fills `in_inputs` [input, row], whose rows are padded, if it has any inputs.
    """
    plan, reals, table, numbers = circuit
    sums = aligned(count(plan, TERMS, TERM) * WIDTH)
    sums[:] = 0
    set_constants(work, plan)
    for row in range(first * WIDTH, end * WIDTH, WIDTH):
        to_lanes(work, plan[REGISTERS] + WIDTH, inputs, row)
        to_lanes(work, table[SEED], slopes, row)
        for lane in range(len(slopes) - row, WIDTH):
            for reading in range(slopes.shape[1]):
                work[table[SEED] + reading * WIDTH + lane] = 0
        work[plan[SLOPES] : plan[FLOATS]] = 0
        set_rotations(work, plan, reals)
        run_steps(work, table, numbers, BACKWARD, plan[SLOPES] - plan[REGISTERS])
        pull_back_nodes(work, plan, reals, sums)
        for index in range(len(in_inputs)):
            store(in_inputs[index], row, load(work, plan[SLOPES] + (1 + index) * WIDTH))
    return sums
