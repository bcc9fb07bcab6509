"""Polishing: CMA-ES on the real coefficients of one genome, between a search's generations."""

from dataclasses import dataclass
from typing import Annotated, cast

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import Count, Whole, configurable
from qexp.core.state import State
from qexp.optimizers.searching.search import GenomeSearch
from qexp.optimizers.searching.strategy import Strategy
from qexp.policies.capabilities import Polishable

POPULATION = 24
#: The first step sizes of CMA-ES. A polish takes one of them at random.
SIGMAS = (0.1, 0.25, 0.5)
#: After each block of so many generations, progress is judged and the result is handed back.
BLOCK = 8
#: A polish ends after so many blocks without progress.
PATIENCE = 3


@configurable
class PolishKeys:
    """The settings of polishing. conf/optimizer/chc.yaml says what each one means."""

    polish: Whole | None = None
    polish_every: Count | None = None
    polish_episodes: Annotated[int, Field(ge=1, le=10**6)] | None = None
    polish_doublings: Annotated[int, Field(ge=0, le=10)] | None = None
    polish_steps: Count | None = None


@dataclass(eq=False)
class Polishing(State):
    """The stage of a search that improves a genome's numbers, and leaves its structure as it is.

    The policy supplies the numbers, as `Coefficients`. If it has none, no polish ever begins.
    """

    #: The search's generations since the last polish.
    waited: int = 0
    #: The genome of the polish that is under way, and its distribution, or else None.
    genome: Array | None = None
    strategy: Strategy | None = None
    #: The mean return of each generation of that polish.
    history: tuple[float, ...] = ()

    def __init__(self, search: GenomeSearch, keys: PolishKeys) -> None:
        self._search, self._keys, self._bench = search, keys, search.bench
        self._policy = cast(Polishable, search.policy)

    @property
    def _is_on(self) -> bool:
        return bool(self._keys.polish) and isinstance(self._search.policy, Polishable)

    def begin_stage(self, is_trained: bool) -> None:
        """Polish before any breeding, if the policy asks for that. A trained one moves gently."""
        if self._is_on and not self._search.judge.starts_fitted:
            among, sigma = (1, SIGMAS[0]) if is_trained else (None, SIGMAS[-1])
            if (genome := self._policy.plainest(self._search.pool.genomes[:among])) is not None:
                self._begin(genome, sigma)

    def begin_if_due(self) -> None:
        """Begin to polish the best genome, if enough generations have passed."""
        if self._is_on and self.waited >= (self._keys.polish_every or 1):
            rng, self.waited = self._bench.rng, 0
            genome = self._policy.widened(self._search.pool.genomes[0], rng)
            if genome is not None and len(self._policy.coefficients(genome).start):
                self._begin(genome, rng.choice(SIGMAS))

    def _begin(self, genome: Array, sigma: float) -> None:
        self.genome, self.history = genome, ()
        self._coefficients = self._policy.coefficients(genome)
        self.strategy = Strategy(self._coefficients.start, sigma, POPULATION)

    def end(self) -> None:
        """End the polish that is under way, if there is one."""
        self.genome = self.strategy = None

    def step(self, strategy: Strategy) -> None:
        """Make one generation of `strategy`. After a block, its results join the search."""
        search, bench, objective = self._search, self._bench, self._search.race.objective
        saves_steps = self._coefficients.is_smooth and objective.steps_gymnasium
        episodes, step_limit = self._trial_size(saves_steps)
        seeds = search.training_seeds(int(bench.rng.integers(2**31, 2**32)), episodes, POPULATION)
        steps_before, vectors = bench.meter.steps, strategy.ask(bench.rng)
        candidates = self._policy.express(self._coefficients.genomes(vectors))
        means, order = objective(candidates, seeds, step_limit).ranked()
        bench.cost.updates += POPULATION
        if np.isnan(means).any():
            return
        strategy.tell(order)
        self.history += (float(means.mean()),)
        if len(self.history) % BLOCK:
            return
        is_over = self._is_over()
        is_last = bench.meter.left < 2 * BLOCK * (bench.meter.steps - steps_before)
        if not saves_steps or is_over or is_last or search.selector.has_cost_little:
            results = self._coefficients.finished(np.array([strategy.mean, vectors[order[0]]]))
            if search.selector.race and not search.judge.is_prediction:
                search.offer(results[0])
            search.compete(results)
        if is_over:
            self.end()

    def _block_means(self) -> Array:
        complete = len(self.history) // BLOCK * BLOCK
        means: Array = np.reshape(self.history[:complete], (-1, BLOCK)).mean(axis=1)
        return means

    def _trial_size(self, saves_steps: bool) -> tuple[int, int | None]:
        """Return each candidate's episodes, and the most steps of one."""
        keys, doublings = self._keys, self._keys.polish_doublings or 0
        # Early on, rough comparisons try more ideas. Later, small differences drown in their noise.
        factor = 2 ** min(doublings, int((doublings + 1) * self._bench.schedule.elapsed))
        episodes, step_limit = self._coefficients.longer_trial(
            keys.polish_episodes or self._search.episodes, keys.polish_steps, factor
        )
        if saves_steps:
            # One episode is enough for as long as there is progress. Each stall doubles them.
            stalls = np.count_nonzero(np.diff(np.maximum.accumulate(self._block_means())) == 0)
            episodes = min(episodes, 2 ** int(stalls))
        return episodes, step_limit

    def _is_over(self) -> bool:
        """Return whether the polish has used up its generations or its patience."""
        means = self._block_means()
        generations_used = len(self.history) / (self._keys.polish or 1)
        patience_used = (len(means) - int(means.argmax())) / (PATIENCE + 1)
        return max(generations_used, patience_used) >= self._coefficients.effort

    def restore(self, state: Data) -> None:
        if state["genome"] is not None:
            self._begin(state["genome"], sigma=1)
        super().restore(state)
