"""Random numbers for compiled episodes. Each is a hash of the episode's seed and a counter."""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.compiled import kernel


@kernel
def hashed(key: int | np.uint64, counter: int) -> int:
    """Derive a new key of 64 bits from a key and a counter, by the SplitMix64 hash.

    See Steele, Lea and Flood, "Fast splittable pseudorandom number generators", 2014.
    """
    x = (np.uint64(key) + np.uint64(counter)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(x ^ (x >> np.uint64(31))))


@kernel
def uniform_of(key: int) -> float:
    """Turn a hashed key into a number from 0 up to 1."""
    return float(np.uint64(key) >> np.uint64(11)) / 2.0**53


@kernel
def uniform_from(seed: int, counter: int) -> float:
    """Return the draw numbered `counter` of the episode with this seed, from 0 up to 1."""
    return uniform_of(hashed(np.uint64(seed) << np.uint64(32) | np.uint64(counter), 0))


@kernel
def uniforms_from(seeds: Array, count: int) -> Array:
    """Return the first `count` draws of each episode, as [draw, episode]."""
    draws = np.empty((count, len(seeds)))
    for counter in range(count):
        for episode in range(len(seeds)):
            draws[counter, episode] = uniform_from(seeds[episode], counter)
    return draws
