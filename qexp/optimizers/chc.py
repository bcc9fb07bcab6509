"""Eshelman's CHC: HUX crossover, incest prevention, elitist selection and restarts."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import Count, NonNegative, Share, Whole
from qexp.core.errors import InputError
from qexp.optimizers.base import Bench
from qexp.optimizers.search import FITNESS, GenomeSearch


def _pick(rng: np.random.Generator, allowed: Array, counts: Array) -> Array:
    """A mask with `counts[row]` of each row's allowed places, chosen uniformly."""
    keys = np.where(allowed, rng.random(allowed.shape), 2.0)
    bounds = np.take_along_axis(np.sort(keys, axis=1), counts[:, None].clip(1) - 1, axis=1)
    chosen: Array = (keys <= bounds) & (counts[:, None] > 0)
    return chosen


def hux(rng: np.random.Generator, mothers: Array, fathers: Array) -> Array:
    """Two children of each pair, who swap exactly half of the bits in which they differ."""
    differing = mothers != fathers
    swapped = _pick(rng, differing, differing.sum(axis=1) // 2)
    return np.concatenate([mothers ^ swapped, fathers ^ swapped])


@dataclass(kw_only=True, eq=False)
class CHC(GenomeSearch):
    """Parents mate only if they differ enough, and the search restarts once none do."""

    elite_copies: Count
    divergence: Annotated[float, Field(gt=0, lt=1)]
    mutation: NonNegative
    refine: Share
    patience: Whole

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
        self.restarts = self.stale = 0

    def step(self) -> None:
        rng, best = self.bench.rng, self.ranks[0, FITNESS]
        mothers, fathers = np.split(rng.permutation(self.genomes), 2)
        refined = round(self.refine * len(mothers))
        mothers[:refined] = fathers[:refined] = self.genomes[0]
        unrelated = np.count_nonzero(mothers != fathers, axis=1) >= self.threshold
        unrelated[:refined] = False
        children = hux(rng, mothers[unrelated], fathers[unrelated])
        if self.mutation or self.refine:
            # Pairs too alike to mate breed by mutation, so that no generation stands idle.
            clones = np.concatenate([mothers[~unrelated], fathers[~unrelated]])
            if len(clones):
                children = np.concatenate(
                    [children, self.policy.mutated(clones, rng, self.mutation)]
                )
        if not self.compete(children) or not unrelated.any():
            self.threshold -= 1
        self.stale = 0 if self.ranks[0, FITNESS] > best else self.stale + 1
        if (self.threshold < 0 or 0 < self.patience <= self.stale) and not self._cut:
            self._restart()

    def _restart(self) -> None:
        rng, rate = self.bench.rng, self.divergence
        copies = np.tile(self.genomes[0], (min(self.elite_copies, self.population), 1))
        flips = np.full(len(copies), round(rate * self.genes))
        flips[0] = 0
        copies ^= _pick(rng, np.ones(copies.shape, bool), flips)
        newcomers = self.policy.random_genomes(rng, self.population)[len(copies) :]
        self.genomes = np.concatenate([copies, newcomers])
        self.threshold = rate * (1 - rate) * self.genes
        self.restarts, self.stale = self.restarts + 1, 0
        self.rescore()

    def report(self) -> dict[str, float]:
        return super().report() | {"chc/threshold": self.threshold, "chc/restarts": self.restarts}

    def state(self) -> Data:
        return super().state() | {"chc": [self.threshold, self.restarts, self.stale]}

    def restore(self, state: Data) -> None:
        super().restore(state)
        self.threshold, self.restarts, self.stale = state["chc"]
