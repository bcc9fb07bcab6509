"""Decision diagrams in the form that the rollout kernel plays."""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import inlined, kernel
from qexp.core.lanes import HALF, ONE, TWO, ZERO, at, clip, f32, sin_cos_near_zero
from qexp.core.program import Program, compiled_act
from qexp.quantum.inputs import ARCTAN, BIT, SCALE
from qexp.rules.soft.systems import CONSTANTS


@inlined
def _set_input(
    block: Array, lanes: int, row: int, source: int, kind: int, centre: float, gain: float
) -> None:
    """Write the probability that an input qubit reads 1 into `row`, for every lane."""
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
    """Evaluate one candidate's diagram in every lane.

    `wiring` holds each used input's (feature, kind), and then each node's (input, low, high) rows.
    `scales` holds each used input's (centre, gain).
    """
    inputs = len(scales) // 2
    first_input = scratch + CONSTANTS
    for q in range(inputs):
        source, kind = first + wiring[2 * q], wiring[2 * q + 1]
        _set_input(block, lanes, first_input + q, source, kind, scales[2 * q], scales[2 * q + 1])
    for node in range((len(wiring) - 2 * inputs) // 3):
        place, out = 2 * inputs + 3 * node, first_input + inputs + node
        probability = scratch + wiring[place]
        low, high = scratch + wiring[place + 1], scratch + wiring[place + 2]
        for i in range(lanes):
            a, b = block[at(low, i)], block[at(high, i)]
            block[at(out, i)] = a + block[at(probability, i)] * (b - a)


@kernel
def _pack(arrays: tuple[Array, ...]) -> tuple[Array, Array, Array, Array]:
    """Lay `Diagrams.arrays` out as a `Program`'s integers, reals, spans and outputs."""
    nodes, spans, roots, feature, kind, centre, gain = arrays
    most = 2 * len(kind) * len(spans)
    integers = np.empty(most + 3 * (spans[:, 1] - spans[:, 0]).sum(), np.int64)
    reals, places = np.empty(most, np.float32), np.empty((len(spans), 5), np.int64)
    outputs, integer, real = np.empty_like(roots), 0, 0
    for candidate, (first, end) in enumerate(spans):
        first_integer, first_real = integer, real
        input_rows, used = np.full(len(kind), -1), CONSTANTS
        for qubit in nodes[first:end, 0]:
            if input_rows[qubit] < 0:
                input_rows[qubit] = used
                integers[integer : integer + 2] = feature[qubit], kind[qubit]
                reals[real : real + 2] = centre[candidate, qubit], gain[candidate, qubit]
                integer, real, used = integer + 2, real + 2, used + 1
        rows = np.arange(CONSTANTS + end - first)
        for node, (qubit, low, high) in enumerate(nodes[first:end], CONSTANTS):
            # A node that only asks whether its input is 1 is that input's row.
            rows[node] = input_rows[qubit]
            if low != 0 or high != 1:
                integers[integer : integer + 3] = rows[node], rows[low], rows[high]
                rows[node], integer, used = used, integer + 3, used + 1
        for action, root in enumerate(roots[candidate]):
            outputs[candidate, action] = rows[root]
        places[candidate] = first_integer, integer, first_real, real, used
    return integers, reals, places, outputs


def program_of(arrays: tuple[Array, ...]) -> Program:
    """Return the compiled form of `Diagrams.arrays`."""
    return Program(compiled_act(_act), *_pack(arrays))
