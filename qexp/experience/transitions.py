"""Steps that were taken in an env, in the one form that every learner reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array


class Transitions(NamedTuple):
    """A row per step, in the order in which they were taken."""

    #: The slot of the batch env that took each step.
    slots: Array
    #: [row, feature], as is `after`. At an episode's end, that is its last observation.
    before: Array
    #: Indices into `space.actions`, or [row, control].
    actions: Array
    after: Array
    rewards: Array
    #: The episode really ended, so no reward can follow.
    terminated: Array
    #: The episode was cut short, as by a time limit.
    truncated: Array
    #: [row, action]: what the env allowed before the step and after it, if it says.
    masks: Array | None = None
    next_masks: Array | None = None


def joined(parts: Sequence[Transitions]) -> Transitions:
    """All their rows, one part after another."""
    *plain, masks, next_masks = zip(*parts, strict=True)
    return Transitions._make(
        [*map(np.concatenate, plain), _joined_masks(masks, parts), _joined_masks(next_masks, parts)]
    )


def _joined_masks(masks: Sequence[Array | None], parts: Sequence[Transitions]) -> Array | None:
    """An env may give a mask at some steps only."""
    actions = next((mask.shape[1] for mask in masks if mask is not None), None)
    if actions is None:
        return None
    pairs = zip(masks, parts, strict=True)
    return np.concatenate(
        [np.ones((len(part.slots), actions), bool) if m is None else m for m, part in pairs]
    )


def spanning(steps: Sequence[Transitions], discount: float) -> Transitions:
    """Consecutive steps of the same episodes as one, with their discounted rewards summed."""
    first, last, rewards = steps[0], steps[-1], steps[0].rewards
    for delay in range(1, len(steps)):
        rewards = rewards + discount**delay * steps[delay].rewards
    start = first.slots, first.before, first.actions
    ending = last.terminated, last.truncated
    return Transitions(*start, last.after, rewards, *ending, first.masks, last.next_masks)
