"""Q-functions: a model seen as the value of each state and action."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.playing.masks import masked

#: Outputs, and a function that takes a loss's derivatives by them to its gradient in the weights.
WithGradient = tuple[Array, Callable[[Array], Array]]


class QFunction(ABC):
    """What Q-learning asks of a model. It is given the weights, and runs on the backend.

    `features` are [row, feature]. `masks` are [row, action], or None where all are allowed.
    """

    @abstractmethod
    def best_actions(self, weights: Array, features: Array, masks: Array | None) -> Array:
        """Return the allowed action of the highest value, for each row."""

    @abstractmethod
    def values_of(self, weights: Array, features: Array, actions: Array) -> WithGradient:
        """Return the value of each row's action, with the gradient of those values."""

    @abstractmethod
    def next_values(
        self, both: Array, features: Array, masks: Array | None, wanted: Array
    ) -> Array:
        """Evaluate next states as double Q-learning does.

        Args:
            both: The online weights, which choose the action, and the target weights, which value
                it.
            features: The next states.
            masks: The actions that are allowed there.
            wanted: The rows that matter. The others may be given any finite value.

        Returns:
            A value for each row.
        """


@dataclass(frozen=True)
class OutputPerAction(QFunction):
    """A model with gradients, each of whose outputs is taken for one action's value."""

    #: Takes a row of weights per candidate, and the features, to values [candidate, row, action].
    run: Callable[[Array, Array], Array]
    #: Takes one candidate's weights, and the features, to values [row, action] with their gradient.
    backpropagate: Callable[[Array, Array], WithGradient]

    def best_actions(self, weights: Array, features: Array, masks: Array | None) -> Array:
        best: Array = masked(self.run(weights[None], features)[0], masks).argmax(axis=1)
        return best

    def values_of(self, weights: Array, features: Array, actions: Array) -> WithGradient:
        (values, backward), rows = self.backpropagate(weights, features), np.arange(len(actions))

        def backward_from_taken(d_taken: Array) -> Array:
            d_values = np.zeros(values.shape, values.dtype)
            d_values[rows, actions] = d_taken
            return backward(d_values)

        return values[rows, actions], backward_from_taken

    def next_values(
        self, both: Array, features: Array, masks: Array | None, wanted: Array
    ) -> Array:
        online, target = self.run(both, features)
        values: Array = target[np.arange(len(features)), masked(online, masks).argmax(axis=1)]
        return values
