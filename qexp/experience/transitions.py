"""Steps that were taken in an env, in the one form that every learner reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array


class Transitions(NamedTuple):
    """A batch of steps. Each array has a row per step, in the order in which they were taken."""

    #: The slot of the batch env that took each step.
    slots: Array
    #: The features before the step, as [row, feature].
    before: Array
    #: Indices into `space.actions`, or [row, control].
    actions: Array
    #: The features after the step. At an episode's end, they are its last observation.
    after: Array
    rewards: Array
    #: The episode really ended, so no reward can follow.
    terminated: Array
    #: The episode was cut short, as by a time limit.
    truncated: Array
    #: The action masks before the step and after it, as [row, action], if the env has any.
    masks: Array | None = None
    next_masks: Array | None = None


def joined(parts: Sequence[Transitions]) -> Transitions:
    """Concatenate the rows of several batches."""
    *plain, masks, next_masks = zip(*parts, strict=True)
    return Transitions._make(
        [*map(np.concatenate, plain), _joined_masks(masks, parts), _joined_masks(next_masks, parts)]
    )


def _joined_masks(masks: Sequence[Array | None], parts: Sequence[Transitions]) -> Array | None:
    """Concatenate masks, allowing every action at the steps where the env gave none."""
    if not (given := [mask for mask in masks if mask is not None]):
        return None
    return np.concatenate(
        [
            np.ones((len(part.slots), given[0].shape[1]), bool) if mask is None else mask
            for mask, part in zip(masks, parts, strict=True)
        ]
    )
