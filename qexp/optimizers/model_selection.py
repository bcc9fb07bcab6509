"""Model selection: keeping the best policy so far, by an acceptance rule."""

import math
from collections.abc import Callable
from dataclasses import InitVar, dataclass, field
from typing import Any

from qexp.core.state import State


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

    @property
    def genome(self) -> Any:
        return self.parameters


#: Says whether a candidate, which comes first, should replace the best policy so far.
AcceptanceRule = Callable[[ScoredPolicy, ScoredPolicy], bool]


def is_better(candidate: ScoredPolicy, best: ScoredPolicy) -> bool:
    """Accept a higher score, or the same score with a higher preference."""
    return (candidate.score, candidate.preference) > (best.score, best.preference)


@dataclass(eq=False)
class ModelSelection(State):
    """Keeps the best of the policies that it is offered.

    Args:
        rule: Decides whether a candidate replaces the best policy.
        best: The best policy so far. There always is one, though it may have no scores yet.
    """

    rule: InitVar[AcceptanceRule]
    best: ScoredPolicy = field(default_factory=ScoredPolicy)

    def __post_init__(self, rule: AcceptanceRule) -> None:
        self._accepts = rule

    def offer(self, candidate: ScoredPolicy) -> bool:
        """Make `candidate` the best policy if the rule accepts it, and return whether it did."""
        accepted = self._accepts(candidate, self.best)
        if accepted:
            self.best = candidate
        return accepted

    def forget_scores(self) -> None:
        """Keep the best policy only until the next offer, because its scores no longer hold."""
        self.best = ScoredPolicy(self.best.parameters)
