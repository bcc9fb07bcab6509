"""The CHC evolutionary algorithm.

It is from Eshelman, "The CHC adaptive search algorithm: how to have safe search when engaging in
nontraditional genetic recombination" (1991). Cuellar, Pegalajar and Cano use it to learn rules in
"Automatic evolutionary design of quantum rule-based systems and applications to quantum
reinforcement learning" (2024), and `protocol=paper` gives their settings.
"""

from dataclasses import dataclass, fields
from typing import Annotated

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import Count, NonNegative, Share, Whole, configurable
from qexp.core.errors import InputError
from qexp.core.state import State
from qexp.optimizers.base import Bench
from qexp.optimizers.searching.fitness import Fitness
from qexp.optimizers.searching.polishing import Polishing, PolishKeys
from qexp.optimizers.searching.taught import TaughtSearch
from qexp.policies.capabilities import Polishable

#: In this last share of a search, a new population includes the best policy so far.
LAST_SHARE = 0.3
#: After so many generations in which all scored alike, selection has nothing to go by.
PLATEAU_GENERATIONS = 15
#: Each generation then also tries one population of random genomes, or so many in a cheap env.
PLATEAU_POPULATIONS = 10


@dataclass(eq=False)
class Progress(State):
    """What CHC keeps between generations, beside the population."""

    polishing: Polishing
    #: The difference threshold: the least Hamming distance at which two parents may mate.
    threshold: float
    restarts: int = 0
    #: The generations since the best fitness last rose.
    stagnation: int = 0
    #: The iterations since the search began or started over.
    age: int = 0
    #: The generations in which no two scores have differed, or None once some have.
    plateau: int | None = 0


