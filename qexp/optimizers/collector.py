"""Experience from many episodes side by side, for learners that use it once and discard it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.seeds import Stream, draw_seeds
from qexp.envs.playing.copies import Copies
from qexp.evaluation.objective import fastest_batch
from qexp.optimizers.base import Bench
from qexp.optimizers.gradients.chance import FORBIDDEN, Chance

RECENT_EPISODES = 100


class Experience(NamedTuple):
    """A row per step, in the order in which they were taken."""

    slots: Array
    before: Array
    #: The policy's outputs, and the same with the noise that decided the action.
    outputs: Array
    noisy: Array
    after: Array
    rewards: Array
    terminated: Array
    truncated: Array

    def joined(self, later: list["Experience"]) -> "Experience":
        return Experience(*map(np.concatenate, zip(self, *later, strict=True)))


class Collector:
    """A real env cannot be saved, so a restore replays the episodes that were under way."""

    def __init__(self, bench: Bench, width: int) -> None:
        self._bench, self._head = bench, bench.policy.head
        self._batch = bench.task.staged(fastest_batch(bench.task, bench.meter, width))
        #: How many episodes it plays at once. That is one where the env's copies interfere.
        self.width = width = self._batch.width
        self._features = np.zeros((width, len(bench.task.space.features)))
        self._seeds, self._times = np.zeros((2, width), np.int64)
        self._totals, self._under_way = np.zeros(width), np.zeros(width, bool)
        #: [slot, time]: the actions of each slot's episode.
        self._actions = self._head.decide(np.zeros((width, 16, self._head.width)))
        self.returns: list[float] = []

    def _begin(self, slots: Array, seeds: Array | None = None) -> None:
        if len(slots):
            seeds = (
                draw_seeds(self._bench.rng, Stream.TRAIN, len(slots)) if seeds is None else seeds
            )
            self._seeds[slots], self._times[slots], self._totals[slots] = seeds, 0, 0
            self._features[slots], self._under_way[slots] = self._batch.reset(seeds, slots), True

    def _step(self, actions: Array, slots: Array) -> tuple[Array, ...]:
        times = self._times[slots]
        if times.max() == self._actions.shape[1]:
            self._actions = np.concatenate([self._actions, self._actions], axis=1)
        self._actions[slots, times], self._times[slots] = actions, times + 1
        step = self._batch.step(actions, slots)
        self._features[slots] = step.features
        self._totals[slots] += step.rewards
        return step

    def collect(
        self, outputs_of: Callable[[Array], Array], chance: Chance, steps: int | None
    ) -> Experience | None:
        """So many steps in each slot or, for None, one whole episode in each."""
        bench, batch, log = self._bench, self._batch, list[tuple[Array, ...]]()
        if Copies.latest != id(batch) and not bench.task.conduct.independent:
            self._under_way[:] = False
        self._begin(np.flatnonzero(~self._under_way))
        slots, noise = np.arange(self.width), np.empty(0)
        while len(log) != steps and len(slots := slots[: int(min(bench.meter.left, self.width))]):
            if not (place := len(log) % 64):
                noise = chance.noise(bench.rng, min(64, steps or 64), self.width)
            before = self._features[slots]
            outputs, masks = outputs_of(before), batch.masks(slots)
            outputs = outputs if masks is None else np.where(masks, outputs, FORBIDDEN)
            noisy = outputs + noise[place, : len(slots)]
            step = self._step(self._head.decide(noisy).astype(self._actions.dtype), slots)
            log.append((slots, before, outputs, noisy, *step))
            if np.count_nonzero(over := step[2] | step[3]):
                self.returns += self._totals[slots[over]].tolist()
                self._under_way[slots[over]] = False
                if steps is None:
                    slots = slots[~over]
                else:
                    self._begin(slots[over])
        del self.returns[:-RECENT_EPISODES]
        return Experience(*map(np.concatenate, zip(*log, strict=True))) if log else None

    def state(self) -> Data:
        times = self._times * self._under_way
        return {
            "under_way": self._under_way,
            "seeds": self._seeds,
            "times": times,
            "actions": self._actions[:, : times.max()],
            "returns": self.returns,
            "snapshot": self._batch.snapshot(),
            "seen": [self._features, self._totals],
        }

    def restore(self, state: Data) -> None:
        slots, self.returns = np.flatnonzero(state["under_way"]), state["returns"]
        self._begin(slots, state["seeds"][slots])
        # A twin rounds by how many slots step together, so a replay would drift from the run.
        if state.get("snapshot") and self._batch.rewind(state["snapshot"]):
            self._features[:], self._totals[:] = state["seen"]
            self._times[:], taken = state["times"], state["actions"]
            self._actions = np.concatenate([taken, self._actions], axis=1)
            return
        for time in range(state["times"].max()):
            slots = np.flatnonzero((state["times"] > time) & self._under_way)
            if len(slots):
                *_, terminated, truncated = self._step(state["actions"][slots, time], slots)
                # An env that does not repeat may end sooner this time.
                self._under_way[slots[terminated | truncated]] = False
