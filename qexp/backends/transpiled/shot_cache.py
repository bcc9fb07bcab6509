"""Shots that were taken ahead of need, to be dealt out once each."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from qexp.backends.devices.tariffs import IBM, SHOTS_PER_JOB
from qexp.backends.transpiled.forms import Form, Logical
from qexp.core.arrays import Array, Data

Shelf = tuple[Logical, Form]
#: For each form of each circuit, a number of shots for each row of values, given as its bytes.
Shots = Mapping[Shelf, Mapping[bytes, float]]

_KEPT_SHELVES = 512
#: The spare shots of one job, which leaves room for those that are needed at once.
MOST_SPARE = 0.75 * SHOTS_PER_JOB


@dataclass
class _Pile:
    counts: Array
    left: int = 0
    dealt: int = 0


class ShotCache:
    """Counts of readings, from which shots are drawn without putting them back."""

    def __init__(self, state: Data) -> None:
        self._shelves: dict[tuple[str, int], dict[bytes, _Pile]] = {}
        first = 0
        for digest, form, row, size, dealt in state.get("piles", []):
            counts, first = state["counts"][first : first + size], first + size
            pile = _Pile(counts, int(counts.sum()), dealt)
            self._shelves.setdefault((digest, form), {})[bytes.fromhex(row)] = pile

    def state(self) -> Data:
        piles = [(*key, *each) for key, shelf in self._shelves.items() for each in shelf.items()]
        return {
            "piles": [[a, int(b), row.hex(), len(p.counts), p.dealt] for a, b, row, p in piles],
            "counts": np.concatenate([np.empty(0, int), *(each[-1].counts for each in piles)]),
        }

    def _piles(self, shelf: Shelf) -> dict[bytes, _Pile]:
        return self._shelves.get((shelf[0].digest, shelf[1]), {})

    def covers(self, needs: Shots) -> bool:
        return all(
            row in (piles := self._piles(shelf)) and piles[row].left >= need
            for shelf, rows in needs.items()
            for row, need in rows.items()
            if need
        )

    def order(self, needs: Shots, shots: int) -> Shots:
        """What to fetch: the needs, and a spare for each row of their circuits that runs low.

        A spare grows with use. It is at least what balances a job's fixed price against the
        shots that are left over in the end, and at least one decision's `shots`.
        """
        empty, orders = _Pile(np.empty(0)), dict[Shelf, Counter[bytes]]()
        rows = [(shelf, row) for shelf in needs for row in {**self._piles(shelf), **needs[shelf]}]
        for shelf, row in rows:
            pile, need = self._piles(shelf).get(row, empty), needs[shelf].get(row, 0)
            used = max(shots, pile.dealt + need)
            balanced = math.sqrt(2 * used * IBM.per_job / IBM.per_shot / len(rows))
            spare = max(shots, min(max(used / 4, balanced), MOST_SPARE / len(rows)))
            if pile.left < need + max(shots, spare / 2):
                orders.setdefault(shelf, Counter())[row] = math.ceil(need + spare - pile.left)
        return orders

    def add(self, shelf: Shelf, row: bytes, counts: Array) -> None:
        key = shelf[0].digest, int(shelf[1])
        piles = self._shelves[key] = self._shelves.pop(key, {})
        pile = piles.setdefault(row, _Pile(np.zeros(len(counts), int)))
        pile.counts = pile.counts + counts.astype(int)
        pile.left = int(pile.counts.sum())

    def deal(self, shelf: Shelf, rows: list[bytes], shots: int, rng: np.random.Generator) -> Array:
        piles, places = self._piles(shelf), dict[bytes, list[int]]()
        for place, row in enumerate(rows):
            places.setdefault(row, []).append(place)
        hands = np.empty((len(rows), len(piles[rows[0]].counts)), int)
        for row, own in places.items():
            pile = piles[row]
            if pile.counts.max() == pile.left:
                hands[own] = shots * (pile.counts > 0)
                pile.counts = pile.counts - len(own) * hands[own[0]]
            else:
                for place in own:
                    hands[place] = rng.multivariate_hypergeometric(pile.counts, shots)
                    pile.counts = pile.counts - hands[place]
            pile.left, pile.dealt = pile.left - shots * len(own), pile.dealt + shots * len(own)
        return hands

    def tidy(self) -> None:
        """Drop the circuits that were stocked longest ago, such as those of beaten candidates."""
        while len(self._shelves) > _KEPT_SHELVES:
            del self._shelves[next(iter(self._shelves))]
