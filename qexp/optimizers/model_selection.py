"""Model selection: keeping the best policy so far, by an acceptance rule."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean, pstdev
from typing import Any

from qexp.core.state import State

#: One mean is clearly below another if it trails by so many standard errors.
CLEAR_ERRORS = 2


@dataclass
class ScoredPolicy:
    """A policy with what is known of its quality. With the defaults it loses to every other."""

    #: Whatever puts the policy in place again: a genome, weights or `Policy.parameters()`.
    parameters: Any = None
    #: Its score in training.
    fitness: float = -math.inf
    #: Its mean return in validation, or its fitness if it was not validated.
    score: float = -math.inf
    #: The standard deviation of one validation episode's return.
    deviation: float = 0
    #: Between equal scores, the higher preference wins.
    preference: float = -math.inf
    #: Each episode's return, where the acceptance rule needs them.
    returns: list[float] = field(default_factory=list)


#: Says whether a candidate, which comes first, should replace the best policy so far.
AcceptanceRule = Callable[[ScoredPolicy, ScoredPolicy], bool]


def is_better(candidate: ScoredPolicy, best: ScoredPolicy) -> bool:
    """Accept a higher score, or the same score with a higher preference."""
    return (candidate.score, candidate.preference) > (best.score, best.preference)


def is_no_worse(candidate: ScoredPolicy, best: ScoredPolicy) -> bool:
    """Accept as `is_better` does, and also in a tie."""
    return not is_better(best, candidate)


def is_not_clearly_worse(candidate: ScoredPolicy, best: ScoredPolicy) -> bool:
    """Accept unless the candidate's returns are clearly lower.

    This suits a candidate that has learned from more data, where episodes are too few to rank
    two good policies. So few may also be alike by chance, and `best.deviation` is then the least
    spread to reckon with.
    """
    if not best.returns:
        return True
    # Only the best policy's variance counts. A failing one's is large, which must not excuse it.
    deviation = max(pstdev(best.returns), best.deviation)
    error = deviation * math.sqrt(1 / len(candidate.returns) + 1 / len(best.returns))
    return fmean(candidate.returns) >= fmean(best.returns) - CLEAR_ERRORS * error


@dataclass(init=False, eq=False)
class ModelSelection(State):
    """Keeps the best of the policies that it is offered.

    Args:
        rule: Decides whether a candidate replaces the best policy.
    """

    #: The best policy so far. There always is one, though it may have no scores yet.
    best: ScoredPolicy

    def __init__(self, rule: AcceptanceRule) -> None:
        self._accepts, self.best = rule, ScoredPolicy()

    def offer(self, candidate: ScoredPolicy) -> bool:
        """Make `candidate` the best policy if the rule accepts it, and return whether it did."""
        accepted = self._accepts(candidate, self.best)
        if accepted:
            self.best = candidate
        return accepted

    def forget_scores(self) -> None:
        """Keep the best policy only until the next offer, because its scores no longer hold."""
        self.best = ScoredPolicy(self.best.parameters)
