"""What a little random play tells about an env: its features' ranges and its episodes' length."""

import math
from dataclasses import replace

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.playing.agreement import random_actions
from qexp.envs.playing.batch import ONLY_SLOT, BatchEnv
from qexp.envs.spaces.space import Space

PROBE_STEPS = 1000
#: Bounds this many times as wide as random play's values are taken for a formality.
LOOSE = 200


def random_play(batch: BatchEnv, steps: int) -> tuple[Array, int]:
    """Play at random. Return the features that were seen, and the number of episodes."""
    actions, episodes = random_actions(batch.space, np.random.default_rng(0), steps), 1
    seen = [batch.reset(np.array([3]), ONLY_SLOT)]
    for action in actions:
        if not batch.meter.left:
            break
        features, _, terminated, truncated = batch.step(action[None], ONLY_SLOT)
        if terminated[0] or truncated[0]:
            features, episodes = batch.reset(np.array([4 * episodes + 3]), ONLY_SLOT), episodes + 1
        seen.append(features)
    return np.concatenate(seen), episodes


def loosely_bounded(seen: Array, space: Space) -> list[int]:
    """Find the features that have no bounds, or bounds far wider than the values seen."""
    spans = np.ptp(seen, axis=0) if len(seen) else np.zeros(len(space.features))
    return [
        index
        for index, (feature, span) in enumerate(zip(space.features, spans, strict=True))
        if feature.low is None
        or feature.high is None
        or (not feature.discrete and 0 < span * LOOSE < feature.high - feature.low)
    ]


def with_ranges_of(seen: Array, space: Space) -> Space:
    """Give each loosely bounded feature three standard deviations around its mean."""
    features = list(space.features)
    for index in loosely_bounded(seen, space):
        middle, varies = seen[:, index].mean(), np.ptp(seen[:, index]) > 0
        radius = 3 * seen[:, index].std() if varies else max(1.0, 1e-9 * abs(middle))
        digits = 5 - math.floor(math.log10(radius))
        low, high = (round(float(middle + side * radius), digits) for side in (-1, 1))
        features[index] = replace(features[index], usual=(low, high))
    return replace(space, features=tuple(features))
