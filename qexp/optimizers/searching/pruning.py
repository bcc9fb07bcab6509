"""Making a genome simpler for as long as its score holds."""

from collections.abc import Callable, Iterable

import numpy as np

from qexp.core.arrays import Array
from qexp.evaluation.race import Race
from qexp.optimizers.searching.fitness import Fitness
from qexp.policies.capabilities import BitGenome

#: Strict pruning scores about so many simplifications in one batch.
BATCH = 4
#: In Gymnasium, pruning ends after this share of the search's steps, or this many if that is more.
PRUNING_SHARE, PRUNING_STEPS = 0.5, 500_000


def pruned(
    genome: Array,
    fitness: Fitness,
    race: Race,
    training: Race,
    slack_share: float = 1,
    negligible: float = 0,
    others: Iterable[Array] = (),
    is_safe: Callable[[Array], bool] = lambda _: True,
) -> Array:
    """Take each simplification in turn whose score stays above a floor.

    The floor is `optimizer.slack` standard errors below the first score. It is set once, so that
    losses do not add up. Without any slack, no score may fall at all.

    Args:
        genome: The genome to simplify.
        fitness: The search's fitness, with its settings.
        race: What scores the simplifications.
        training: The race on the current training episodes.
        slack_share: The share of the slack that may be used.
        negligible: The share of the score that may be lost in any case.
        others: Smaller genomes. The first that stays above the floor takes the place of `genome`.
        is_safe: Says whether a variant may be tried at all.

    Returns:
        A simpler genome, or `genome` itself.
    """
    keys, meter = fitness.keys, fitness.bench.meter
    policy, goal = keys.policy, keys.goal
    if keys.slack is None:
        return _pruned_strictly(policy, genome, race)
    cap, last_step = fitness.deviation_cap(genome, training), np.inf
    if fitness.objective.steps_gymnasium:
        last_step = meter.steps + max(PRUNING_SHARE * meter.steps, PRUNING_STEPS)
    (score,), (deviation,), _, (was_cut_short,) = race(policy.express(genome[None]))
    if was_cut_short:
        return genome
    slack = slack_share * keys.slack * race.error(min(deviation, cap))
    floor = score - max(slack, negligible * abs(score))
    if goal is not None and score >= goal:
        # A policy that passed the goal must still pass it.
        floor = max(floor, min(score, goal + keys.margin * deviation))
    # This is looser than the floor, or a few unlucky first episodes would reject every variant.
    cutoff, has_changed = floor - deviation / 4, True

    def holds(variant: Array) -> bool:
        if not is_safe(variant):
            return False
        scores = race(policy.express(variant[None]), cutoff)
        return bool(scores.mean[0] >= floor and not scores.cut[0])

    genome = next(filter(holds, others), genome)
    while has_changed:
        simpler, index, has_changed = policy.simplifications(genome), 0, False
        while index < len(simpler) and meter.steps < last_step:
            if holds(simpler[index]):
                genome, has_changed = simpler[index], True
                simpler = policy.simplifications(genome)
            else:
                index += 1
    return genome


def _pruned_strictly(policy: BitGenome, genome: Array, race: Race) -> Array:
    """Take the boldest simplification that scores no lower, again and again."""
    scores = race(policy.express(genome[None]))
    score = scores.mean[0]
    while not scores.cut.all() and len(simpler := policy.simplifications(genome)):
        for batch in np.array_split(simpler, -(-len(simpler) // BATCH)):
            scores = race(policy.express(batch), score)
            if len(harmless := np.flatnonzero((scores.mean >= score) & ~scores.cut)):
                genome, score = batch[harmless[0]], scores.mean[harmless[0]]
                break
        else:
            break
    return genome
