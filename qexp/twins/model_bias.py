"""Noticing model bias: a learned twin whose policies do far worse in the real env than in it."""

import math
from dataclasses import dataclass, field
from statistics import fmean, pstdev

from qexp.core.arrays import Data
from qexp.optimizers.model_selection import CLEAR_ERRORS

#: A twin is given up after it has overestimated in so many rounds in a row.
MOST_OVERESTIMATES = 3


def standard_error(returns: list[float]) -> float:
    """Return the standard error of the mean of `returns`."""
    return pstdev(returns) / math.sqrt(len(returns))


@dataclass
class ModelBias:
    """Compares the return that each round's twin predicted with the real one."""

    #: The real returns of random play.
    baseline: list[float] = field(default_factory=list)
    #: For each round: its `predicted` and its `real` return, and the real `episodes`.
    rounds: list[Data] = field(default_factory=list)
    #: How many of the latest rounds, in a row, predicted over twice the gain that came, and
    #: brought no better policy.
    overestimates: int = 0

    def record(self, predicted: float, returns: list[float], best_returns: list[float]) -> None:
        """Add a round.

        Args:
            predicted: The mean return of the round's policy in the twin.
            returns: Its returns in the real env.
            best_returns: Those of the best policy before it, if there is one.
        """
        real, error = fmean(returns), standard_error(returns)
        baseline = fmean(self.baseline or returns)
        fell_short = predicted - real > max(predicted - baseline, 0) / 2 + CLEAR_ERRORS * error
        improved = real > max(baseline, fmean(best_returns or [baseline])) + error
        self.overestimates = self.overestimates + 1 if fell_short and not improved else 0
        self.rounds.append({"predicted": predicted, "real": real, "episodes": len(returns)})

    @property
    def is_too_large(self) -> bool:
        """Whether training should go on without the twin."""
        return self.overestimates >= MOST_OVERESTIMATES
