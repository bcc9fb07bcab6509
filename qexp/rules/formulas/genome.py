"""Lists with formulas as rows of numbers.

A genome is that of the list with numbered rules, and then a table of coefficients [rule, control,
number], with the default first. Each formula there is its constant and a weight for every feature.
"""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from qexp.core.arrays import Array
from qexp.envs.spaces.space import Space
from qexp.evaluation.candidates import Candidates
from qexp.rules.formulas.candidates import FormulaLists
from qexp.rules.formulas.formula import Formula, Formulas, Scales
from qexp.rules.sharp.genome import Layout, Lists
from qexp.rules.sharp.lists import Rule, Rules

#: What a formula's term counts for, in parts. A condition has far more ways to fit noise.
TERM_SIZE = 1 / 8


@dataclass(frozen=True)
class FormulaLayout(Layout):
    """The shape of a list's genome, and of the table of coefficients that follows it."""

    controls: int
    features: int

    @property
    def _list(self) -> Layout:
        return Layout(self.rules, self.conditions, self.terms)

    @property
    def table_start(self) -> int:
        """The index in a genome at which the coefficients begin."""
        return (self.rules + 1) * self.row

    def tables(self, genomes: Array) -> Array:
        """Return a view of the coefficients, as [candidate, rule, control, number]."""
        shape = len(genomes), self.rules + 1, self.controls, self.features + 1
        return genomes[:, self.table_start :].reshape(shape)

    def encode(self, systems: Iterable[Rules]) -> Array:
        systems = list(systems)
        lists = self._list.encode(system.numbered() for system in systems)
        tables = np.zeros((len(systems), self.rules + 1, self.controls * (self.features + 1)))
        for table, system in zip(tables, systems, strict=True):
            conclusions = system.conclusions
            table[: len(conclusions)] = [_numbers(each, self.features) for each in conclusions]
        return np.hstack([lists, tables.reshape(len(systems), tables.shape[1] * tables.shape[2])])

    def decode(self, genome: Array) -> Rules:
        rules = self._list.decode(genome[: self.table_start]).rules
        table = self.tables(genome[None])[0, : len(rules) + 1]
        default, *others = (_formulas(each.tobytes(), self.controls) for each in table)
        return Rules(tuple(map(Rule, (rule.conditions for rule in rules), others)), default)

    def parts(self, genomes: Array) -> Array:
        terms = np.count_nonzero(self.tables(genomes)[..., 1:], axis=(1, 2, 3))
        parts: Array = self._list.parts(genomes[:, : self.table_start]) + TERM_SIZE * terms
        return parts

    def candidates(
        self, genomes: Array, space: Space, through: Callable[[Lists], Candidates]
    ) -> Candidates:
        lists = np.ascontiguousarray(genomes[:, : self.table_start])
        choosers = self._list.candidates(lists, space, through)
        return FormulaLists(choosers, np.ascontiguousarray(self.tables(genomes)), Scales(space))


def layout_for(space: Space, shape: Layout) -> Layout:
    """Return `shape`, with room for formulas unless the space has a list of actions."""
    if space.actions or space.controls is None:
        return shape
    sizes = len(space.controls.parts), len(space.features)
    return FormulaLayout(shape.rules, shape.conditions, shape.terms, *sizes)


@functools.lru_cache(maxsize=4096)
def _numbers(formulas: Formulas, features: int) -> Array:
    return np.ravel([formula.numbers(features) for formula in formulas])


@functools.lru_cache(maxsize=4096)
def _formulas(packed: bytes, controls: int) -> Formulas:
    return tuple(map(Formula.of, np.frombuffer(packed).reshape(controls, -1).tolist()))
