"""Two estimates of each action's value, of which the lower counts."""

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.models.base import Model
from qexp.optimizers.gradients.adam import Adam
from qexp.optimizers.gradients.critic import TRACKING, change_units

#: Updates between changes of units.
UNITS_EVERY = 20


class TwinCritics:
    """Fujimoto's pair of critics, each with a target that follows it slowly.

    `pairs` is [row, number]: a state's inputs and then an action. The models learn values in units
    of their own spread, so rewards may have any scale.
    """

    def __init__(self, model: Model, rng: np.random.Generator) -> None:
        self._model, first = model, [model.first_weights(rng) for _ in range(2)]
        self._weights = np.array(first * 2)
        self.online, self.targets = self._weights[:2], self._weights[2:]
        self._adam = Adam(self.online.reshape(-1), np.resize(model.rate_scales, self.online.size))
        #: A value is the mean plus the spread times a model's output.
        self.mean, self.spread, self._least_spread = 0.0, 0.0, 0.0

    def begin_at(self, value: float, spread: float) -> None:
        """The first guess at every value, and the least spread of the units."""
        self.mean, self.spread, self._least_spread = value, spread, spread

    def later(self, pairs: Array) -> Array:
        """The lower of the targets' values."""
        first, second = self._model.run(self.targets, pairs)[..., 0]
        values: Array = self.mean + self.spread * np.minimum(first, second, dtype=float)
        return values

    def slopes(self, pairs: Array) -> Array:
        """Of the lower value in each number of `pairs`, in units of `spread`."""
        (first, by_first), (second, by_second) = (
            self._model.backpropagate(weights, pairs, in_inputs=True) for weights in self.online
        )
        is_lower = (first <= second).astype(first.dtype)
        one, other = by_first(is_lower).inputs, by_second(1 - is_lower).inputs
        assert one is not None and other is not None
        slopes: Array = one + other
        return slopes

    def gradient(self, pairs: Array, values: Array) -> Array:
        """[critic, weight], of half the mean squared error in units of `spread`."""
        wanted = ((values - self.mean) / self.spread).astype(self.online.dtype)[:, None]
        gradient = np.empty_like(self.online)
        for weights, own in zip(self.online, gradient, strict=True):
            outputs, pullback = self._model.backpropagate(weights, pairs)
            own[:] = pullback((outputs - wanted) / len(wanted)).weights
        return gradient

    def learn(self, pairs: Array, values: Array, rate: float, soft_update: float) -> None:
        """One update toward `values`."""
        if self._adam.count % UNITS_EVERY == 0:
            self._track(values)
        self._adam.descend(self.gradient(pairs, values).ravel(), rate)
        self.targets += soft_update * (self.online - self.targets)

    def _track(self, values: Array) -> None:
        mean = self.mean + TRACKING * (float(values.mean()) - self.mean)
        variance = (1 - TRACKING) * self.spread**2 + TRACKING * np.square(values - mean).mean()
        units = mean, max(float(variance) ** 0.5, self._least_spread)
        for weights in self._weights:
            change_units(self._model.output_layer(weights), (self.mean, self.spread), units)
        self.mean, self.spread = units

    def state(self) -> Data:
        units = [self.mean, self.spread, self._least_spread]
        return self._adam.state() | {"targets": self.targets, "units": units}

    def restore(self, state: Data) -> None:
        self._adam.restore(state)
        self.targets[:] = state["targets"]
        self.mean, self.spread, self._least_spread = state["units"]
