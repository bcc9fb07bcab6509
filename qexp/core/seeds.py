"""Separate random streams, so that no episode that chose a policy can also test it."""

from enum import IntEnum

import numpy as np

from qexp.core.arrays import Array


class Stream(IntEnum):
    """What a random stream is for."""

    TRAIN = 0
    VALIDATION = 1
    TEST = 2
    EXPLAIN = 3
    POLICY = 4
    OPTIMIZER = 5
    BACKEND = 6


def generator(seed: int, stream: Stream, draw: int = 0) -> np.random.Generator:
    """Return the generator of one stream of a run's seed. Each `draw` gives an independent one."""
    return np.random.default_rng([stream, draw, seed])


def episode_seeds(seed: int, stream: Stream, count: int, draw: int = 0) -> Array:
    """Return `count` seeds for `env.reset`, which are the same for the same arguments."""
    return draw_seeds(generator(seed, stream, draw), stream, count)


def draw_seeds(rng: np.random.Generator, stream: Stream, count: int) -> Array:
    """Draw seeds for `env.reset`. The low two bits name the stream, so streams cannot overlap."""
    return rng.integers(2**29, size=count) * 4 + stream
