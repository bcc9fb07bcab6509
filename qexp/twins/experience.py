"""All that a learned twin may know of an env: real steps, and where episodes begin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.spaces.space import Space
from qexp.experience.transitions import Transitions


def with_masks(features: Array, masks: Array | None) -> Array:
    """Return states as [row, variable]. A mask is part of one, since it may say more."""
    return features if masks is None else np.hstack([features, masks])


@dataclass(frozen=True, eq=False)
class RealExperience:
    """The real steps of one task, seen as the states, endings and horizon that a model needs."""

    space: Space
    #: Whole episodes, one after another.
    steps: Transitions
    #: First observations as [start, feature] and, if the env gave any, their masks.
    start_features: Array
    start_masks: Array | None
    #: The env's own limit on an episode.
    step_limit: int

    @property
    def masked(self) -> bool:
        """Whether the env gives action masks."""
        return self.steps.masks is not None

    def _states(self, features: Array, masks: Array | None) -> Array:
        if self.masked and masks is None:
            masks = np.ones((len(features), len(self.space.actions)))
        return with_masks(features, masks if self.masked else None)

    @cached_property
    def before(self) -> Array:
        """The state before each step."""
        return self._states(self.steps.before, self.steps.masks)

    @cached_property
    def after(self) -> Array:
        """The state after each step."""
        return self._states(self.steps.after, self.steps.next_masks)

    @cached_property
    def starts(self) -> Array:
        """A sample of the states in which episodes begin."""
        return self._states(self.start_features, self.start_masks)

    @cached_property
    def ages(self) -> Array:
        """Each step's number in its episode, from 1."""
        rows, over = np.arange(len(self.before)), self.steps.terminated | self.steps.truncated
        firsts = np.maximum.accumulate(np.where(np.r_[True, over[:-1]], rows, 0))
        ages: Array = rows - firsts + 1
        return ages

    @cached_property
    def horizon(self) -> int:
        """The most steps of an episode. Many envs count steps themselves, which shows here."""
        longest = int(self.ages.max())
        last = self.ages == longest
        is_counted = self.steps.truncated[last].any() or self.steps.terminated[last].sum() >= 3
        return longest if is_counted else self.step_limit

    @cached_property
    def is_last(self) -> Array:
        """Whether the env's own count ended each step's episode, whatever its state."""
        last: Array = (self.ages == self.horizon) & self.steps.terminated
        return last

    @cached_property
    def endings(self) -> Array:
        """Whether each step's state ended its episode."""
        endings: Array = self.steps.terminated & ~self.is_last
        return endings

    @property
    def is_uninformative(self) -> bool:
        """Whether nothing that was seen could tell one policy from another."""
        rewards = self.steps.rewards
        return not np.ptp(rewards) and not (rewards[0] and self.endings.any())
