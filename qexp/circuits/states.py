"""Compiled passes over the state vectors of sixteen circuits at once, one in each vector lane."""

from typing import Any

from qexp.circuits.plan import (
    ADJOINT,
    AMPLITUDE,
    ANY_AXIS,
    AXIS,
    BY_SUMS,
    END_GATE,
    END_LINK,
    FIRST_GATE,
    FIRST_LINK,
    GATES,
    OPENED,
    OPENING,
    PAIRS,
    PARTNER,
    SIGNS,
    START,
    STATE,
    STRIDES,
    X,
    Y,
    Z,
    entry,
    gate_length,
)
from qexp.circuits.rotations import pull_back_links, rotation_of
from qexp.core.arrays import Array
from qexp.core.compiled import inlined, vector_kernel
from qexp.core.simd import WIDTH, load, spread, store, trailing_zeros


@inlined
def amplitude(work: Array, place: int) -> Any:
    """Load the real and imaginary parts of one amplitude."""
    return load(work, place), load(work, place + WIDTH)


@inlined
def set_amplitude(work: Array, place: int, value: Any) -> None:
    store(work, place, value[0])
    store(work, place + WIDTH, value[1])


@inlined
def _rotate(work: Array, low: int, high: int, axis: int, rotation: Any, pair: Any) -> None:
    """Store the rotated `pair` of amplitudes. About a single axis, that takes half the products."""
    (w, x, y, z), ((ar, ai), (br, bi)) = rotation, pair
    cr, ci, dr, di = w * ar, w * ai, w * br, w * bi
    if axis in (X, ANY_AXIS):
        cr, ci, dr, di = cr + x * bi, ci - x * br, dr + x * ai, di - x * ar
    if axis in (Y, ANY_AXIS):
        cr, ci, dr, di = cr - y * br, ci - y * bi, dr + y * ar, di + y * ai
    if axis in (Z, ANY_AXIS):
        cr, ci, dr, di = cr + z * ai, ci - z * ar, dr - z * bi, di + z * br
    if axis == BY_SUMS:
        # Gauss's way to multiply complex numbers needs 12 products in place of 16.
        c, d = w * (ar + ai) - y * (br + bi), y * (ar + ai) + w * (br + bi)
        cr, ci = c + (z - w) * ai + (x + y) * bi, c - (w + z) * ar - (x - y) * br
        dr, di = d + (x - y) * ai - (w + z) * bi, d - (x + y) * ar + (z - w) * br
    set_amplitude(work, high, (dr, di))
    set_amplitude(work, low, (cr, ci))


@inlined
def _links(plan: Array, gate: int) -> Any:
    return entry(plan, gate + FIRST_LINK), entry(plan, gate + END_LINK)


@inlined
def _open(work: Array, plan: Array, gate: int, rotation: Any) -> None:
    """Apply a qubit's first gate. It acts on 0, and so only doubles the amplitudes in use."""
    (w, x, y, z), state, partner = rotation, plan[STATE], entry(plan, gate + PARTNER)
    for low in range(state, state + partner, AMPLITUDE):
        re, im = amplitude(work, low)
        set_amplitude(work, low, (w * re + z * im, w * im - z * re))
        set_amplitude(work, low + partner, (y * re + x * im, y * im - x * re))


@inlined
def _apply(work: Array, plan: Array, gate: int, axis: int, rotation: Any) -> None:
    """Apply a fused gate's `rotation` to each pair of amplitudes that it mixes."""
    (w, x, y, z), state, partner = rotation, plan[STATE], entry(plan, gate + PARTNER)
    offset, pairs = entry(plan, gate + START), entry(plan, gate + PAIRS)
    for half in range(2):
        sign = load(work, entry(plan, gate + SIGNS + half))
        signed = w, x * sign, y * sign, z
        for number in range(half * pairs + 1, (half + 1) * pairs + 1):
            low, high = state + offset, state + (offset ^ partner)
            _rotate(work, low, high, axis, signed, (amplitude(work, low), amplitude(work, high)))
            offset ^= entry(plan, gate + STRIDES + trailing_zeros(number))


