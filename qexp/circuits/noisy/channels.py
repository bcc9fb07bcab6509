"""A transpiled circuit and its errors, as linear maps of Pauli coefficients.

A state of n qubits is the 4^n expectations of its Pauli strings, all real. Each qubit has a digit
in their index, in the order I, Z, Y, X, and the first qubit has the lowest digit.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from qexp.circuits.circuit import Gate
from qexp.circuits.expressions import INPUT, Expression, substituted
from qexp.circuits.from_qiskit import (
    ELEMENTARY,
    angle_of,
    parts_among,
    qubit_indices,
    standard_gates,
)
from qexp.core.arrays import Array

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: Entries below this are rounding errors, or products of several tiny rates.
NEGLIGIBLE = 1e-10
#: Where each of our digits stands in Qiskit's order, which is I, X, Y, Z.
_DIGITS = np.array([0, 3, 2, 1])
#: A rotation about Z mixes only Y and X.
ABOUT_Z = np.kron(np.diag([0, 1]), np.ones((2, 2))) + np.eye(4)
#: The gates before and after a rotation about Z that make it one about another axis.
_TO_Z = {"rx": ("h", "h"), "ry": ("sx", "sxdg")}

#: From a Qiskit instruction and its qubits to the matrices of the errors that follow it.
ErrorsOf = Callable[[Any, tuple[int, ...]], Iterable[Array]]


class Channel(NamedTuple):
    """A Pauli transfer matrix [after, before] on some qubits, which is the same for all rows."""

    qubits: tuple[int, ...]
    matrix: Array


class ZRotation(NamedTuple):
    """A rotation about Z whose angle can vary."""

    qubits: tuple[int, ...]
    angle: Expression

    @property
    def matrix(self) -> Array:
        """A matrix that is 0 wherever the rotation's is 0 at all angles."""
        return ABOUT_Z


def cleaned(matrix: Array) -> Array:
    """Set the matrix's negligible entries to 0, so that it stays sparse."""
    return np.where(abs(matrix) < NEGLIGIBLE, 0, matrix)


def matrix_of(operation: Any) -> Array:
    """Return the Pauli transfer matrix of anything that Qiskit takes as a channel."""
    from qiskit.quantum_info import PTM

    theirs, order = PTM(operation), np.zeros(1, int)
    for _ in range(theirs.num_qubits):
        order = np.add.outer(4 * order, _DIGITS).ravel()
    return cleaned(theirs.data.real[np.ix_(order, order)])


@functools.lru_cache(4096)
def _fixed(name: str, angles: tuple[Expression, ...] = ()) -> Array:
    return matrix_of(standard_gates()[name].base_class(*angles))


def _parts(gate: Gate) -> Iterator[Channel | ZRotation]:
    """Yield a gate as fixed channels and rotations about Z."""
    if gate.is_fixed:
        yield Channel(gate.qubits, _fixed(gate.name, gate.angles))
    elif gate.name in _TO_Z:
        before, after = (Channel(gate.qubits, _fixed(name)) for name in _TO_Z[gate.name])
        yield from (before, ZRotation(gate.qubits, gate.angles[0]), after)
    elif gate.name == "rz":
        yield ZRotation(gate.qubits, gate.angles[0])
    else:
        for part in parts_among(ELEMENTARY, gate):
            yield from _parts(part)


def channels_of(
    circuit: "QuantumCircuit",
    instructions: Iterable[Any],
    formulas: Mapping[str, Expression],
    errors_of: ErrorsOf,
) -> Iterator[Channel | ZRotation]:
    """Turn a transpiled circuit and its noise into linear maps.

    Args:
        circuit: The circuit that the qubits and parameters belong to.
        instructions: Its Qiskit instructions, perhaps with delays added.
        formulas: The expression that each parameter stands for, by the parameter's name.
        errors_of: Gives the errors that follow an instruction.

    Yields:
        The maps, in the order in which they act.
    """
    symbols = {each: (INPUT, place) for place, each in enumerate(circuit.parameters)}
    meanings = [formulas[each.name] for each in symbols]
    for each in instructions:
        name, qubits = each.name, qubit_indices(circuit, each)
        if name in standard_gates():
            own = (angle_of(value, symbols, name) for value in each.params)
            angles = (substituted(angle, lambda symbol: meanings[symbol[1]]) for angle in own)
            yield from _parts(Gate(name, qubits, tuple(angles)))
        elif name not in ("barrier", "delay", "measure"):
            yield Channel(qubits, matrix_of(each.operation))
        if name != "barrier":
            yield from (Channel(qubits, error) for error in errors_of(each, qubits))
