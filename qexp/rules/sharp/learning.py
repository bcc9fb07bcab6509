"""Fitting a decision list to labelled examples, by sequential covering and then hill climbing.

Conditions are chosen by the gain in Quinlan, "Learning logical definitions from relations" (1990).
"""

import math

import numpy as np

from qexp.core.arrays import Array
from qexp.core.deadline import seconds_left, time_is_up, time_limit
from qexp.envs.spaces.space import Space
from qexp.rules.sharp.genome import Lists
from qexp.rules.sharp.lists import (
    ABOVE,
    AT_MOST,
    EQUAL,
    UNEQUAL,
    Condition,
    Rule,
    Rules,
    Terms,
    rounded,
)
from qexp.rules.sharp.variation import Variation

#: The most examples that a fit uses, and the most by which it chooses a weighted sum.
MAX_EXAMPLES, MAX_FOR_SUMS = 20_000, 2000
#: The most thresholds that are tried on one feature, and the most classes for one new rule.
CUTS, CLASSES_TRIED = 48, 8
#: Each is a cover of its own: how many right answers a rule must give for each wrong one.
STRICTNESS = (1, 3, 12)
#: A rule or a term must mend this many times the root of the errors, which luck alone would not.
PENALTY = 0.25
#: Without a least penalty, a list that has learned its examples by heart would pay nothing.
LEAST_PENALTY = 1.25
#: The steps of hill climbing, and the mutants that each step tries.
ROUNDS, MUTANTS = 120, 32


def fit_rules(features: Array, labels: Array, variation: Variation, start: Rules) -> list[Rules]:
    """Fit decision lists to examples.

    Args:
        features: The examples, as [row, feature].
        labels: The right action for each.
        variation: Gives the limits of a list, and the random changes.
        start: The current list, which competes with the new ones.

    Returns:
        Several lists, the best first.
    """

    examples = _Examples(features, labels, variation)
    with_sums = variation.layout.terms > 1 and len(variation.summable) > 1
    # Under a limit on time, the quick covers come first, and some time is kept for climbing.
    with time_limit(0.7 * seconds_left()):
        plain = [examples.cover(strictness, False) for strictness in STRICTNESS]
        summed = [examples.cover(each, True) for each in STRICTNESS] if with_sums else plain
    covers = [cover for pair in zip(plain, summed, strict=True) for cover in pair]
    ranked = examples.ranked([start, *covers])
    return examples.ranked([*map(examples.climb, ranked[:3]), *ranked])


class Examples:
    """A random sample of labelled examples, with the tests of their features to try."""

    def __init__(self, features: Array, labels: Array, variation: Variation) -> None:
        kept = variation.generator.sample(range(len(labels)), min(len(labels), MAX_EXAMPLES))
        self._features, self._labels = np.asfortranarray(features[kept]), labels[kept]
        self._variation, self._space, self._layout = variation, variation.space, variation.layout
        self._tests = Tests(self._features, self._space)


