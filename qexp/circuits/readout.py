"""Compiled passes between the final state and the observables.

The expectation of i^power X^x Z^z sums one product for each basis state b, of the amplitudes of b
and of b XOR x, with the sign that Z^z gives b. Observables in a row that have the same x, and the
same parity of `power`, share those products.
"""

from typing import Any

from qexp.circuits.plan import (
    ADJOINT,
    AMPLITUDE,
    OBSERVABLE,
    OBSERVABLES,
    PRODUCTS,
    QUBITS,
    STATE,
    VALUES,
    count,
    entry,
)
from qexp.circuits.states import amplitude, set_amplitude
from qexp.core.arrays import Array
from qexp.core.compiled import inlined, vector_kernel
from qexp.core.simd import WIDTH, bit_count, load, spread, store

#: Float32 would lose the digits of a longer sum.
_RUN = 256


@inlined
def _pauli(plan: Array, number: int) -> Any:
    record = plan[OBSERVABLES] + number * OBSERVABLE
    return entry(plan, record), entry(plan, record + 1), entry(plan, record + 2)


@inlined
def _share_products(plan: Array, number: int, other: int) -> Any:
    """Tell whether two observables use the same products of amplitudes."""
    if not 0 <= other < count(plan, OBSERVABLES, OBSERVABLE):
        return False
    (power, x, _), (other_power, other_x, _) = _pauli(plan, number), _pauli(plan, other)
    return x == other_x and power & 1 == other_power & 1


@inlined
def _sign(work: Array, bits: int) -> Any:
    """Return a vector of -1 if an odd number of the bits are set, and else one of +1."""
    return load(work, (bit_count(bits) & 1) * WIDTH)


@vector_kernel
def read_out(work: Array, plan: Array) -> None:
    """Compute each observable's expectation from the final state."""
    size, state, products = 1 << plan[QUBITS], plan[STATE], plan[PRODUCTS]
    for number in range(count(plan, OBSERVABLES, OBSERVABLE)):
        power, x, z = _pauli(plan, number)
        for basis in range(0 if _share_products(plan, number, number - 1) else size):
            ar, ai = amplitude(work, state + basis * AMPLITUDE)
            br, bi = amplitude(work, state + (basis * AMPLITUDE ^ x))
            value = bi * ar - br * ai if power & 1 else br * ar + bi * ai
            store(work, products + basis * WIDTH, value)
        total, first_sign, second_sign = spread(0), _sign(work, z & 1), _sign(work, z & 2)
        for start in range(0, size, _RUN):
            run = spread(0)
            for basis in range(start, min(size, start + _RUN), 4):
                a, b = amplitude(work, products + basis * WIDTH)
                c, d = amplitude(work, products + (basis + 2) * WIDTH)
                four = a + first_sign * b + second_sign * (c + first_sign * d)
                run += four * _sign(work, basis & z)
            total += run
        store(work, plan[VALUES] + number * WIDTH, total * _sign(work, power & 2))


@inlined
def _add_signed(
    work: Array, factors: int, size: int, z: int, gradient: Any, is_first: bool
) -> None:
    """Add `gradient` to each basis state's factor, with the sign that Z^z gives that state."""
    first_sign, second_sign = _sign(work, z & 1), _sign(work, z & 2)
    for basis in range(0, size, 4):
        own, place = gradient * _sign(work, basis & z), factors + basis * WIDTH
        for value in own, own * first_sign, own * second_sign, own * (first_sign * second_sign):
            store(work, place, value if is_first else value + load(work, place))
            place += WIDTH


@vector_kernel
def set_adjoint(work: Array, plan: Array) -> None:
    """Start the adjoint method: apply the weighted sum of the observables to the state.

    Each observable's weight is the loss's gradient in it, which stands in its value's place.
    """
    size, state, adjoint, factors = 1 << plan[QUBITS], plan[STATE], plan[ADJOINT], plan[PRODUCTS]
    is_empty, zeros = True, (spread(0), spread(0))
    for number in range(count(plan, OBSERVABLES, OBSERVABLE)):
        power, x, z = _pauli(plan, number)
        gradient = load(work, plan[VALUES] + number * WIDTH) * _sign(work, power & 2)
        _add_signed(work, factors, size, z, gradient, not _share_products(plan, number, number - 1))
        if _share_products(plan, number, number + 1):
            continue
        for basis in range(size):
            factor, place = load(work, factors + basis * WIDTH), adjoint + (basis * AMPLITUDE ^ x)
            ar, ai = amplitude(work, state + basis * AMPLITUDE)
            br, bi = zeros if is_empty else amplitude(work, place)
            if power & 1:
                set_amplitude(work, place, (br - factor * ai, bi + factor * ar))
            else:
                set_amplitude(work, place, (br + factor * ar, bi + factor * ai))
        is_empty = False
