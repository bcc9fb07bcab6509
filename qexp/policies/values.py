"""Tabular policies, which act greedily on a number for each state and action."""

import math
from typing import ClassVar, NamedTuple, cast

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.encodings.base import Encoding, StateEncoding
from qexp.encodings.unknown import stand_ins, stand_ins_source, unseen
from qexp.policies.base import Policy


class Transition(NamedTuple):
    """A step from one numbered state to another."""

    state: int
    action: int
    reward: float
    #: The next state, or None after a termination. A time limit does not count as one.
    successor: int | None
    #: The actions that the env allows there, if it says.
    allowed: list[int] | None = None
    #: How many steps it spans. `reward` is the discounted sum of their rewards.
    moves: int = 1


class StateTable(Policy):
    """A policy with a `table` of numbers [state, action], which takes the highest one's action.

    Attributes:
        states: The encoding, which numbers the states.
        table: It is all zeros after `setup`.
    """

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        """Make a table of zeros, with a row for each of the encoding's states."""
        super().setup(encoding, rng)
        self.states = cast(StateEncoding, encoding)
        self.table = np.zeros((self.states.count, len(self.space.actions)))

    def action_values(self, features: Array) -> Array:
        """Return each row's state's values. An unseen category gets the mean of the known ones."""
        values: Array = self.table[self.states.states(features)]
        for row in np.flatnonzero(unseen(self.space, features).any(axis=1)):
            alike = self.table[self.states.states(stand_ins(self.space, features[row]))]
            values[row] = [math.fsum(column) / len(alike) for column in alike.T.tolist()]
        return values

    def decide(self, features: Array) -> Array:
        """Return the action of the highest value for each row."""
        actions: Array = self.action_values(features).argmax(axis=1)
        return actions

    def arrays(self) -> dict[str, Array]:
        """Return views of the parameters by name, which `load` fills in place."""
        return {"table": self.table}

    @property
    def size(self) -> int:
        """The number of entries in the table."""
        return self.table.size

    def parameters(self) -> Data:
        """Return the `arrays`."""
        return self.arrays()

    def load(self, parameters: Data) -> None:
        """Fill the `arrays` with stored values."""
        for name, array in self.arrays().items():
            array[...] = np.reshape(parameters[name], array.shape)

    def source(self) -> str:
        """Return standard-library Python that defines `decide` and `preferences`."""
        rows = "".join(f"    {values},\n" for values in self.table.tolist())
        return f"""{self.states.state_source()}

{stand_ins_source(self.space)}

# Each state's value of each action.
VALUES = [
{rows}]


def preferences(features):
    alike = [VALUES[state(row)] for row in stand_ins(features)]
    return [math.fsum(column) / len(alike) for column in zip(*alike)]


def decide(features):
    values = preferences(features)
    return values.index(max(values))
"""


class ActionValues(StateTable):
    """A Q-table, which `optimizer=td` trains by Q-learning.

    For each step, `td` calls `explore` and then `note`. Once `lookahead` transitions are waiting,
    it calls `prepare` with them all and `learn` with each. It calls `refresh` before each report.
    """

    provides = frozenset({"state-action values"})
    #: Whether `explore` picks the actions even where the optimizer could try each in turn.
    picks_own_actions: ClassVar[bool] = False

    def q_table(self) -> "ActionValues":
        """Return what `td` trains. A policy that only holds a Q-table returns that."""
        return self

    def has_state(self, features: Array) -> bool:
        """Return False for a row [1, feature] with an unseen category, which teaches nothing."""
        return not (self.space.has_categories and unseen(self.space, features).any())

    def explore(self, state: int, rng: np.random.Generator, epsilon: float) -> int:
        """Choose an action in training, which is epsilon-greedy by default.

        Args:
            state: The number of the present state.
            rng: The only source of randomness that it may use.
            epsilon: The probability of a random action that the optimizer asks for.

        Returns:
            An index into `space.actions`.
        """
        if rng.random() < epsilon:
            return int(rng.integers(len(self.space.actions)))
        return int(self.table[state].argmax())

    def explore_moves(self, state: int, rng: np.random.Generator, epsilon: float) -> list[int]:
        """Choose as `explore` does, but any number of actions to take one after another."""
        return [self.explore(state, rng, epsilon)]

    def note(self, step: Transition) -> None:
        """Observe a single step, whatever is then learned from it."""

    @property
    def lookahead(self) -> int:
        """How many transitions `prepare` would like to see at once."""
        return 1

    def prepare(self, steps: list[Transition]) -> None:
        """Look at the transitions that will be learned next, so that they share a backend call."""

    def learn(self, step: Transition, discount: float, rate: float) -> float:
        """Make one Q-learning update.

        Args:
            step: The transition to learn from.
            discount: The discount of the successor's value.
            rate: The learning rate.

        Returns:
            The temporal-difference error.
        """
        values = [0.0] if step.successor is None else self.table[step.successor].tolist()
        future = max(values if step.allowed is None else [values[a] for a in step.allowed])
        error = float(step.reward + discount * future - self.table[step.state, step.action])
        self.table[step.state, step.action] += rate * error
        return error

    def refresh(self) -> None:
        """Bring `table` up to date, where it only mirrors other parameters."""
