"""Whole episodes in a batch env, several in lockstep so that decisions are batched."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.batch import BatchEnv
from qexp.envs.masks import first_allowed
from qexp.evaluation.candidates import Decide, Prefer


@dataclass(frozen=True)
class Played:
    """What some episodes gave."""

    #: NaN for an episode that the budget did not cover.
    returns: Array
    steps: int
    #: The features and the decision at every step, where they were asked for.
    visited: Array
    taken: Array = field(default_factory=lambda: np.empty(0))
    #: And the action masks, if the env gave one at every step.
    masks: Array = field(default_factory=lambda: np.empty(0))


def within_masks(
    batch: BatchEnv, slots: Array, actions: Array, features: Array, prefer: Prefer | None
) -> Array:
    masks = batch.masks(slots)
    if masks is None:
        return actions
    return first_allowed(actions, masks, prefer(features) if prefer else None)


def play(
    batch: BatchEnv,
    decide: Decide,
    seeds: Array,
    record: bool = False,
    prefer: Prefer | None = None,
) -> Played:
    """One episode per seed. A slot takes the next seed as soon as its episode ends."""
    returns, steps = np.full(len(seeds), np.nan), 0
    visited = [np.empty((0, len(batch.space.features)))]
    taken, masks = list[Array](), list[Any]()
    begun = min(len(seeds), batch.width)
    live: Array = np.arange(begun)
    episodes, totals = np.arange(begun), np.zeros(begun)
    features = batch.reset(seeds[:begun], live) if batch.meter.left else visited[0]
    while len(features) and (left := batch.meter.left):
        if left < len(live):
            live, features = live[: int(left)], features[: int(left)]
        actions = within_masks(batch, live, decide(features), features, prefer)
        if record:
            visited.append(features)
            taken.append(actions)
            masks.append(batch.masks(live))
        features, rewards, terminated, truncated = batch.step(actions, live)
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
    masked = masks and all(mask is not None for mask in masks)
    recorded = (np.concatenate(each or [np.empty(0)]) for each in (taken, masks if masked else []))
    return Played(returns, steps, np.concatenate(visited), *recorded)
