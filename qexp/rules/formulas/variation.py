"""Random formulas, and random changes to them."""

from qexp.envs.spaces.space import Space
from qexp.rules.formulas.formula import Formula, Formulas, Scales, quantities
from qexp.rules.sharp.genome import Layout
from qexp.rules.sharp.lists import Conclusion, Rule, Rules
from qexp.rules.sharp.variation import Variation

#: How far a new formula's numbers are spread. The widest holds a control at its bounds.
SPREADS = (0.3, 1, 3, 10)
#: The share of changes that go to a formula's numbers, and not to the list's structure.
NUDGES = 0.3
MOST_FIRST_RULES, MOST_NEW_TERMS = 2, 4


class FormulaVariation(Variation):
    """Without `linear`, it gives a formula no term that it does not have."""

    def __init__(self, space: Space, layout: Layout, new_conditions: int, linear: bool) -> None:
        super().__init__(space, layout, new_conditions)
        self.scales, self.quantities = Scales(space), quantities(space) * linear

    def _moved(self, formula: Formula, control: int, spread: float) -> Formula:
        chance, scales, weights = self.chance, self.scales, dict(formula.terms)
        step = spread * float(scales.gains[control])
        count = min(len(self.quantities), self._index(MOST_NEW_TERMS + 1))
        for index in chance.sample(self.quantities, count):
            weights[index] = weights.get(index, 0) + step * chance.gauss() / scales.radii[index]
        constant, terms = scales.with_terms(formula, tuple(sorted(weights.items())))
        if not count or chance.random() < 0.5:
            constant += min(step, scales.gains[control]) * chance.gauss()
        return scales.rounded(Formula(float(constant), terms), control)

    def _action(self, other_than: Conclusion = None) -> Formulas:
        spread = self.chance.choice(SPREADS)
        starts = enumerate(self.scales.at_rest)
        return tuple(self._moved(formula, control, spread) for control, formula in starts)

    def _first_rules(self) -> int:
        return self._index(min(self.layout.rules, MOST_FIRST_RULES) + 1)

    def _changed(self, system: Rules) -> Rules:
        chance = self.chance
        if chance.random() > NUDGES:
            return super()._changed(system)
        number = self._index(len(system.rules) + 1)
        formulas = list(system.conclusions[number])
        old = formulas[control := self._index(len(formulas))]
        if old.terms and chance.random() < 0.2:
            lost = chance.choice(old.terms)
            fewer = self.scales.with_terms(old, tuple(term for term in old.terms if term != lost))
            formulas[control] = self.scales.rounded(fewer, control)
        else:
            formulas[control] = self._moved(old, control, 10 ** chance.uniform(-1.5, 0.5))
        return system.with_conclusion(number, tuple(formulas))

    def widened(self, system: Rules) -> Rules:
        """Half of the time with another rule, which so far concludes as the default does."""
        if self.summable and len(system.rules) < self.layout.rules and self.chance.random() < 0.5:
            state = self.state()
            condition = self.condition(state, self.chance.choice(self.summable))
            end = len(system.rules)
            system = system.spliced(end, end, Rule((condition,), system.default))
        return self._all_filled(system)
