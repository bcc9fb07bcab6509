"""A ring buffer of transitions."""

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.experience.transitions import Transitions

_COLUMNS = (*Transitions._fields, "discounts")


class Replay:
    """Keeps the latest `capacity` transitions.

    Each has a discount, by which the value of what follows counts. That is 0 after a real ending,
    and not after a time limit.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity, self._added = capacity, 0
        #: Each is made when it is first given, so an env without masks needs no room for them.
        self._columns: dict[str, Array] = {}

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, steps: Transitions, discount: float = 1.0) -> None:
        """`discount` is that of all the moves that a row spans."""
        count, first = len(steps.slots), self._added % self._capacity
        rows: slice | Array = slice(first, first + count)
        if first + count > self._capacity:
            rows = np.arange(first, first + count) % self._capacity
        for name, values in zip(_COLUMNS, (*steps, float(discount)), strict=True):
            if (column := self._columns.get(name)) is not None:
                column[rows] = True if values is None else values
            elif values is not None:
                self._open(name, np.asarray(values))[rows] = values
        self._added += count

    def _open(self, name: str, like: Array) -> Array:
        # Rows from before an env's first mask allow every action.
        make = np.ones if like.dtype == bool else np.zeros
        column = self._columns[name] = make((self._capacity, *like.shape[1:]), like.dtype)
        return column

    def _rows(self, which: Array) -> tuple[Transitions, Array]:
        taken = {name: column.take(which, 0) for name, column in self._columns.items()}
        discounts = taken.pop("discounts") * ~taken["terminated"]
        return Transitions(**taken), discounts

    def sample(self, rng: np.random.Generator, count: int) -> tuple[Transitions, Array]:
        """So many rows, drawn with replacement, and their discounts."""
        return self._rows(rng.integers(len(self), size=count))

    def everything(self) -> Transitions:
        """All rows, the oldest first. There must be some."""
        return self._rows(np.arange(self._added - len(self), self._added) % self._capacity)[0]

    def state(self) -> Data:
        filled = {name: column[: len(self)] for name, column in self._columns.items()}
        return {"columns": filled, "added": self._added}

    def restore(self, state: Data) -> None:
        self._added, self._columns = state["added"], {}
        for name, values in state["columns"].items():
            self._open(name, values)[: len(values)] = values
