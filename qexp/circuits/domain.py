"""Angles that are a number for some weights and inputs only, such as a logarithm or a quotient."""

import math
from collections.abc import Iterator

import numpy as np

from qexp.circuits.circuit import Circuit
from qexp.circuits.expressions import WEIGHT, Expression, Symbol, is_symbol, symbols_in, to_text
from qexp.circuits.tape import Formulas
from qexp.core.arrays import Array
from qexp.core.errors import InputError

#: The least value of each function that has one.
_LEAST = {"exp": math.ulp(0), "abs": 0, "acos": 0, "sin": -1, "cos": -1, "tanh": -1, "sign": -1}


def _lower_bound(expression: Expression) -> float:
    """Return a number that the expression is never below, for any weights and inputs."""
    if isinstance(expression, float):
        return expression
    match expression:
        case "+", *terms:
            return sum(map(_lower_bound, terms))
        case "*", left, right:
            bounds = _lower_bound(left), _lower_bound(right)
            if min(bounds) >= 0:
                return math.prod(bounds)
            return 0 if left == right else -math.inf
        case "**", _, float(exponent) if exponent % 2 == 0:
            return 0
    return _LEAST.get(expression[0], -math.inf)


def _partial_parts(expression: Expression) -> Iterator[Expression]:
    """Yield the parts of an expression that may be undefined, with the innermost first."""
    if isinstance(expression, float) or is_symbol(expression):
        return
    for operand in expression[1:]:
        yield from _partial_parts(operand)
    match expression:
        case "**", base, float(exponent) if exponent >= 0:
            if exponent % 1 and _lower_bound(base) < 0:
                yield expression
        case "**" | "log", operand, *_ if _lower_bound(operand) <= 0:
            yield expression


class Domain:
    """The weights and inputs at which all of a circuit's angles are numbers."""

    def __init__(self, circuit: Circuit) -> None:
        self._parts = list(
            dict.fromkeys(part for each in circuit.angles for part in _partial_parts(each))
        )
        self._formulas = Formulas(self._parts, len(circuit.weights), circuit.inputs)
        self._weights = circuit.weights
        #: Whether any weights and inputs will do.
        self.is_whole = not self._parts

    def rows_within(self, weights: Array, inputs: Array) -> Array:
        """Return the rows of `inputs` [row, input] at which all angles are numbers."""
        rows: Array = inputs[np.isfinite(self._formulas.values(weights, inputs)).all(axis=1)]
        return rows

    def check(self, weights: Array, inputs: Array) -> None:
        """Check that all angles are numbers.

        Args:
            weights: A number for each weight.
            inputs: The inputs, as [row, input].

        Raises:
            InputError: One is not. The message has the formula and its operands.
        """
        if self.is_whole:
            return
        for row, place in np.argwhere(~np.isfinite(self._formulas.values(weights, inputs))):
            values = {
                self._name((kind, index)): (weights if kind == WEIGHT else inputs[row])[index]
                for kind, index in symbols_in(self._parts[place])
            }
            where = ", ".join(f"{name} = {value:.4g}" for name, value in values.items())
            raise InputError(
                f"An angle of the circuit has {to_text(self._parts[place], self._name):.200}, "
                f"which is not a number where {where:.200}. Let the formula allow that. Weights "
                "take any sign, and only encoding=identity gives the features unscaled."
            )

    def _name(self, symbol: Symbol) -> str:
        kind, index = symbol
        return self._weights[index] if kind == WEIGHT else f"x[{index}]"
