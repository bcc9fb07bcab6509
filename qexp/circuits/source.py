"""Exports a circuit as standard-library Python, with a small simulator of its own."""

from pprint import pformat

from qexp.circuits.circuit import Circuit
from qexp.circuits.expressions import Expression, to_text
from qexp.circuits.from_qiskit import lowered
from qexp.circuits.observables import letters_of
from qexp.core.arrays import Array


def _formula(angle: Expression, vector: str) -> str:
    return to_text(angle, lambda symbol: f"{vector}[{symbol[1]}]")


def circuit_source(bound: Circuit, output_layer: Array) -> str:
    """Write the Python source of a circuit and its output layer.

    Args:
        bound: A circuit that has numbers in place of all its weights.
        output_layer: The linear layer after it, as [observable or bias, output].

    Returns:
        Source that defines `angles`, `measure` and `outputs`, each a function of the inputs.
    """
    opened, angles = bound.opened()
    formulas = "".join(f"        {_formula(angle, 'x')},\n" for angle in angles)
    gates = "".join(
        f"        ({name!r}, {qubits}, {_formula(own[0], 'theta') if own else 0}),\n"
        for name, qubits, own, *_ in lowered(opened).gates
    )
    return f'''QUBITS = {bound.qubits}
# Each observable: the Pauli operator on each qubit that it acts on.
OBSERVABLES = {pformat(list(map(letters_of, bound.observables)), compact=True, width=100)}
# Each output: a weight for each observable, and then a bias.
OUTPUTS = {pformat(output_layer.T.tolist(), compact=True, width=100)}
PAULIS = {{"X": (0, 1, 1, 0), "Y": (0, -1j, 1j, 0), "Z": (1, 0, 0, -1)}}

sin, cos, tan, atan = math.sin, math.cos, math.tan, math.atan
exp, log, tanh = math.exp, math.log, math.tanh


def asin(value):
    return math.asin(min(max(value, -1), 1))


def acos(value):
    return math.pi / 2 - asin(value)


def sign(value):
    return (value > 0) - (value < 0)


def angles(x):
    """Those that depend on the inputs."""
    return [
{formulas}    ]


def gates(theta):
    return [
{gates}    ]


def applied(state, matrix, target, controls=()):
    (a, b, c, d), state = matrix, list(state)
    for low in range(len(state)):
        high = low | 1 << target
        if low != high and all(low >> control & 1 for control in controls):
            zero, one = state[low], state[high]
            state[low], state[high] = a * zero + b * one, c * zero + d * one
    return state


def measure(inputs):
    state, values = [1] + [0] * (2**QUBITS - 1), []
    for name, (*controls, target), angle in gates(angles(inputs)):
        matrix = PAULIS[name[1].upper()]
        if not controls:
            pairs = zip((1, 0, 0, 1), matrix)
            matrix = [cos(angle / 2) * one - 1j * sin(angle / 2) * pauli for one, pauli in pairs]
        state = applied(state, matrix, target, controls)
    for observable in OBSERVABLES:
        moved = state
        for qubit, letter in observable.items():
            moved = applied(moved, PAULIS[letter], qubit)
        values.append(sum(a.conjugate() * b for a, b in zip(state, moved)).real)
    return values


def outputs(inputs):
    values = [*measure(inputs), 1]
    return [sum(weight * value for weight, value in zip(own, values)) for own in OUTPUTS]
'''
