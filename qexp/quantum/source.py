"""A rule system's closed form as standard-library Python."""

from pprint import pformat

from qexp.quantum.diagrams import Diagrams
from qexp.quantum.rules import KINDS, TIE, Inputs


def turns_source(inputs: Inputs) -> str:
    columns = inputs.feature, inputs.kind, inputs.centre[0], inputs.gain[0]
    qubits = [
        (feature, KINDS[kind], centre, gain)
        for feature, kind, centre, gain in zip(*(c.tolist() for c in columns), strict=True)
    ]
    return f'''# Each input qubit: (feature, kind, centre, gain).
QUBITS = {pformat(qubits)}
TURNS = {{
    "scale": lambda u: (1 + min(max(u, -1), 1)) / 2,
    "arctan": lambda u: 0.5 + math.atan(u) / math.pi,
    "bit": lambda u: u // 1 % 2,
    "step": lambda u: float(u > 0),
}}


def turns(features):
    """Each input qubit's Rx angle, in units of pi."""
    return [TURNS[kind](gain * (features[f] - centre)) for f, kind, centre, gain in QUBITS]
'''


def decide_source(diagrams: Diagrams) -> str:
    nodes = [tuple(node) for node in diagrams.nodes.tolist()]
    return f"""{turns_source(diagrams.inputs)}

# The rules as a decision diagram: (qubit, node if 0, node if 1). Nodes 0 and 1 are constants.
NODES = {pformat(nodes, compact=True)}
OUTPUTS = {diagrams.roots[0].tolist()}


def decide(features):
    ones = [math.sin(math.pi * turn / 2) ** 2 for turn in turns(features)]
    chances = [0.0, 1.0]
    for qubit, low, high in NODES:
        chances.append(chances[low] + ones[qubit] * (chances[high] - chances[low]))
    z = [1 - 2 * chances[node] for node in OUTPUTS]
    return next(action for action, value in enumerate(z) if value <= min(z) + {TIE})
"""
