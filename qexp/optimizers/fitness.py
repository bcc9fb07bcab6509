"""The fitness of genomes on one set of episodes: cached per policy, and raced."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array
from qexp.core.cost import Cost
from qexp.envs.model import Model
from qexp.evaluation.simulators import Simulator
from qexp.evaluation.tables import exact_returns
from qexp.policies.base import Candidates

CACHE_ENTRIES = 200_000
#: A candidate leaves a race when it trails the cutoff by this many standard errors.
RACING_ERRORS = 2.0
ROUND_GROWTH = 4


class Scores(NamedTuple):
    mean: Array
    deviation: Array
    #: Breaks ties: the exact return from any state, or how much of the world was seen in play.
    promise: Array


class Fitness:
    """Scores by dynamic programming on `model` if it is given, else by playing `seeds`."""

    def __init__(
        self, simulator: Simulator, cost: Cost, seeds: Array, first_round: int, model: Model | None
    ) -> None:
        self._simulator, self._cost, self._seeds, self._model = simulator, cost, seeds, model
        self._ends = [len(seeds)]
        while model is None and first_round and self._ends[0] >= first_round * ROUND_GROWTH:
            self._ends.insert(0, self._ends[0] // ROUND_GROWTH)
        # Rounds are cached apart and the race is decided anew from them each time, so the
        # cache saves work but never changes a result. Checkpoints need not hold it.
        self._cache: dict[tuple[int, Hashable], Array] = {}

    def __call__(self, candidates: Candidates, cutoff: float = -np.inf) -> Scores:
        """A candidate that is dropped for trailing `cutoff` keeps its mean so far."""
        if len(self._cache) > CACHE_ENTRIES:
            self._cache.clear()
        identities = candidates.identities()
        totals = np.zeros((len(candidates), 3))
        played = np.zeros(len(candidates))
        racing = np.arange(len(candidates))
        for number, end in enumerate(self._ends):
            if identities is None:
                totals[racing] += self._play_round(number, candidates.take(racing))
            else:
                keys = [(number, identities[index]) for index in racing.tolist()]
                new = {k: i for k, i in zip(keys, racing, strict=True) if k not in self._cache}
                if new:
                    results = self._play_round(number, candidates.take(np.array([*new.values()])))
                    self._cache.update(zip(new, results, strict=True))
                totals[racing] += [self._cache[key] for key in keys]
            played[racing] = 1 if self._model else end
            mean = totals[:, 0] / played
            deviation = np.sqrt((totals[:, 1] / played - mean**2).clip(0))
            hopeful = mean + RACING_ERRORS * deviation / np.sqrt(played) >= cutoff
            racing = racing[hopeful[racing]]
            if not len(racing):
                break
        return Scores(mean, deviation, totals[:, 2])

    def _play_round(self, number: int, candidates: Candidates) -> Array:
        """For each candidate: the sum of its returns and of their squares, and its promise."""
        if self._model is not None:
            returns, promise = exact_returns(self._model, candidates.decide(self._model.features))
            return np.column_stack([returns, returns**2, promise])
        seeds = self._seeds[self._ends[number - 1] if number else 0 : self._ends[number]]
        outcome = self._simulator.play(candidates, seeds)
        self._cost.env_steps += outcome.steps
        sums = outcome.returns.sum(axis=1), (outcome.returns**2).sum(axis=1)
        return np.column_stack([*sums, outcome.reach])
