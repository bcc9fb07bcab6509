"""Compiled steps on the state vectors of sixteen circuits at once, one in each vector lane.

All of them work in one flat float32 array, `work`, and are given offsets into it. An amplitude is a
vector of real parts and then one of imaginary parts. The rotations that follow one another on a
qubit are fused into one gate, w - i (x X + y Y + z Z), which is held as the vectors w, x, y and z.
"""

from typing import Any

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import inlined
from qexp.core.lanes import HALF, TURN, f32, sin_cos_near_zero
from qexp.core.simd import WIDTH, load, rounded, spread, store

AMPLITUDE, GATE = 2 * WIDTH, 4 * WIDTH


@inlined
def half_turn(angle: Any) -> Any:
    """The sine and cosine of half the angle, up to a shared sign that no measurement can see."""
    return sin_cos_near_zero(HALF * (angle - TURN * rounded(angle * f32(0.5 / np.pi))))


@inlined
def _gate(work: Array, place: int) -> Any:
    w, x = load(work, place), load(work, place + WIDTH)
    return w, x, load(work, place + 2 * WIDTH), load(work, place + 3 * WIDTH)


@inlined
def set_gate(work: Array, place: int, w: Any, x: Any, y: Any, z: Any) -> None:
    _set(work, place, (w, x))
    _set(work, place + AMPLITUDE, (y, z))


@inlined
def _get(work: Array, place: int) -> Any:
    return load(work, place), load(work, place + WIDTH)


@inlined
def _set(work: Array, place: int, value: Any) -> None:
    store(work, place, value[0])
    store(work, place + WIDTH, value[1])


@inlined
def _times(value: Any, factor: Any) -> Any:
    return value[0] * factor, value[1] * factor


@inlined
def _applied(gate: Any, zero: Any, one: Any) -> Any:
    (w, x, y, z), (ar, ai), (br, bi) = gate, zero, one
    first = w * ar + z * ai - y * br + x * bi, w * ai - z * ar - y * bi - x * br
    return first, (y * ar + x * ai + w * br - z * bi, y * ai - x * ar + w * bi + z * br)


@inlined
def _inverse(gate: Any) -> Any:
    return gate[0], gate[1] * f32(-1), gate[2] * f32(-1), gate[3] * f32(-1)


@inlined
def _lower(pair: int, qubit: int) -> int:
    """The offset of the amplitude in which `qubit` is 0, for each pair that a gate mixes."""
    return (pair + (pair >> qubit << qubit)) * AMPLITUDE


@inlined
def _apply(work: Array, state: int, size: int, qubit: int, gate: Any) -> None:
    for pair in range(size // 2):
        low = state + _lower(pair, qubit)
        high = low + (AMPLITUDE << qubit)
        zero, one = _applied(gate, _get(work, low), _get(work, high))
        _set(work, low, zero)
        _set(work, high, one)


@inlined
def open_state(work: Array, state: int, qubits: int, gates: int) -> None:
    """The first gates act on zeros, so each only doubles the amplitudes that are in use."""
    nothing = spread(0), spread(0)
    _set(work, state, (spread(1), spread(0)))
    for qubit in range(qubits):
        gate, end = _gate(work, gates + qubit * GATE), AMPLITUDE << qubit
        for low in range(state, state + end, AMPLITUDE):
            zero, one = _applied(gate, _get(work, low), nothing)
            _set(work, low, zero)
            _set(work, low + end, one)


@inlined
def advance(work: Array, old: int, new: int, qubits: int, gates: int, shuffle: Any) -> None:
    """One layer. The entangler costs no pass of its own: the first gate reads through it."""
    (source, sign), gate = shuffle, _gate(work, gates)
    for pair in range(1 << qubits >> 1):
        low = np.uint64(2 * pair)
        high = low + np.uint64(1)
        zero = _times(_get(work, old + source[low] * AMPLITUDE), sign[low])
        one = _times(_get(work, old + source[high] * AMPLITUDE), sign[high])
        zero, one = _applied(gate, zero, one)
        _set(work, new + 2 * pair * AMPLITUDE, zero)
        _set(work, new + (2 * pair + 1) * AMPLITUDE, one)
    for qubit in range(1, qubits):
        _apply(work, new, 1 << qubits, qubit, _gate(work, gates + qubit * GATE))


@inlined
def retreat(work: Array, new: int, old: int, qubits: int, gates: int, shuffle: Any) -> None:
    """Undoes `advance`, and spoils the state at `new`."""
    for qubit in range(1, qubits):
        _apply(work, new, 1 << qubits, qubit, _inverse(_gate(work, gates + qubit * GATE)))
    (source, sign), gate = shuffle, _inverse(_gate(work, gates))
    for pair in range(1 << qubits >> 1):
        low, place = np.uint64(2 * pair), new + 2 * pair * AMPLITUDE
        high = low + np.uint64(1)
        zero, one = _applied(gate, _get(work, place), _get(work, place + AMPLITUDE))
        _set(work, old + source[low] * AMPLITUDE, _times(zero, sign[low]))
        _set(work, old + source[high] * AMPLITUDE, _times(one, sign[high]))


@inlined
def to_chances(work: Array, state: int, chances: int, size: int) -> None:
    for basis in range(size):
        real, imaginary = _get(work, state + basis * AMPLITUDE)
        store(work, chances + basis * WIDTH, real * real + imaginary * imaginary)


@inlined
def expectation(work: Array, chances: int, size: int, eigenvalues: Array, first: int) -> Any:
    """Summed in short runs, since float32 would lose the digits of one long sum."""
    whole = spread(0)
    for start in range(0, size, 256):
        even = odd = spread(0)
        for basis in range(start, min(size, start + 256), 2):
            place = np.uint64(first + basis)
            even += load(work, chances + basis * WIDTH) * eigenvalues[place]
            odd += load(work, chances + (basis + 1) * WIDTH) * eigenvalues[place + np.uint64(1)]
        whole += even + odd
    return whole


@inlined
def weigh(work: Array, state: int, out: int, size: int, eigenvalues: Array, slopes: int) -> None:
    """Apply the sum of the observables, each times its slope."""
    for basis in range(size):
        factor = spread(0)
        for observable in range(len(eigenvalues) // size):
            value = eigenvalues[np.uint64(observable * size + basis)]
            factor += load(work, slopes + observable * WIDTH) * value
        _set(work, out + basis * AMPLITUDE, _times(_get(work, state + basis * AMPLITUDE), factor))


@inlined
def torque(work: Array, state: int, adjoint: int, size: int, qubit: int) -> Any:
    """The loss's slope in a small turn of `qubit` about X, Y and Z: Im <adjoint|P|state>."""
    x = y = z = spread(0)
    for pair in range(size // 2):
        low = _lower(pair, qubit)
        high = low + (AMPLITUDE << qubit)
        (ar, ai), (br, bi) = _get(work, state + low), _get(work, state + high)
        (cr, ci), (dr, di) = _get(work, adjoint + low), _get(work, adjoint + high)
        x += cr * bi - ci * br + dr * ai - di * ar
        y += dr * ar + di * ai - cr * br - ci * bi
        z += cr * ai - ci * ar - dr * bi + di * br
    return x, y, z