class _Examples(Examples):
    def _losses(self, systems: list[Rules]) -> Array:
        """Return each list's errors, plus a penalty for its size."""
        lists = Lists(self._layout, self._layout.encode(systems))
        errors = np.count_nonzero(lists.decide(self._features) != self._labels, axis=1)
        penalty = np.maximum(PENALTY * np.sqrt(errors), LEAST_PENALTY)
        losses: Array = errors + penalty * self._layout.parts(lists.genomes)
        return losses

    def ranked(self, systems: list[Rules]) -> list[Rules]:
        """Return the distinct lists from best to worst."""
        distinct = list(dict.fromkeys(systems))
        return [distinct[index] for index in np.argsort(self._losses(distinct), kind="stable")]

    def climb(self, system: Rules) -> Rules:
        """Improve a list by taking the best of its mutants, again and again."""
        for _ in range(ROUNDS):
            if time_is_up():
                break
            mutants = [self._variation.mutant(system, 1.5) for _ in range(MUTANTS)]
            system = self.ranked([*mutants, system])[0]
        return system

    def cover(self, strictness: float, sums: bool) -> Rules:
        """Keep adding the best rule for the examples that are left, and return the best length."""
        left, rules, stages = np.arange(len(self._labels)), list[Rule](), list[Rules]()
        while len(left):
            counts = np.bincount(self._labels[left])
            stages.append(Rules(tuple(rules), int(counts.argmax())))
            common = [int(c) for c in np.argsort(-counts, kind="stable") if counts[c]]
            if len(common) == 1 or len(rules) == self._layout.rules or (rules and time_is_up()):
                break
            # The commonest class can be left to the default, unless that takes many more rules.
            first = 1 if strictness < STRICTNESS[-1] else 0
            tried = common[first:CLASSES_TRIED]
            worth, rule, covered = max(self._grown(left, c, strictness, sums) for c in tried)
            if worth <= 0:
                break
            rules.append(rule)
            left = np.setdiff1d(left, covered, assume_unique=True)
        return self.ranked(stages)[0]

    def _grown(
        self, rows: Array, action: int, strictness: float, sums: bool
    ) -> tuple[float, Rule, Array]:
        """Grow a rule for `action`, and return its best prefix with its worth and its rows."""
        conditions: tuple[Condition, ...] = ()
        best = -math.inf, Rule((), action), rows
        while len(conditions) < self._layout.conditions:
            wanted = self._labels[rows] == action
            if wanted.all() or not wanted.any() or (conditions and time_is_up()):
                break
            found = [self._tests.best(rows, wanted)]
            if sums and not time_is_up():
                found.append(self._best_sum(rows[:MAX_FOR_SUMS], wanted, len(rows)))
            gain, condition = max(found)
            if gain <= 0:
                break
            conditions += (condition,)
            rows = rows[condition.holds(self._features[rows], self._space)]
            right = np.count_nonzero(self._labels[rows] == action)
            if (worth := right - strictness * (len(rows) - right) - len(conditions) / 4) > best[0]:
                best = worth, Rule(conditions, action), rows
        return best

    def _best_sum(self, rows: Array, wanted: Array, total: int) -> tuple[float, Condition]:
        """Return the best condition on a weighted sum, with its gain scaled to `total` rows."""
        indices, wanted = np.array(self._variation.summable), wanted[: len(rows)]
        own = self._features[rows]
        terms = direction(own, indices, wanted, self._layout.terms, np.ones(len(rows)))
        sums = own[:, [index for index, _ in terms]] @ [weight for _, weight in terms]
        order = np.argsort(-sums)
        right = wanted[order].cumsum()[:-1]
        gains = _foil_gains(right, np.arange(1, len(rows)), wanted.mean())
        gains *= np.diff(sums[order]) < 0
        cut = sums[order[gains.argmax() :][:2]].mean()
        condition = rounded(Condition(terms, ABOVE, float(cut)), self._space)
        return float(gains.max()) * total / len(rows), condition


