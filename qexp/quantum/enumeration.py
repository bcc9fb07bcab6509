"""Exact thermal values of an Ising model whose connected parts are small or nearly bipartite.

Once the spins of a vertex cover, which touches every edge, are fixed, each other spin is on its own
and has a closed form. So only the cover's states are listed.
"""

import functools
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array

MAX_COVER = 12
NUMBERS_AT_ONCE = 2**18


class Parts(NamedTuple):
    """Connected components of the graph that have the same shape, and are solved together."""

    #: The model's spins [part, spin], with the cover first, and the model's edges [part, edge].
    spins: Array
    edges: Array
    #: The ends of each edge [edge, 2] among a part's own spins, the lower first.
    pairs: Array
    #: Every state of the cover, as [state, spin].
    states: Array


@functools.lru_cache(maxsize=16)
def parts_of(count: int, edge_bytes: bytes) -> list[Parts] | None:
    """Split an `Ising.graph` into components, or return None if a cover would be too large."""
    from scipy import sparse

    edges = np.frombuffer(edge_bytes, np.int64).reshape(-1, 2)
    graph = np.zeros((count, count), bool)
    graph[*edges.T] = True
    graph |= graph.T
    free = np.zeros(count, bool)
    for spin in np.argsort(graph.sum(axis=1), kind="stable"):
        free[spin] = not (graph[spin] & free).any()
    labels, alike = sparse.csgraph.connected_components(graph)[1], defaultdict(list)
    place = np.zeros(count, np.int64)
    for label in range(labels.max() + 1):
        spins = np.flatnonzero(labels == label)
        spins, own = spins[free[spins].argsort(stable=True)], labels[edges[:, 0]] == label
        place[spins] = np.arange(len(spins))
        shape = len(spins), np.count_nonzero(~free[spins]), np.sort(place[edges[own]]).tobytes()
        alike[shape].append((spins, np.flatnonzero(own)))
    if any(cover > MAX_COVER for _, cover, _ in alike):
        return None
    return [
        Parts(
            np.array([spins for spins, _ in each]),
            np.array([own for _, own in each]),
            np.frombuffer(pairs, np.int64).reshape(-1, 2),
            1.0 - 2 * (np.arange(2**cover)[:, None] >> np.arange(cover) & 1),
        )
        for (_, cover, pairs), each in alike.items()
    ]


def _solve(parts: Parts, fields: Array, couplings: Array) -> tuple[Array, Array, Array]:
    """Return ln Z [part, machine] and the averages [part, ..., machine], at a temperature of 1.

    The machines are the last axis, which makes each step one long loop.
    """
    (lower, upper), states, (count, size) = parts.pairs.T, parts.states, parts.spins.shape
    cover = states.shape[1]
    matrix = np.zeros((count, cover, size))
    np.add.at(matrix, (np.arange(count)[:, None], lower, upper), couplings[parts.edges])
    own, from_cover = fields.T[parts.spins], states @ matrix
    local_fields = own[:, None, cover:] + from_cover[:, :, cover:, None]
    # The exponent is capped, since the exponential of a very negative number is slow.
    strength = abs(local_fields)
    small = np.exp(-2 * np.minimum(strength, 20))
    logs = states @ own[:, :cover] + (from_cover[..., :cover] * states).sum(axis=2)[..., None]
    logs += strength.sum(axis=2) + np.log((1 + small).prod(axis=2))
    top = logs.max(axis=1)
    weights = np.exp(np.maximum(logs - top[:, None], -100))
    total = weights.sum(axis=1)
    weights /= total[:, None]
    means = np.copysign((1 - small) / (1 + small), local_fields) * weights[:, :, None]
    weighted = np.concatenate([states[:, :, None] * weights[:, :, None], means], axis=2)
    products = (states.T @ weighted.reshape(count, len(states), -1)).reshape(
        count, cover, size, len(fields)
    )
    return top + np.log(total), weighted.sum(axis=1), products[:, lower, upper]


def by_enumeration(
    all_parts: list[Parts], fields: Array, couplings: Array
) -> tuple[Array, Array, Array]:
    """Return each machine's ln Z, <s> and <s s'>, at a temperature of 1."""
    logs, spins = np.zeros(len(fields)), np.empty(fields.shape)
    pairs = np.empty((len(fields), len(couplings)))
    for parts in all_parts:
        at_once = max(1, NUMBERS_AT_ONCE // (parts.spins.size * len(parts.states)))
        for first in range(0, len(fields), at_once):
            some = slice(first, first + at_once)
            log, spins.T[parts.spins, some], pairs.T[parts.edges, some] = _solve(
                parts, fields[some], couplings
            )
            logs[some] += log.sum(axis=0)
    return logs, spins, pairs
