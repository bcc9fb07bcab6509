"""Whole noisy circuits in compiled code: the probabilities of readings, shots, and gradients.

A `circuit` is its plan, its terms' factors for some weights, its schedule and its numbers.
"""

from typing import Any

import numpy as np

from qexp.circuits.kernels import (
    aligned,
    gradients_to_lanes,
    set_constants,
    store_input_gradients,
    to_lanes,
)
from qexp.circuits.noisy.layout import BACKWARD, FORWARD, READINGS, RESULT, SEED
from qexp.circuits.noisy.passes import run_steps
from qexp.circuits.plan import FLOATS, GRADIENTS, REGISTERS, TERM, TERMS, count
from qexp.circuits.rotations import pull_back_nodes, set_rotations
from qexp.core.arrays import Array
from qexp.core.binomial import binomial_of
from qexp.core.compiled import kernel, vector_kernel
from qexp.core.draws import hashed
from qexp.core.simd import WIDTH


@vector_kernel
def take_shots(work: Array, schedule: Array, lanes: int, shots: int, key: int) -> None:
    """Replace each lane's probabilities with the frequencies of so many shots.

    The multinomial draw is a chain of binomial ones.
    """
    for lane in range(lanes):
        first, own = schedule[RESULT] + lane, hashed(key, lane)
        end, whole, left = first + schedule[READINGS] * WIDTH, 0.0, shots
        for place in range(first, end, WIDTH):
            whole += max(0.0, work[place])
        for place in range(first, end, WIDTH):
            probability, drawn = max(0.0, work[place]), left
            if left and place + WIDTH < end:
                drawn = binomial_of(hashed(own, place - first), left, probability / whole)
            work[place], whole, left = drawn / shots, whole - probability, left - drawn


@kernel
def evaluate(
    work: Array, circuit: Any, inputs: Array, frequencies: Array, draws: Any, first: int, end: int
) -> bool:
    """Fill `frequencies` [row, reading] for a range of blocks, and return whether any is NaN.

    `draws` is the number of shots, or 0 for exact probabilities, and a seed.
    """
    (plan, reals, schedule, numbers), (shots, seed), has_nan = circuit, draws, False
    set_constants(work, plan)
    result = schedule[RESULT]
    for row in range(first * WIDTH, end * WIDTH, WIDTH):
        to_lanes(work, plan[REGISTERS] + WIDTH, inputs, row)
        set_rotations(work, plan, reals)
        run_steps(work, schedule, numbers, FORWARD, 0)
        lanes = min(WIDTH, len(inputs) - row)
        for lane in range(lanes):
            has_nan |= np.isnan(work[result + lane])
        if shots:
            take_shots(work, schedule, lanes, shots, hashed(seed, row))
        for lane in range(lanes):
            own = frequencies[row + lane]
            for reading in range(len(own)):
                own[reading] = work[np.uint64(result + reading * WIDTH + lane)]
    return has_nan


@kernel
def differentiate(
    work: Array,
    circuit: Any,
    inputs: Array,
    gradients: Array,
    in_inputs: Array,
    first: int,
    end: int,
) -> Array:
    """Return the terms' sums over a range of blocks, for a loss's `gradients` [row, reading].

    Fills `in_inputs` [input, row], whose rows are padded, if it has any inputs.
    """
    plan, reals, schedule, numbers = circuit
    sums = aligned(count(plan, TERMS, TERM) * WIDTH)
    sums[:] = 0
    set_constants(work, plan)
    for row in range(first * WIDTH, end * WIDTH, WIDTH):
        to_lanes(work, plan[REGISTERS] + WIDTH, inputs, row)
        gradients_to_lanes(work, schedule[SEED], gradients, row)
        work[plan[GRADIENTS] : plan[FLOATS]] = 0
        set_rotations(work, plan, reals)
        run_steps(work, schedule, numbers, BACKWARD, plan[GRADIENTS] - plan[REGISTERS])
        pull_back_nodes(work, plan, reals, sums)
        store_input_gradients(work, plan, in_inputs, row)
    return sums
