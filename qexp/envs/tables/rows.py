"""A labelled table as episodes: each is one row, and the right label pays 1."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qexp.core.arrays import Array
from qexp.core.cost import Meter
from qexp.core.seeds import Stream


@dataclass(frozen=True)
class Rows:
    """An episode's seed names its stream, and so the part of the table that its row is from."""

    #: [row, feature] and [row]: the training rows, then the validation rows, then the test rows.
    features: Array
    labels: Array
    #: Where each of the three parts begins, and where the last ends.
    edges: tuple[int, int, int, int]

    def count(self, stream: Stream) -> int:
        return self.edges[stream + 1] - self.edges[stream]

    @property
    def examples(self) -> tuple[Array, Array]:
        """The features and labels of the training rows."""
        return self.features[: self.edges[1]], self.labels[: self.edges[1]]

    def index(self, seeds: Array) -> Array:
        # The fourth stream is for explanations and checks, which get training rows.
        edges, part = np.array(self.edges), seeds % 4 % 3
        rows: Array = edges[part] + seeds // 4 % np.diff(edges)[part].clip(1)
        return rows

    @functools.cached_property
    def _gathered(self) -> dict[bytes, tuple[Array, Array]]:
        return {}

    def answer(
        self, decide: Callable[[Array], Array], candidates: int, seeds: Array, meter: Meter
    ) -> Array:
        """Returns [candidate, episode], with NaN past the budget."""
        if (key := seeds.tobytes()) not in self._gathered:
            if len(self._gathered) > 16:
                self._gathered.clear()
            rows = self.index(seeds)
            self._gathered[key] = np.asfortranarray(self.features[rows]), self.labels[rows]
        features, labels = self._gathered[key]
        steps = int(min(meter.left, candidates * len(seeds)))
        returns: Array = (decide(features) == labels).astype(float)
        returns.ravel()[steps:] = np.nan
        meter.take(steps, "rows")
        return returns


def split(
    labels: Array, groups: Array, barred: Array, shares: tuple[float, float], seed: int
) -> tuple[Array, Array, Array]:
    """The rows to train on, to validate on and to test, each with about the same mix of labels.

    All arrays are [row]. Rows with equal `groups` stay together, and no `barred` row is tested.
    `shares` are those of validation and of the test.
    """
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    leaders, rng = np.sort(first), np.random.default_rng(seed)
    places = np.empty(len(labels))
    for label in np.unique(labels[leaders]):
        own = rng.permutation(leaders[labels[leaders] == label])
        places[own] = (np.arange(len(own)) + rng.random()) / len(own)
    order = np.argsort(places[first][group], kind="stable")
    validating, testing = (max(1, round(share * len(labels))) for share in shares)

    def last(rows: Array, count: int, spared: int) -> Array:
        """The whole groups at the end that come nearest to `count` rows, but for `spared`."""
        begins = np.flatnonzero(np.diff(group[rows], prepend=-1))[spared:]
        return (
            rows[begins[np.abs(len(rows) - begins - count).argmin()] :] if len(begins) else rows[:0]
        )

    free = ~np.isin(group, group[barred])
    test = last(order[free[order]], testing, max(0, 2 - len(np.unique(group[~free]))))
    rest = order[~np.isin(order, test)]
    validation = last(rest, validating, 1)
    return rest[: len(rest) - len(validation)], validation, test


def balanced(rows: Array, labels: Array) -> Array:
    """`rows`, with those of the rarer labels repeated until each label is as common as any."""
    own = [rows[labels[rows] == label] for label in np.unique(labels[rows])]
    most = max(map(len, own))
    return np.column_stack([np.resize(each, most) for each in own]).ravel()
