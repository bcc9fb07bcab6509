"""Leaving a stage once progress levels off."""

from dataclasses import dataclass

import numpy as np

from qexp.curricula.base import Curriculum

WINDOW = 3
NEGLIGIBLE_SHARE = 0.02


@dataclass(kw_only=True, eq=False)
class Adaptive(Curriculum):
    """Each stage's `at` is the latest that it begins."""

    def levelled_off(self, progress: list[float]) -> bool:
        """Both yardsticks come from the curve itself, so the units of reward do not matter."""
        if len(progress) < 2 * WINDOW:
            return False
        before, latest = np.reshape(progress[-2 * WINDOW :], (2, WINDOW))
        # Second differences ignore a steady trend, and have six times the noise's variance.
        noise = np.sqrt(np.mean(np.diff([*before, *latest], 2) ** 2) / 6)
        change = abs(latest.mean() - before.mean())
        return bool(change <= max(noise, NEGLIGIBLE_SHARE * np.ptp(progress)))
