"""Dividing a dataset's rows into training, validation and test rows."""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.errors import InputError
from qexp.envs.tables.reading import Reading
from qexp.envs.tables.schema import Survey
from qexp.envs.tables.seen_rows import recognised

#: Each part of the rows gets about the same share of each of so many ranges of a numeric label.
STRATA = 10


def _stratified(labels: Array, groups: Array, barred: Array, reading: Reading) -> tuple[Array, ...]:
    """Split the rows in three, so that each part has about the same mix of labels.

    All arrays have an entry per row. Rows with equal `groups` stay together, and no `barred` row is
    tested. `shares` are those of validation and of the test.
    """
    if labels.dtype.kind == "f":
        labels = np.searchsorted(np.quantile(labels, np.arange(1, STRATA) / STRATA), labels)
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    leaders, rng = np.sort(first), np.random.default_rng(reading.split_seed)
    places = np.empty(len(labels))
    for label in np.unique(labels[leaders]):
        own = rng.permutation(leaders[labels[leaders] == label])
        places[own] = (np.arange(len(own)) + rng.random()) / len(own)
    order = np.argsort(places[first][group], kind="stable")

    def last(rows: Array, share: float, spared: int) -> Array:
        """Take the last whole groups, as near to `count` rows as can be, but leave `spared`."""
        count = max(1, round(share * len(labels)))
        begins = np.flatnonzero(np.diff(group[rows], prepend=-1))[spared:]
        if not len(begins):
            return rows[:0]
        return rows[begins[abs(len(rows) - begins - count).argmin()] :]

    free = ~np.isin(group, group[barred])
    test = last(order[free[order]], reading.test_share, max(0, 2 - len(np.unique(group[~free]))))
    rest = order[~np.isin(order, test)]
    validation = last(rest, reading.validation_share, 1)
    return rest[: len(rest) - len(validation)], validation, test


def _learned_before(survey: Survey, labels: Array) -> Array:
    """Return for each row whether the policy has already learned from it."""
    past, barred = survey.reading.past, np.zeros(len(labels), bool)
    for each in past.learned:
        if not all(survey.has(name) for name, _ in each.kinds):
            survey.warnings.append(
                "This table lacks columns of the one that the policy learned from, so qexp "
                "cannot tell whether its test has any of those rows."
            )
            continue
        found, coincidence = recognised(survey, labels, each)
        if coincidence and (each.counted or past.purpose == "test"):
            survey.notes.append(
                f"{found.sum():,} rows equal learned ones, as chance gives between two "
                "samples, and count as new"
            )
        else:
            barred |= found
    return barred


def split(survey: Survey, labels: Array, groups: Array) -> tuple[Array, ...]:
    """Return the indices of the training, validation and test rows.

    Rows with equal `groups` stay together. No row that the policy has learned from is tested, and
    a later test of a stored policy gets all the others.
    """
    reading, barred = survey.reading, _learned_before(survey, labels)
    parts = _stratified(labels, groups, barred, reading)
    if reading.past.purpose == "test":
        # In the order of the run's own test, so that a noisy backend repeats it.
        order = np.concatenate(parts)
        parts = order[barred[order]], order[:0], order[~barred[order]]
    if not len(parts[2]):
        raise InputError(
            f"The policy has learned from every row of {reading.path}, so none is left to test "
            "it on. Give it a table with other rows."
        )
    if barred.any():
        survey.notes.append(
            f"{barred.sum():,} rows that the policy learned from earlier, or copies of them, "
            "are not in the test"
        )
    return parts


def balanced(rows: Array, labels: Array) -> Array:
    """Repeat the rows of the rarer labels until every label is equally common."""
    own = [rows[labels[rows] == label] for label in np.unique(labels[rows])]
    most = max(map(len, own))
    return np.column_stack([np.resize(each, most) for each in own]).ravel()
