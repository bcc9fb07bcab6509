"""Confidence intervals and tests for the mean of a sample of returns."""

import math

import numpy as np

from qexp.core.arrays import Array

#: With fewer episodes than this that differ from the usual one, Student's interval is too narrow.
FEW = 10
#: The probability with which `contradicts` may be wrong.
FALSE_ALARM = 1e-6


def interval(returns: Array, lowest: float, highest: float) -> list[float]:
    """Compute a 95% confidence interval for the mean.

    It is Student's. Where most episodes end alike, it is widened for the other endings that so few
    may have missed, by Clopper and Pearson's bound on their share.

    Args:
        returns: The sample.
        lowest: The least return that is possible.
        highest: The greatest return that is possible.

    Returns:
        The two ends of the interval.
    """
    from scipy.special import betaincinv, stdtrit

    count, mean = len(returns), float(returns.mean())
    margin = stdtrit(count - 1, 0.975) * returns.std(ddof=1) / math.sqrt(count) if count > 1 else 0
    low, high = mean - margin, mean + margin
    values, counts = np.unique(returns, return_counts=True)
    usual, others = values[counts.argmax()], count - counts.max()
    if others < FEW and (others == 0 or counts.max() >= max(2, count / 2)):
        below, above = (
            betaincinv(seen + 1, count - seen, 0.975) - seen / count
            for seen in (np.sum(returns < usual), np.sum(returns > usual))
        )
        low = max(min(low, mean - below * (usual - lowest)), lowest)
        high = min(max(high, mean + above * (highest - usual)), highest)
    return [float(low), float(high)]


def contradicts(returns: Array, expected: float, drawn: Array) -> bool:
    """Test by Bernstein's bound whether real returns disprove a model.

    Args:
        returns: The returns of real episodes.
        expected: The model's expected return.
        drawn: Returns that were drawn from the model.

    Returns:
        True if the model cannot have given `returns`.
    """
    odds, count = math.log(2 / FALSE_ALARM), len(returns)
    span = np.ptp(np.r_[drawn, returns]) if np.ptp(drawn) or np.ptp(returns) else 0
    slack = drawn.std() * math.sqrt(2 * odds / count) + 2 * span * odds / (3 * count)
    return bool(abs(returns.mean() - expected) > slack + 1e-6 * (1 + abs(expected)))
