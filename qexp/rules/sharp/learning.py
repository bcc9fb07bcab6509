"""Fitting rules to labelled examples: cover them greedily, then climb by small changes."""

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

MAX_EXAMPLES, MAX_FOR_SUMS, CUTS, CLASSES_TRIED = 20_000, 2000, 48, 8
#: Each is a cover of its own: how many right answers a rule must give for each wrong one.
STRICTNESS = (1, 3, 12)
#: A rule or a term must mend this many times the root of the errors, which chance alone would not.
PRICE = 0.25
#: Or a list that has learned its examples by heart would pay nothing.
LEAST_PRICE = 1.25
ROUNDS, MUTANTS = 120, 32


def fit_rules(features: Array, labels: Array, variation: Variation, start: Rules) -> list[Rules]:
    """Several lists, the best first."""
    kept = variation.chance.sample(range(len(labels)), min(len(labels), MAX_EXAMPLES))
    features, labels = np.asfortranarray(features[kept]), labels[kept]
    examples = _Examples(features, labels, variation)
    with_sums = variation.layout.terms > 1 and len(variation.summable) > 1
    # Under a limit on time, the quick covers come first, and some time is kept for climbing.
    with time_limit(0.7 * seconds_left()):
        plain = [examples.cover(strictness, False) for strictness in STRICTNESS]
        summed = [examples.cover(each, True) for each in STRICTNESS] if with_sums else plain
    covers = [cover for pair in zip(plain, summed, strict=True) for cover in pair]
    ranked = examples.ranked([start, *covers])
    return examples.ranked([*map(examples.climb, ranked[:3]), *ranked])


class _Examples:
    def __init__(self, features: Array, labels: Array, variation: Variation) -> None:
        self._features, self._labels, self._variation = features, labels, variation
        self._space, self._layout = variation.space, variation.layout
        self._tests = Tests(features, self._space)

    def _losses(self, systems: list[Rules]) -> Array:
        lists = Lists(self._layout, self._layout.encode(systems), self._space)
        errors = np.count_nonzero(lists.decide(self._features) != self._labels, axis=1)
        price = np.maximum(PRICE * np.sqrt(errors), LEAST_PRICE)
        losses: Array = errors + price * self._layout.parts(lists.genomes)
        return losses

    def ranked(self, systems: list[Rules]) -> list[Rules]:
        distinct = list(dict.fromkeys(systems))
        return [distinct[index] for index in np.argsort(self._losses(distinct), kind="stable")]

    def climb(self, system: Rules) -> Rules:
        for _ in range(ROUNDS):
            if time_is_up():
                break
            mutants = [self._variation.mutant(system, 1.5) for _ in range(MUTANTS)]
            system = self.ranked([*mutants, system])[0]
        return system

    def cover(self, strictness: float, sums: bool) -> Rules:
        """Add the best rule for the examples that are left, and keep the best length."""
        left, rules, stages = np.arange(len(self._labels)), list[Rule](), list[Rules]()
        while len(left):
            counts = np.bincount(self._labels[left])
            stages.append(Rules(tuple(rules), int(counts.argmax())))
            common = [int(c) for c in np.argsort(-counts, kind="stable") if counts[c]]
            if len(common) == 1 or len(rules) == self._layout.rules or (rules and time_is_up()):
                break
            # The commonest class can be left to the default, unless that takes many more rules.
            tried = common[(strictness < STRICTNESS[-1]) : CLASSES_TRIED]
            worth, rule, covered = max(self._grown(left, c, strictness, sums) for c in tried)
            if worth <= 0:
                break
            rules.append(rule)
            left = np.setdiff1d(left, covered, assume_unique=True)
        return self.ranked(stages)[0]

    def _grown(
        self, rows: Array, action: int, strictness: float, sums: bool
    ) -> tuple[float, Rule, Array]:
        """Conditions are added by Quinlan's FOIL gain, and the best beginning is kept."""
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
        indices, wanted = np.array(self._variation.summable), wanted[: len(rows)]
        own = self._features[rows]
        terms = direction(own, indices, wanted, self._layout.terms, np.ones(len(rows)))
        sums = own[:, [index for index, _ in terms]] @ [weight for _, weight in terms]
        order = np.argsort(-sums)
        right = wanted[order].cumsum()[:-1]
        gains = _gains(right, np.arange(1, len(rows)), wanted.mean()) * (np.diff(sums[order]) < 0)
        cut = sums[order[gains.argmax() :][:2]].mean()
        condition = rounded(Condition(terms, ABOVE, float(cut)), self._space)
        return float(gains.max()) * total / len(rows), condition


