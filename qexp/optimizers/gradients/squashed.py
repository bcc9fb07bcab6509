"""A Gaussian that tanh squashes into -1 to 1, and the slopes of its draws."""

import math
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel

#: Up to this size, an output is exactly the median of its draws.
EDGE = 0.95
#: The logarithm of a deviation lies within `_REACH` of `_MIDDLE`. A spread of 0 stands for 0.6.
_MIDDLE, _REACH, _FIRST = -2.0, 3.0, 0.55
_LOG_ROOT_OF_TWO_PI = 0.5 * math.log(2 * math.pi)


class Draw(NamedTuple):
    """Arrays are [row, control]."""

    actions: Array
    #: [row]: the logarithm of the density.
    log: Array
    #: The slopes of mu in the output, and of log sigma in the spread; and sigma times the noise.
    mu_slopes: Array
    sigma_slopes: Array
    offsets: Array

    def pullback(self, in_actions: Array, in_log: float) -> tuple[Array, Array]:
        """From a loss's slopes in the actions and in each `log`, those in outputs and spreads."""
        in_u = in_actions * (1 - self.actions * self.actions) + 2 * in_log * self.actions
        return in_u * self.mu_slopes, (in_u * self.offsets - in_log) * self.sigma_slopes


def draw(outputs: Array, spreads: Array, noise: Array) -> Draw:
    """tanh(u) for u = mu + sigma * noise. All are [row, control], and `noise` is standard normal.

    The action head takes an output for the action itself. So mu is its inverse tanh, and a policy
    needs no squashing of its own. Past `EDGE`, mu goes on with a slope of 1.
    """
    return Draw(*_draw(*(np.ascontiguousarray(x, float) for x in (outputs, spreads, noise))))


@kernel
def _tanh(value: float) -> float:
    """Several times as fast as the C library's."""
    return 1 - 2 / (math.exp(2 * value) + 1)


@kernel
def _draw(outputs: Array, spreads: Array, noise: Array) -> tuple[Array, Array, Array, Array, Array]:
    actions, offsets, log = np.empty_like(noise), np.empty_like(noise), np.zeros(len(noise))
    mu_slopes, sigma_slopes = np.empty_like(noise), np.empty_like(noise)
    for at in np.ndindex(noise.shape):
        output = float(outputs[at])
        inside, bounded = min(max(output, -EDGE), EDGE), _tanh(float(spreads[at]) + _FIRST)
        mu = 0.5 * math.log((1 + inside) / (1 - inside)) + output - inside
        log_sigma = _MIDDLE + _REACH * bounded
        offsets[at] = math.exp(log_sigma) * noise[at]
        u = mu + float(offsets[at])
        actions[at] = _tanh(u)
        # log(1 - tanh(u)^2), in a form that does not round to infinity.
        squashing = 2 * (math.log(1 + abs(actions[at])) - abs(u))
        log[at[0]] -= 0.5 * noise[at] ** 2 + log_sigma + _LOG_ROOT_OF_TWO_PI + squashing
        mu_slopes[at] = 1 / (1 - inside * inside) if inside == output else 1
        sigma_slopes[at] = _REACH * (1 - bounded * bounded)
    return actions, log, mu_slopes, sigma_slopes, offsets
