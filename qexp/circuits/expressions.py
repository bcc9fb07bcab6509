"""A gate's angle as a formula of weights and inputs.

An expression is a number, `("w", 3)` for a weight, `("x", 0)` for an input, or an operator followed
by its operands, as in `("*", 2.0, ("sin", ("x", 0)))`. A sum takes any number of operands.
"""

import ast
import math
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

Expression: TypeAlias = float | tuple[Any, ...]
#: A weight or an input: its kind, and its index.
Symbol: TypeAlias = tuple[str, int]

WEIGHT, INPUT = "w", "x"
FUNCTIONS = ("sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "abs", "sign", "tanh")


def summed(*terms: Expression) -> Expression:
    """Return the sum of the terms."""
    return terms[0] if len(terms) == 1 else applied("+", *terms)


def times(left: Expression, right: Expression) -> Expression:
    """Return the product, without a factor of 1 and with two numbers multiplied out."""
    if isinstance(left, float) and isinstance(right, float):
        return left * right
    return right if left == 1.0 else left if right == 1.0 else ("*", left, right)


def applied(operator: str, *operands: Expression) -> Expression:
    """Apply an operator. On numbers it is worked out at once, so a fixed angle stays a number."""
    if operator == "*":
        return times(*operands)
    if not all(isinstance(operand, float) for operand in operands):
        return operator, *operands
    numbers = np.array(operands)
    if operator in ("asin", "acos"):
        numbers = numbers.clip(-1, 1)
    with np.errstate(all="ignore"):
        if operator == "+":
            return float(numbers.sum())
        return float(getattr(np, operator.replace("**", "pow"))(*numbers))


#: Each operation on two expressions, by Qiskit's name for it.
BINARY: dict[str, Callable[[Expression, Expression], Expression]] = {
    "add": summed,
    "sub": lambda left, right: summed(left, times(-1.0, right)),
    "mul": times,
    "div": lambda left, right: times(left, applied("**", right, -1.0)),
    "pow": lambda left, right: applied("**", left, right),
}
_NAMES_OF_NODES = {ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}


def is_symbol(expression: Expression) -> bool:
    """Tell whether the expression is a single weight or input."""
    return isinstance(expression, tuple) and expression[0] in (WEIGHT, INPUT)


def symbols_in(expression: Expression) -> Iterator[Symbol]:
    """Yield each use of a weight or an input in the expression."""
    if isinstance(expression, float):
        return
    if is_symbol(expression):
        yield expression
    else:
        for operand in expression[1:]:
            yield from symbols_in(operand)


def depends_on(expression: Expression, kind: str) -> bool:
    """Tell whether the expression uses any symbol of this kind, WEIGHT or INPUT."""
    return any(own == kind for own, _ in symbols_in(expression))


def substituted(expression: Expression, value_of: Callable[[Symbol], Expression]) -> Expression:
    """Return the expression with `value_of(symbol)` in place of each weight and input."""
    if isinstance(expression, float):
        return expression
    if is_symbol(expression):
        return value_of(expression)
    operator, *operands = expression
    return applied(operator, *[substituted(operand, value_of) for operand in operands])


def input_factors(expression: Expression) -> Iterator[int]:
    """Yield the indices of the weights that multiply something which depends on the inputs."""
    if isinstance(expression, float) or is_symbol(expression):
        return
    operator, *operands = expression
    for place, operand in enumerate(operands):
        if depends_on(operand, INPUT):
            yield from input_factors(operand)
        elif operator == "*" and depends_on(operands[1 - place], INPUT):
            yield from (index for _, index in symbols_in(operand))


def to_text(expression: Expression, name_of: Callable[[Symbol], str] = "%s%d".__mod__) -> str:
    """Write an expression in Python's syntax. Symbols look like w3 and x0, or as `name_of` says."""
    if isinstance(expression, float):
        return repr(expression)
    if is_symbol(expression):
        return name_of(expression)
    operator, *operands = expression
    texts = [to_text(operand, name_of) for operand in operands]
    if operator in FUNCTIONS:
        return f"{operator}({texts[0]})"
    if operator == "+":
        # Python cannot parse a sum of thousands of terms, unless they come in groups.
        groups = [" + ".join(texts[first : first + 100]) for first in range(0, len(texts), 100)]
        return groups[0] if len(groups) == 1 else f"({') + ('.join(groups)})"
    return f" {operator} ".join(
        f"({text})" if _needs_brackets(operand, operator) else text
        for operand, text in zip(operands, texts, strict=True)
    )


def _needs_brackets(operand: Expression, operator: str) -> bool:
    if isinstance(operand, float):
        return operand < 0 and operator == "**"
    return operand[0] in (("+",) if operator == "*" else ("+", "*", "**"))


def from_text(text: str) -> Expression:
    """Read what `to_text` and Qiskit write, without running it. Other text raises ValueError."""
    try:
        return _from_node(ast.parse(text, mode="eval").body)
    except (SyntaxError, RecursionError, OverflowError):
        raise ValueError("it is not a real formula") from None


def _from_node(node: ast.expr) -> Expression:
    match node:
        case ast.Constant(int() | float() as number) if math.isfinite(number):
            return float(number)
        case ast.Name(name) if symbol := re.fullmatch(rf"({WEIGHT}|{INPUT})(\d+)", name):
            return symbol[1], int(symbol[2])
        case ast.UnaryOp(ast.USub(), operand):
            return times(-1.0, _from_node(operand))
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            return summed(*reversed(list(_terms_from_last(node))))
        case ast.BinOp(left, operator, right) if type(operator) in _NAMES_OF_NODES:
            return BINARY[_NAMES_OF_NODES[type(operator)]](_from_node(left), _from_node(right))
        case ast.Call(ast.Name("conj"), [operand]):
            return _from_node(operand)
        case ast.Call(ast.Name(name), [operand]) if name in FUNCTIONS:
            return applied(name, _from_node(operand))
    raise ValueError("it is not a real formula")


def _terms_from_last(node: ast.expr) -> Iterator[Expression]:
    """Yield a sum's terms backwards. It loops, since a long sum is too deep for recursion."""
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        yield times(1.0 if isinstance(node.op, ast.Add) else -1.0, _from_node(node.right))
        node = node.left
    yield _from_node(node)
