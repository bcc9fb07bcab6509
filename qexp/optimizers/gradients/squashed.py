"""The stochastic policy of `sac`: a Gaussian that tanh squashes into the range from -1 to 1."""

import math
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel

#: Up to this size, an output is exactly the median of its samples.
EDGE = 0.95
#: `log_std` is `_MIDDLE + _REACH * tanh(raw_std + _SHIFT)`, so a `raw_std` of 0 stands for 0.6.
_MIDDLE, _REACH, _SHIFT = -2.0, 3.0, 0.55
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
    return Sample(*_sample(*(np.ascontiguousarray(x, float) for x in (outputs, raw_std, noise))))


@kernel
def _tanh(value: float) -> float:
    """Compute tanh several times as fast as the C library does."""
    return 1 - 2 / (math.exp(2 * value) + 1)


@kernel
def _sample(outputs: Array, raw_std: Array, noise: Array) -> tuple[Array, ...]:
    actions, offsets, log_prob = np.empty_like(noise), np.empty_like(noise), np.zeros(len(noise))
    d_mean, d_log_std = np.empty_like(noise), np.empty_like(noise)
    for at in np.ndindex(noise.shape):
        output = float(outputs[at])
        inside, bounded = min(max(output, -EDGE), EDGE), _tanh(float(raw_std[at]) + _SHIFT)
        mean = 0.5 * math.log((1 + inside) / (1 - inside)) + output - inside
        log_std = _MIDDLE + _REACH * bounded
        offsets[at] = math.exp(log_std) * noise[at]
        u = mean + float(offsets[at])
        actions[at] = _tanh(u)
        # This is log(1 - tanh(u)^2), in a form that does not round to infinity.
        squashing = 2 * (math.log(1 + abs(actions[at])) - abs(u))
        log_prob[at[0]] -= 0.5 * noise[at] ** 2 + log_std + _LOG_ROOT_OF_TWO_PI + squashing
        d_mean[at] = 1 / (1 - inside * inside) if inside == output else 1
        d_log_std[at] = _REACH * (1 - bounded * bounded)
    return actions, log_prob, d_mean, d_log_std, offsets
