"""Fitting rules with formulas to examples: split a rule's rows, then refine conditions in turn.

The splits are those of a model tree (Quinlan, "Learning with continuous classes", 1992). Refining
follows Carreira-Perpinan and Tavallali, "Alternating optimization of decision trees" (2018): with
the formulas fixed, each condition is a weighted choice between two of them.
"""

import functools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from qexp.core.arrays import Array
from qexp.core.deadline import time_is_up
from qexp.rules.formulas.least_squares import LEAST_ERROR, LeastSquares
from qexp.rules.formulas.variation import FormulaVariation
from qexp.rules.sharp.genome import Lists
from qexp.rules.sharp.learning import MAX_FOR_SUMS, direction
from qexp.rules.sharp.lists import ABOVE, EQUAL, Condition, Rule, Rules, rounded

MOST_RULES, REFINEMENTS = 8, 3
#: Growth ends after so many rules that did not make up for their penalty.
PATIENCE = 3
#: Of all rules' best splits, so many are refined before one is chosen.
SPLITS_TRIED = 3
#: How often a full list may give up a rule for a better one.
EXCHANGES = 8
#: A term of a condition is penalised as much as so many terms of a formula.
CONDITION_PENALTY = 3


def fit_formulas(
    features: Array, targets: Array, variation: FormulaVariation, start: Rules
) -> list[Rules]:
    """Fit lists with formulas to examples.

    Args:
        features: The examples, as [row, feature].
        targets: The right values, as [row, control].
        variation: Gives the limits of a list, and the features that a formula may have.
        start: The current list, which competes with the new ones.

    Returns:
        Several lists, the best first.
    """
    examples = _Examples(features, targets, variation)
    stages = [examples.refitted(Rules((), start.default))]
    most = min(variation.layout.rules, MOST_RULES)
    while len(stages) <= most + EXCHANGES and not time_is_up():
        if (grown := examples.grown(stages[-1])) is None:
            break
        if len(grown.rules) > most:
            grown = examples.shrunk(grown)
        stages.append(grown)
        if grown in stages[:-1] or min(stages, key=examples.loss) not in stages[-PATIENCE:]:
            break
    return sorted(dict.fromkeys([*stages, examples.refined(start)]), key=examples.loss)


