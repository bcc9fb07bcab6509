"""The stochastic policy of `sac`: a Gaussian that tanh squashes into the range from -1 to 1."""

import math
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import inlined, kernel
from qexp.core.lanes import clip

#: Up to this size, an output is exactly the median of its samples.
EDGE = 0.95
#: `log_std` is `_MIDDLE + _REACH * tanh(raw_std + _SHIFT)`, so a `raw_std` of 0 stands for 0.6.
_MIDDLE, _REACH, _SHIFT = -2.0, 3.0, 0.55
#: Beyond this value of 2u, tanh(u) is 1 in double precision.
_SATURATED = 40.0
_LOG_ROOT_OF_TWO_PI = 0.5 * math.log(2 * math.pi)


class Sample(NamedTuple):
    """Actions, with what the reparameterisation trick needs. Arrays are [row, control]."""

    actions: Array
    #: The logarithm of each row's density.
    log_prob: Array
    #: The derivative of the mean by the output, and that of `log_std` by `raw_std`.
    d_mean: Array
    d_log_std: Array
    #: The standard deviation times the noise.
    offsets: Array

    def pullback(self, d_actions: Array, d_log_prob: float) -> tuple[Array, Array]:
        """Turn a loss's derivatives by `actions` and `log_prob` into those by `sample`'s inputs."""
        d_u = d_actions * (1 - self.actions * self.actions) + 2 * d_log_prob * self.actions
        return d_u * self.d_mean, (d_u * self.offsets - d_log_prob) * self.d_log_std


def sample(outputs: Array, raw_std: Array, noise: Array) -> Sample:
    """Draw the actions tanh(u), where u = mean + std * noise.

    The action head takes an output for the action itself. So the mean is its inverse tanh, and a
    policy needs no squashing of its own. Past `EDGE`, the mean goes on with a slope of 1.

    Args:
        outputs: The policy's outputs, as [row, control].
        raw_std: The unbounded outputs of the network that sets the standard deviations.
        noise: Standard normal numbers of the same shape.
    """
    parts, log_prob = np.empty((4, *noise.shape)), np.zeros(len(noise))
    _sample(outputs.ravel(), raw_std.ravel(), noise.ravel(), parts.reshape(4, -1), log_prob)
    return Sample(parts[0], log_prob, parts[1], parts[2], parts[3])


@inlined
def _exp(value: float) -> float:
    """Compute exp by squaring a short series, which unlike the C library's call is vector code."""
    x = value / 1024
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x / 120))))
    for _ in range(10):
        power *= power
    return power


@kernel
def _sample(outputs: Array, raw_std: Array, noise: Array, parts: Array, log_prob: Array) -> None:
    """Fill `log_prob`, and in `parts` the other fields of a `Sample`, each as a flat array."""
    actions, d_mean, d_log_std, offsets = parts[0], parts[1], parts[2], parts[3]
    # An action's density is exp(exponent) / stretch.
    exponents, stretches = np.empty_like(noise), np.empty_like(noise)
    for i in range(len(noise)):
        inside = clip(outputs[i], -EDGE, EDGE)
        bounded = 1 - 2 / (_exp(clip(2 * (raw_std[i] + _SHIFT), -_SATURATED, _SATURATED)) + 1)
        log_std = _MIDDLE + _REACH * bounded
        offsets[i] = _exp(log_std) * noise[i]
        # This is 2 (u - artanh(inside)), so that exp(2u) needs no logarithm.
        beyond = 2 * (outputs[i] - inside + offsets[i])
        within = clip(beyond, -_SATURATED, _SATURATED)
        odds = (1 + inside) / (1 - inside) * _exp(within)
        actions[i] = 1 - 2 / (odds + 1)
        stretches[i] = 4 * odds / (odds + 1) ** 2
        exponents[i] = abs(beyond - within) - 0.5 * noise[i] ** 2 - log_std - _LOG_ROOT_OF_TWO_PI
        d_mean[i] = 1 / (1 - inside * inside) if inside == outputs[i] else 1
        d_log_std[i] = _REACH * (1 - bounded * bounded)
    controls = len(noise) // len(log_prob)
    for row in range(len(log_prob)):
        for i in range(row * controls, (row + 1) * controls):
            log_prob[row] += exponents[i] - math.log(stretches[i])
