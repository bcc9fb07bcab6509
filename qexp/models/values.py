"""Q-functions: a model seen as the value of each state and action."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.playing.masks import masked

#: Numbers, and a function from a loss's slope in each of them to its gradient in the weights.
WithGradient = tuple[Array, Callable[[Array], Array]]


class QFunction(ABC):
    """What Q-learning asks of a model. It is given the weights, and runs on the backend.

    `features` are [row, feature]. `masks` are [row, action], or None where all are allowed.
    """

    @abstractmethod
    def best_actions(self, weights: Array, features: Array, masks: Array | None) -> Array:
        """For each row, the allowed action of the highest value."""

    @abstractmethod
    def values_of(self, weights: Array, features: Array, actions: Array) -> WithGradient:
        """[row]: the value of each row's action."""

    def next_values(
        self, both: Array, features: Array, masks: Array | None, wanted: Array
    ) -> Array:
        """[row]: the second weights' value of the first weights' best action.

        Rows that are not `wanted` may hold any finite number.
        """
        return self.values_of(both[1], features, self.best_actions(both[0], features, masks))[0]


@dataclass(frozen=True)
class OutputPerAction(QFunction):
    """Any model with gradients, each of whose outputs is taken for one action's value."""

    #: [candidate, row, action], from a row of weights per candidate and the features.
    run: Callable[[Array, Array], Array]
    #: [row, action] with its gradient, from one candidate's weights and the features.
    backpropagate: Callable[[Array, Array], WithGradient]

    def best_actions(self, weights: Array, features: Array, masks: Array | None) -> Array:
        best: Array = masked(self.run(weights[None], features)[0], masks).argmax(axis=1)
        return best

    def values_of(self, weights: Array, features: Array, actions: Array) -> WithGradient:
        (values, gradient_of), rows = self.backpropagate(weights, features), np.arange(len(actions))

        def of_taken(taken: Array) -> Array:
            slope = np.zeros(values.shape, values.dtype)
            slope[rows, actions] = taken
            return gradient_of(slope)

        return values[rows, actions], of_taken

    def next_values(
        self, both: Array, features: Array, masks: Array | None, wanted: Array
    ) -> Array:
        first, second = self.run(both, features)
        values: Array = second[np.arange(len(features)), masked(first, masks).argmax(axis=1)]
        return values
