"""OpenQASM 3 as a Qiskit circuit: Qiskit's importer, corrected where it reads another circuit.

On its own, the importer binds a gate's arguments in alphabetical order, reads no functions or
powers, takes `id` for a rotation, and lets the qubits of one delay begin at different times.
"""

import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import openqasm3
from openqasm3 import ast
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterExpression
from qiskit.circuit.library import IGate
from qiskit.quantum_info import Operator
from qiskit_qasm3_import.converter import ConvertVisitor
from qiskit_qasm3_import.exceptions import raise_from_node

from qexp.circuits.from_qiskit import standard_gates
from qexp.core.errors import InputError, describe

_OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
}
#: Qiskit's and NumPy's name for each function, by OpenQASM's and by the one that Qiskit writes.
_FUNCTIONS = {
    **{name: name for name in ("sin", "cos", "tan", "exp", "log", "abs", "sign")},
    **{prefix + name: f"arc{name}" for name in ("sin", "cos", "tan") for prefix in ("a", "arc")},
    "conj": "conjugate",
}


def from_qasm(text: str) -> QuantumCircuit:
    """Read an OpenQASM 3 program, or raise InputError with the line that cannot be read."""
    if not text.strip():
        raise InputError("it is empty. Save a circuit in it with qiskit.qasm3.dump.")
    if re.search(r"^\s*OPENQASM\s+2", text, re.MULTILINE):
        raise InputError("OpenQASM 2 has no parameters. Save it with qiskit.qasm3.dump.")
    try:
        return _Importer(has_modifiers="@" in text).convert(openqasm3.parse(text)).circuit
    except Exception as error:
        # The parser's own error is empty, and its cause knows the place.
        token = getattr(next(iter(getattr(error.__cause__, "args", ())), 0), "offendingToken", None)
        cause = f"line {token.line}, at {token.text}" if token else describe(error)
        raise InputError(f"it cannot be read as OpenQASM 3 ({cause}). Correct it.") from error


class _Importer(ConvertVisitor):  # type: ignore[misc]
    def __init__(self, has_modifiers: bool) -> None:
        super().__init__()
        # A control makes a gate's global phase matter, and Qiskit writes definitions without it.
        self._is_same = Operator.__eq__ if has_modifiers else Operator.equiv
        #: Within a gate's definition, the name that stands in for each of its arguments.
        self._arguments: dict[str, ast.Identifier] = {}

    def visit_QuantumGateDefinition(self, node: Any, context: Any) -> Any:
        """Give the arguments names that sort in their order, and that no other parameter has."""
        self._arguments = {
            argument.name: ast.Identifier(f"{node.name.name} {place:06}")
            for place, argument in enumerate(node.arguments)
        }
        node.arguments = list(self._arguments.values())
        context = super().visit_QuantumGateDefinition(node, context)
        self._arguments = {}
        return context

    def _define_gate(self, name: str, build: Callable[..., Any], *details: Any) -> Any:
        """Keep a standard gate such as `rzz` whole, though Qiskit writes it with a definition."""
        standard, (angles, qubits, *_) = standard_gates().get(name), details
        if name == "id":
            build = IGate
        elif standard is not None and standard.num_qubits == qubits:
            point = np.random.default_rng(0).random(len(standard.params)).tolist()
            if len(point) == angles and self._is_same(
                Operator(standard.base_class(*point)), Operator(build(*point))
            ):
                build = standard.base_class
        return super()._define_gate(name, build, *details)

    def visit_DelayInstruction(self, node: Any, context: Any) -> Any:
        """Let the qubits of one delay begin it together, as OpenQASM says that they do."""
        if len(node.qubits) > 1:
            self.visit(ast.QuantumBarrier(node.qubits), context)
        return super().visit_DelayInstruction(node, context)

    def _resolve_angle(self, node: Any, context: Any) -> Any:
        match node:
            case ast.UnaryExpression(op, operand) if op.name == "-":
                return -self._resolve_angle(operand, context)
            case ast.BinaryExpression(op, left, right) if op.name in _OPERATORS:
                a, b = self._resolve_angle(left, context), self._resolve_angle(right, context)
                if op.name == "/" and isinstance(a, int) and isinstance(b, int) and a % b:
                    raise_from_node(node, f"{a}/{b} is rounded to a whole number; write {a}.0/{b}")
                return _OPERATORS[op.name](a, b)
            case ast.FunctionCall(ast.Identifier("sqrt"), [operand]):
                return self._resolve_angle(operand, context) ** 0.5
            case ast.FunctionCall(ast.Identifier(name), arguments):
                if name not in _FUNCTIONS or len(arguments) != 1:
                    raise_from_node(node, f"an angle cannot use the function {name} like this")
                value = self._resolve_angle(arguments[0], context)
                if isinstance(value, ParameterExpression):
                    return getattr(value, _FUNCTIONS[name])()
                return float(getattr(np, _FUNCTIONS[name])(value))
            case ast.Identifier(name):
                node = self._arguments.get(name, node)
        return super()._resolve_angle(node, context)
