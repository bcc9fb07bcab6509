"""Crossover and mutation of rows of bits."""

import numpy as np

from qexp.core.arrays import Array


def pick(rng: np.random.Generator, allowed: Array, counts: Array) -> Array:
    """Return a mask with `counts[row]` of each row's allowed places, chosen uniformly."""
    keys = np.where(allowed, rng.random(allowed.shape), 2.0)
    bounds = np.take_along_axis(np.sort(keys, axis=1), counts[:, None].clip(1) - 1, axis=1)
    chosen: Array = (keys <= bounds) & (counts[:, None] > 0)
    return chosen


def hux(rng: np.random.Generator, mothers: Array, fathers: Array) -> Array:
    """Return two children of each pair, who swap exactly half of the bits in which they differ."""
    differing = mothers != fathers
    swapped = pick(rng, differing, differing.sum(axis=1) // 2)
    return np.concatenate([mothers ^ swapped, fathers ^ swapped])
