"""The genomes of a search, with their scores."""

from dataclasses import dataclass

import numpy as np

from qexp.core.arrays import Array
from qexp.core.state import State

#: The columns of `Population.scores`, which decide a genome's rank in this order.
FITNESS, COVERAGE, SMALLNESS = range(3)


@dataclass(eq=False)
class Population(State):
    """Genomes in order from best to worst, and what a search knows about their scores."""

    #: The genomes, as [genome, gene].
    genomes: Array
    #: Their scores, as [genome, column]. Higher is better in each column.
    scores: Array
    #: Whether the budget ran out during the latest scoring.
    was_cut_short: bool = False
    #: The fitness that each part of a genome must earn, by `optimizer.parsimony`.
    size_penalty: float = 0
    #: The generations since the curriculum stage began.
    age: int = 0
    #: The number of the current sample of training episodes.
    draws: int = 0
    #: The observations at which the policy was last told to look for new rules.
    weak_states: Array | None = None

    @property
    def fitness(self) -> Array:
        """The fitness of each genome."""
        return self.scores[:, FITNESS]

    def leader(self) -> int:
        """Return the index of the fittest genome after the size penalty, or the smallest such."""
        smallness = self.scores[:, SMALLNESS]
        return int(np.lexsort([-smallness, -self.fitness - self.size_penalty * smallness])[0])

    def leading_scores(self) -> list[float]:
        """Return the leader's fitness and smallness, which change when another takes the lead."""
        return [*self.scores[self.leader(), [FITNESS, SMALLNESS]]]
