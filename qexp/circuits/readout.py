"""Exact Pauli expectations of the final state, and the state that starts the adjoint method.

A Pauli string is i^power X^x Z^z, where x and z are bit masks of qubits and each Y adds 1 to power.
Its expectation sums one product for each basis state b, of the amplitudes of b and of b XOR x, with
the sign that Z^z gives b. Consecutive observables with the same x and the same parity of power
share those products.

`plan.py` gives the layout of `plan` and of `work`, the scratch memory, which begins with a vector
of +1 and one of -1. A plural such as OBSERVABLES is where a section begins, and a singular such as
OBSERVABLE or AMPLITUDE is the size of one entry. A cone has at least two qubits.
"""

from typing import Any

from qexp.circuits.plan import (
    ADJOINT,
    AMPLITUDE,
    CONE_QUBITS,
    END_OBSERVABLE,
    FIRST_OBSERVABLE,
    OBSERVABLE,
    OBSERVABLES,
    PRODUCTS,
    STATE,
    VALUES,
    entry,
)
from qexp.circuits.states import amplitude, set_amplitude
from qexp.core.arrays import Array
from qexp.core.compiled import inlined, vector_kernel
from qexp.core.simd import WIDTH, bit_count, load, spread, store

#: Float32 would lose the digits of a longer sum.
_TERMS_PER_PARTIAL_SUM = 256


@inlined
def _pauli(plan: Array, number: int) -> Any:
    """Return an observable's power, x and z. The x is already multiplied by AMPLITUDE."""
    record = plan[OBSERVABLES] + number * OBSERVABLE
    return entry(plan, record), entry(plan, record + 1), entry(plan, record + 2)


@inlined
def _value(plan: Array, number: int) -> Any:
    """Return the place of an observable's expectation."""
    return plan[VALUES] + entry(plan, plan[OBSERVABLES] + number * OBSERVABLE + 3) * WIDTH


@inlined
def _observables(plan: Array, cone: int) -> Any:
    return entry(plan, cone + FIRST_OBSERVABLE), entry(plan, cone + END_OBSERVABLE)


@inlined
def _share_products(plan: Array, cone: int, number: int, other: int) -> Any:
    """Tell whether two observables of a cone use the same products of amplitudes."""
    if not entry(plan, cone + FIRST_OBSERVABLE) <= other < entry(plan, cone + END_OBSERVABLE):
        return False
    (power, x, _), (other_power, other_x, _) = _pauli(plan, number), _pauli(plan, other)
    return x == other_x and power & 1 == other_power & 1


@inlined
def _sign(work: Array, bits: int) -> Any:
    """Return a vector of -1 if an odd number of the bits are set, and else one of +1."""
    return load(work, (bit_count(bits) & 1) * WIDTH)


@vector_kernel
def read_out(work: Array, plan: Array, cone: int) -> None:
    """Compute the expectation of each of a cone's observables from its final state."""
    size, state, products = 1 << entry(plan, cone + CONE_QUBITS), plan[STATE], plan[PRODUCTS]
    for number in range(*_observables(plan, cone)):
        power, x, z = _pauli(plan, number)
        # The loop is skipped where the last observable's products serve this one too.
        for basis in range(0 if _share_products(plan, cone, number, number - 1) else size):
            ar, ai = amplitude(work, state + basis * AMPLITUDE)
            br, bi = amplitude(work, state + (basis * AMPLITUDE ^ x))
            value = bi * ar - br * ai if power & 1 else br * ar + bi * ai
            store(work, products + basis * WIDTH, value)
        total, first_sign, second_sign = spread(0), _sign(work, z & 1), _sign(work, z & 2)
        for start in range(0, size, _TERMS_PER_PARTIAL_SUM):
            partial_sum = spread(0)
            for basis in range(start, min(size, start + _TERMS_PER_PARTIAL_SUM), 4):
                # Two real products lie where an amplitude's two parts would.
                a, b = amplitude(work, products + basis * WIDTH)
                c, d = amplitude(work, products + (basis + 2) * WIDTH)
                four = a + first_sign * b + second_sign * (c + first_sign * d)
                partial_sum += four * _sign(work, basis & z)
            total += partial_sum
        store(work, _value(plan, number), total * _sign(work, power & 2))


@inlined
def _add_signed(
    work: Array, factors: int, size: int, z: int, gradient: Any, is_first: bool
) -> None:
    """Add `gradient` to each basis state's factor, with the sign that Z^z gives that state."""
    first_sign, second_sign = _sign(work, z & 1), _sign(work, z & 2)
    for basis in range(0, size, 4):
        signed, place = gradient * _sign(work, basis & z), factors + basis * WIDTH
        for value in (
            signed,
            signed * first_sign,
            signed * second_sign,
            signed * (first_sign * second_sign),
        ):
            store(work, place, value if is_first else value + load(work, place))
            place += WIDTH


@vector_kernel
def set_adjoint(work: Array, plan: Array, cone: int) -> None:
    """Start the adjoint method: apply the weighted sum of the observables to the state.

    Each one's weight is the loss's derivative with respect to its expectation. The caller has
    written those over the expectations, in the section VALUES.
    """
    size, state = 1 << entry(plan, cone + CONE_QUBITS), plan[STATE]
    adjoint, factors = plan[ADJOINT], plan[PRODUCTS]
    is_empty, zeros = True, (spread(0), spread(0))
    for number in range(*_observables(plan, cone)):
        power, x, z = _pauli(plan, number)
        gradient = load(work, _value(plan, number)) * _sign(work, power & 2)
        is_first = not _share_products(plan, cone, number, number - 1)
        _add_signed(work, factors, size, z, gradient, is_first)
        if _share_products(plan, cone, number, number + 1):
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
