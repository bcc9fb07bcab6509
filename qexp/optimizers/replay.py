"""A ring buffer of experience, with returns summed over several steps."""

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.envs.spaces.space import Space


class Replay:
    """Rows are (features, action, summed reward, discount of what follows, later features)."""

    def __init__(self, capacity: int, space: Space) -> None:
        self._listed, width, self._added = bool(space.actions), len(space.features), 0
        #: Where a row's action begins and ends.
        self._action = (
            width,
            width + (len(space.controls.parts) if space.controls and not self._listed else 1),
        )
        # Single precision would lose a small change in a large feature, such as a timestamp.
        self._rows = np.zeros((capacity, self._action[1] + 2 + width))
        #: The actions that the env forbade after each row.
        self._forbidden = np.zeros((capacity, len(space.actions)), bool)

    def __len__(self) -> int:
        return min(self._added, len(self._rows))

    def add(
        self,
        before: Array,
        action: int | list[float],
        reward: float,
        discount: float,
        after: Array,
        mask: Array | None,
    ) -> None:
        self._forbidden[self._added % len(self._rows)] = False if mask is None else ~mask
        row, (first, end) = self._rows[self._added % len(self._rows)], self._action
        row[:first], row[first:end], row[end + 2 :] = before, action, after
        row[end], row[end + 1] = reward, discount
        self._added += 1

    def sample(self, rng: np.random.Generator, count: int) -> tuple[Array, ...]:
        which, (first, end) = rng.integers(len(self), size=count), self._action
        rows = self._rows[which]
        action = rows[:, first].astype(int) if self._listed else rows[:, first:end]
        reward, discount = rows[:, end : end + 2].T.astype(np.float32)
        return rows[:, :first], action, reward, discount, rows[:, end + 2 :], self._forbidden[which]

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
