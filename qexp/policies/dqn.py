"""A deep Q-network.

Mnih et al., "Human-level control through deep reinforcement learning" (2015).
"""

from typing import ClassVar, Literal

from qexp.core.component import configurable
from qexp.policies.mlp import Perceptron


@configurable
class DeepQNetwork(Perceptron):
    """A perceptron with ReLU units, whose outputs `ddqn` trains to be action values."""

    activation: ClassVar[Literal["tanh", "relu"]] = "relu"  # type: ignore[misc]
