"""The batch env: many episodes behind one `reset` and one `step`, which counts them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from qexp.core.arrays import Array
from qexp.core.cost import Meter
from qexp.envs.playing.info import Info
from qexp.envs.spaces.space import Space

#: The slots of a batch that plays one episode at a time.
ONLY_SLOT = np.zeros(1, int)


class Step(NamedTuple):
    """What one step gave, with an entry for each slot that took it."""

    features: Array
    rewards: Array
    #: The episode really ended, so no reward can follow.
    terminated: Array
    #: The episode was cut short, as by a time limit.
    truncated: Array


@dataclass(eq=False)
class BatchEnv(ABC):
    """Numbered slots, each of which holds one episode. Any of them can be reset or stepped."""

    #: What plays the episodes: "gymnasium", "table" (a transition model) or "twin".
    path: ClassVar[str]

    space: Space
    meter: Meter
    #: The number of slots.
    width: int

    @abstractmethod
    def reset(self, seeds: Array, slots: Array) -> Array:
        """Begin an episode in some slots.

        Args:
            seeds: One for each of `slots`.
            slots: The numbers of the slots.

        Returns:
            The first features, as [slot, feature].
        """

    def masks(self, slots: Array) -> Array | None:
        """Say which actions the env allows now. It is never given another one.

        Args:
            slots: The numbers of the slots.

        Returns:
            Truth values [slot, action], or None if the env has no masks.
        """
        return None

    def last_info(self, slot: int) -> Info:
        """Return the numbers in the real env's `info` as this slot's episode ended."""
        return {}

    def info_sums(self, slot: int) -> Info:
        """Return each `info` number's sum over this slot's episode, if the batch adds them up."""
        return {}

    def snapshot(self) -> list[Array] | None:
        """Return the state of all slots for `rewind`, or None if it cannot be saved."""
        return None

    def rewind(self, snapshot: list[Array]) -> bool:
        """Restore the slots from a snapshot. Return False if they must be replayed instead."""
        return False

    def step(self, actions: Array, slots: Array) -> Step:
        """Take one step in some slots, and book it. The caller keeps within `meter.left`.

        Args:
            actions: For each of `slots`, an index into `space.actions` or a row of controls.
            slots: The numbers of the slots.

        Returns:
            The next features, the rewards, and which episodes have ended.
        """
        self.meter.take(len(slots), self.path)
        return self._step(actions, slots)

    @abstractmethod
    def _step(self, actions: Array, slots: Array) -> Step: ...
