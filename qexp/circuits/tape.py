"""Expressions as a list of steps over numbered registers, with values and gradients in float64."""

import math
from collections.abc import Sequence

import numpy as np

from qexp.circuits.expressions import FUNCTIONS, INPUT, WEIGHT, Expression
from qexp.core.arrays import Array
from qexp.core.compiled import kernel

OPERATORS = ("+", "*", "**", *FUNCTIONS)
ADD, MULTIPLY, POWER, SIN, COS, TAN, ASIN, ACOS, ATAN, EXP, LOG, ABS, SIGN, TANH = range(14)
#: A step is an operator, the register that it fills, and those of its two operands.
STEP = 4


@kernel
def result_of(operator: int, a: float, b: float) -> float:
    """Apply an operator to `a`, or to `a` and `b`.

    Encoded inputs lie only roughly within -1 to 1, so the operand of asin and acos is clipped.
    """
    if operator <= POWER:
        return a + b if operator == ADD else a * b if operator == MULTIPLY else np.power(a, b)
    if operator <= TAN:
        return math.sin(a) if operator == SIN else math.cos(a) if operator == COS else math.tan(a)
    if operator <= ACOS:
        angle = math.asin(min(max(a, -1.0), 1.0))
        return angle if operator == ASIN else math.pi / 2 - angle
    if operator <= LOG:
        return math.atan(a) if operator == ATAN else math.exp(a) if operator == EXP else math.log(a)
    return abs(a) if operator == ABS else np.sign(a) if operator == SIGN else math.tanh(a)


@kernel
def partial_derivatives(operator: int, a: float, b: float, result: float) -> tuple[float, float]:
    """Return the result's derivatives in `a` and `b`. An infinite or undefined one becomes 0."""
    in_a = in_b = 0.0
    if operator == ADD:
        return 1.0, 1.0
    if operator == MULTIPLY:
        return b, a
    if operator == POWER:
        in_a, in_b = b * np.power(a, b - 1), result * math.log(a) if a > 0 else 0.0
    elif operator <= TAN:
        in_a = (
            math.cos(a) if operator == SIN else -math.sin(a) if operator == COS else 1 + result**2
        )
    elif operator <= ACOS:
        in_a = (1 if operator == ASIN else -1) / math.sqrt(1 - a * a)
    elif operator <= LOG:
        in_a = 1 / (1 + a * a) if operator == ATAN else result if operator == EXP else 1 / a
    elif operator != SIGN:
        in_a = np.sign(a) if operator == ABS else 1 - result**2
    return in_a if math.isfinite(in_a) else 0.0, in_b


@kernel
def run_steps(steps: Array, registers: Array) -> None:
    """Run the steps in order, each of which fills one register."""
    for first in range(0, len(steps), STEP):
        a, b = registers[steps[first + 2]], registers[steps[first + 3]]
        registers[steps[first + 1]] = result_of(steps[first], a, b)


@kernel
def unwind_steps(steps: Array, registers: Array, gradients: Array) -> None:
    """Backpropagate: pass a loss's gradient in each register on to that register's operands."""
    for first in range(len(steps) - STEP, -1, -STEP):
        out, a, b = steps[first + 1], steps[first + 2], steps[first + 3]
        in_a, in_b = partial_derivatives(steps[first], registers[a], registers[b], registers[out])
        gradients[a] += gradients[out] * in_a
        gradients[b] += gradients[out] * in_b


@kernel
def _run_rows(
    steps: Array, registers: Array, first_input: int, inputs: Array, places: Array, gradients: Array
) -> tuple[Array, Array, Array]:
    """Return each row's values, and what any `gradients` in them give in weights and inputs."""
    values = np.empty((len(inputs), len(places)))
    in_weights, in_inputs = np.zeros(first_input), np.empty((len(gradients), inputs.shape[1]))
    for row in range(len(inputs)):
        for column in range(inputs.shape[1]):
            registers[first_input + column] = inputs[row, column]
        run_steps(steps, registers)
        for column in range(len(places)):
            values[row, column] = registers[places[column]]
        if len(gradients):
            own = np.zeros(len(registers))
            for column in range(gradients.shape[1]):
                own[places[column]] += gradients[row, column]
            unwind_steps(steps, registers, own)
            for index in range(first_input):
                in_weights[index] += own[index]
            for column in range(inputs.shape[1]):
                in_inputs[row, column] = own[first_input + column]
    return values, in_weights, in_inputs


class Tape:
    """A list of steps that grows as expressions are added, and shares their common parts.

    The registers hold the weights, then the inputs, and then constants and results.
    """

    def __init__(self, weights: int, inputs: int = 0) -> None:
        self.steps: list[int] = []
        #: What each register holds before any step.
        self.registers = [0.0] * (weights + inputs)
        self._known: dict[Expression, int] = {(WEIGHT, index): index for index in range(weights)}
        self._known |= {(INPUT, index): weights + index for index in range(inputs)}

    def register_of(self, expression: Expression) -> int:
        """Return the register that holds `expression`, and add any steps that it still needs."""
        if (known := self._known.get(expression)) is not None:
            return known
        if isinstance(expression, float):
            result = self._new_register(expression)
        else:
            operator = OPERATORS.index(expression[0])
            result, *others = map(self.register_of, expression[1:])
            for other in others or [result]:
                left, result = result, self._new_register(0.0)
                self.steps += operator, result, left, other
        self._known[expression] = result
        return result

    def _new_register(self, value: float) -> int:
        self.registers.append(value)
        return len(self.registers) - 1


class Formulas:
    """Several expressions of so many weights and inputs, evaluated for rows of inputs."""

    def __init__(self, expressions: Sequence[Expression], weights: int, inputs: int) -> None:
        tape = Tape(weights, inputs)
        self._places = np.array(list(map(tape.register_of, expressions)), np.int64)
        self._steps, self._registers = np.array(tape.steps, np.int64), np.array(tape.registers)

    def _run(self, weights: Array, inputs: Array, gradients: Array) -> tuple[Array, Array, Array]:
        registers = np.concatenate([weights, self._registers[len(weights) :]])
        inputs, gradients = (np.array(each, float, order="C") for each in (inputs, gradients))
        return _run_rows(self._steps, registers, len(weights), inputs, self._places, gradients)

    def values(self, weights: Array, inputs: Array) -> Array:
        """Evaluate the expressions.

        Args:
            weights: A number for each weight.
            inputs: The inputs, as [row, input].

        Returns:
            The values, as [row, expression].
        """
        return self._run(weights, inputs, np.empty((0, 0)))[0]

    def gradient(self, weights: Array, inputs: Array, gradients: Array) -> tuple[Array, Array]:
        """Backpropagate a loss's gradients through the expressions.

        Args:
            weights: A number for each weight.
            inputs: The inputs, as [row, input].
            gradients: The loss's gradients in the first few expressions, as [row, expression].

        Returns:
            The gradient in each weight, summed over the rows, and the gradients as [row, input].
        """
        return self._run(weights, inputs, gradients)[1:]
