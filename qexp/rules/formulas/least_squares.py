"""Formulas by least squares, with only the terms that earn their place."""

import numpy as np

from qexp.core.arrays import Array
from qexp.rules.formulas.formula import Formulas
from qexp.rules.formulas.variation import FormulaVariation
from qexp.rules.sharp.learning import Tests
from qexp.rules.sharp.lists import Condition

#: A split is judged on at most so many rows, by formulas of at most so many terms.
SPLIT_ROWS, SPLIT_TERMS = 4000, 8
#: Keeps a fit defined where features repeat each other, in units of one row.
RIDGE = 1e-6
CLIPPED_ROUNDS = 6


class LeastSquares:
    """Errors are in units of each control's range. A term must take `price` of them away."""

    def __init__(
        self, features: Array, targets: Array, variation: FormulaVariation, price: float
    ) -> None:
        self._features, self._scales, self._price = features, variation.scales, price
        self._columns = [0, *(1 + index for index in variation.quantities)]
        self._targets, scales = targets, variation.scales
        self._means, spreads = features.mean(axis=0), features.std(axis=0)
        self._spreads = np.where(spreads, spreads, 1)
        standard = (features - self._means) / self._spreads
        self._inputs = np.c_[np.ones(len(features)), standard][:, self._columns]
        self._wanted = (targets - scales.middles) / scales.gains
        #: [row, control]: 1 or -1 where the target is at a bound, past which any value is right.
        self._pinned = 1 * (targets >= scales.highs) - (targets <= scales.lows)
        self.fewest_rows = min(max(5, len(targets) // 200), 20)
        #: What printed digits lose anyway.
        self.least_error = 1e-7

    def errors(self, formulas: Formulas, rows: Array) -> Array:
        """[row]: the squared error, summed over the controls."""
        scales, errors = self._scales, np.zeros(len(rows))
        for control, (constant, terms) in enumerate(formulas):
            values = constant + sum(weight * self._features[rows, index] for index, weight in terms)
            values = np.clip(values, scales.lows[control], scales.highs[control])
            errors += ((values - self._targets[rows, control]) / scales.gains[control]) ** 2
        return errors

    def formulas(self, places: Array, count: int) -> list[Formulas]:
        """For each of `count` rules, fitted to the rows whose `places` name it."""
        groups = [np.flatnonzero(places == place) for place in range(count)]
        each = [self._unclipped(self._inputs[rows], rows) for rows in groups]
        total = sum(error for _, error in each) + self.least_error * len(places)
        found = []
        for rows, (wanted, error) in zip(groups, each, strict=True):
            inputs = self._inputs[rows]
            # Where a rule's own rows are noisier than the rest, chance explains more of them.
            noise = error / max(1, len(rows) - inputs.shape[1]) * len(places)
            gram, price = inputs.T @ inputs, self._price * max(total, noise)
            weights = [_selected(gram, inputs.T @ column, price, len(gram)) for column in wanted.T]
            found.append(self._scales.formulas(self._in_own_units(np.array(weights))))
        return found

    def _unclipped(self, inputs: Array, rows: Array) -> tuple[Array, float]:
        """Targets that lie past their bounds where a fit does, and the error of that fit."""
        targets, pinned = self._wanted[rows], self._pinned[rows]
        inverse, wanted = np.linalg.inv(inputs.T @ inputs + _ridge(inputs.shape[1])), targets
        for _ in range(CLIPPED_ROUNDS if pinned.any() else 1):
            values = inputs @ (inverse @ (inputs.T @ wanted))
            wanted = np.where(pinned * (values - targets) > 0, values, targets)
        return wanted, float(((values - wanted) ** 2).sum())

    def _in_own_units(self, weights: Array) -> Array:
        table = np.zeros((len(weights), 1 + len(self._means)))
        table[:, self._columns] = weights * self._scales.gains[:, None]
        table[:, 1:] /= self._spreads
        table[:, 0] += self._scales.middles - table[:, 1:] @ self._means
        return table

    def best_splits(self, rows: Array, tests: Tests) -> list[Condition]:
        """The tests after which two fits leave the least error, each holding on the fewer rows."""
        rows = rows[:SPLIT_ROWS]
        if len(rows) < 2 * self.fewest_rows:
            return []
        inputs, wanted = self._inputs[rows], self._wanted[rows]
        gram, terms = inputs.T @ inputs, min(SPLIT_TERMS, len(rows) // 10)
        chosen = _selected(gram, inputs.T @ wanted.sum(axis=1), 0, terms) != 0
        inputs = inputs[:, chosen | (np.arange(len(gram)) == 0)]
        width, both = inputs.shape[1], np.c_[inputs, wanted]
        products = (inputs[:, :, None] * both[:, None, :]).reshape(len(rows), -1)
        inside, whole = tests.totals(rows, products), products.sum(axis=0)
        counts = inside[:, 0]
        fair = np.flatnonzero(
            (counts >= max(self.fewest_rows, width + 2)) & (2 * counts <= len(rows))
        )
        explained = np.zeros(len(fair))
        for side in (inside[fair], whole - inside[fair]):
            grams, moments = np.split(
                side.reshape(len(fair), width, both.shape[1]), [width], axis=2
            )
            explained += (np.linalg.solve(grams + _ridge(width), moments) * moments).sum(
                axis=(1, 2)
            )
        ranked = (tests.conditions[index] for index in fair[np.argsort(-explained, kind="stable")])
        by_feature: dict[int, Condition] = {}
        for test in ranked:
            by_feature.setdefault(test.terms[0][0], test)
        return [*by_feature.values()][:2]


def _ridge(size: int) -> Array:
    return RIDGE * np.eye(size)


def _selected(gram: Array, moments: Array, price: float, most: int) -> Array:
    """The weights of stepwise regression, by Goodnight's sweeps. The first input is always in."""
    size = len(gram)
    matrix = np.block([[gram + _ridge(size), moments[:, None]], [moments, 0]])
    inside, pivot = np.zeros(size, bool), 0
    for _ in range(4 * size):
        column, entry = matrix[:, pivot].copy(), matrix[pivot, pivot]
        matrix -= np.outer(column, column / entry)
        matrix[pivot] = matrix[:, pivot] = column / abs(entry)
        matrix[pivot, pivot], inside[pivot] = -1 / entry, not inside[pivot]
        spare = abs(matrix.diagonal()[:size])
        changes = matrix[:size, size] ** 2 / spare
        # A feature that the others all but determine would only get weights that cancel.
        is_new = ~inside & (spare > 1e-4 * gram.diagonal() + 100 * RIDGE) & (inside.sum() <= most)
        worths = np.where(inside, price - changes, np.where(is_new, changes - price, 0))
        worths[0] = 0
        if worths[pivot := int(worths.argmax())] <= 0:
            break
    weights: Array = np.where(inside, matrix[:size, size], 0)
    return weights
