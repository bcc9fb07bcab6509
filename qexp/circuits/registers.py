"""Compiles angles' expressions into the sections of a plan that evaluate them for sixteen rows."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from qexp.circuits import plan as layout
from qexp.circuits.expressions import INPUT, Expression, depends_on, times
from qexp.circuits.tape import OPERATORS, Tape
from qexp.core.arrays import Array
from qexp.core.simd import WIDTH

_ONES = 2 * WIDTH


class Registers:
    """Gives each expression a lane register, and collects the nodes and terms that fill them."""

    def __init__(self, weights: int, inputs: int) -> None:
        self.tape, self.weights, self.inputs = Tape(weights), weights, inputs
        self.nodes: list[tuple[int, int, int]] = []
        self.terms: list[tuple[int, int]] = []
        self._places: dict[Expression, int] = {
            (INPUT, index): _ONES + (1 + index) * WIDTH for index in range(inputs)
        }

    def plan(
        self, numbers: dict[int, int], records: Sequence[Any] = ((),) * 5
    ) -> tuple[Array, Array]:
        """Lay out the whole plan, as `plan.py` describes it.

        Args:
            numbers: Further counts, and the floats that further parts of the workspace need, by
                their index in the header.
            records: The sections that follow the terms.

        Returns:
            The plan as one int64 array, and its scalars before the weights are filled in.
        """
        own = (1 + self.inputs + len(self.nodes)) * WIDTH
        numbers = numbers | {
            layout.INPUTS: self.inputs,
            layout.WEIGHTS: self.weights,
            layout.REGISTERS: own,
            layout.GRADIENTS: own,
        }
        header = [numbers.get(each, 0) for each in range(layout.FLOATS)]
        everything = self.tape.steps, self.nodes, self.terms, *records
        sections = [np.array(each, np.int64).ravel() for each in everything]
        places = itertools.accumulate(header[layout.REGISTERS :], initial=_ONES)
        starts = itertools.accumulate(map(len, sections), initial=layout.HEADER)
        header[layout.REGISTERS :] = *places, *starts
        return np.concatenate([header, *sections], dtype=np.int64), np.array(self.tape.registers)

    def place_of(self, expression: Expression) -> int:
        """Return the place of the lane register that holds `expression`, adding it if it is new."""
        if (known := self._places.get(expression)) is not None:
            return known
        if isinstance(expression, float) or _is_linear(expression):
            terms = [(self.tape.register_of(k), place) for k, place in self._terms_of(expression)]
            self.nodes.append((layout.LINEAR, len(self.terms), len(self.terms) + len(terms)))
            self.terms += terms
        else:
            operands = list(map(self.place_of, expression[1:]))
            self.nodes.append((OPERATORS.index(expression[0]), operands[0], operands[-1]))
        self._places[expression] = place = _ONES + (self.inputs + len(self.nodes)) * WIDTH
        return place

    def _terms_of(self, expression: Expression) -> Iterator[tuple[Expression, int]]:
        """Yield pairs of an input-free factor and a lane register, whose products sum to it."""
        if isinstance(expression, float) or not depends_on(expression, INPUT):
            yield expression, _ONES
        elif not _is_linear(expression):
            yield 1.0, self.place_of(expression)
        elif expression[0] == "+":
            for term in expression[1:]:
                yield from self._terms_of(term)
        else:
            factor, rest = sorted(expression[1:], key=lambda own: depends_on(own, INPUT))
            yield from ((times(factor, own), place) for own, place in self._terms_of(rest))


def _is_linear(expression: tuple[Any, ...]) -> bool:
    """Tell whether the expression's last operation only adds, scales, or needs no input."""
    if expression[0] == "*":
        return not all(depends_on(operand, INPUT) for operand in expression[1:])
    return expression[0] == "+" or not depends_on(expression, INPUT)
