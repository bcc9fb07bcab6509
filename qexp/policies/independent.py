"""Independent Q-learning, the baseline for a team.

Tan, "Multi-agent reinforcement learning: independent vs. cooperative agents" (1993).
"""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.component import configurable
from qexp.core.errors import InputError
from qexp.encodings.base import Encoding
from qexp.policies.table import Table
from qexp.policies.values import Transition


@configurable
class Independent(Table):
    """Gives each member of a team a Q-table of its own.

    A member sees only its share of the features, and learns from the shared reward as if it were
    alone. With one member, this is `policy=table`.
    """

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        super().setup(encoding, rng)
        (states, actions), members = self.table.shape, self.space.choices.shape[1]
        seen, moves = round(states ** (1 / members)), round(actions ** (1 / members))
        if (seen**members, moves**members) != (states, actions) or (
            len(self.space.features) % members
        ):
            raise InputError(
                "policy=independent needs features and actions that split evenly among the "
                "members of a team, as with env.agents=2. Use policy=table."
            )
        self._member_tables, self._members = np.zeros((members, seen, moves)), np.arange(members)
        #: Each member's part of each joint state, and of each joint action.
        self._member_states, self._member_actions = (
            np.indices([count] * members).reshape(members, -1).T for count in (seen, moves)
        )

    def refresh(self, states: int | slice = slice(None)) -> None:
        """Give each joint action in these states the mean of the members' values."""
        entries = self._members, self._member_states[states, None], self._member_actions
        self.table[states] = self._member_tables[entries].mean(axis=-1)

    def explore(self, state: int, rng: np.random.Generator, epsilon: float) -> int:
        self.refresh(state)
        return super().explore(state, rng, epsilon)

    def learn(self, step: Transition, discount: float, rate: float) -> float:
        future = 0.0
        if step.successor is not None:
            later = self._member_tables[self._members, self._member_states[step.successor]]
            future = later.max(axis=1)
        entries = self._members, self._member_states[step.state], self._member_actions[step.action]
        errors = step.reward + discount * future - self._member_tables[entries]
        self._member_tables[entries] += rate * errors
        return float(errors.mean())

    @property
    def size(self) -> int:
        return self._member_tables.size

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"own": self._member_tables}
