"""Whole episodes in a batch env, several in lockstep so that decisions are batched."""

from dataclasses import dataclass

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.batch import BatchEnv
from qexp.evaluation.candidates import Decide


@dataclass(frozen=True)
class Played:
    """What some episodes gave."""

    #: NaN for an episode that the budget did not cover.
    returns: Array
    steps: int
    #: The features at every step, where they were asked for.
    visited: Array


def play(batch: BatchEnv, decide: Decide, seeds: Array, record: bool = False) -> Played:
    """One episode per seed. A slot takes the next seed as soon as its episode ends."""
    returns, steps = np.full(len(seeds), np.nan), 0
    visited = [np.empty((0, len(batch.space.features)))]
    begun = min(len(seeds), batch.width)
    live: Array = np.arange(begun)
    episodes, totals = np.arange(begun), np.zeros(begun)
    features = batch.reset(seeds[:begun], live) if batch.meter.left else visited[0]
    while len(features) and (left := batch.meter.left):
        if left < len(live):
            live, features = live[: int(left)], features[: int(left)]
        if record:
            visited.append(features)
        features, rewards, terminated, truncated = batch.step(decide(features), live)
        totals[live] += rewards
        steps += len(live)
        if np.count_nonzero(over := terminated | truncated):
            returns[episodes[live[over]]] = totals[live[over]]
            if len(again := np.flatnonzero(over)[: len(seeds) - begun]):
                slots = live[again]
                episodes[slots], totals[slots] = begun + np.arange(len(slots)), 0
                features[again] = batch.reset(seeds[episodes[slots]], slots)
                over[again], begun = False, begun + len(slots)
            live, features = live[~over], features[~over]
    return Played(returns, steps, np.concatenate(visited))
