"""Policies that act greedily on a value for each state and action."""

import math
from abc import ABC
from typing import ClassVar, NamedTuple, cast

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.encodings.base import Encoding, StateEncoding
from qexp.encodings.unknown import stand_ins, stand_ins_source, unseen
from qexp.policies.base import Policy


class Transition(NamedTuple):
    """One step between numbered states."""

    state: int
    action: int
    reward: float
    #: None where the episode really ended. A time limit does not count.
    successor: int | None
    #: The actions that the env allows there, if it says.
    allowed: list[int] | None = None
    #: How many moves lie between, whose discounted rewards `reward` sums.
    moves: int = 1


class StateTable(Policy, ABC):
    """A policy with a `table` of numbers [state, action], which takes the highest one's action."""

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        super().setup(encoding, rng)
        self.states = cast(StateEncoding, encoding)
        self.table = np.zeros((self.states.count, len(self.space.actions)))

    def action_values(self, features: Array) -> Array:
        """A row with an unseen category has no state. It has the mean over the known ones."""
        values: Array = self.table[self.states.states(features)]
        for row in np.flatnonzero(unseen(self.space, features).any(axis=1)):
            alike = self.table[self.states.states(stand_ins(self.space, features[row]))]
            values[row] = [math.fsum(column) / len(alike) for column in alike.T.tolist()]
        return values

    def decide(self, features: Array) -> Array:
        actions: Array = self.action_values(features).argmax(axis=1)
        return actions

    def arrays(self) -> dict[str, Array]:
        """The parameters themselves, which `load` fills in place."""
        return {"table": self.table}

    @property
    def size(self) -> int:
        return self.table.size

    def parameters(self) -> Data:
        return self.arrays()

    def load(self, parameters: Data) -> None:
        for name, array in self.arrays().items():
            array[...] = np.reshape(parameters[name], array.shape)

    def source(self) -> str:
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


class ActionValues(StateTable, ABC):
    """A table of values, for `td`."""

    provides: ClassVar[frozenset[str]] = frozenset({"state-action values"})
    #: Whether `explore` picks the actions even where the optimizer could try each in turn.
    picks_own_actions: ClassVar[bool] = False

    def q_table(self) -> "ActionValues":
        """What `td` trains. A policy that only holds such a table gives that."""
        return self

    def has_state(self, features: Array) -> bool:
        """False for a row [1, feature] with an unseen category, which has nothing to teach."""
        return not (self.space.has_categories and unseen(self.space, features).any())

    def explore(self, state: int, rng: np.random.Generator, epsilon: float) -> int:
        if rng.random() < epsilon:
            return int(rng.integers(len(self.space.actions)))
        return int(self.table[state].argmax())

    def explore_moves(self, state: int, rng: np.random.Generator, epsilon: float) -> list[int]:
        """The actions to take one after another."""
        return [self.explore(state, rng, epsilon)]

    def note(self, step: Transition) -> None:
        """Told of each single move, whatever is then learned from it."""

    @property
    def lookahead(self) -> int:
        """How many transitions `prepare` would like to see at once."""
        return 1

    def prepare(self, steps: list[Transition]) -> None:
        """Called before these transitions are learned, so that they can share a backend call."""

    def learn(self, step: Transition, discount: float, rate: float) -> float:
        """One Q-learning update. Returns the temporal-difference error."""
        values = [0.0] if step.successor is None else self.table[step.successor].tolist()
        future = max(values if step.allowed is None else [values[a] for a in step.allowed])
        error = float(step.reward + discount * future - self.table[step.state, step.action])
        self.table[step.state, step.action] += rate * error
        return error

    def refresh(self) -> None:
        """Bring `table` up to date, where it only mirrors other parameters."""
