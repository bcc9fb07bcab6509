"""Compiled copies of Gymnasium's control tasks, which step many episodes at once.

A block holds one row per variable and one column (lane) per episode, in float32. The
observation's features come first. The loops have no calls or branches left after inlining, so
they compile to vector instructions. They share a file with their helpers because Numba's cache
notices changes only in the file of the function that it stores.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import inlined, vector_kernel

LANES = 128
STATE_ROWS = 8
ACTION, RETURN, DONE, EPISODE = range(STATE_ROWS, STATE_ROWS + 4)
ROWS = EPISODE + 1
#: advance(block, lanes) steps the first `lanes` episodes of a flat [ROWS * LANES] block.
ADVANCE = numba.void(numba.float32[::1], numba.int64)

f32 = np.float32
PI, TURN = f32(np.pi), f32(2 * np.pi)
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)


@inlined
def _wrap(angle: Any) -> Any:
    return angle - TURN * np.rint(angle * f32(0.5 / np.pi))


@inlined
def _sin_cos_near_zero(x: Any) -> tuple[Any, Any]:
    """Taylor series, good to float32's precision within a quarter turn of zero."""
    s = x * x
    odd = f32(-1 / 5040) + s * (f32(1 / 362880) + s * f32(-1 / 39916800))
    even = f32(-1 / 720) + s * (f32(1 / 40320) + s * (f32(-1 / 3628800) + s * f32(1 / 479001600)))
    sin = x + x * s * (f32(-1 / 6) + s * (f32(1 / 120) + s * odd))
    return sin, ONE + s * (-HALF + s * (f32(1 / 24) + s * even))


@inlined
def _sin_cos(angle: Any) -> tuple[Any, Any]:
    sin, cos = _sin_cos_near_zero(HALF * _wrap(angle))
    return TWO * sin * cos, ONE - TWO * sin * sin


def _advance_cartpole(block: Array, lanes: int) -> None:
    tau, pole = f32(0.02), f32(0.05 / 1.1)
    for i in range(min(lanes, LANES)):
        x, velocity = block[i], block[LANES + i]
        angle, spin = block[2 * LANES + i], block[3 * LANES + i]
        # A live pole is within 0.21 rad of upright, where three terms are enough.
        square = angle * angle
        sin = angle + angle * square * (f32(-1 / 6) + square * f32(1 / 120))
        cos = ONE + square * (-HALF + square * f32(1 / 24))
        push = (block[ACTION * LANES + i] - HALF) * f32(20 / 1.1) + pole * spin * spin * sin
        turn = (f32(9.8) * sin - cos * push) / (f32(2 / 3) - pole * cos * cos)
        x += tau * velocity
        angle += tau * spin
        block[i], block[LANES + i] = x, velocity + tau * (push - pole * turn * cos)
        block[2 * LANES + i], block[3 * LANES + i] = angle, spin + tau * turn
        block[RETURN * LANES + i] += ONE
        fell = (abs(x) > f32(2.4)) | (abs(angle) > f32(np.pi / 15))
        block[DONE * LANES + i] = ONE if fell else ZERO


def _advance_mountaincar(block: Array, lanes: int) -> None:
    wall, fastest = f32(-1.2), f32(0.07)
    for i in range(min(lanes, LANES)):
        x = block[i]
        slope = _sin_cos(f32(3) * x)[1]
        push = (block[ACTION * LANES + i] - ONE) * f32(0.001) - f32(0.0025) * slope
        velocity = min(max(block[LANES + i] + push, -fastest), fastest)
        x = min(max(x + velocity, wall), f32(0.6))
        block[i] = x
        block[LANES + i] = ZERO if (x <= wall) & (velocity < ZERO) else velocity
        block[RETURN * LANES + i] -= ONE
        block[DONE * LANES + i] = ONE if (x >= HALF) & (velocity >= ZERO) else ZERO


@inlined
def _acrobot_accelerations(
    first: tuple[Any, Any], second: tuple[Any, Any], w1: Any, w2: Any, torque: Any
) -> tuple[Any, Any]:
    """Sutton and Barto's equations, with Gymnasium's masses and lengths multiplied out."""
    (sin1, cos1), (sin2, cos2) = first, second
    d1, d2 = f32(3.5) + cos2, f32(1.25) + HALF * cos2
    phi2 = f32(4.9) * (sin1 * cos2 + cos1 * sin2)
    phi1 = f32(14.7) * sin1 + phi2 - w2 * sin2 * (HALF * w2 + w1)
    drive = torque - HALF * w1 * w1 * sin2 - phi2
    inverse = ONE / (f32(1.25) * d1 - d2 * d2)
    return -(d2 * drive + f32(1.25) * phi1) * inverse, (d1 * drive + d2 * phi1) * inverse


