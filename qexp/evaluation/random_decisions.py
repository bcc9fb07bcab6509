"""The decisions of a policy that plays uniformly at random."""

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.playing.agreement import random_actions
from qexp.envs.spaces.space import Space


def random_decisions(space: Space, rng: np.random.Generator, count: int) -> Array:
    """Draw `count` indices into `space.actions` or, if there is no such list, rows of controls."""
    if space.actions:
        return rng.integers(len(space.actions), size=count)
    return random_actions(space, rng, count)