@configurable
class CHC(TaughtSearch, PolishKeys):
    """Cross-generational elitist selection, heterogeneous recombination and cataclysmic mutation.

    `_generation` and `_restart` are Eshelman's algorithm. The methods after them are qexp's
    additions, each of which a key turns off. conf/optimizer/chc.yaml explains the keys.
    """

    elite_copies: Count
    divergence: Annotated[float, Field(gt=0, lt=1)]
    mutation: NonNegative
    refine: Share
    patience: Whole
    lifetime: Whole | None = None

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        if self.population % 2:
            raise InputError(
                f"optimizer.population={self.population} is odd, but CHC mates in pairs. "
                f"Use {self.population + 1}."
            )
        self.progress = Progress(Polishing(self, self), threshold=self.genes / 4)

    # Eshelman's algorithm.

    def _generation(self) -> None:
        rng, progress, fitness_before = self.bench.rng, self.progress, self.pool.fitness
        mothers, fathers = np.split(rng.permutation(self.pool.genomes), 2)
        # Incest prevention: only parents that differ in enough genes may mate.
        may_mate = np.count_nonzero(mothers != fathers, axis=1) >= progress.threshold
        self._reserve_pairs_for_the_best(mothers, fathers, may_mate)
        # Half uniform crossover (HUX): a pair swaps half of the genes in which it differs.
        children = self.policy.crossed(mothers[may_mate], fathers[may_mate], rng)
        unmated = np.concatenate([mothers[~may_mate], fathers[~may_mate]])
        # Elitist selection: the best of parents and children together survive.
        has_improved = self.compete(np.concatenate([children, *self._extra_children(unmated)]))
        if not has_improved or not may_mate.any():
            progress.threshold -= 1
        self._count_stagnation(fitness_before)
        has_converged = progress.threshold < 0 or 0 < self.patience <= progress.stagnation
        if has_converged and not self.pool.was_cut_short:
            self._restart()

    def _restart(self) -> None:
        """Make a cataclysmic restart, from the best genome, mutants of it, and random genomes."""
        rng, rate, progress = self.bench.rng, self.divergence, self.progress
        copies = np.tile(self.pool.genomes[0], (min(self.elite_copies, self.population), 1))
        copies = self.policy.diverged(copies, rng, rate)
        newcomers = self.policy.random_genomes(rng, self.population)[len(copies) :]
        self.pool.genomes = np.concatenate([copies, newcomers])
        progress.threshold, progress.stagnation = rate * (1 - rate) * self.genes, 0
        progress.restarts += 1
        self.rescore()

    # qexp's additions.

    def breed(self) -> None:
        """Make a generation of CHC, unless a polish is under way or the lifetime is over."""
        polishing = self.progress.polishing
        self.progress.age += 1
        if polishing.strategy:
            polishing.step(polishing.strategy)
        elif self.lifetime and self.progress.age > self.lifetime:
            self._start_over()
        else:
            self._generation()
            polishing.waited += 1
            if not self._is_on_plateau():
                polishing.begin_if_due()

    def _reserve_pairs_for_the_best(self, mothers: Array, fathers: Array, may_mate: Array) -> None:
        """Replace the share `refine` of the pairs by copies of the best genome, to be mutated."""
        count = round(self.refine * len(mothers))
        mothers[:count] = fathers[:count] = self.pool.genomes[0]
        may_mate[:count] = False

    def _extra_children(self, unmated: Array) -> list[Array]:
        """Return mutants of the parents that did not mate and, on a plateau, random genomes."""
        rng, children = self.bench.rng, []
        if len(unmated) and (self.mutation or self.refine):
            children.append(self.policy.mutated(unmated, rng, self.mutation))
        if self._is_on_plateau():
            is_expensive = self.judge.objective.steps_gymnasium or self.bench.backend.sends_jobs
            populations = 1 if is_expensive else PLATEAU_POPULATIONS
            children.append(self.policy.random_genomes(rng, populations * self.population))
        return children

    def _count_stagnation(self, fitness_before: Array) -> None:
        progress, best = self.progress, self.pool.fitness[0]
        progress.stagnation = 0 if best > fitness_before[0] else progress.stagnation + 1
        is_flat = fitness_before[-1] == fitness_before[0] == best and not self.selector.solved
        if is_flat and progress.plateau is not None:
            progress.plateau += 1
        else:
            progress.plateau = None

    def _is_on_plateau(self) -> bool:
        return self.explore and (self.progress.plateau or 0) >= PLATEAU_GENERATIONS

    def _start_over(self) -> None:
        """Begin again from random genomes, since a restart stays close to the best one."""
        self.pool.genomes = self.policy.random_genomes(self.bench.rng, self.population)
        if self.bench.warm or self.is_taught or self.bench.schedule.elapsed > 1 - LAST_SHARE:
            self.pool.genomes[0] = self.selector.best.parameters
        progress = self.progress
        progress.threshold = self.genes / 4
        progress.stagnation = progress.age = progress.polishing.waited = 0
        self.rescore()

    def stage_changed(self, planned_iterations: int) -> None:
        self.progress.plateau = 0
        super().stage_changed(planned_iterations)
        if not self.is_imitating:
            self._search_began()

    def _search_began(self) -> None:
        is_trained = self.bench.warm or self.is_taught or self.progress.age > 0
        self.progress.polishing.begin_stage(is_trained)

    def use(self, fitness: Fitness) -> None:
        super().use(fitness)
        # Scores by the old fitness and the new do not compare.
        self.progress.polishing.end()

    def keys_without_effect(self) -> dict[str, str]:
        reasons = super().keys_without_effect()
        if not (isinstance(self.policy, Polishable) and self.policy.has_coefficients):
            for key in fields(PolishKeys):
                reasons[key.name] = "only sharp rules on continuous features have coefficients"
        return reasons

    def report(self) -> dict[str, float]:
        own = {"chc/threshold": self.progress.threshold, "chc/restarts": self.progress.restarts}
        return super().report() | own

    def state(self) -> Data:
        return super().state() | self.progress.state()

    def restore(self, state: Data) -> None:
        super().restore(state)
        self.progress.restore(state)
