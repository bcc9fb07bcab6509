"""Adam, for every optimizer that follows gradients."""

import numpy as np

from qexp.core.arrays import Array, Data


class Adam:
    """Kingma and Ba's method, with their decay rates of 0.9 and 0.999."""

    def __init__(self, weights: Array, rate_scales: Array | float = 1.0) -> None:
        self.weights, self.count, self._rate_scales = weights, 0, rate_scales
        self.momentum, self.energy = np.zeros_like(weights), np.zeros_like(weights)

    def descend(self, gradient: Array, rate: float) -> None:
        self.count += 1
        # The tiny terms keep idle units' moments out of the slow denormal range.
        self.momentum += 0.1 * (gradient - self.momentum) + 1e-20
        self.energy += 0.001 * (gradient * gradient - self.energy) + 1e-20
        size = rate * (1 - 0.999**self.count) ** 0.5 / (1 - 0.9**self.count)
        self.weights -= size * self._rate_scales * self.momentum / (np.sqrt(self.energy) + 1e-8)

    def state(self) -> Data:
        return {"arrays": np.array([self.weights, self.momentum, self.energy]), "count": self.count}

    def restore(self, state: Data) -> None:
        self.weights[:], self.momentum[:], self.energy[:] = state["arrays"]
        self.count = state["count"]