class _Examples(LeastSquares):
    def __init__(self, features: Array, targets: Array, variation: FormulaVariation) -> None:
        super().__init__(features, targets, variation)
        self.loss = functools.cache(self._loss)

    def _deciding(self, system: Rules) -> Array:
        """Return the index of the rule that decides each row. The default's is past the last."""
        end = len(system.rules)
        by_place = Lists.of([system.concluding([end, *range(end)])], self._space)
        places: Array = by_place.decide(self._features)[0]
        return places

    def _list_errors(self, system: Rules, rows: Array) -> Array:
        """Return the squared error of each of `rows`."""
        places, errors = self._deciding(system)[rows], np.empty(len(rows))
        for place, formulas in enumerate([*system.conclusions[1:], system.default]):
            errors[places == place] = self.errors(formulas, rows[places == place])
        return errors

    def _loss(self, system: Rules) -> float:
        """Return the log of the mean squared error, plus a penalty for the list's size."""
        errors = self._list_errors(system, np.arange(len(self._features)))
        # A condition or a weight that rules share counts once.
        asked = {min(c, c.negated()) for rule in system.rules for c in rule.conditions}
        each = (enumerate(conclusion) for conclusion in system.conclusions)
        weights = {(control, term) for own in each for control, f in own for term in f.terms}
        size = CONDITION_PENALTY * sum(len(each.terms) for each in asked) + len(weights)
        return math.log(errors.mean() + LEAST_ERROR) + self._penalty * size

    def refitted(self, system: Rules) -> Rules:
        """Fit each formula to the rows that it decides, and drop rules that decide too few."""
        places, end = self._deciding(system), len(system.rules)
        counts = np.bincount(places, minlength=end + 1)
        if end and counts.min() < self.fewest_rows:
            lost = min(int(counts.argmin()), end - 1)
            return self.refitted(system.without_rule(lost))
        *own, default = self.formulas(places, end + 1)
        return system.concluding([default, *own])

    def grown(self, system: Rules) -> Rules | None:
        """Return the best list with one more rule, or None if no rule can be split."""
        return self._best_of(self._splits(system))

    def shrunk(self, system: Rules) -> Rules:
        """Return the best list with one rule less."""
        return self._best_of(map(self.refitted, system.without_each_rule())) or system

    def _best_of(self, systems: Iterable[Rules]) -> Rules | None:
        promising = sorted(systems, key=self.loss)[:SPLITS_TRIED]
        return min(map(self.refined, promising), key=self.loss, default=None)

    def _splits(self, system: Rules) -> Iterator[Rules]:
        """Yield lists in which a new rule takes some of the rows of one rule or the default."""
        places = self._deciding(system)
        for place, (conditions, action) in enumerate([*system.rules, Rule((), system.default)]):
            if len(conditions) < self._layout.conditions and not time_is_up():
                for test in self.best_splits(np.flatnonzero(places == place), action):
                    new = Rule((*conditions, test), action)
                    yield self.refitted(system.spliced(place, place, new))

    def refined(self, system: Rules) -> Rules:
        """Alternate between choosing each condition anew and refitting the formulas."""
        best = system = min(system, self.refitted(system), key=self.loss)
        for _ in range(REFINEMENTS):
            if time_is_up():
                break
            for place in range(len(system.rules)):
                for number in reversed(range(len(system.rules[place].conditions))):
                    system = self._with_best_condition(system, place, number)
                if len(own := system.rules[place].conditions) < self._layout.conditions:
                    system = self._with_best_condition(system, place, len(own))
            if self.loss(system := self.refitted(system)) >= self.loss(best):
                break
            best = system
        return best

    def _with_best_condition(self, system: Rules, place: int, number: int) -> Rules:
        """Replace or drop condition `number` of a rule. One past the last adds a condition."""
        features, space, (conditions, formulas) = self._features, self._space, system.rules[place]
        old = conditions[number : number + 1]
        others = conditions[:number] + conditions[number + 1 :]
        reached = self._deciding(system) >= place
        rows = np.flatnonzero(np.all([reached, *(c.holds(features, space) for c in others)], 0))
        if len(rows) < 2 * self.fewest_rows:
            return system
        otherwise = self._list_errors(Rules(system.rules[place + 1 :], system.default), rows)
        gains, own = otherwise - self.errors(formulas, rows), features[rows]
        penalty = self._penalty * self._list_errors(system, np.arange(len(features))).sum()
        best_test = self._tests.conditions[self._tests.totals(rows, gains[:, None]).argmax()]
        options = [*old, best_test, *self._sums(own, gains, old)]
        worths = [
            gains[c.holds(own, space)].sum() - CONDITION_PENALTY * penalty * len(c.terms)
            for c in options
        ]
        if others and gains.sum() >= max(worths):
            return system.with_condition(place, number)
        return system.with_condition(place, number, options[int(np.argmax(worths))])

    def _sums(self, features: Array, gains: Array, old: Iterable[Condition]) -> Iterator[Condition]:
        """Yield the best cuts along the old sum, and along new sums of each allowed length."""
        indices, space = np.array(self._variation.summable), self._space
        lines = [each.terms for each in old if each.sign < EQUAL]
        some, their_gains = features[:MAX_FOR_SUMS], gains[:MAX_FOR_SUMS]
        weights = abs(their_gains) / (abs(their_gains).mean() or 1)
        for count in range(min(self._layout.terms, len(indices)), 1, -1) if gains.any() else ():
            lines.append(direction(some, indices, their_gains > 0, count, weights))
            indices = np.array([index for index, _ in lines[-1]])
        for terms in lines:
            sums = sum(weight * features[:, index] for index, weight in terms)
            order = np.argsort(-sums)
            falling, above = np.take(sums, order), gains[order].cumsum()[:-1]
            if len(cuts := np.flatnonzero(np.diff(falling) < 0)):
                for cut in (cuts[above[cuts].argmax()], cuts[above[cuts].argmin()]):
                    test = rounded(Condition(terms, ABOVE, float(falling[cut:][:2].mean())), space)
                    yield from (test, test.negated())
