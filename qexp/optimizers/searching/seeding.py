"""The first population of a search."""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.cores import one_blas_thread
from qexp.core.deadline import OutOfTime, seconds_left, time_limit
from qexp.optimizers.base import Bench
from qexp.policies.capabilities import BitGenome

#: Bits flipped in the copies of a trained genome that make up half of the first population.
WARM_FLIPS = 2
#: The share of a budget of seconds that fitting the first genomes to examples may take.
FITTING_SHARE = 0.5


def first_genomes(policy: BitGenome, bench: Bench, count: int, trained: Array | None) -> Array:
    """Return `count` genomes, of which those that are not random come first.

    These are a `trained` genome and its mutants, or else genomes that were fitted to the task's
    labelled examples.
    """
    genomes = policy.random_genomes(bench.rng, count)
    if trained is not None:
        copies = np.tile(trained, (count // 2, 1))
        genomes[: len(copies)] = policy.mutated(copies, bench.rng, WARM_FLIPS)
        genomes[0] = trained
    elif (examples := bench.task.examples) and bench.meter.budget.env_steps is None:
        bench.meter.note_access("labels")
        with time_limit(FITTING_SHARE * seconds_left()), one_blas_thread():
            fitted = policy.fitted_genomes(*examples, bench.rng)[:count]
        genomes[: len(fitted)] = fitted
        if len(fitted) and not bench.meter.left:
            # No time is left to score them, and the best fit is better than a blind choice.
            policy.adopt(fitted[0])
            raise OutOfTime
    return genomes
