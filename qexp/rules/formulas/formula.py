"""A formula as a plain value, and its standard form."""

import math
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.spaces.space import Space
from qexp.evaluation.head import ActionHead
from qexp.rules.sharp.lists import DIGITS, Terms, anchor_of, influence


class Formula(NamedTuple):
    """A number plus a weighted sum. Its terms are in the features' order, and no weight is 0."""

    constant: float
    terms: Terms = ()

    @classmethod
    def of(cls, numbers: list[float]) -> "Formula":
        """From the constant and then each feature's weight."""
        return cls(numbers[0] + 0.0, tuple(term for term in enumerate(numbers[1:]) if term[1]))

    def numbers(self, features: int) -> list[float]:
        numbers = [self.constant] + [0.0] * features
        for index, weight in self.terms:
            numbers[1 + index] = weight
        return numbers


#: What a rule concludes: a formula for each control.
Formulas = tuple[Formula, ...]


def quantities(space: Space) -> list[int]:
    """The features that a formula may have."""
    return [index for index, f in enumerate(space.features) if not f.labels or f.is_yes_or_no]


class Scales:
    """Where a space's numbers usually lie, by which all formulas are measured alike."""

    def __init__(self, space: Space) -> None:
        #: [control]: the middle of its range, the distance from there to the ends, and its bounds.
        self.middles, self.gains, self.lows, self.highs = ActionHead(space).values.T
        if space.is_dataset:
            # A new label may well lie beyond all earlier ones, though not as far as a typo leads.
            self.lows, self.highs = self.lows - 2 * self.gains, self.highs + 2 * self.gains
        #: [feature]
        self.anchors = np.array(list(map(anchor_of, space.features)))
        self.radii = np.array([influence((index, 1), space) for index in range(len(self.anchors))])
        self.flags = [index for index, feature in enumerate(space.features) if feature.is_yes_or_no]

    def amounts(self, features: Array) -> Array:
        """[row, feature] as formulas count them: a yes is 1, and any other answer 0."""
        amounts = np.array(features, float, order="C")
        if self.flags:
            amounts[:, self.flags] = amounts[:, self.flags] == 1
        return amounts

    @property
    def at_rest(self) -> Formulas:
        return tuple(Formula(float(f"{middle:.12g}")) for middle in self.middles)

    def scaled(self, table: Array) -> Array:
        """Formulas' numbers [..., control, number], in units in which the usual ranges are 1."""
        at_anchors = table[..., 0] + table[..., 1:] @ self.anchors - self.middles
        numbers = np.concatenate([at_anchors[..., None], table[..., 1:] * self.radii], axis=-1)
        scaled: Array = numbers / self.gains[:, None]
        return scaled

    def unscaled(self, scaled: Array) -> Array:
        table: Array = scaled * self.gains[:, None]
        table[..., 1:] /= self.radii
        table[..., 0] += self.middles - table[..., 1:] @ self.anchors
        return table

    def with_terms(self, formula: Formula, terms: Terms) -> Formula:
        """Its constant makes up for the change, at the features' anchors."""
        before, after = (
            sum(weight * float(self.anchors[index]) for index, weight in each)
            for each in (formula.terms, terms)
        )
        return Formula(formula.constant + (before - after), terms)

    def rounded(self, formula: Formula, control: int, digits: int = DIGITS) -> Formula:
        """With so many digits in each weight, and of the control's range in the constant."""
        gain = float(self.gains[control])
        terms = tuple(
            (index, float(f"{weight:.{digits}g}"))
            for index, weight in formula.terms
            if abs(weight) * self.radii[index] > 10**-DIGITS * gain
        )
        constant = self.with_terms(formula, terms).constant
        if not terms:
            constant = float(np.clip(constant, self.lows[control], self.highs[control]))
        return Formula(round(constant, digits - 1 - math.floor(math.log10(gain / 2))) + 0.0, terms)

    def formulas(self, table: Array) -> Formulas:
        """From [control, number], rounded so that they can be printed."""
        rows = enumerate(table.tolist())
        return tuple(self.rounded(Formula.of(numbers), control) for control, numbers in rows)
