"""A Qiskit parameter expression as one of qexp's expressions."""

from typing import Any

from qexp.circuits.expressions import BINARY, FUNCTIONS, Expression, Symbol, applied, from_text

#: The weight or input that each of Qiskit's parameters stands for.
Symbols = dict[Any, Symbol]


def formula_of(value: Any, symbols: Symbols) -> Expression:
    """Convert a gate's parameter, given the weight or input that each `Parameter` stands for.

    Qiskit's public interface shows an expression's structure only as text, for which names must be
    plain. It prints `a / (-b * c)` and `a / -b * c` alike, so such a text is not used.

    Raises:
        ValueError, TypeError: It is not a real formula.
    """
    from qiskit.circuit import Parameter

    if isinstance(value, Parameter):
        return symbols[value]
    if not (parameters := getattr(value, "parameters", None)):
        return from_text(repr(float(value)))
    plain = {each: Parameter("@{}{}".format(*symbols[each])) for each in parameters}
    text = str(value.subs(plain)).replace("@", "")
    return _replayed(value, symbols) if "/-" in text else from_text(text)


def _replayed(value: Any, symbols: Symbols) -> Expression:
    """Build the expression from the list of operations that Qiskit keeps for QPY files."""
    results: list[Expression] = []

    def operand(given: Any) -> Expression:
        """Convert an operand. One that is left out is the result of an earlier step."""
        return results.pop() if given is None else formula_of(given, symbols)

    for step in value._qpy_replay:
        name = str(step.op).removeprefix("OpCode.").lower()
        if name == "conj":
            results.append(operand(step.lhs))
        elif name in FUNCTIONS:
            results.append(applied(name, operand(step.lhs)))
        elif name in BINARY:
            right = operand(step.rhs)
            results.append(BINARY[name](operand(step.lhs), right))
        else:
            # A reflected operation, such as rsub, has its operands the other way round.
            results.append(BINARY[name.removeprefix("r")](operand(step.rhs), operand(step.lhs)))
    return results.pop()
