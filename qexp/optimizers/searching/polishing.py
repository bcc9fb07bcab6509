"""CMA-ES on the coefficients of one genome, between the generations of a search."""

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.evaluation.objective import Objective
from qexp.optimizers.searching.strategy import Strategy
from qexp.policies.capabilities import Polishable

POPULATION = 24
#: How far the first candidates are spread. A polish takes one of them at random.
SIGMAS = (0.1, 0.25, 0.5)
#: Progress is judged, and the result so far is handed back, after each stretch of generations.
STRETCH, PATIENCE = 8, 3
#: Formulas get their generations and their patience once for every so many numbers.
USUAL_NUMBERS = 12


class Polish:
    """One search over the numbers of `genome`, whose structure stays as it is."""

    def __init__(self, policy: Polishable, genome: Array, sigma: float) -> None:
        self._policy, self._genome = policy, genome
        self._coefficients = policy.coefficients(genome)
        self._strategy = Strategy(self._coefficients.start, sigma, POPULATION)
        #: The mean score of each generation.
        self.history: list[float] = []
        self._effort = max(1, policy.has_formulas * len(self._coefficients.start) / USUAL_NUMBERS)

    @property
    def _stretches(self) -> Array:
        """The mean score of each that is complete."""
        whole = len(self.history) // STRETCH * STRETCH
        means: Array = np.reshape(self.history[:whole], (-1, STRETCH)).mean(axis=1)
        return means

    @property
    def stalls(self) -> int:
        """How many stretches were no better than an earlier one."""
        return int(np.count_nonzero(np.diff(np.maximum.accumulate(self._stretches)) == 0))

    def step(
        self, objective: Objective, seeds: Array, limit: int | None, rng: np.random.Generator
    ) -> Array | None:
        """One generation. At the end of a stretch it gives the mean's genome and the best's."""
        vectors = self._strategy.ask(rng)
        candidates = self._policy.express(self._coefficients.genomes(vectors))
        returns, coverage = objective(candidates, seeds, limit)
        means = returns.mean(axis=1)
        if np.isnan(means).any():
            return None
        order = np.lexsort([-coverage, -means])
        self._strategy.tell(order)
        self.history.append(float(means.mean()))
        if len(self.history) % STRETCH:
            return None
        return self._coefficients.finished(np.array([self._strategy.mean, vectors[order[0]]]))

    def is_over(self, generations: int) -> bool:
        if not self.history or len(self.history) % STRETCH:
            return False
        since_best = len(self._stretches) - self._stretches.argmax()
        return bool(
            max(len(self.history) / generations, since_best / (PATIENCE + 1)) >= self._effort
        )

    def state(self) -> Data:
        return {"genome": self._genome, "history": self.history, "strategy": self._strategy.state()}

    @classmethod
    def restored(cls, policy: Polishable, state: Data) -> "Polish":
        polish = cls(policy, state["genome"], 1)
        polish.history = state["history"]
        polish._strategy.restore(state["strategy"])
        return polish
