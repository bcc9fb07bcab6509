"""Rule systems playing inside a compiled twin, one vector lane per episode."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import inlined, vector_kernel
from qexp.core.cores import on_all_cores
from qexp.envs.twins import ACTION, ADVANCE, DONE, EPISODE, LANES, RETURN, ROWS, Twin
from qexp.quantum.diagrams import CONSTANTS, Diagrams
from qexp.quantum.rules import ARCTAN, TIE

f32 = np.float32
HALF, ONE = f32(0.5), f32(1)
# Lanes are stepped in whole vectors. The spare ones repeat stale episodes and are ignored.
WIDTH = 16
EXTENT_EVERY = 16


@inlined
def _at(row: Any, lane: int) -> Any:
    # Unsigned, or Numba's test for a negative index would stand in every loop.
    return np.uint64(row) * np.uint64(LANES) + np.uint64(lane)


@inlined
def _set_input(block: Array, row: int, source: int, wiring: Any, lanes: int) -> None:
    kind, centre, gain = wiring
    if kind == ARCTAN:
        for i in range(lanes):
            u = gain * (block[_at(source, i)] - centre)
            block[_at(row, i)] = HALF + HALF * u / np.sqrt(ONE + u * u)
    else:
        for i in range(lanes):
            u = gain * (block[_at(source, i)] - centre)
            x = f32(np.pi / 2) * min(max(u, -ONE), ONE)
            s = x * x
            tail = f32(-1 / 5040) + s * (f32(1 / 362880) + s * f32(-1 / 39916800))
            sin = x + x * s * (f32(-1 / 6) + s * (f32(1 / 120) + s * tail))
            block[_at(row, i)] = HALF + HALF * sin


@inlined
def _choose(block: Array, roots: Array, values: int, best: int, lanes: int) -> None:
    first = values + roots[0]
    for i in range(lanes):
        block[_at(best, i)] = block[_at(first, i)]
        block[_at(ACTION, i)] = 0
    for action in range(1, len(roots)):
        output, label = values + roots[action], f32(action)
        for i in range(lanes):
            chance, leading = block[_at(output, i)], block[_at(best, i)]
            # The relative part covers float32's rounding, which is far coarser than TIE.
            wins = chance > leading * f32(1 + 4e-7) + f32(TIE / 2)
            block[_at(best, i)] = max(chance, leading)
            block[_at(ACTION, i)] = max(block[_at(ACTION, i)], label * f32(wins))


@inlined
def _retire(block: Array, live: int, variables: int, returns: Array) -> int:
    """Record finished episodes and fill their lanes from the end, so that live lanes stay dense."""
    finished = f32(0)
    for i in range(live):
        finished += block[_at(DONE, i)]
    lane = live
    while finished > HALF:
        lane -= 1
        if block[_at(DONE, lane)]:
            returns[int(block[_at(EPISODE, lane)])] = block[_at(RETURN, lane)]
            finished -= ONE
            live -= 1
            for row in range(variables):
                block[_at(row, lane)] = block[_at(row, live)]
            for row in (RETURN, EPISODE):
                block[_at(row, lane)] = block[_at(row, live)]
    return live


def _play(
    advance: Callable[[Array, int], None],
    arrays: tuple[Array, ...],
    starts: Array,
    limit: int,
    part: int,
    parts: int,
    returns: Array,
    extents: Array,
) -> int:
    nodes, spans, roots, feature, kind, centre, gain = arrays
    variables, episodes = starts.shape
    blocks = extents.shape[1]
    best, chances = ROWS, ROWS + 1
    values = chances + len(kind)
    steps = 0
    for item in range(part, len(spans) * blocks, parts):
        candidate, number = divmod(item, blocks)
        first, end = spans[candidate, 0], spans[candidate, 1]
        used = np.zeros(len(kind), np.bool_)
        for row in range(first, end):
            used[nodes[row, 0]] = True
        block = np.zeros((values + CONSTANTS + end - first) * LANES, f32)
        live = min(LANES, episodes - number * LANES)
        for i in range(LANES):
            block[_at(values + 1, i)] = 1
            block[_at(EPISODE, i)] = i
            for row in range(variables):
                block[_at(row, i)] = starts[row, number * LANES + i % live]
        results = returns[candidate, number * LANES :]
        extent, outputs = extents[candidate, number], roots[candidate]
        for step in range(limit):
            lanes = (live + WIDTH - 1) // WIDTH * WIDTH
            for qubit in range(len(kind)):
                if used[qubit]:
                    wiring = kind[qubit], f32(centre[candidate, qubit]), f32(gain[candidate, qubit])
                    _set_input(block, chances + qubit, feature[qubit], wiring, lanes)
            for row in range(first, end):
                chance, out = chances + nodes[row, 0], values + CONSTANTS + row - first
                low, high = values + nodes[row, 1], values + nodes[row, 2]
                for i in range(lanes):
                    a, b = block[_at(low, i)], block[_at(high, i)]
                    block[_at(out, i)] = a + block[_at(chance, i)] * (b - a)
            _choose(block, outputs, values, best, lanes)
            advance(block, lanes)
            steps += live
            if step % EXTENT_EVERY == 0:
                # One lane is enough to tell a policy that roams from one that sits still.
                for row in range(len(extent)):
                    extent[row, 0] = min(extent[row, 0], block[row * LANES])
                    extent[row, 1] = max(extent[row, 1], block[row * LANES])
            live = _retire(block, live, variables, results)
            if live == 0:
                break
        for i in range(live):
            results[int(block[_at(EPISODE, i)])] = block[_at(RETURN, i)]
    return steps


@functools.cache
def _compiled_play() -> Callable[..., int]:
    # The twin arrives as a function pointer, so one cached kernel serves them all.
    whole, real = numba.int64, numba.float64
    table, row, per_qubit = whole[:, ::1], whole[::1], real[:, ::1]
    arrays = numba.types.Tuple([table, table, table, row, row, per_qubit, per_qubit])
    advance, starts = numba.types.FunctionType(ADVANCE), numba.float32[:, ::1]
    outputs = real[:, ::1], real[:, :, :, ::1]
    return vector_kernel(_play, whole(advance, arrays, starts, whole, whole, whole, *outputs))


def play_in_twin(
    twin: Twin, diagrams: Diagrams, starts: Array, limit: int, features: int
) -> tuple[Array, Array, int]:
    """Returns [candidate, episode], the span of each feature [candidate, feature], and steps."""
    count, episodes = len(diagrams.spans), starts.shape[1]
    blocks = -(-episodes // LANES)
    returns = np.empty((count, episodes))
    extents = np.tile([1e30, -1e30], (count, blocks, features, 1))
    play, advance, steps = _compiled_play(), twin.advance, []

    def work(part: int, parts: int) -> None:
        steps.append(play(advance, diagrams.arrays, starts, limit, part, parts, returns, extents))

    on_all_cores(work, count * blocks)
    return returns, extents[..., 1].max(axis=1) - extents[..., 0].min(axis=1), sum(steps)
