"""Lists with formulas as rows of numbers.

A genome is that of the list with numbered rules, and then a table of coefficients [rule, control,
number], with the default first. Each formula there is its constant and a weight for every feature.
"""

import functools
import math
from collections.abc import Callable, Iterable

import numpy as np

from qexp.core.arrays import Array
from qexp.evaluation.candidates import Candidates
from qexp.rules.formulas.candidates import FormulaLists
from qexp.rules.formulas.formula import Formula, Formulas, Scales
from qexp.rules.sharp.genome import Layout, Lists
from qexp.rules.sharp.lists import Rules

#: What a formula's term counts for, in parts. A condition has far more ways to fit noise.
TERM_SIZE = 1 / 8


class FormulaLayout(Layout):
    """The shape of a list's genome, and of the table of coefficients that follows it."""

    @functools.cached_property
    def scales(self) -> Scales:
        """The ranges of the space's features and controls."""
        return Scales(self.space)

    @property
    def _table_start(self) -> int:
        return (self.rules + 1) * self.row

    @property
    def _table_shape(self) -> tuple[int, int, int]:
        return self.rules + 1, len(self.scales.gains), len(self.space.features) + 1

    def tables(self, genomes: Array) -> Array:
        """Return a view of the coefficients, as [candidate, rule, control, number]."""
        return genomes[:, self._table_start :].reshape(len(genomes), *self._table_shape)

    def encode(self, systems: Iterable[Rules]) -> Array:
        systems, features = list(systems), len(self.space.features)
        lists = super().encode(map(Rules.numbered, systems))
        genomes = np.hstack([lists, np.zeros((len(lists), math.prod(self._table_shape)))])
        for table, system in zip(self.tables(genomes), systems, strict=True):
            table[: len(system.rules) + 1] = [_numbers(own, features) for own in system.conclusions]
        return genomes

    def decode(self, genome: Array) -> Rules:
        system = super().decode(genome[: self._table_start])
        table = self.tables(genome[None])[0, : len(system.rules) + 1]
        return system.concluding(_formulas(each.tobytes(), len(each)) for each in table)

    def parts(self, genomes: Array) -> Array:
        terms = np.count_nonzero(self.tables(genomes)[..., 1:], axis=(1, 2, 3))
        parts: Array = super().parts(genomes[:, : self._table_start]) + TERM_SIZE * terms
        return parts

    def candidates(self, genomes: Array, through: Callable[[Lists], Candidates]) -> Candidates:
        numbered = Layout(self.space, self.rules, self.conditions, self.terms)
        choosers = through(Lists(numbered, np.ascontiguousarray(genomes[:, : self._table_start])))
        return FormulaLists(choosers, np.ascontiguousarray(self.tables(genomes)), self.scales)


@functools.lru_cache(maxsize=4096)
def _numbers(formulas: Formulas, features: int) -> Array:
    return np.array([formula.numbers(features) for formula in formulas])


@functools.lru_cache(maxsize=4096)
def _formulas(packed: bytes, controls: int) -> Formulas:
    return tuple(map(Formula.of, np.frombuffer(packed).reshape(controls, -1).tolist()))
