"""Policies that act greedily on a value for each state and action."""

from abc import ABC
from pprint import pformat
from typing import ClassVar, NamedTuple, cast

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.encodings.base import Encoding, StateEncoding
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


class ActionValues(Policy, ABC):
    """A policy with a `table` of values [state, action], for `td`."""

    ability: ClassVar[str] = "state-action values"
    #: Whether `explore` picks the actions even where the optimizer could try each in turn.
    picks_own_actions: ClassVar[bool] = False

    def setup(self, encoding: Encoding, rng: np.random.Generator) -> None:
        super().setup(encoding, rng)
        self.states = cast(StateEncoding, encoding)
        self.table = np.zeros((self.states.count, len(self.space.actions)))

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

    def action_values(self, features: Array) -> Array:
        values: Array = self.table[self.states.states(features)]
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
        return f"""{self.states.state_source()}

# Each state's actions, from the best to the worst.
RANKINGS = {pformat(np.argsort(-self.table, kind="stable").tolist(), compact=True)}


def decide(features):
    return RANKINGS[state(features)][0]


def preferences(features):
    ranking = RANKINGS[state(features)]
    return [-ranking.index(action) for action in range(len(ranking))]
"""