def direction(features: Array, indices: Array, wanted: Array, most: int, counts: Array) -> Terms:
    """Return the weighted sum that best separates two sets of rows, by logistic regression.

    Args:
        features: The examples, as [row, feature].
        indices: The features that the sum may have.
        wanted: Whether each row should have a high sum.
        most: The most terms. The weakest features are eliminated until so many are left.
        counts: The weight of each row.
    """
    values, kept = features[:, indices], np.arange(len(indices))
    std = values.std(axis=0)
    std[std == 0] = 1
    scaled = (values - values.mean(axis=0)) / std
    # A few at a time, since features that say the same share their weight until one is left.
    while len(kept) > most:
        strongest = np.argsort(-abs(_logistic(scaled[:, kept], wanted, counts)))
        kept = kept[strongest[: max(most, 2 * len(kept) // 3)]]
    weights = _logistic(scaled[:, kept], wanted, counts) / std[kept]
    return tuple(zip(indices[kept].tolist(), weights.tolist(), strict=True))


def _logistic(inputs: Array, wanted: Array, counts: Array) -> Array:
    """Fit by Newton's method. A library would spend these many small fits on its checks."""
    inputs = np.c_[inputs, np.ones(len(inputs))]
    weights = np.zeros(inputs.shape[1])
    for _ in range(7):
        probabilities = 0.5 + 0.5 * np.tanh(inputs @ weights / 2)
        curvature = (inputs.T * (counts * probabilities * (1 - probabilities))) @ inputs
        gradient = inputs.T @ (counts * (wanted - probabilities)) - weights
        weights += np.linalg.solve(curvature + np.eye(len(weights)), gradient)
    return weights[:-1]


def _foil_gains(right: Array, covered: Array, share: float) -> Array:
    gains: Array = right * np.log((right / covered.clip(1)).clip(1e-12) / max(share, 1e-12))
    return gains


class Tests:
    """The tests of a single feature that are worth trying, all judged at once from histograms."""

    def __init__(self, features: Array, space: Space) -> None:
        from scipy import sparse

        self.conditions: list[Condition] = []
        bins, blocks = [], []
        for index in range(features.shape[1]):
            conditions, codes = _tests_of(features[:, index], index, space)
            _, examples, codes = np.unique(codes, return_index=True, return_inverse=True)
            blocks.append(np.array([c.holds(features[examples], space) for c in conditions], float))
            self.conditions += conditions
            bins.append(sparse.eye(len(examples), format="csr")[codes])
        #: The bins of each row as [row, bin], and those in which each test holds as [test, bin].
        self._bins, self._holding = sparse.hstack(bins, "csr"), sparse.block_diag(blocks, "csr")

    def best(self, rows: Array, wanted: Array) -> tuple[float, Condition]:
        """Return the highest FOIL gain for the `wanted` ones among `rows`, and its test."""
        # This is `totals`, but quicker. Each row is in one bin for each feature.
        bins = self._bins.indices.reshape(self._bins.shape[0], -1)
        right, wrong = (
            self._holding @ np.bincount(bins[some].ravel(), minlength=self._bins.shape[1])
            for some in (rows[wanted], rows[~wanted])
        )
        gains = _foil_gains(right, right + wrong, wanted.mean())
        return float(gains.max()), self.conditions[gains.argmax()]

    def totals(self, rows: Array, values: Array) -> Array:
        """Sum `values` [row, column] over the rows where each test holds, as [test, column]."""
        totals: Array = self._holding @ (self._bins[rows].T @ values)
        return totals


def _tests_of(column: Array, index: int, space: Space) -> tuple[list[Condition], Array]:
    """Return a feature's tests, and each example's bin, within which no test tells them apart."""
    feature, alone, distinct = space.features[index], ((index, 1.0),), np.unique(column)
    listed = not feature.has_order or (feature.discrete and len(distinct) <= CUTS)
    values = distinct.tolist() if listed else [x for x in [feature.missing] if x is not None]
    tests = [Condition(alone, sign, value) for value in values for sign in (EQUAL, UNEQUAL)]
    if not feature.has_order:
        return tests, column
    lows = distinct
    if len(distinct) > CUTS:
        lows = np.unique(np.quantile(column, np.arange(CUTS) / CUTS, method="lower"))
    highs = distinct[np.searchsorted(distinct, lows, "right").clip(max=len(distinct) - 1)]
    middles = lows if feature.discrete else lows / 2 + highs / 2
    above = [rounded(Condition(alone, ABOVE, middle), space) for middle in middles.tolist()]
    tests += [*above, *(test._replace(sign=AT_MOST) for test in above)]
    codes = np.searchsorted(sorted(test.value for test in above), column)
    return tests, column if listed else np.where(column == feature.missing, -1, codes)
