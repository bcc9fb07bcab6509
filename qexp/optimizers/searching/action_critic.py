"""A network that values each action in each state, fitted to steps that any policy took."""

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.deadline import check_time
from qexp.envs.playing.masks import masked
from qexp.envs.spaces.space import Space
from qexp.experience.transitions import Transitions
from qexp.models.rectifiers import Rectifiers
from qexp.optimizers.gradients.adam import Adam

HIDDEN, BATCH = (64, 64), 128
#: Targets are worked out once for so many updates, which does the job of a target network.
UPDATES_PER_BACKUP = 16
#: Bellemare's advantage learning: a target also loses this share of its action's regret, which
#: lifts small differences between actions above the network's errors.
WIDENING = 0.7
#: A discrete feature with up to so many values also has an input for each.
MOST_INDICATORS = 32
#: The unit of values shrinks no faster, since a backup may draw none of the rare rewards.
KEPT_SPREAD = 0.9
#: The share of the way that the steady weights move toward the learning ones in each backup.
FOLLOWING = 0.2


class ActionCritic:
    """Fitted Q iteration. The outputs are a state's value, and then each action's advantage."""

    def __init__(self, space: Space, discount: float, rng: np.random.Generator) -> None:
        self._discount, self._rng = discount, rng
        self._middle, widths = space.usual.mean(axis=1), np.ptp(space.usual, axis=1)
        self._gain = 4 / np.where(widths, widths, 1)
        indicators = [
            (index, feature.usual[0] + value)
            for index, feature in enumerate(space.features)
            if feature.discrete and 2 < feature.count <= MOST_INDICATORS
            for value in range(feature.count)
        ]
        self._indicated = [index for index, _ in indicators]
        self._values = np.array([value for _, value in indicators])
        sizes = [len(widths) + len(indicators), *HIDDEN, 1 + len(space.actions)]
        self._network = Rectifiers(sizes, "the number of features")
        self._adam = Adam(self._network.first_weights(rng))
        self._network.output_layer(self._adam.weights)[:] = 0
        #: A running mean of the weights, whose choices Adam's jitter does not decide.
        self._steady = self._adam.weights.copy()
        #: [action, output]: the slope of its value in each output.
        self._slopes = _combined(np.eye(sizes[-1], dtype=np.float32)).T
        #: Values are learned in these units, so rewards may have any scale.
        self._mean = self._spread = 0.0

    def _inputs(self, features: Array) -> Array:
        parts = (features - self._middle) * self._gain, features[:, self._indicated] == self._values
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def _action_values(self, weights: Array, inputs: Array, masks: Array | None) -> Array:
        outputs = self._network.run(weights[None], inputs)[0]
        return masked(self._mean + self._spread * _combined(outputs).astype(float), masks)

    def regrets(self, features: Array, masks: Array | None) -> Array:
        """[row, action]: the return that each action loses against the best. Inf if forbidden."""
        values = self._action_values(self._steady, self._inputs(features), masks)
        regrets: Array = (1 - WIDENING) * (values.max(axis=1, keepdims=True) - values)
        return regrets

    def learn(self, steps: Transitions, backups: int, rate: float) -> None:
        extremes = np.array([min(0, steps.rewards.min()), max(0, steps.rewards.max())])
        for _ in range(backups):
            check_time()
            rows = self._rng.integers(len(steps.rewards), size=UPDATES_PER_BACKUP * BATCH)
            drawn = Transitions._make(each if each is None else each[rows] for each in steps)
            inputs = self._inputs(drawn.before)
            targets = self._backup(drawn, inputs, extremes / (1 - self._discount))
            slopes = self._slopes[drawn.actions]
            for first in range(0, len(rows), BATCH):
                own = slice(first, first + BATCH)
                outputs, pullback = self._network.backpropagate(self._adam.weights, inputs[own])
                errors = (np.einsum("ij,ij->i", outputs, slopes[own]) - targets[own]) / BATCH
                self._adam.descend(pullback(errors[:, None] * slopes[own]).weights, rate)
            self._steady += FOLLOWING * (self._adam.weights - self._steady)

    def _backup(self, steps: Transitions, inputs: Array, possible: Array) -> Array:
        """The targets, in units that are fitted to them. No value lies outside `possible`."""
        weights, after, rows = self._adam.weights, self._inputs(steps.after), np.arange(len(inputs))
        now = self._action_values(weights, inputs, steps.masks)
        # As in double Q-learning, the weights that value the next action do not choose it.
        best = self._action_values(self._steady, after, steps.next_masks).argmax(axis=1)
        later = self._action_values(weights, after, None)[rows, best].clip(*possible)
        taken = now[rows, steps.actions]
        future = self._discount * np.where(steps.terminated, 0, later)
        targets: Array = steps.rewards + future - WIDENING * (now.max(axis=1) - taken)
        # A rise of all values is taken up here. The network would bend its units to follow it.
        self._mean += float((targets - taken).mean())
        spread = max(float(targets.std()), KEPT_SPREAD * self._spread, 1e-3 * abs(self._mean))
        if spread:
            for each in (weights, self._steady):
                self._network.output_layer(each)[:] *= self._spread / spread
            self._spread, targets = spread, (targets - self._mean) / spread
        return targets.astype(np.float32)

    def state(self) -> Data:
        return self._adam.state() | {"steady": self._steady, "units": [self._mean, self._spread]}

    def restore(self, state: Data) -> None:
        self._adam.restore(state)
        self._steady[:], (self._mean, self._spread) = state["steady"], state["units"]


def _combined(outputs: Array) -> Array:
    """[row, action] from [row, output], as in Wang et al.'s duelling network."""
    advantages = outputs[:, 1:]
    values: Array = outputs[:, :1] + advantages - advantages.mean(axis=1, keepdims=True)
    return values
