"""Shots that were taken ahead of need, each of which is used once."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qexp.backends.devices.tariffs import IBM_TARIFF, SHOTS_PER_JOB
from qexp.backends.transpiled.forms import Form, Logical
from qexp.core.arrays import Array
from qexp.core.state import State

CacheKey = tuple[Logical, Form]
#: For each form of each circuit, a number of shots for each row of values, given as its bytes.
Shots = Mapping[CacheKey, Mapping[bytes, float]]

_KEPT_CIRCUITS = 512
#: The spare shots of one job, which leaves room for those that are needed at once.
MOST_SPARE = 0.75 * SHOTS_PER_JOB


@dataclass
class _CachedRow:
    """The unused shots of one row of values: each reading's count, and their sum in `left`."""

    counts: Array
    left: int = 0
    drawn: int = 0


@dataclass(eq=False)
class StoredShots(State):
    """A shot cache as a checkpoint keeps it, with all counts in one array."""

    #: For each row of values: the circuit's digest, its form, the row's bytes in hexadecimal, its
    #: number of readings, and the shots that have been drawn from it.
    piles: list[tuple[str, int, str, int, int]] = field(default_factory=list)
    counts: Array = field(default_factory=lambda: np.empty(0, int))
    inverses: dict[str, Any] = field(default_factory=dict)


class ShotCache:
    """Counts of readings, from which shots are drawn without replacement."""

    def __init__(self, stored: StoredShots) -> None:
        #: By a circuit's digest, the matrices that undo the readout errors of its latest job.
        self.inverses: dict[str, Any] = {k: np.array(each) for k, each in stored.inverses.items()}
        self._circuits: dict[tuple[str, int], dict[bytes, _CachedRow]] = {}
        rest = stored.counts
        for digest, form, row, size, drawn in stored.piles:
            counts, rest = rest[:size], rest[size:]
            self._circuits.setdefault((digest, form), {})[bytes.fromhex(row)] = _CachedRow(
                counts, int(counts.sum()), drawn
            )

    def stored(self) -> StoredShots:
        """Return what a checkpoint keeps of it."""
        stored = StoredShots()
        counts = [stored.counts]
        for (digest, form), rows in self._circuits.items():
            for row, cached in rows.items():
                stored.piles.append((digest, form, row.hex(), len(cached.counts), cached.drawn))
                counts.append(cached.counts)
            if digest in self.inverses:
                stored.inverses[digest] = self.inverses[digest].tolist()
        stored.counts = np.concatenate(counts)
        return stored

    def _rows_of(self, key: CacheKey) -> dict[bytes, _CachedRow]:
        return self._circuits.get((key[0].digest, key[1]), {})

    def covers(self, needs: Shots) -> bool:
        """Tell whether enough shots are left for all of `needs`."""
        return all(
            row in (cached_rows := self._rows_of(key)) and cached_rows[row].left >= need
            for key, rows in needs.items()
            for row, need in rows.items()
            if need
        )

    def order(self, needs: Shots, shots: int) -> Shots:
        """Return what to fetch: the needs, and a spare for each row of theirs that runs low.

        A spare grows with use. It is at least what balances a job's fixed price against the
        shots that are left over in the end, and at least one decision's `shots`.
        """
        empty, orders = _CachedRow(np.empty(0)), dict[CacheKey, Counter[bytes]]()
        rows = [(key, row) for key in needs for row in {**self._rows_of(key), **needs[key]}]
        for key, row in rows:
            cached, need = self._rows_of(key).get(row, empty), needs[key].get(row, 0)
            used = max(shots, cached.drawn + need)
            balanced = math.sqrt(2 * used * IBM_TARIFF.per_job / IBM_TARIFF.per_shot / len(rows))
            spare = max(shots, min(max(used / 4, balanced), MOST_SPARE / len(rows)))
            if cached.left < need + max(shots, spare / 2):
                orders.setdefault(key, Counter())[row] = math.ceil(need + spare - cached.left)
        return orders

    def add(self, key: CacheKey, row: bytes, counts: Array) -> None:
        """Add new counts for one row, and make its circuit the most recently filled."""
        name = key[0].digest, int(key[1])
        cached_rows = self._circuits[name] = self._circuits.pop(name, {})
        cached = cached_rows.setdefault(row, _CachedRow(np.zeros(len(counts), int)))
        cached.counts = cached.counts + counts.astype(int)
        cached.left = int(cached.counts.sum())

    def draw(self, key: CacheKey, rows: list[bytes], shots: int, rng: np.random.Generator) -> Array:
        """Take so many shots for each of `rows`, and return their counts as [row, reading]."""
        cached_rows, places = self._rows_of(key), dict[bytes, list[int]]()
        for place, row in enumerate(rows):
            places.setdefault(row, []).append(place)
        counts = np.empty((len(rows), len(cached_rows[rows[0]].counts)), int)
        for row, own in places.items():
            cached = cached_rows[row]
            if cached.counts.max() == cached.left:
                counts[own] = shots * (cached.counts > 0)
                cached.counts = cached.counts - len(own) * counts[own[0]]
            else:
                for place in own:
                    counts[place] = rng.multivariate_hypergeometric(cached.counts, shots)
                    cached.counts = cached.counts - counts[place]
            cached.left -= shots * len(own)
            cached.drawn += shots * len(own)
        return counts

    def evict(self) -> None:
        """Drop the circuits that were filled longest ago, such as those of beaten candidates."""
        while len(self._circuits) > _KEPT_CIRCUITS:
            del self._circuits[next(iter(self._circuits))]
