"""Random lists of rules, and random changes to them."""

import itertools
import random
from collections.abc import Sequence

import numpy as np

from qexp.envs.spaces.space import Space
from qexp.rules.sharp.genome import Layout
from qexp.rules.sharp.lists import (
    ABOVE,
    AT_LEAST,
    AT_MOST,
    BELOW,
    EQUAL,
    UNEQUAL,
    Conclusion,
    Condition,
    Rule,
    Rules,
    anchor_of,
    influence,
    reweighted,
    rounded,
    summable,
)

#: A state: a value for each feature.
State = Sequence[float]


class Variation:
    """New conditions hold in some state, drawn from `examples` or else from the usual ranges."""

    def __init__(self, space: Space, layout: Layout, new_conditions: int) -> None:
        self.space, self.layout = space, layout
        self.examples: list[State] = []
        self.chance = random.Random()
        self._new_conditions = min(new_conditions, layout.conditions)
        self._radii = [(high - low) / 2 for low, high in space.usual.tolist()]
        self.summable = summable(space)

    def seeded(self, rng: np.random.Generator) -> "Variation":
        """Python's generator is much the faster for one number at a time."""
        self.chance.seed(int(rng.integers(2**62)))
        return self

    def _index(self, count: int) -> int:
        return int(self.chance.random() * count)

    def state(self) -> State:
        if self.examples:
            return self.chance.choice(self.examples)
        # Most of what matters in a control task happens near its middle.
        shrink = self.chance.choice((0, 0.2, 1))
        return [
            feature.usual[0] + self._index(feature.count)
            if feature.discrete
            else anchor_of(feature) + shrink * self.chance.uniform(-radius, radius)
            for feature, radius in zip(self.space.features, self._radii, strict=True)
        ]

    def condition(self, state: State, index: int | None = None) -> Condition:
        chance = self.chance
        index = self._index(len(state)) if index is None else index
        feature, value, alone = self.space.features[index], state[index], ((index, 1.0),)
        if value == feature.missing:
            return Condition(alone, EQUAL, value)
        if feature.discrete:
            low, high = feature.usual
            signs = [EQUAL, EQUAL, UNEQUAL] if feature.count > 2 else [EQUAL]
            if not feature.labels and low < value < high:
                signs += [AT_LEAST, AT_MOST] * (2 if feature.count > 8 else 1)
            sign = chance.choice(signs)
            if sign == UNEQUAL:
                value = low + (value - low + 1 + self._index(feature.count - 1)) % feature.count
            return Condition(alone, sign, value)
        most = 1 if feature.dates else min(self.layout.terms, len(self.summable))
        count = 1 + self._index(most)
        chosen = {index, *chance.sample(self.summable, count - 1)}
        terms = tuple((each, chance.gauss() / self._radii[each]) for each in sorted(chosen))
        total = sum(weight * state[each] for each, weight in terms)
        return rounded(Condition(terms, ABOVE, total), self.space)

    def rule(self, conditions: int) -> Rule:
        state, indices = self.state(), range(len(self.space.features))
        count = min(conditions, self.layout.conditions, len(indices))
        made = (
            self.condition(state, index) for index in sorted(self.chance.sample(indices, count))
        )
        return Rule(tuple(made), self._action())

    def _action(self, other_than: Conclusion = None) -> Conclusion:
        count = len(self.space.actions)
        if other_than is None:
            return self._index(count)
        return (other_than + 1 + self._index(count - 1)) % count

    def _first_rules(self) -> int:
        return 1 + self._index(min(self.layout.rules, 2 * len(self.space.actions)))

    def system(self, mean_conditions: float) -> Rules:
        count, spread = self._first_rules(), 2 * max(0, mean_conditions - 1)
        rules = (self.rule(1 + round(spread * self.chance.random())) for _ in range(count))
        return Rules(tuple(rules), self._action())

    def children(self, mother: Rules, father: Rules) -> tuple[Rules, Rules]:
        """HUX, with a whole rule as a gene: the two swap half of those in which they differ."""
        pairs = list(itertools.zip_longest(mother.rules, father.rules))
        differing = [place for place, (hers, his) in enumerate(pairs) if hers != his]
        for place in self.chance.sample(differing, len(differing) // 2):
            pairs[place] = pairs[place][::-1]
        first, second = (tuple(pair[side] for pair in pairs if pair[side]) for side in (0, 1))
        return Rules(first, mother.default), Rules(second, father.default)

    def mutant(self, system: Rules, changes: float) -> Rules:
        """After `changes` changes on average, and at least one."""
        system = self._changed(system)
        while self.chance.random() * changes > 1:
            system = self._changed(system)
        return system

    def _changed(self, system: Rules) -> Rules:
        draw, count = self.chance.random(), len(system.rules)
        if draw < 0.03:
            return Rules(system.rules, self._action(system.default))
        if draw < 0.25 or not count:
            rule = self.rule(1 + self._index(self._new_conditions))
            return self._inserted(system, self._index(count + 1), rule)
        place = self._index(count)
        rule = conditions, action = system.rules[place]
        if draw < 0.37:
            # An exception to a rule, or a sibling of it.
            varied = self._edited(Rules((rule,), action), 0).rules or (rule,)
            new = Rule(varied[0].conditions, self._action())
            return self._inserted(system, place + self._index(2), new)
        if draw < 0.43:
            return system.spliced(place, place + 1)
        if draw < 0.49:
            other = self._index(count)
            return system.spliced(place, place + 1).spliced(other, other, rule)
        if draw < 0.55:
            return system.spliced(place, place + 1, Rule(conditions, self._action(action)))
        return self._edited(system, place)

    def _inserted(self, system: Rules, place: int, rule: Rule) -> Rules:
        if len(system.rules) == self.layout.rules:
            lost = self._index(len(system.rules))
            system, place = system.spliced(lost, lost + 1), place - (lost < place)
        return system.spliced(place, place, rule)

    def _edited(self, system: Rules, place: int) -> Rules:
        draw, conditions = self.chance.random(), system.rules[place].conditions
        number = self._index(len(conditions))
        old = conditions[number]
        if draw < 0.25 and len(conditions) < self.layout.conditions:
            new = sorted([old, self.condition(self.state())])
        elif draw < 0.4 and len(conditions) > 1:
            new = []
        elif draw < 0.5:
            new = [self.condition(self.state())]
        elif draw < 0.54:
            new = [old.negated()]
        else:
            new = [self._nudged(old)]
        return system.with_condition(place, number, *new)

    def _nudged(self, condition: Condition) -> Condition:
        chance, space, (terms, sign, value) = self.chance, self.space, condition
        feature = space.features[terms[0][0]]
        if feature.discrete and not feature.labels and len(terms) == 1 and chance.random() < 0.5:
            moved = min(max(value + chance.choice((-1, 1)), feature.usual[0]), feature.usual[1])
            return Condition(terms, sign, moved)
        if sign >= EQUAL or any(space.features[index].discrete for index, _ in terms):
            return self.condition(self.state(), terms[0][0])
        scale = max(influence(term, space) for term in terms)
        step, weights, draw = scale * 10 ** chance.uniform(-2, 0), dict(terms), chance.random()
        if draw < 0.15 and len(weights) > 1:
            del weights[chance.choice(list(weights))]
        elif draw < 0.35 and len(weights) < self.layout.terms and terms[0][0] in self.summable:
            weights.setdefault(chance.choice(self.summable), 0)
        if draw < 0.75:
            weights = {i: w + step * chance.gauss() / self._radii[i] for i, w in weights.items()}
        moved = reweighted(condition, tuple(weights.items()), space).value
        shifted = moved + 0.5 * step * chance.gauss()
        return rounded(Condition(tuple(weights.items()), sign, shifted), space)

    def widened(self, system: Rules) -> Rules:
        """About the same policy with room to improve: more terms, and rules that seldom hold."""
        chance, taken = self.chance, {system.default, *(rule.action for rule in system.rules)}
        unused = [action for action in range(len(self.space.actions)) if action not in taken]
        for action in chance.sample(unused, len(unused)) or [self._action()]:
            others = [*(rule.action for rule in system.rules), system.default]
            repeats = [place for place, each in enumerate(others[:-1]) if others.count(each) > 1]
            if unused and repeats and len(system.rules) == self.layout.rules:
                system = system.spliced(repeats[-1], repeats[-1] + 1)
            if len(system.rules) < self.layout.rules:
                place = self._index(len(system.rules) + 1)
                system = system.spliced(place, place, Rule((self._seldom(),), action))
        for place, (own, _) in enumerate(system.rules):
            if len(own) < self.layout.conditions and chance.random() < 0.3:
                system = system.with_condition(place, len(own), self._seldom().negated())
        return self._all_filled(system)

    def _all_filled(self, system: Rules) -> Rules:
        rules = (Rule(tuple(map(self._filled, own)), action) for own, action in system.rules)
        return Rules(tuple(rules), system.default)

    def _seldom(self) -> Condition:
        index = self.chance.choice(self.summable)
        sign, side = self.chance.choice([(ABOVE, 1), (BELOW, -1)])
        edge = anchor_of(self.space.features[index]) + side * 0.7 * self._radii[index]
        return Condition(((index, 1.0),), sign, edge)

    def _filled(self, condition: Condition) -> Condition:
        weights = dict(condition.terms)
        if condition.sign >= EQUAL or not weights.keys() <= {*self.summable}:
            return condition
        spare = [index for index in self.summable if index not in weights]
        added = self.chance.sample(spare, min(len(spare), self.layout.terms - len(weights)))
        return condition._replace(terms=(*condition.terms, *((index, 0.0) for index in added)))
