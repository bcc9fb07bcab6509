"""The replay buffer, and the n-step buffer that feeds it."""

from dataclasses import dataclass, field

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.state import State
from qexp.experience.transitions import Transitions

_COLUMNS = (*Transitions._fields, "discounts")


@dataclass(init=False, eq=False)
class Replay(State):
    """A ring buffer of the latest transitions.

    Each has a discount, by which the value of the next state counts. That is 0 after a
    termination, and not after a time limit.

    Args:
        capacity: How many transitions it keeps.
    """

    #: Each is made when it is first given, so an env without masks needs no room for them.
    columns: dict[str, Array]
    #: How many transitions were ever added.
    added: int = 0

    def __init__(self, capacity: int) -> None:
        self._capacity, self.columns = capacity, {}

    def __len__(self) -> int:
        return min(self.added, self._capacity)

    def add(self, steps: Transitions, discount: float = 1.0) -> None:
        """Store transitions, in place of the oldest ones if it is full.

        Args:
            steps: The transitions.
            discount: The product of the discounts of all the steps that each of them spans.
        """
        count, first = len(steps.slots), self.added % self._capacity
        rows: slice | Array = slice(first, first + count)
        if first + count > self._capacity:
            rows = np.arange(first, first + count) % self._capacity
        for name, values in zip(_COLUMNS, (*steps, float(discount)), strict=True):
            if (column := self.columns.get(name)) is not None:
                column[rows] = True if values is None else values
            elif values is not None:
                self._new_column(name, np.asarray(values))[rows] = values
        self.added += count

    def _new_column(self, name: str, like: Array) -> Array:
        # Rows from before an env's first mask allow every action.
        make = np.ones if like.dtype == bool else np.zeros
        column = self.columns[name] = make((self._capacity, *like.shape[1:]), like.dtype)
        return column

    def _rows(self, rows: Array) -> tuple[Transitions, Array]:
        taken = {name: column.take(rows, 0) for name, column in self.columns.items()}
        discounts = taken.pop("discounts") * ~taken["terminated"]
        return Transitions(**taken), discounts

    def sample(self, rng: np.random.Generator, count: int) -> tuple[Transitions, Array]:
        """Draw `count` transitions with replacement, and return them with their discounts."""
        return self._rows(rng.integers(len(self), size=count))

    def everything(self) -> Transitions:
        """Return all transitions, the oldest first. There must be some."""
        return self._rows(np.arange(self.added - len(self), self.added) % self._capacity)[0]

    def state(self) -> Data:
        """Leave out the rows that are still empty."""
        filled = {name: column[: len(self)] for name, column in self.columns.items()}
        return super().state() | {"columns": filled}

    def restore(self, state: Data) -> None:
        super().restore(state)
        for name, filled in self.columns.items():
            self._new_column(name, filled)[: len(filled)] = filled


@dataclass
class NStepBuffer:
    """Turns the consecutive steps of an episode into n-step transitions."""

    #: Where the transitions go.
    replay: Replay
    #: How many steps each spans, unless the buffer is flushed sooner.
    n_steps: int
    #: The discount of one step.
    discount: float
    _steps: list[Transitions] = field(default_factory=list)

    def add(self, step: Transitions, flush: bool) -> None:
        """Take the next step, and store every transition that it completes.

        Args:
            step: The step.
            flush: Whether no step will follow, so that the shorter transitions are stored too.
        """
        steps = self._steps
        steps.append(step)
        while steps and (flush or len(steps) == self.n_steps):
            first = steps.pop(0)
            rewards = first.rewards
            for delay, later in enumerate(steps, 1):
                rewards = rewards + self.discount**delay * later.rewards
            spanning = step
            if steps:
                spanning = step._replace(
                    before=first.before, actions=first.actions, masks=first.masks, rewards=rewards
                )
            self.replay.add(spanning, self.discount ** (len(steps) + 1))
