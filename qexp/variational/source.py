"""A variational circuit as standard-library Python, with a small simulator of its own."""

from pprint import pformat

from qexp.core.arrays import Array
from qexp.variational.ansatz import Ansatz


def circuit_source(ansatz: Ansatz, angles: Array, scales: Array, mapping: Array) -> str:
    uploads: list[list[tuple[int, float]]] = [[] for _ in range(ansatz.uploads * ansatz.qubits)]
    for upload, factors in enumerate(scales.reshape(ansatz.uploads, -1).tolist()):
        terms = ansatz.term_qubits[upload].tolist(), ansatz.term_inputs.tolist(), factors
        for qubit, index, factor in zip(*terms, strict=True):
            uploads[upload * ansatz.qubits + qubit].append((index, factor))

    def shown(value: object) -> str:
        return pformat(value, compact=True, width=100)

    return f'''QUBITS = {ansatz.qubits}
TRAINED = {shown(angles.tolist())}
# The angle of each upload is a sum of terms: (input, scale).
UPLOADS = {shown(uploads)}
# Each gate: (name, qubits, the place of its angle among the trained ones and then the uploads').
GATES = {shown(list(ansatz.gates()))}
# Each observable is the product of Z on these qubits.
OBSERVABLES = {shown(ansatz.measured)}
# Each output: a weight for each observable, and then a bias.
OUTPUTS = {shown(mapping.T.tolist())}


def turns(features):
    """The values of the circuit's parameters, in units of pi."""
    inputs = vector(features)
    return [sum(scale * inputs[index] for index, scale in terms) / math.pi for terms in UPLOADS]


def matrix(name, angle):
    cos, sin = math.cos(angle / 2), math.sin(angle / 2)
    return {{
        "rx": (cos, -1j * sin, -1j * sin, cos),
        "ry": (cos, -sin, sin, cos),
        "rz": (cos - 1j * sin, 0, 0, cos + 1j * sin),
        "cx": (0, 1, 1, 0),
        "cz": (1, 0, 0, -1),
    }}[name]


def expectations(features):
    angles = TRAINED + [math.pi * turn for turn in turns(features)]
    state = [1] + [0] * (2**QUBITS - 1)
    for name, (*controls, target), place in GATES:
        a, b, c, d = matrix(name, 0 if place is None else angles[place])
        for low in range(len(state)):
            high = low | 1 << target
            if low != high and all(low >> control & 1 for control in controls):
                zero, one = state[low], state[high]
                state[low], state[high] = a * zero + b * one, c * zero + d * one
    return [
        sum(abs(x) ** 2 * (-1) ** sum(basis >> q & 1 for q in own) for basis, x in enumerate(state))
        for own in OBSERVABLES
    ]


def preferences(features):
    values = [*expectations(features), 1]
    return [sum(weight * x for weight, x in zip(weights, values)) for weights in OUTPUTS]


def decide(features):
    return head(preferences(features))
'''
