"""Exports a circuit as standard-library Python, with a small simulator of its own."""

from pprint import pformat

from qexp.circuits.circuit import Circuit
from qexp.circuits.cones import Cone, light_cones
from qexp.circuits.expressions import Expression, to_text
from qexp.circuits.from_qiskit import lowered
from qexp.circuits.observables import letters_of
from qexp.core.arrays import Array


def _formula(angle: Expression, vector: str) -> str:
    return to_text(angle, lambda symbol: f"{vector}[{symbol[1]}]")


def _cone_source(cone: Cone, opened: Circuit) -> str:
    narrow = lowered(cone.cut_from(opened))
    observables = dict(zip(cone.observables, map(letters_of, narrow.observables), strict=True))
    gates = "".join(
        f"            ({name!r}, {qubits}, {_formula(own[0], 'theta') if own else 0}),\n"
        for name, qubits, own, *_ in narrow.gates
    )
    return f"        ({cone.qubits}, {observables}, [\n{gates}        ]),\n"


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
    cones = "".join(_cone_source(cone, opened) for cone in light_cones(opened))
    return f'''QUBITS = {bound.qubits}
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


def cones(theta):
    """The light cones, each with its qubits, its observables by their place, and its gates.

    Observables and gates count qubits within their cone.
    """
    return [
{cones}    ]


def applied(state, matrix, target, controls=()):
    (a, b, c, d), state = matrix, list(state)
    mask = sum(1 << control for control in controls)
    for low in range(len(state)):
        high = low | 1 << target
        if low != high and low & mask == mask:
            zero, one = state[low], state[high]
            state[low], state[high] = a * zero + b * one, c * zero + d * one
    return state


def measure(inputs):
    values = {{}}
    for qubits, observables, gates in cones(angles(inputs)):
        state = [1] + [0] * (2 ** len(qubits) - 1)
        for name, (*controls, target), angle in gates:
            matrix = PAULIS[name[1].upper()]
            if not controls:
                c, s = cos(angle / 2), sin(angle / 2)
                matrix = [c * one - 1j * s * pauli for one, pauli in zip((1, 0, 0, 1), matrix)]
            state = applied(state, matrix, target, controls)
        for place, observable in observables.items():
            moved = state
            for qubit, letter in observable.items():
                moved = applied(moved, PAULIS[letter], qubit)
            values[place] = sum(a.conjugate() * b for a, b in zip(state, moved)).real
    return [values[place] for place in sorted(values)]


def outputs(inputs):
    values = [*measure(inputs), 1]
    return [sum(weight * value for weight, value in zip(own, values)) for own in OUTPUTS]
'''
