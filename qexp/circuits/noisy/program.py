"""Noisy circuits in the form that the rollout kernel plays."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from qexp.circuits.kernels import scale_inputs, set_constants
from qexp.circuits.noisy.kernels import take_shots
from qexp.circuits.noisy.layout import FORWARD, READINGS, RESULT
from qexp.circuits.noisy.passes import run_steps
from qexp.circuits.noisy.simulator import NoisySimulator
from qexp.circuits.rotations import set_rotations
from qexp.core.arrays import Array
from qexp.core.compiled import uncached
from qexp.core.draws import hashed
from qexp.core.lanes import ACT, CONSTANT_ROWS, LANES, ONE, TWO, at, clip
from qexp.core.program import Program, compiled_act
from qexp.core.simd import WIDTH, add_to, load, spread, store

#: Past this work for one block, compiled episodes gain little and could not be stopped soon.
MAX_COMPILED_WORK = 2**22
# The integers begin with these. For each part there follow the places of its plan and its schedule
# among the integers, and of its factors, numbers and layer among the reals.
_SHOTS, _SEED, _WORK_ROW, _OUTPUT_ROW, _OUTPUTS, _PARTS, _HEADER = range(7)
_PART = 5


class Part(NamedTuple):
    """One of the circuits that a decision runs, such as one measurement setting."""

    simulator: NoisySimulator
    weights: Array
    #: What each reading's frequency adds to the outputs, as [reading, output].
    layer: Array


def _act(block: Array, lanes: int, first: int, scratch: int, integers: Array, reals: Array) -> None:
    """Compute a policy's outputs within a rollout, as `lanes.ACT` describes.

    The reals begin with each output's bias, each input's middle, and each input's gain.
    """
    work, outputs = block[(scratch + integers[_WORK_ROW]) * LANES :], integers[_OUTPUTS]
    results = (scratch + integers[_OUTPUT_ROW]) * LANES
    step, number = int(block[at(scratch - 1, 0)]), int(block[at(scratch - 1, 1)])
    key = hashed(hashed(integers[_SEED], step), number)
    for output in range(outputs):
        for lane in range(0, lanes, WIDTH):
            store(block, results + output * LANES + lane, spread(reals[output]))
    for part in range(_HEADER, _HEADER + integers[_PARTS] * _PART, _PART):
        plan, schedule = integers[integers[part] :], integers[integers[part + 1] :]
        factors, numbers = reals[integers[part + 2] :], reals[integers[part + 3] :]
        layer = reals[integers[part + 4] :]
        set_constants(work, plan)
        for lane in range(0, lanes, WIDTH):
            scale_inputs(work, plan, block, first * LANES + lane, reals[outputs:])
            set_rotations(work, plan, factors)
            run_steps(work, schedule, numbers, FORWARD, 0)
            if integers[_SHOTS]:
                take_shots(
                    work, schedule, WIDTH, integers[_SHOTS], hashed(key, part * LANES + lane)
                )
            for output in range(outputs):
                total = spread(0)
                for reading in range(schedule[READINGS]):
                    frequency = load(work, schedule[RESULT] + reading * WIDTH)
                    total += frequency * layer[reading * outputs + output]
                add_to(block, results + output * LANES + lane, total)


def is_light(simulators: Iterable[NoisySimulator]) -> bool:
    """Tell whether these circuits together are small enough for compiled rollouts."""
    return sum(each.block_work for each in simulators) <= MAX_COMPILED_WORK


def _packed(
    parts: Sequence[Part], bias: Array, scaling: Sequence[Array], draws: tuple[int, int], row: int
) -> tuple[Array, Array, int]:
    """Return one candidate's integers, reals and scratch rows. Its workspace begins at `row`."""
    integers = [array for own, *_ in parts for array in (own.plan, own.schedule.integers)]
    reals = [np.r_[bias, *scaling]]
    for own, weights, layer in parts:
        reals += own.prepared(weights)[1], own.schedule.numbers, layer.ravel()
    whole = np.cumsum([_HEADER + _PART * len(parts), *map(len, integers)])[:-1].reshape(-1, 2)
    places = np.hstack([whole, np.cumsum(list(map(len, reals)))[:-1].reshape(-1, 3)])
    end = row + math.ceil(max(part.simulator.schedule.value_floats for part in parts) / LANES)
    header = *draws, row, end, len(bias), len(parts)
    return np.r_[header, places.ravel(), *integers], np.concatenate(reals), end + len(bias)


def on_features(
    candidates: Sequence[tuple[Sequence[Part], Array]],
    scaling: tuple[Array, Array],
    draws: tuple[int, int],
) -> Program:
    """Compile candidates whose circuits take the scaled features as their inputs.

    Args:
        candidates: For each candidate, its parts and its outputs' biases.
        scaling: Each feature's middle, which is subtracted, and its gain.
        draws: The shots of a circuit, or 0 for exact probabilities, and a seed.

    Returns:
        The program for the rollout kernel.
    """
    each = [_packed(*own, scaling, draws, CONSTANT_ROWS) for own in candidates]
    return Program.of_each(compiled_act(_act), each, len(candidates[0][1]))


@functools.cache
def _act_after(feed: Callable[..., None]) -> Callable[..., None]:
    """Compile `feed` and the noisy circuits that take its outputs into one function."""
    measure = compiled_act(_act)

    def act(block: Array, lanes: int, first: int, scratch: int, whole: Array, reals: Array) -> None:
        """Run `feed`, turn its probabilities into angles, and run the circuits.

        `whole` begins with the lengths of the feed's integers and reals, the angles' first row and
        their number, and the row of each probability.
        """
        angles, start = scratch + whole[2], 4 + whole[3]
        feed(block, lanes, first, scratch, whole[start : start + whole[0]], reals[: whole[1]])
        for index in range(whole[3]):
            for lane in range(lanes):
                z = ONE - TWO * block[at(scratch + whole[4 + index], lane)]
                block[at(angles + index, lane)] = np.arccos(clip(z, -ONE, ONE))
        measure(block, lanes, angles, scratch, whole[start + whole[0] :], reals[whole[1] :])

    return uncached(act, ACT)


def on_probabilities(
    candidates: Sequence[tuple[Sequence[Part], int]], feed: Program, draws: tuple[int, int]
) -> Program:
    """Compile candidates whose inputs are angles that another program decides, as for rules.

    Args:
        candidates: For each candidate, its parts and its number of inputs.
        feed: Its output k is the probability with which the angle k rotates a qubit to 1.
        draws: The shots of a circuit, or 0 for exact probabilities, and a seed.

    Returns:
        The program for the rollout kernel.
    """
    each, outputs = [], candidates[0][0][0].layer.shape[1]
    for (parts, count), span, probabilities in zip(
        candidates, feed.spans, feed.outputs, strict=True
    ):
        given = feed.integers[span[0] : span[1]], feed.reals[span[2] : span[3]]
        unscaled = np.zeros(count), np.ones(count)
        integers, reals, rows = _packed(parts, np.zeros(outputs), unscaled, draws, span[4] + count)
        header = *map(len, given), span[4], count
        each.append(
            (np.r_[header, probabilities[:count], given[0], integers], np.r_[given[1], reals], rows)
        )
    return Program.of_each(_act_after(feed.act), each, outputs)
