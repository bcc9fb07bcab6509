"""Leaving a stage once progress levels off."""

import numpy as np

from qexp.core.component import configurable
from qexp.curricula.base import Curriculum

#: The latest so many points of the curve are compared with as many before them.
WINDOW = 3
#: A change below this share of the stage's whole range counts as none.
NEGLIGIBLE_SHARE = 0.02


@configurable
class Adaptive(Curriculum):
    """Leaves a stage when the training return stops changing, or at the next one's `at`."""

    def levelled_off(self, progress: list[float]) -> bool:
        """Compare the latest change with the curve's own noise and range, in any unit of reward."""
        if len(progress) < 2 * WINDOW:
            return False
        before, latest = np.reshape(progress[-2 * WINDOW :], (2, WINDOW))
        # Second differences ignore a steady trend, and have six times the noise's variance.
        noise = np.sqrt(np.mean(np.diff([*before, *latest], 2) ** 2) / 6)
        change = abs(latest.mean() - before.mean())
        return bool(change <= max(noise, NEGLIGIBLE_SHARE * np.ptp(progress)))