def _advance_acrobot(block: Array, lanes: int) -> None:
    dt, half, sixth = f32(0.2), f32(0.1), f32(0.2 / 6)
    for i in range(min(lanes, LANES)):
        first = block[LANES + i], block[i]
        second = block[3 * LANES + i], block[2 * LANES + i]
        w1, w2 = block[4 * LANES + i], block[5 * LANES + i]
        t1, t2 = block[6 * LANES + i], block[7 * LANES + i]
        torque = block[ACTION * LANES + i] - ONE
        # One Runge-Kutta step: a to d are the four stages' accelerations.
        a1, a2 = _acrobot_accelerations(first, second, w1, w2, torque)
        u1, u2 = w1 + half * a1, w2 + half * a2
        first, second = _sin_cos(t1 + half * w1), _sin_cos(t2 + half * w2)
        b1, b2 = _acrobot_accelerations(first, second, u1, u2, torque)
        v1, v2 = w1 + half * b1, w2 + half * b2
        first, second = _sin_cos(t1 + half * u1), _sin_cos(t2 + half * u2)
        c1, c2 = _acrobot_accelerations(first, second, v1, v2, torque)
        x1, x2 = w1 + dt * c1, w2 + dt * c2
        first, second = _sin_cos(t1 + dt * v1), _sin_cos(t2 + dt * v2)
        d1, d2 = _acrobot_accelerations(first, second, x1, x2, torque)
        t1 = _wrap(t1 + sixth * (w1 + TWO * (u1 + v1) + x1))
        t2 = _wrap(t2 + sixth * (w2 + TWO * (u2 + v2) + x2))
        w1 += sixth * (a1 + TWO * (b1 + c1) + d1)
        w2 += sixth * (a2 + TWO * (b2 + c2) + d2)
        (sin1, cos1), (sin2, cos2) = _sin_cos(t1), _sin_cos(t2)
        block[i], block[LANES + i] = cos1, sin1
        block[2 * LANES + i], block[3 * LANES + i] = cos2, sin2
        block[4 * LANES + i] = min(max(w1, -f32(4) * PI), f32(4) * PI)
        block[5 * LANES + i] = min(max(w2, -f32(9) * PI), f32(9) * PI)
        block[6 * LANES + i], block[7 * LANES + i] = t1, t2
        done = ONE if sin1 * sin2 - cos1 * cos2 - cos1 > ONE else ZERO
        block[RETURN * LANES + i] += done - ONE
        block[DONE * LANES + i] = done


def acrobot_rows(state: Array) -> Array:
    t1, t2, w1, w2 = state
    return np.array([np.cos(t1), np.sin(t1), np.cos(t2), np.sin(t2), w1, w2, t1, t2])


@dataclass(frozen=True)
class Twin:
    dynamics: Callable[[Array, int], None]
    #: Gymnasium draws each state variable uniformly from its (low, high) at a reset.
    opening: list[tuple[float, float]]
    #: The block's rows for Gymnasium's state variables.
    rows: Callable[[Array], Array] = np.asarray

    @functools.cached_property
    def advance(self) -> Callable[[Array, int], None]:
        return vector_kernel(self.dynamics, ADVANCE)

    def starts(self, uniform: Array) -> Array:
        """Opening rows [variable, episode] from draws in [0, 1) of the same shape."""
        low, high = np.array(self.opening).T[:, :, None]
        return np.ascontiguousarray(self.rows(low + (high - low) * uniform), dtype=f32)


_CLASSIC = "gymnasium.envs.classic_control"
TWINS = {
    f"{_CLASSIC}.cartpole:CartPoleEnv": Twin(_advance_cartpole, [(-0.05, 0.05)] * 4),
    f"{_CLASSIC}.mountain_car:MountainCarEnv": Twin(_advance_mountaincar, [(-0.6, -0.4), (0, 0)]),
    f"{_CLASSIC}.acrobot:AcrobotEnv": Twin(_advance_acrobot, [(-0.1, 0.1)] * 4, acrobot_rows),
}
