"""The batch env: many episodes behind one `reset` and one `step`, which counts them."""

from abc import ABC, abstractmethod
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


class BatchEnv(ABC):
    """Numbered slots, each of which holds one episode. Any of them can be reset or stepped."""

    #: What plays the episodes: "gymnasium", "table" or "twin".
    path: ClassVar[str]

    def __init__(self, space: Space, meter: Meter, width: int) -> None:
        self.space, self.meter = space, meter
        #: The number of slots.
        self.width = width

    @abstractmethod
    def reset(self, seeds: Array, slots: Array) -> Array:
        """Begin an episode in each slot, and give its first features."""

    def masks(self, slots: Array) -> Array | None:
        """[slot, action]: what the env allows now, if it says. It is given no other action."""
        return None

    def last_info(self, slot: int) -> Info:
        """The numbers that the env gave as this slot's episode ended. Only the real env has any."""
        return {}

    def info_sums(self, slot: int) -> Info:
        """The sum of each number in `info` over this slot's episode, if the batch adds them up."""
        return {}

    def snapshot(self) -> list[Array] | None:
        """All of the slots' state, where it can be saved. `rewind` takes it back."""
        return None

    def rewind(self, snapshot: list[Array]) -> bool:
        """Put the slots back as `snapshot` has them. False where they must be replayed instead."""
        return False

    def step(self, actions: Array, slots: Array) -> Step:
        """`actions` has an index into `space.actions`, or a row of controls, for each slot.

        The caller keeps to `meter.left`.
        """
        self.meter.take(len(slots), self.path)
        return self._step(actions, slots)

    @abstractmethod
    def _step(self, actions: Array, slots: Array) -> Step: ...
