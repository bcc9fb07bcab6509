"""Adam, for every optimizer that follows gradients."""

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.compiled import kernel


@kernel
def _descend(weights: Array, momentum: Array, energy: Array, gradient: Array, sizes: Array) -> None:
    real = weights.dtype.type
    for i in range(len(weights)):
        # The tiny terms keep idle units' moments out of the slow denormal range.
        momentum[i] += real(0.1) * (gradient[i] - momentum[i]) + real(1e-20)
        energy[i] += real(0.001) * (gradient[i] * gradient[i] - energy[i]) + real(1e-20)
        weights[i] -= sizes[i] * momentum[i] / (np.sqrt(energy[i]) + real(1e-8))


class Adam:
    """Kingma and Ba's method, with their decay rates of 0.9 and 0.999. `weights` is flat."""

    def __init__(self, weights: Array, rate_scales: Array | float = 1.0) -> None:
        self.weights, self.count, self._rate_scales = weights, 0, rate_scales
        self.momentum, self.energy = np.zeros_like(weights), np.zeros_like(weights)

    def descend(self, gradient: Array, rate: float) -> None:
        self.count += 1
        size = rate * (1 - 0.999**self.count) ** 0.5 / (1 - 0.9**self.count)
        sizes = np.empty_like(self.weights)
        sizes[:] = size * self._rate_scales
        _descend(self.weights, self.momentum, self.energy, gradient, sizes)

    def state(self) -> Data:
        return {"arrays": np.array([self.weights, self.momentum, self.energy]), "count": self.count}

    def restore(self, state: Data) -> None:
        self.weights[:], self.momentum[:], self.energy[:] = state["arrays"]
        self.count = state["count"]
