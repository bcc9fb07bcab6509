"""Whole episodes in a batch env, several in lockstep so that decisions are batched."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qexp.core.arrays import Array
from qexp.core.deadline import check_time
from qexp.envs.playing.batch import BatchEnv
from qexp.envs.playing.info import Info
from qexp.envs.playing.masks import first_allowed
from qexp.evaluation.candidates import Candidates, Decide, Prefer


@dataclass(frozen=True)
class Played:
    """What some episodes gave."""

    #: NaN for an episode that the budget did not cover.
    returns: Array
    steps: int
    #: Where they were asked for, at every step: the features, the decision, the episode's number
    #: and, if the env always gave one, the action mask.
    visited: Array
    taken: Array = field(default_factory=lambda: np.empty(0))
    episodes: Array = field(default_factory=lambda: np.empty(0))
    masks: Array = field(default_factory=lambda: np.empty(0))
    #: The numbers in the last `info` of each episode that ended with any.
    infos: list[Info] = field(default_factory=list, kw_only=True)
    #: Likewise their sums over each episode, if the batch env adds them up.
    info_sums: list[Info] = field(default_factory=list, kw_only=True)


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
    """Play an episode for each of `seeds`, with actions from `decide` where masks allow them."""

    def act(features: Array, slots: Array, _: Array) -> Array:
        return within_masks(batch, slots, decide(features), features, prefer)

    return _play(batch, act, seeds, record)


def play_together(
    batch: BatchEnv, candidates: Candidates, seeds: Array, limit: int | None = None
) -> list[Played]:
    """Each candidate on each seed. Of what it visited, only distinct states or corners are kept."""

    def act(features: Array, slots: Array, episodes: Array) -> Array:
        def prefer(features: Array) -> Array | None:
            pairs = zip(owners[:, None], features[:, None], strict=True)
            each: list[Any] = [candidates.take(owner).preferences(row) for owner, row in pairs]
            return None if each[0] is None else np.concatenate(each)

        owners = episodes // len(seeds)
        actions = candidates.decide_own(features, owners)
        return within_masks(batch, slots, actions, features, prefer)

    played, results = _play(batch, act, np.tile(seeds, len(candidates)), True, limit), []
    for owner, returns in enumerate(played.returns.reshape(len(candidates), len(seeds))):
        seen = own = played.visited[played.episodes // len(seeds) == owner]
        if batch.space.discrete:
            seen = np.unique(own, axis=0)
        elif len(own):
            seen = np.array([own.min(axis=0), own.max(axis=0)])
        results.append(Played(returns, len(own), seen))
    return results


def _play(
    batch: BatchEnv,
    act: Callable[[Array, Array, Array], Array],
    seeds: Array,
    record: bool,
    limit: int | None = None,
) -> Played:
    """A slot takes the next seed as soon as its episode ends, or has had `limit` steps."""
    returns, steps, log = np.full(len(seeds), np.nan), 0, list[tuple[Any, ...]]()
    begun, nothing = min(len(seeds), batch.width), np.empty((0, len(batch.space.features)))
    live: Array = np.arange(begun)
    infos, sums = list[Info](), list[Info]()
    episodes, totals, ages = np.arange(begun), np.zeros(begun), np.zeros(len(seeds))
    features = batch.reset(seeds[:begun], live) if batch.meter.left else nothing
    while len(features) and (left := batch.meter.left):
        check_time()
        if left < len(live):
            live, features = live[: int(left)], features[: int(left)]
        playing = episodes[live]
        actions = act(features, live, playing)
        if record:
            log.append((features, actions, playing, batch.masks(live)))
        features, rewards, terminated, truncated = batch.step(actions, live)
        totals[live] += rewards
        steps += len(live)
        if limit:
            ages[playing] += 1
            truncated = truncated | (ages[playing] >= limit)
        if np.count_nonzero(over := terminated | truncated):
            returns[playing[over]] = totals[live[over]]
            infos += filter(None, map(batch.last_info, live[over].tolist()))
            sums += filter(None, map(batch.info_sums, live[over].tolist()))
            if len(again := np.flatnonzero(over)[: len(seeds) - begun]):
                slots = live[again]
                episodes[slots], totals[slots] = begun + np.arange(len(slots)), 0
                features[again] = batch.reset(seeds[episodes[slots]], slots)
                over[again], begun = False, begun + len(slots)
            live, features = live[~over], features[~over]
    columns = [each for each in zip(*log, strict=True) if all(x is not None for x in each)]
    recorded = map(np.concatenate, columns or [(nothing,)])
    return Played(returns, steps, *recorded, infos=infos, info_sums=sums)
