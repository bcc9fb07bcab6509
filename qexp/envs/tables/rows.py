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

    @classmethod
    def split(
        cls, features: Array, labels: Array, validation: float, test: float, seed: int
    ) -> "Rows":
        """Each part has about the same share of each label."""
        rng, places = np.random.default_rng(seed), np.empty(len(labels))
        for label in np.unique(labels):
            own = rng.permutation(np.flatnonzero(labels == label))
            places[own] = (np.arange(len(own)) + rng.random()) / len(own)
        order, count = np.argsort(places, kind="stable"), len(labels)
        testing = count - max(1, round(test * count))
        edges = 0, testing - max(1, round(validation * count)), testing, count
        return cls(features[order], labels[order], edges)

    def count(self, stream: Stream) -> int:
        return self.edges[stream + 1] - self.edges[stream]

    @property
    def examples(self) -> tuple[Array, Array]:
        """The features and labels of the training rows."""
        return self.features[: self.edges[1]], self.labels[: self.edges[1]]

    def index(self, seeds: Array) -> Array:
        # The fourth stream is for explanations and checks, which get training rows.
        edges, part = np.array(self.edges), seeds % 4 % 3
        rows: Array = edges[part] + seeds // 4 % np.diff(edges)[part]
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
