"""A ring buffer of experience, with returns summed over several steps."""

import numpy as np

from qexp.core.arrays import Array, Data


class Replay:
    """Rows are (features, action, summed reward, discount of what follows, later features)."""

    def __init__(self, capacity: int, features: int, actions: int) -> None:
        # Single precision would lose a small change in a large feature, such as a timestamp.
        self._rows = np.zeros((capacity, 2 * features + 3))
        #: The actions that the env forbade after each row.
        self._forbidden = np.zeros((capacity, actions), bool)
        self._features, self._added = features, 0

    def __len__(self) -> int:
        return min(self._added, len(self._rows))

    def add(
        self,
        before: Array,
        action: int,
        reward: float,
        discount: float,
        after: Array,
        mask: Array | None,
    ) -> None:
        self._forbidden[self._added % len(self._rows)] = False if mask is None else ~mask
        row, width = self._rows[self._added % len(self._rows)], self._features
        row[:width], row[width : width + 3], row[width + 3 :] = (
            before,
            (action, reward, discount),
            after,
        )
        self._added += 1

    def sample(self, rng: np.random.Generator, count: int) -> tuple[Array, ...]:
        which, width = rng.integers(len(self), size=count), self._features
        rows, forbidden = self._rows[which], self._forbidden[which]
        action, reward, discount = rows[:, width : width + 3].T.astype(np.float32)
        return (
            rows[:, :width],
            action.astype(int),
            reward,
            discount,
            rows[:, width + 3 :],
            forbidden,
        )

    def clear(self) -> None:
        self._added = 0

    def state(self) -> Data:
        return {
            "rows": self._rows[: len(self)],
            "forbidden": self._forbidden[: len(self)],
            "added": self._added,
        }

    def restore(self, state: Data) -> None:
        self._added = state["added"]
        self._rows[: len(self)] = state["rows"]
        self._forbidden[: len(self)] = state.get("forbidden", False)
