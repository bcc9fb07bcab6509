"""The protocol of a step rule, which turns gradients into a change of weights."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from qexp.core.arrays import Array
from qexp.core.state import State


@dataclass(eq=False)
class StepRule(State, ABC):
    """Holds the weights that are being learned, and whatever it remembers of earlier gradients.

    A checkpoint keeps a subclass's fields. `Descent.policy_step_rule` chooses the policy's rule.
    """

    #: A flat array, which is changed in place.
    weights: Array

    @abstractmethod
    def descend(self, gradient: Array, learning_rate: float, inputs: Array | None = None) -> None:
        """Change the weights so as to lower a loss.

        Args:
            gradient: The gradient of the loss with respect to `weights`.
            learning_rate: The size of this step, after any annealing.
            inputs: The batch of features that a policy's gradient came from, for a rule that
                measures the policy's curvature there.
        """