@vector_kernel
def run_gates(work: Array, plan: Array, cone: int) -> None:
    """Compute a cone's final state from each link's quaternion."""
    set_amplitude(work, plan[STATE], (spread(1), spread(0)))
    for number in range(entry(plan, cone + FIRST_GATE), entry(plan, cone + END_GATE)):
        gate = plan[GATES] + number * gate_length(plan)
        axis, rotation = entry(plan, gate + AXIS), rotation_of(work, plan, *_links(plan, gate))
        # Each call has a constant axis, and so is compiled to a loop of its own.
        if axis == OPENING:
            _open(work, plan, gate, rotation)
        elif axis == X:
            _apply(work, plan, gate, X, rotation)
        elif axis == Y:
            _apply(work, plan, gate, Y, rotation)
        elif axis == Z:
            _apply(work, plan, gate, Z, rotation)
        elif axis == BY_SUMS:
            _apply(work, plan, gate, BY_SUMS, rotation)
        else:
            _apply(work, plan, gate, ANY_AXIS, rotation)


@inlined
def _undo(work: Array, plan: Array, gate: int, axis: int, rotation: Any, moved: int) -> Any:
    """Return the generator gradients after a gate, which are Im <adjoint|P|state>.

    The gate is also undone on both the state and the adjoint, for so many amplitudes of each pair.
    Undoing a qubit's first gate takes that qubit out again, so only the lower one is `moved`.
    """
    (w, x, y, z), partner, zero = rotation, entry(plan, gate + PARTNER), spread(0)
    state, shift = plan[STATE], plan[ADJOINT] - plan[STATE]
    offset, pairs = entry(plan, gate + START), entry(plan, gate + PAIRS)
    in_x = in_y = in_z = zero
    for half in range(2):
        sign = load(work, entry(plan, gate + SIGNS + half))
        inverse, own_x, own_y = (w, zero - x * sign, zero - y * sign, zero - z), zero, zero
        for number in range(half * pairs + 1, (half + 1) * pairs + 1):
            low, high = state + offset, state + (offset ^ partner)
            (ar, ai), (br, bi) = kets = amplitude(work, low), amplitude(work, high)
            (cr, ci), (dr, di) = bras = amplitude(work, low + shift), amplitude(work, high + shift)
            if axis in (X, ANY_AXIS, BY_SUMS):
                own_x += cr * bi - ci * br + dr * ai - di * ar
            if axis in (Y, ANY_AXIS, BY_SUMS):
                own_y += dr * ar + di * ai - cr * br - ci * bi
            if axis in (Z, ANY_AXIS):
                in_z += cr * ai - ci * ar - dr * bi + di * br
            if axis == BY_SUMS:
                # <adjoint|state> is real, so the higher amplitudes add as much as the lower.
                in_z += cr * ai - ci * ar
            if moved:
                high = high if moved == 2 else low
                _rotate(work, low, high, axis, inverse, kets)
                _rotate(work, low + shift, high + shift, axis, inverse, bras)
            offset ^= entry(plan, gate + STRIDES + trailing_zeros(number))
        in_x, in_y = in_x + own_x * sign, in_y + own_y * sign
    return in_x, in_y, in_z + in_z if axis == BY_SUMS else in_z


@vector_kernel
def walk_back(work: Array, plan: Array, reals: Array, sums: Array, cone: int, first: int) -> None:
    """Run the adjoint method, from a cone's last gate back to the one numbered `first`.

    See Jones and Gacon, "Efficient calculation of gradients in classical simulations of variational
    quantum algorithms", 2020.
    """
    opened = entry(plan, cone + FIRST_GATE) + entry(plan, cone + OPENED)
    for number in range(entry(plan, cone + END_GATE) - 1, first - 1, -1):
        gate = plan[GATES] + number * gate_length(plan)
        axis, links = entry(plan, gate + AXIS), _links(plan, gate)
        rotation = rotation_of(work, plan, *links)
        if number < opened:
            # The first gates are on a qubit each, so none changes another's gradients.
            generators = _undo(work, plan, gate, ANY_AXIS, rotation, 0)
        elif axis == OPENING:
            generators = _undo(work, plan, gate, BY_SUMS, rotation, 1)
        elif axis == X:
            generators = _undo(work, plan, gate, X, rotation, 2)
        elif axis == Y:
            generators = _undo(work, plan, gate, Y, rotation, 2)
        elif axis == Z:
            generators = _undo(work, plan, gate, Z, rotation, 2)
        elif axis == BY_SUMS:
            generators = _undo(work, plan, gate, BY_SUMS, rotation, 2)
        else:
            generators = _undo(work, plan, gate, ANY_AXIS, rotation, 2)
        pull_back_links(work, plan, reals, sums, links, generators)
