"""A deep Q-network.

Mnih et al., "Human-level control through deep reinforcement learning" (2015).
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

from qexp.policies.mlp import Perceptron


@dataclass(kw_only=True, eq=False)
class DeepQNetwork(Perceptron):
    """A perceptron with ReLU units, whose outputs `ddqn` trains to be action values."""

    activation: ClassVar[Literal["tanh", "relu"]] = "relu"  # type: ignore[misc]