def direction(features: Array, indices: Array, wanted: Array, most: int, counts: Array) -> Terms:
    """That of a logistic regression on the `most` of the features at `indices` that matter most.

    `wanted` and `counts` are [row]: the side that it should be on, and how much that matters.
    """
    values, kept = features[:, indices], np.arange(len(indices))
    spread = values.std(axis=0)
    spread[spread == 0] = 1
    scaled = (values - values.mean(axis=0)) / spread
    # A few at a time, since features that say the same share their weight until one is left.
    while len(kept) > most:
        strongest = np.argsort(-abs(_logistic(scaled[:, kept], wanted, counts)))
        kept = kept[strongest[: max(most, 2 * len(kept) // 3)]]
    weights = _logistic(scaled[:, kept], wanted, counts) / spread[kept]
    return tuple(zip(indices[kept].tolist(), weights.tolist(), strict=True))


def _logistic(inputs: Array, wanted: Array, counts: Array) -> Array:
    """By Newton's method. Thousands of small fits would spend their time in a library's checks."""
    inputs = np.c_[inputs, np.ones(len(inputs))]
    weights = np.zeros(inputs.shape[1])
    for _ in range(7):
        chances = 0.5 + 0.5 * np.tanh(inputs @ weights / 2)
        curvature = (inputs.T * (counts * chances * (1 - chances))) @ inputs + np.eye(len(weights))
        weights += np.linalg.solve(curvature, inputs.T @ (counts * (wanted - chances)) - weights)
    return weights[:-1]


def _gains(right: Array, covered: Array, share: float) -> Array:
    gains: Array = right * np.log((right / covered.clip(1)).clip(1e-12) / max(share, 1e-12))
    return gains


class Tests:
    """Every test of one feature that is worth trying, judged all at once from counts per bin."""

    def __init__(self, features: Array, space: Space) -> None:
        from scipy import sparse

        self.conditions: list[Condition] = []
        bins, blocks, first = [], [], 0
        for index in range(features.shape[1]):
            conditions, codes = _tests_of(features[:, index], index, space)
            _, examples, codes = np.unique(codes, return_index=True, return_inverse=True)
            blocks.append(np.array([c.holds(features[examples], space) for c in conditions], float))
            self.conditions += conditions
            bins.append(first + codes)
            first += len(examples)
        self._bins, self._holding = np.column_stack(bins), sparse.block_diag(blocks, "csr")

    def best(self, rows: Array, wanted: Array) -> tuple[float, Condition]:
        right, wrong = (
            self._holding @ np.bincount(self._bins[some].ravel(), minlength=self._holding.shape[1])
            for some in (rows[wanted], rows[~wanted])
        )
        gains = _gains(right, right + wrong, wanted.mean())
        return float(gains.max()), self.conditions[gains.argmax()]

    def totals(self, rows: Array, values: Array) -> Array:
        """[test, column]: the sums of `values` [row, column] over the rows where a test holds."""
        from scipy import sparse

        bins = self._bins[rows]
        layout = np.ones(bins.size), bins.ravel(), bins.shape[1] * np.arange(len(rows) + 1)
        in_bins = sparse.csc_matrix(layout, (self._holding.shape[1], len(rows)))
        totals: Array = self._holding @ (in_bins @ values)
        return totals

    def most_gaining(self, rows: Array, gains: Array) -> Condition:
        return self.conditions[self.totals(rows, gains[:, None]).argmax()]


def _tests_of(column: Array, index: int, space: Space) -> tuple[list[Condition], Array]:
    """With a code for each example, which is the same for those that no test tells apart."""
    feature, alone, distinct = space.features[index], ((index, 1.0),), np.unique(column)
    listed = feature.discrete and (feature.labels or len(distinct) <= CUTS)
    values = distinct.tolist() if listed else [x for x in [feature.missing] if x is not None]
    tests = [Condition(alone, sign, value) for value in values for sign in (EQUAL, UNEQUAL)]
    if feature.labels:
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
