"""Cuts a noisy circuit down to the light cone of some of the qubits that it reads.

Transpiling hides which gates commute, and errors need not commute at all. So the reading is
followed backwards as the set of Pauli strings that it may have become, by the matrices' zeros.
"""

import functools
import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from qexp.circuits.noisy.channels import Channel, ZRotation
from qexp.core.arrays import Array

#: Pauli strings on a few qubits, each with a digit for every one of them.
_Strings = frozenset[tuple[int, ...]]
#: Some qubits that a gate has joined, and the strings that are possible on them.
_Group = tuple[tuple[int, ...], _Strings]


def _by_digits(matrix: Array, qubits: int) -> Array:
    """Give a matrix an axis for each qubit's digit after it, and then for each digit before it."""
    return matrix.reshape((4, 4) * qubits, order="F")


@functools.lru_cache(4096)
def _before(entries: bytes, axes: tuple[int, ...], after: _Strings) -> _Strings:
    """Follow strings back through a map on some `axes`, whose nonzero `entries` are true."""
    matrix = np.frombuffer(entries, bool).reshape(4 ** len(axes), -1)
    reach = _by_digits(matrix, len(axes))
    return frozenset(
        tuple((dict(enumerate(string)) | dict(zip(axes, digits, strict=True))).values())
        for string in after
        for digits in np.argwhere(reach[tuple(string[axis] for axis in axes)]).tolist()
    )


def _digits(qubit: int, group: _Group) -> set[int]:
    """Return the Paulis that are possible on one qubit of a group."""
    axis = group[0].index(qubit)
    return {string[axis] for string in group[1]}


class NoisyCones:
    """A circuit's gates and errors, from which the light cone of any qubits can be cut."""

    def __init__(self, maps: Iterable[Channel | ZRotation]) -> None:
        self._maps = list(maps)
        self._entries = [(each.matrix != 0).tobytes() for each in self._maps]
        #: For each map, the place of the one before it on each of its qubits, or -1.
        self._earlier: list[dict[int, int]] = []
        self._last = defaultdict[int, int](lambda: -1)
        for place, each in enumerate(self._maps):
            self._earlier.append({qubit: self._last[qubit] for qubit in each.qubits})
            self._last.update(dict.fromkeys(each.qubits, place))

    def cone_of(self, read: Iterable[int]) -> list[Channel | ZRotation]:
        """Return the maps that can change the readings of these qubits, in order.

        A map loses each qubit that has only I before and after it. A qubit may be needed for a
        while only, as between the two CX of an RZZ, and then any state of it will do.
        """
        groups: dict[int, _Group] = {q: ((q,), frozenset({(0,), (1,)})) for q in read}
        waiting, kept, done = sorted(-self._last[qubit] for qubit in groups), [], -1
        while waiting and (place := -heapq.heappop(waiting)) >= 0:
            if place == done:
                continue
            each, done = self._maps[place], place
            qubits, after = _together(each.qubits, groups)
            axes = tuple(map(qubits.index, each.qubits))
            before = _before(self._entries[place], axes, after)
            groups |= dict.fromkeys(qubits, (qubits, before))
            needed = [any(string[axis] for string in before | after) for axis in axes]
            kept.append(each if all(needed) else _only(needed, each))
            for qubit, earlier in self._earlier[place].items():
                if any(_digits(qubit, groups[qubit])):
                    heapq.heappush(waiting, -earlier)
        return kept[::-1]


def _together(qubits: tuple[int, ...], groups: dict[int, _Group]) -> _Group:
    """Return a group that holds these qubits. A new one splits up the groups that they were in."""
    if set(qubits).issubset((group := groups.get(qubits[0], ((), frozenset())))[0]):
        return group
    alone = []
    for qubit in qubits:
        old = groups.get(qubit, ((qubit,), frozenset({(0,)})))
        groups |= {q: ((q,), frozenset((digit,) for digit in _digits(q, old))) for q in old[0]}
        alone.append(_digits(qubit, old))
    return qubits, frozenset(itertools.product(*alone))


def _only(needed: list[bool], channel: Channel | ZRotation) -> Channel:
    """Return what a channel does to its `needed` qubits, if the others have only I."""
    digits = tuple(slice(4 if each else 1) for each in needed)
    block = _by_digits(channel.matrix, len(needed))[digits * 2]
    qubits = tuple(itertools.compress(channel.qubits, needed))
    return Channel(qubits, block.reshape(4 ** len(qubits), -1, order="F"))
