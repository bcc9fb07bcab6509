"""The block of numbers in which compiled code plays many episodes at once, and its arithmetic.

A block is a flat float32 array with one row per variable and one column, or lane, per episode.
A loop over a row that has no calls or branches compiles to vector instructions, which is why the
functions here are polynomials. The rows are, in order: the four named below, a row per action
value, the observation's features, any hidden state, and the policy's own scratch rows.
"""

from typing import Any

import numba
import numpy as np

from qexp.core.compiled import inlined

LANES = 128
RETURN, DONE, EPISODE, BEST, ACTION = range(5)
#: A policy's first two scratch rows hold zeros and ones.
CONSTANT_ROWS = 2

_BLOCK, _WHOLE = numba.float32[::1], numba.int64
#: advance(block, lanes, constants) adds to RETURN, sets DONE and moves the state on by one step.
ADVANCE = numba.void(_BLOCK, _WHOLE, numba.float64[::1])
#: act(block, lanes, first feature row, first scratch row, integers, reals) fills scratch rows.
ACT = numba.void(_BLOCK, _WHOLE, _WHOLE, _WHOLE, _WHOLE[::1], numba.float32[::1])

f32 = np.float32
TWO_PI = f32(2 * np.pi)
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)


@inlined
def at(row: Any, lane: Any) -> Any:
    """Return the index in a block of one row's value in one lane."""
    # Unsigned, or Numba's test for a negative index would stand in every loop.
    return np.uint64(row) * np.uint64(LANES) + np.uint64(lane)


@inlined
def clip(value: Any, low: Any, high: Any) -> Any:
    return min(max(value, low), high)


@inlined
def wrap(angle: Any) -> Any:
    """Bring an angle into the range from -pi to pi."""
    return angle - TWO_PI * np.rint(angle * f32(0.5 / np.pi))


@inlined
def sin_cos_near_zero(x: Any) -> tuple[Any, Any]:
    """Return the sine and cosine by Chebyshev fits, good to float32 from -pi/2 to pi/2."""
    s = x * x
    odd = f32(-0.166666567) + s * (
        f32(0.0083330103) + s * (f32(-0.000198062004) + s * f32(2.59927465e-06))
    )
    even = f32(-0.499999303) + s * (
        f32(0.0416639473) + s * (f32(-0.00138556572) + s * f32(2.31890138e-05))
    )
    return x + x * s * odd, ONE + s * even


@inlined
def sin_cos(angle: Any) -> tuple[Any, Any]:
    """Return the sine and cosine of any angle."""
    sin, cos = sin_cos_near_zero(HALF * wrap(angle))
    return TWO * sin * cos, ONE - TWO * sin * sin


@inlined
def tanh(value: Any) -> Any:
    """Return the hyperbolic tangent by Lambert's continued fraction, good to 1e-5."""
    x = clip(value, f32(-6.3), f32(6.3))
    s = x * x
    above = f32(34459425) + s * (f32(4729725) + s * (f32(135135) + s * (f32(990) + s)))
    below = f32(34459425) + s * (f32(16216200) + s * (f32(945945) + s * (f32(13860) + s * f32(45))))
    return x * above / below
