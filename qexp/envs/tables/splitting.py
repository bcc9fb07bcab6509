"""Dividing a dataset's rows into training, validation and test rows."""

import numpy as np

from qexp.core.arrays import Array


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
