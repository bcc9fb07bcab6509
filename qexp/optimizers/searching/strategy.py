"""The `cmaes` package's evolution strategy, with state that a checkpoint can hold."""

from typing import Any

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.cores import one_blas_thread

#: A full covariance costs the cube of the vector's length. Past this, a diagonal one is kept.
MAX_FULL_COVARIANCE = 150


class Strategy:
    """A Gaussian over real vectors that moves toward the better ones, by CMA-ES.

    Long vectors get the diagonal covariance of Ros and Hansen, "A simple modification in CMA-ES
    achieving linear time and space complexity" (2008).

    Args:
        mean: The first mean.
        sigma: The first step size.
        population: The number of vectors in a generation.
    """

    def __init__(self, mean: Array, sigma: float, population: int) -> None:
        import cmaes

        kind = cmaes.CMA if len(mean) <= MAX_FULL_COVARIANCE else cmaes.SepCMA
        # The package needs two dimensions.
        self._size, padded = len(mean), np.resize(mean, max(2, len(mean))).astype(float)
        self._inner: Any = kind(padded, sigma, population_size=population)

    @property
    def mean(self) -> Array:
        """The mean of the distribution, which is the best guess so far."""
        mean: Array = self._inner.mean[: self._size]
        return mean

    @property
    def sigma(self) -> float:
        """The step size."""
        return float(self._inner._sigma)

    def ask(self, rng: np.random.Generator) -> Array:
        """Draw a generation, as [candidate, weight]."""
        self._inner.reseed_rng(int(rng.integers(2**31)))
        with one_blas_thread():
            self._asked = np.array([self._inner.ask() for _ in range(self._inner.population_size)])
        return self._asked[:, : self._size]

    def tell(self, best_first: Array) -> None:
        """Update the distribution, given the indices of the last generation from best to worst."""
        with one_blas_thread():
            self._inner.tell([(self._asked[index], rank) for rank, index in enumerate(best_first)])
        if self._size <= MAX_FULL_COVARIANCE:
            # The package saves one triangle of the covariance, and rounding has set the two apart.
            self._inner._C = (self._inner._C + self._inner._C.T) / 2

    def state(self) -> Data:
        state: Data = self._inner.__getstate__()
        # The history of scores serves only the package's own stopping rule.
        del state["_funhist_values"]
        return state

    def restore(self, state: Data) -> None:
        self._inner.__setstate__(state | {"_funhist_values": self._inner._funhist_values})
