"""Eshelman's CHC: HUX crossover, incest prevention, elitist selection and restarts."""

from dataclasses import dataclass
from typing import Annotated, cast

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import Count, NonNegative, Share, Whole
from qexp.core.errors import InputError
from qexp.core.seeds import Stream
from qexp.optimizers.base import Bench
from qexp.optimizers.searching.appraisal import Appraisal
from qexp.optimizers.searching.polishing import POPULATION, SIGMAS, STRETCH, Polish
from qexp.optimizers.searching.search import FITNESS, GenomeSearch
from qexp.optimizers.selector import GENERATIONS
from qexp.policies.capabilities import Polishable

#: The share of a search in which new starts build on the champion.
LAST_SHARE = 0.3
#: After so many generations in which all scored alike, breeding has nothing to go by. Each then
#: also tries a population of random genomes or, where episodes are cheap, this many.
BLIND_GENERATIONS, BLIND_POPULATIONS = 15, 10


@dataclass(kw_only=True, eq=False)
class CHC(GenomeSearch):
    """Parents mate only if they differ enough, and the search restarts once none do."""

    elite_copies: Count
    divergence: Annotated[float, Field(gt=0, lt=1)]
    mutation: NonNegative
    refine: Share
    patience: Whole
    lifetime: Whole | None = None
    polish: Whole | None = None
    polish_every: Count | None = None
    polish_episodes: Annotated[int, Field(ge=1, le=10**6)] | None = None
    polish_doublings: Annotated[int, Field(ge=0, le=10)] | None = None
    polish_steps: Count | None = None

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        if self.population % 2:
            raise InputError(
                f"optimizer.population={self.population} is odd, but CHC mates in pairs. "
                f"Use {self.population + 1}."
            )

    def start(self) -> None:
        super().start()
        self.threshold = self.genes / 4
        self.restarts = self.stale = self._unpolished = self._lived = 0
        self._polish: Polish | None = None

    def stage_changed(self, planned_iterations: int) -> None:
        #: Generations in which no two scores have differed, or None once some have.
        self._blind: int | None = 0
        self._polish = None
        super().stage_changed(planned_iterations)
        if self.polish and isinstance(self.policy, Polishable) and not self.bench.task.dataset:
            # What was brought along, or comes from an earlier stage, is polished gently.
            among, sigma = (1, SIGMAS[0]) if self.bench.warm or self._lived else (None, SIGMAS[-1])
            if (genome := self.policy.plainest(self.genomes[:among])) is not None:
                self._polish = Polish(self.policy, genome, sigma)

    @property
    def _has_formulas(self) -> bool:
        return isinstance(self.policy, Polishable) and self.policy.has_formulas

    def _judge_by(self, appraisal: Appraisal | None) -> None:
        self._polish = None
        super()._judge_by(appraisal)

    def keys_without_effect(self) -> dict[str, str]:
        idle = super().keys_without_effect()
        has_numbers = self._has_formulas or not self.policy.space.discrete
        if not (isinstance(self.policy, Polishable) and has_numbers):
            keys = "polish", "polish_every", "polish_episodes", "polish_doublings", "polish_steps"
            idle |= dict.fromkeys(keys, "only sharp rules on continuous features have coefficients")
        return idle

    def _breed(self) -> None:
        self._lived += 1
        if self._polish is not None:
            return self._go_on_polishing(self._polish)
        if self.lifetime and self._lived > self.lifetime:
            return self._start_over()
        self._evolve()
        self._unpolished += 1
        due = self.polish and self._unpolished >= (self.polish_every or 1) and not self._is_blind
        if due and isinstance(self.policy, Polishable):
            rng, self._unpolished = self.bench.rng, 0
            genome = self.policy.widened(self.genomes[0], rng)
            if genome is not None and len(self.policy.coefficients(genome).start):
                self._polish = Polish(self.policy, genome, rng.choice(SIGMAS))
        return None

    @property
    def _is_blind(self) -> bool:
        return self.explore and (self._blind or 0) >= BLIND_GENERATIONS

    def _newcomers(self) -> Array:
        is_cheap = not (self._objective.steps_gymnasium or self.bench.backend.sends_jobs)
        count = self.population * (BLIND_POPULATIONS if is_cheap else 1)
        return self.policy.random_genomes(self.bench.rng, count)

    def _start_over(self) -> None:
        """CHC's own restarts keep the best genome, and so tend to stay with its idea."""
        self.genomes = self.policy.random_genomes(self.bench.rng, self.population)
        if self.bench.warm or self.bench.schedule.elapsed > 1 - LAST_SHARE:
            self.genomes[0] = self._best_policy.genome
        self.threshold, self.stale, self._unpolished, self._lived = self.genes / 4, 0, 0, 0
        self.rescore()

    def _polishing_effort(self, polish: Polish, frugal: bool) -> tuple[int, int | None]:
        """Each candidate's episodes, and the most steps of one."""
        most, steps = self.polish_doublings or 0, self.polish_steps
        # Early on, rough comparisons try more ideas. Later, small differences drown in their noise.
        growth = 2 ** min(most, int((most + 1) * self.bench.schedule.elapsed))
        if steps and self._has_formulas:
            # Formulas that were tuned on short episodes alone would not last through whole ones.
            steps, growth = steps * growth, 1
        wanted = (self.polish_episodes or self.episodes) * growth
        if frugal:
            # One episode tells formulas apart for as long as they make progress on it.
            wanted = min(wanted, 2**polish.stalls)
        return max(1, self.bench.affordable(wanted, GENERATIONS * POPULATION)), steps

    def _go_on_polishing(self, polish: Polish) -> None:
        bench, objective = self.bench, self._appraisal or self._objective
        frugal = self._has_formulas and not self._appraisal and objective.steps_gymnasium
        episodes, limit = self._polishing_effort(polish, frugal)
        draw = int(bench.rng.integers(2**31, 2**32))
        seeds = bench.task.episode_seeds(bench.seed, Stream.TRAIN, episodes, draw)
        before = bench.meter.steps
        results = polish.step(objective, seeds, limit, bench.rng)
        bench.cost.updates += POPULATION
        is_over, selector = polish.is_over(self.polish or 1), self.selector
        is_last = bench.meter.left < 2 * STRETCH * (bench.meter.steps - before)
        if results is not None and (not frugal or is_over or is_last or selector.has_cost_little):
            if selector.race and not self._appraisal:
                self._offer(results[0], -np.inf)
            self.compete(results)
        if is_over:
            self._polish = None

    def _evolve(self) -> None:
        rng, best = self.bench.rng, self.ranks[0, FITNESS]
        mothers, fathers = np.split(rng.permutation(self.genomes), 2)
        refined = round(self.refine * len(mothers))
        mothers[:refined] = fathers[:refined] = self.genomes[0]
        unrelated = np.count_nonzero(mothers != fathers, axis=1) >= self.threshold
        unrelated[:refined] = False
        children = self.policy.crossed(mothers[unrelated], fathers[unrelated], rng)
        if self.mutation or self.refine:
            # Pairs too alike to mate breed by mutation, so that no generation stands idle.
            clones = np.concatenate([mothers[~unrelated], fathers[~unrelated]])
            if len(clones):
                children = np.concatenate(
                    [children, self.policy.mutated(clones, rng, self.mutation)]
                )
        if self._is_blind:
            children = np.concatenate([children, self._newcomers()])
        were_alike = self.ranks[-1, FITNESS] == best
        if not self.compete(children) or not unrelated.any():
            self.threshold -= 1
        is_flat = were_alike and self.ranks[0, FITNESS] == best and not self.selector.solved
        self._blind = self._blind + 1 if is_flat and self._blind is not None else None
        self.stale = 0 if self.ranks[0, FITNESS] > best else self.stale + 1
        if (self.threshold < 0 or 0 < self.patience <= self.stale) and not self._cut:
            self._restart()

    def _restart(self) -> None:
        rng, rate = self.bench.rng, self.divergence
        copies = np.tile(self.genomes[0], (min(self.elite_copies, self.population), 1))
        copies = self.policy.diverged(copies, rng, rate)
        newcomers = self.policy.random_genomes(rng, self.population)[len(copies) :]
        self.genomes = np.concatenate([copies, newcomers])
        self.threshold = rate * (1 - rate) * self.genes
        self.restarts, self.stale = self.restarts + 1, 0
        self.rescore()

    def report(self) -> dict[str, float]:
        return super().report() | {"chc/threshold": self.threshold, "chc/restarts": self.restarts}

    def state(self) -> Data:
        counts = [self.threshold, self.restarts, self.stale]
        polishing = [self._lived, self._unpolished, self._polish and self._polish.state()]
        return super().state() | {"chc": counts, "polishing": polishing, "blind": self._blind}

    def restore(self, state: Data) -> None:
        super().restore(state)
        self.threshold, self.restarts, self.stale = state["chc"]
        self._blind = state.get("blind")
        self._lived, self._unpolished, polish = state["polishing"]
        self._polish = polish and Polish.restored(cast(Polishable, self.policy), polish)
