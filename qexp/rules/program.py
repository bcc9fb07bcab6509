"""Decision diagrams in the form that the rollout kernel plays."""

import functools
from collections.abc import Callable

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import inlined, kernel, vector_kernel
from qexp.core.lanes import ACT, HALF, ONE, TWO, ZERO, at, clip, f32, sin_cos_near_zero
from qexp.evaluation.candidates import Program
from qexp.quantum.inputs import ARCTAN, BIT, SCALE
from qexp.rules.diagrams import CONSTANTS, Diagrams


@inlined
def _set_input(
    block: Array, lanes: int, row: int, source: int, kind: int, centre: float, gain: float
) -> None:
    """The chance that an input qubit reads 1."""
    if kind == ARCTAN:
        for i in range(lanes):
            u = gain * (block[at(source, i)] - centre)
            block[at(row, i)] = HALF + HALF * u / np.sqrt(ONE + u * u)
    elif kind == SCALE:
        for i in range(lanes):
            u = clip(gain * (block[at(source, i)] - centre), -ONE, ONE)
            block[at(row, i)] = HALF + HALF * sin_cos_near_zero(f32(np.pi / 2) * u)[0]
    elif kind == BIT:
        for i in range(lanes):
            u = gain * (block[at(source, i)] - centre)
            block[at(row, i)] = np.floor(u) - TWO * np.floor(HALF * u)
    else:
        for i in range(lanes):
            block[at(row, i)] = ONE if block[at(source, i)] > centre else ZERO


def _act(block: Array, lanes: int, first: int, scratch: int, wiring: Array, scales: Array) -> None:
    """`wiring` is each used input's (feature, kind), then each node's (input, low, high)."""
    inputs = len(scales) // 2
    nodes = (len(wiring) - 2 * inputs) // 3
    chances = scratch + CONSTANTS + nodes
    for q in range(inputs):
        source, kind = first + wiring[2 * q], wiring[2 * q + 1]
        _set_input(block, lanes, chances + q, source, kind, scales[2 * q], scales[2 * q + 1])
    for node in range(nodes):
        place, out = 2 * inputs + 3 * node, scratch + CONSTANTS + node
        chance = chances + wiring[place]
        low, high = scratch + wiring[place + 1], scratch + wiring[place + 2]
        for i in range(lanes):
            a, b = block[at(low, i)], block[at(high, i)]
            block[at(out, i)] = a + block[at(chance, i)] * (b - a)


@functools.cache
def _compiled_act() -> Callable[..., None]:
    return vector_kernel(_act, ACT)


@kernel
def _pack(arrays: tuple[Array, ...]) -> tuple[Array, Array, Array]:
    nodes, spans, _, feature, kind, centre, gain = arrays
    most = 2 * len(kind) * len(spans)
    integers = np.empty(most + 3 * (spans[:, 1] - spans[:, 0]).sum(), np.int64)
    reals, places = np.empty(most, np.float32), np.empty((len(spans), 5), np.int64)
    whole = real = 0
    for candidate in range(len(spans)):
        first, end = spans[candidate, 0], spans[candidate, 1]
        places[candidate, 0], places[candidate, 2] = whole, real
        slots, used = np.full(len(kind), -1), 0
        for row in range(first, end):
            qubit = nodes[row, 0]
            if slots[qubit] < 0:
                slots[qubit] = used
                integers[whole], integers[whole + 1] = feature[qubit], kind[qubit]
                reals[real], reals[real + 1] = centre[candidate, qubit], gain[candidate, qubit]
                whole, real, used = whole + 2, real + 2, used + 1
        for row in range(first, end):
            integers[whole] = slots[nodes[row, 0]]
            integers[whole + 1], integers[whole + 2] = nodes[row, 1], nodes[row, 2]
            whole += 3
        places[candidate, 1], places[candidate, 3] = whole, real
        places[candidate, 4] = CONSTANTS + end - first + used
    return integers, reals, places


def program_of(diagrams: Diagrams) -> Program:
    """A node's number is its scratch row, so the roots are the outputs."""
    return Program(_compiled_act(), *_pack(diagrams.arrays), diagrams.roots)
