"""Exact binomial draws from a hashed key. Numba's own take time in step with the trials."""

import math

import numpy as np

from qexp.core.compiled import kernel
from qexp.core.draws import hashed, uniform_of

_LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(8193)])
#: Below this mean, the rejection method's bounds do not hold.
_LEAST_MEAN = 10


@kernel
def _log_factorial(count: int) -> float:
    known = count < len(_LOG_FACTORIALS)
    return float(_LOG_FACTORIALS[count]) if known else math.lgamma(count + 1)


@kernel
def _by_inversion(key: int, trials: int, probability: float) -> int:
    """Draw by summing the probabilities of 0, 1, 2 and so on, which is quick for a small mean."""
    left, odds = uniform_of(key), probability / (1 - probability)
    own, count = math.exp(trials * math.log1p(-probability)), 0
    while left > own and own > 0 and count < trials:
        left, count = left - own, count + 1
        own *= odds * (trials - count + 1) / count
    return count


@kernel
def _by_rejection(key: int, trials: int, probability: float) -> int:
    """Draw by transformed rejection, with the constants of its paper.

    See Hörmann, "The generation of binomial random variates", 1993.
    """
    deviation, mode = (
        math.sqrt(trials * probability * (1 - probability)),
        int((trials + 1) * probability),
    )
    width = 1.15 + 2.53 * deviation
    tails, attempt = -0.0873 + 0.0248 * width + 0.01 * probability, 0
    while True:
        across, up = uniform_of(hashed(key, attempt)) - 0.5, uniform_of(hashed(key, attempt + 1))
        edge, attempt = 0.5 - abs(across), attempt + 2
        place = (2 * tails / edge + width) * across + trials * probability + 0.5
        if not 0 <= place < trials + 1:
            continue
        count = int(place)
        if edge >= 0.07 and up <= 0.92 - 4.2 / width:
            return count
        height = up * (2.83 + 5.1 / width) * deviation / (tails / edge**2 + width)
        at_mode = _log_factorial(mode) + _log_factorial(trials - mode)
        ways = at_mode - _log_factorial(count) - _log_factorial(trials - count)
        if math.log(height) <= ways + (count - mode) * math.log(probability / (1 - probability)):
            return count


@kernel
def binomial_of(key: int, trials: int, probability: float) -> int:
    """Draw the number of successes in so many trials, using the hashed `key`.

    A probability outside 0 to 1 counts as the nearer end, and NaN as 0.
    """
    if not 0 < probability < 1:
        return trials if probability >= 1 else 0
    rare = min(probability, 1 - probability)
    few = trials * rare < _LEAST_MEAN
    count = _by_inversion(key, trials, rare) if few else _by_rejection(key, trials, rare)
    return count if rare == probability else trials - count
