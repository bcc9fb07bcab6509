"""Making a genome simpler for as long as its score holds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array
from qexp.evaluation.race import Race
from qexp.policies.capabilities import BitGenome

AT_ONCE = 4


class Tolerance(NamedTuple):
    """How much of its score a policy may give up for being simpler."""

    #: In standard errors.
    slack: float
    #: One that passed the goal must still pass it, by `margin` deviations of an episode.
    goal: float | None
    margin: float
    #: The most that the deviation of an episode counts for.
    noise: float = np.inf

    def floor(self, score: float, deviation: float, judge: Race) -> float:
        floor = score - self.slack * judge.error(min(deviation, self.noise))
        if self.goal is None or score < self.goal:
            return floor
        return max(floor, min(score, self.goal + self.margin * deviation))


def pruned_strictly(policy: BitGenome, genome: Array, judge: Race) -> Array:
    """Again and again, take the boldest simplification that scores no lower."""
    scores = judge(policy.express(genome[None]))
    score = scores.mean[0]
    while not scores.cut.all() and len(simpler := policy.simplifications(genome)):
        for some in np.array_split(simpler, -(-len(simpler) // AT_ONCE)):
            scores = judge(policy.express(some), score)
            if len(harmless := np.flatnonzero((scores.mean >= score) & ~scores.cut)):
                genome, score = some[harmless[0]], scores.mean[harmless[0]]
                break
        else:
            break
    return genome


def pruned_within(
    policy: BitGenome, genome: Array, judge: Race, tolerance: Tolerance, goes_on: Callable[[], bool]
) -> Array:
    """Go through the simplifications in turn, taking each that stays above a floor.

    The floor is set once, so losses do not add up.
    """
    scores = judge(policy.express(genome[None]))
    floor, changed = tolerance.floor(scores.mean[0], scores.deviation[0], judge), not scores.cut[0]
    # Looser than the floor, or a few unlucky first episodes would turn every variant away.
    cutoff = floor - scores.deviation[0] / 4
    while changed:
        simpler, place, changed = policy.simplifications(genome), 0, False
        while place < len(simpler) and goes_on():
            scores = judge(policy.express(simpler[place : place + 1]), cutoff)
            if scores.mean[0] >= floor and not scores.cut[0]:
                genome, changed = simpler[place], True
                simpler = policy.simplifications(genome)
            else:
                place += 1
    return genome
