"""What a little random play tells about an env: its features' ranges and its episodes' length."""

import dataclasses

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.agreement import random_actions
from qexp.envs.batch import ONLY_SLOT, BatchEnv
from qexp.envs.space import Space

PROBE_STEPS = 1000


def random_play(batch: BatchEnv, steps: int) -> tuple[Array, int]:
    """The features that were seen, and how many episodes were begun."""
    actions, episodes = random_actions(batch.space, np.random.default_rng(0), steps), 1
    seen = [batch.reset(np.array([3]), ONLY_SLOT)]
    for action in actions:
        if not batch.meter.left:
            break
        features, _, terminated, truncated = batch.step(action[None], ONLY_SLOT)
        if terminated[0] or truncated[0]:
            features, episodes = batch.reset(np.array([4 * episodes + 3]), ONLY_SLOT), episodes + 1
        seen.append(features)
    return np.nan_to_num(np.concatenate(seen), posinf=0, neginf=0), episodes


def with_ranges_of(seen: Array, space: Space) -> Space:
    """A feature without bounds gets three standard deviations to either side of its mean."""
    features = list(space.features)
    for index, feature in enumerate(features):
        if None in (feature.low, feature.high):
            middle, spread = seen[:, index].mean(), 3 * seen[:, index].std() or 1.0
            low, high = (float(f"{middle + side * spread:.6g}") for side in (-1, 1))
            features[index] = dataclasses.replace(feature, usual=(low, high))
    return dataclasses.replace(space, features=tuple(features))
