"""A ring buffer of experience, with returns summed over several steps."""

import numpy as np

from qexp.core.arrays import Array, Data


class Replay:
    """Rows are (features, action, summed reward, discount of what follows, later features)."""

    def __init__(self, capacity: int, features: int) -> None:
        self._rows = np.zeros((capacity, 2 * features + 3), np.float32)
        self._features, self._added = features, 0

    def __len__(self) -> int:
        return min(self._added, len(self._rows))

    def add(self, before: Array, action: int, reward: float, discount: float, after: Array) -> None:
        row, width = self._rows[self._added % len(self._rows)], self._features
        row[:width], row[width : width + 3], row[width + 3 :] = (
            before,
            (action, reward, discount),
            after,
        )
        self._added += 1

    def sample(self, rng: np.random.Generator, count: int) -> tuple[Array, ...]:
        rows, width = self._rows[rng.integers(len(self), size=count)], self._features
        action, reward, discount = rows[:, width : width + 3].T
        return rows[:, :width], action.astype(int), reward, discount, rows[:, width + 3 :]

    def clear(self) -> None:
        self._added = 0

    def state(self) -> Data:
        return {"rows": self._rows[: len(self)], "added": self._added}

    def restore(self, state: Data) -> None:
        self._added = state["added"]
        self._rows[: len(self)] = state["rows"]
