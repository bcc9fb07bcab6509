"""A small classical network that estimates returns, against which actions are judged."""

from typing import cast

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.compiled import kernel
from qexp.core.errors import InputError
from qexp.encodings.base import Encoding, VectorEncoding
from qexp.encodings.raw import Raw
from qexp.optimizers.collector import Experience
from qexp.optimizers.gradients.adam import Adam
from qexp.policies import network
from qexp.policies.vectors import MAX_WEIGHTS

#: The share of the way that the returns' mean and spread move toward each batch's.
TRACKING = 0.2


@kernel
def _discounted(errors: Array, slots: Array, ended: Array, decay: float) -> Array:
    sums, later = np.empty_like(errors), np.zeros(slots.max() + 1)
    for row in range(len(errors) - 1, -1, -1):
        carried = 0.0 if ended[row] else decay * later[slots[row]]
        sums[row] = later[slots[row]] = errors[row] + carried
    return sums


class Critic:
    """It learns returns in units of their own spread, so rewards may have any scale."""

    def __init__(self, encoding: Encoding, hidden: list[int], rng: np.random.Generator) -> None:
        if "vectors" not in encoding.abilities():
            space, encoding = encoding.space, Raw()
            encoding.setup(space)
        self._vectors = cast(VectorEncoding, encoding).vectors
        self.sizes = [self.inputs(encoding.space.usual.T).shape[1], *hidden, 1]
        if network.count_weights(self.sizes) > MAX_WEIGHTS:
            raise InputError(
                f"The critic is limited to {MAX_WEIGHTS:,} weights. Lower optimizer.critic."
            )
        self.adam = Adam(network.random_weights(self.sizes, rng))
        self._layers = network.layers_of(self.adam.weights, self.sizes)
        self._mean, self.spread = 0.0, 0.0

    def inputs(self, features: Array) -> Array:
        return self._vectors(features).astype(np.float32, copy=False)

    def _values(self, inputs: Array) -> Array:
        outputs = network.forward(self._layers, inputs, False)[-1][:, 0]
        values: Array = self._mean + self.spread * outputs.astype(float)
        return values

    def advantages(
        self, experience: Experience, discount: float, trace: float
    ) -> tuple[Array, Array]:
        """Schulman's generalised advantages, and the returns as targets for `learn`.

        Only a real ending cuts off the future. At a time limit the last state's value stands in.
        """
        now, later = (self._values(self.inputs(x)) for x in (experience.before, experience.after))
        errors = experience.rewards + discount * later * ~experience.terminated - now
        ended = experience.terminated | experience.truncated
        advantages = _discounted(errors, experience.slots, ended, discount * trace)
        returns = advantages + now
        self._rescale(returns)
        return advantages, ((returns - self._mean) / self.spread).astype(np.float32)

    def _rescale(self, returns: Array) -> None:
        """Van Hasselt's PopArt: the last layer is changed so that no estimate moves."""
        share = TRACKING if self.spread else 1
        mean = self._mean + share * (float(returns.mean()) - self._mean)
        square = float(np.square(returns - mean).mean())
        spread = max(((1 - share) * self.spread**2 + share * square) ** 0.5, 1e-3 * abs(mean)) or 1
        matrix, bias = self._layers[-1]
        matrix *= self.spread / spread
        bias[:] = (self.spread * bias + self._mean - mean) / spread
        self._mean, self.spread = mean, spread

    def learn(self, inputs: Array, targets: Array, rate: float) -> None:
        activations = network.forward(self._layers, inputs, False)
        slope = (activations[-1] - targets[:, None]) / len(targets)
        self.adam.descend(network.backward(self._layers, activations, slope, False), rate)

    def state(self) -> Data:
        return self.adam.state() | {"units": [self._mean, self.spread]}

    def restore(self, state: Data) -> None:
        self.adam.restore(state)
        self._mean, self.spread = state["units"]
