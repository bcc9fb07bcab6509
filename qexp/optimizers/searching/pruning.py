"""Making a genome simpler for as long as its score holds."""

from collections.abc import Callable

import numpy as np

from qexp.core.arrays import Array
from qexp.evaluation.race import Race
from qexp.policies.capabilities import BitGenome

AT_ONCE = 4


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
    policy: BitGenome, genome: Array, judge: Race, floor_of: Callable[[float, float], float]
) -> Array:
    """Go through the simplifications in turn, taking each that stays above a floor.

    `floor_of` gives that from a score and its deviation. It is set once, so losses do not add up.
    """
    scores = judge(policy.express(genome[None]))
    floor, changed = floor_of(scores.mean[0], scores.deviation[0]), not scores.cut[0]
    # Looser than the floor, or a few unlucky first episodes would turn every variant away.
    cutoff = floor - scores.deviation[0] / 4
    while changed:
        simpler, place, changed = policy.simplifications(genome), 0, False
        while place < len(simpler):
            scores = judge(policy.express(simpler[place : place + 1]), cutoff)
            if scores.mean[0] >= floor and not scores.cut[0]:
                genome, changed = simpler[place], True
                simpler = policy.simplifications(genome)
            else:
                place += 1
    return genome
