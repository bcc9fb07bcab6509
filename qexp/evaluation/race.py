"""Scores on one set of episodes: cached per policy, and raced so that poor ones stop early."""

import itertools
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.deadline import check_time
from qexp.envs.playing.transition_model import TransitionModel
from qexp.evaluation.candidates import Candidates
from qexp.evaluation.exact import action_tables, exact_returns
from qexp.evaluation.objective import Objective

CACHE_ENTRIES = 200_000
#: A candidate leaves a race when it trails the cutoff by this many standard errors.
RACING_ERRORS = 2.0
#: By the end of a round, so many times as many episodes have been played as before it.
ROUND_GROWTH = 4
_UNPLAYED = np.full(3, np.nan)


class Scores(NamedTuple):
    """How the candidates did in a race. Each array is [candidate]."""

    #: The mean return, or minus infinity where the budget covered no round.
    mean: Array
    #: The standard deviation of one episode's return.
    deviation: Array
    #: Breaks ties: the exact return from any state, or how much of the world was seen in play.
    coverage: Array
    #: Whether the budget ran out before the candidate's race was decided.
    cut: Array


class Race:
    """Scores candidates in rounds of more and more episodes, and drops those that fall behind.

    This is racing, as in Maron and Moore, "Hoeffding races" (1993), with standard errors as bounds.

    Args:
        objective: Plays the episodes.
        seeds: One seed for each episode.
        first_round: The fewest episodes of the first round, or 0 for a single round.
        model: A transition model. With one, scores are exact, and no episode is played.
    """

    def __init__(
        self,
        objective: Objective,
        seeds: Array,
        first_round: int,
        model: TransitionModel | None = None,
    ) -> None:
        self.objective, self.seeds, self._model = objective, seeds, model
        self._ends = [1 if model else len(seeds)]
        while first_round and self._ends[0] >= first_round * ROUND_GROWTH:
            self._ends.insert(0, self._ends[0] // ROUND_GROWTH)
        # Rounds are cached apart and the race is decided anew from them each time, so the
        # cache saves steps but never changes a score.
        self._cache: dict[tuple[int, Hashable], Array] = {}

    def __call__(self, candidates: Candidates, cutoff: float = -np.inf) -> Scores:
        """Score candidates.

        Args:
            candidates: The policies to score.
            cutoff: The score that they must have a prospect of reaching to stay in the race.

        Returns:
            Their scores. One that was dropped keeps its mean so far.
        """
        check_time()
        if len(self._cache) > CACHE_ENTRIES:
            self._cache.clear()
        identities, count = candidates.identities(), len(candidates)
        totals, played = np.zeros((count, 3)), np.zeros(count)
        racing, cut = np.arange(count), np.zeros(count, bool)
        for number, end in enumerate(self._ends):
            if identities is None:
                results = self._play_round(number, candidates.take(racing))
            else:
                keys = [(number, identities[index]) for index in racing.tolist()]
                results = self._recall_round(number, candidates, racing, keys)
            cut[racing] = unplayed = np.isnan(results[:, 0])
            racing = racing[~unplayed]
            totals[racing] += results[~unplayed]
            played[racing] = end
            mean, squares = totals[:, :2].T / played.clip(1)
            deviation = np.sqrt((squares - mean**2).clip(0))
            hopeful = mean + RACING_ERRORS * deviation / np.sqrt(played.clip(1)) >= cutoff
            racing = racing[hopeful[racing]]
            if not len(racing):
                break
        return Scores(np.where(played, mean, -np.inf), deviation, totals[:, 2], cut)

    def error(self, deviation: float) -> float:
        """Return the standard error of a whole race's score, given one episode's `deviation`."""
        return 0.0 if self._model else float(deviation / np.sqrt(len(self.seeds)))

    def _recall_round(
        self, number: int, candidates: Candidates, racing: Array, keys: list[tuple[int, Hashable]]
    ) -> Array:
        """Return what `_play_round` would, playing only those that are not in the cache."""
        new = {
            key: index for key, index in zip(keys, racing, strict=True) if key not in self._cache
        }
        if new:
            results = self._play_round(number, candidates.take(np.array([*new.values()])))
            whole = (~np.isnan(results[:, 0])).tolist()
            self._cache.update(itertools.compress(zip(new, results, strict=True), whole))
        return np.array([self._cache.get(key, _UNPLAYED) for key in keys])

    def _play_round(self, number: int, candidates: Candidates) -> Array:
        """Return each candidate's sum of returns, sum of their squares, and coverage."""
        if self._model is not None:
            self.objective.meter.note_access("model")
            tables = action_tables(candidates, self._model, self.objective.task.space)
            returns, anywhere = exact_returns(self._model, tables)
            return np.column_stack([returns, returns**2, anywhere])
        seeds = self.seeds[self._ends[number - 1] if number else 0 : self._ends[number]]
        returns, coverage = self.objective(candidates, seeds)
        return np.column_stack([returns.sum(axis=1), (returns**2).sum(axis=1), coverage])

    def state(self) -> Data:
        """Return the cache, without which a resumed run would take more steps than a whole one."""
        return {
            "keys": [*self._cache],
            "results": np.array([*self._cache.values()]),
            "ends": self._ends,
        }

    def restore(self, state: Data) -> None:
        """Take the cache from `state`, unless a raised budget has changed the rounds since."""
        if state["ends"] in (None, self._ends):
            self._cache = dict(zip(map(tuple, state["keys"]), state["results"], strict=True))
