"""Fitting rules with formulas to examples: split a rule's rows, then mend conditions in turn.

The splits are those of a model tree. Mending is Carreira-Perpinan and Tavallali's alternating
optimisation: with the formulas fixed, each condition is a weighted choice between two of them.
"""

import functools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from qexp.core.arrays import Array
from qexp.core.deadline import time_is_up
from qexp.rules.formulas.least_squares import LeastSquares
from qexp.rules.formulas.variation import FormulaVariation
from qexp.rules.sharp.learning import MAX_FOR_SUMS, Tests, direction
from qexp.rules.sharp.lists import ABOVE, EQUAL, Condition, Rule, Rules, rounded

MAX_EXAMPLES, MOST_RULES, MENDINGS = 20_000, 8, 3
#: However many examples there are, a term must take away this share of the squared error.
LEAST_PRICE = 0.001
#: Growth ends after so many rules that did not earn their price.
PATIENCE = 3
#: Of all rules' best splits, so many are mended before one is chosen.
SPLITS_TRIED = 3
#: How often a full list may give up a rule for a better one.
EXCHANGES = 8
#: What a term of a condition costs, in terms of a formula.
CONDITION_PRICE = 3


def fit_formulas(
    features: Array, targets: Array, variation: FormulaVariation, start: Rules
) -> list[Rules]:
    """Several lists, the best first. `targets` is [row, control]."""
    kept = variation.chance.sample(range(len(targets)), min(len(targets), MAX_EXAMPLES))
    examples = _Examples(np.asfortranarray(features[kept]), targets[kept], variation)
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
    return sorted(dict.fromkeys([*stages, examples.mended(start)]), key=examples.loss)


class _Examples:
    def __init__(self, features: Array, targets: Array, variation: FormulaVariation) -> None:
        self._features, self._variation = features, variation
        self._space, self._layout = variation.space, variation.layout
        self._tests, count = Tests(features, self._space), len(targets)
        # Schwarz's criterion, with a term as one parameter.
        self._price = max(math.log(count) / count, LEAST_PRICE)
        self._fits = LeastSquares(features, targets, variation, self._price)
        self.loss = functools.cache(self._loss)

    def _errors(self, system: Rules, rows: Array) -> Array:
        """[row]: the squared errors."""
        places, errors = system.deciding(self._features[rows], self._space), np.empty(len(rows))
        for place, formulas in enumerate([*(rule.action for rule in system.rules), system.default]):
            errors[places == place] = self._fits.errors(formulas, rows[places == place])
        return errors

    def _loss(self, system: Rules) -> float:
        errors = self._errors(system, np.arange(len(self._features)))
        # A condition or a weight that rules share counts once.
        asked = {min(c, c.negated()) for rule in system.rules for c in rule.conditions}
        each = (enumerate(conclusion) for conclusion in system.conclusions)
        weights = {(control, term) for own in each for control, f in own for term in f.terms}
        size = CONDITION_PRICE * sum(len(each.terms) for each in asked) + len(weights)
        return float(math.log(errors.mean() + self._fits.least_error) + self._price * size)

    def refitted(self, system: Rules) -> Rules:
        """With each formula fitted to the rows that it decides, and without rules that have few."""
        places, end = system.deciding(self._features, self._space), len(system.rules)
        counts = np.bincount(places, minlength=end + 1)
        if end and counts.min() < self._fits.fewest_rows:
            lost = min(int(counts.argmin()), end - 1)
            return self.refitted(system.spliced(lost, lost + 1))
        *own, default = self._fits.formulas(places, end + 1)
        return Rules(tuple(map(Rule, (rule.conditions for rule in system.rules), own)), default)

    def grown(self, system: Rules) -> Rules | None:
        return self._best_of(self._splits(system))

    def shrunk(self, system: Rules) -> Rules:
        fewer = (system.spliced(place, place + 1) for place in range(len(system.rules)))
        return self._best_of(map(self.refitted, fewer)) or system

    def _best_of(self, systems: Iterable[Rules]) -> Rules | None:
        promising = sorted(systems, key=self.loss)[:SPLITS_TRIED]
        return min(map(self.mended, promising), key=self.loss, default=None)

    def _splits(self, system: Rules) -> Iterator[Rules]:
        """For each rule and the default: the list in which a new rule takes some of its rows."""
        places = system.deciding(self._features, self._space)
        for place, (conditions, action) in enumerate([*system.rules, Rule((), system.default)]):
            if len(conditions) < self._layout.conditions and not time_is_up():
                for test in self._fits.best_splits(
                    np.flatnonzero(places == place), action, self._tests
                ):
                    new = Rule((*conditions, test), action)
                    yield self.refitted(system.spliced(place, place, new))

    def mended(self, system: Rules) -> Rules:
        best = system = min(system, self.refitted(system), key=self.loss)
        for _ in range(MENDINGS):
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
        """Condition `number` may also be dropped, or be a new one after the last."""
        features, space, (conditions, formulas) = self._features, self._space, system.rules[place]
        old, others = (
            conditions[number : number + 1],
            conditions[:number] + conditions[number + 1 :],
        )
        reached = Rules(system.rules[:place], None).deciding(features, space) == place
        rows = np.flatnonzero(np.all([reached, *(c.holds(features, space) for c in others)], 0))
        if len(rows) < 2 * self._fits.fewest_rows:
            return system
        otherwise = self._errors(Rules(system.rules[place + 1 :], system.default), rows)
        gains, own = otherwise - self._fits.errors(formulas, rows), features[rows]
        price = self._price * self._errors(system, np.arange(len(features))).sum()
        options = [*old, self._tests.most_gaining(rows, gains), *self._sums(own, gains, old)]
        worths = [
            gains[c.holds(own, space)].sum() - CONDITION_PRICE * price * len(c.terms)
            for c in options
        ]
        if others and gains.sum() >= max(worths):
            return system.with_condition(place, number)
        return system.with_condition(place, number, options[int(np.argmax(worths))])

    def _sums(self, features: Array, gains: Array, old: Iterable[Condition]) -> Iterator[Condition]:
        """The best cut along the old sum, and along new ones of each allowed length."""
        indices, space = np.array(self._variation.summable), self._space
        lines = [each.terms for each in old if each.sign < EQUAL]
        some = features[:MAX_FOR_SUMS], gains[:MAX_FOR_SUMS]
        for count in range(min(self._layout.terms, len(indices)), 1, -1) if gains.any() else ():
            weights = abs(some[1]) / (abs(some[1]).mean() or 1)
            lines.append(direction(some[0], indices, some[1] > 0, count, weights))
            indices = np.array([index for index, _ in lines[-1]])
        for terms in lines:
            sums = sum(weight * features[:, index] for index, weight in terms)
            order = np.argsort(-sums)
            falling, above = np.take(sums, order), gains[order].cumsum()[:-1]
            if len(cuts := np.flatnonzero(np.diff(falling) < 0)):
                for cut in (cuts[above[cuts].argmax()], cuts[above[cuts].argmin()]):
                    test = rounded(Condition(terms, ABOVE, float(falling[cut:][:2].mean())), space)
                    yield from (test, test.negated())
