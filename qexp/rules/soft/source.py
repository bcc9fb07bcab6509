"""A rule system's closed form as standard-library Python."""

from pprint import pformat

from qexp.encodings.angle import qubits_source
from qexp.envs.spaces.space import Space
from qexp.rules.soft.diagrams import Diagrams
from qexp.rules.soft.systems import TIE


def decide_source(diagrams: Diagrams, space: Space) -> str:
    """Return the source of `decide(features)` for an exported policy.py."""
    nodes = list(map(tuple, diagrams.nodes.tolist()))
    return f"""{qubits_source(diagrams.inputs, space)}

turns = qubit_turns
# The rules as a decision diagram: (qubit, node if 0, node if 1). Nodes 0 and 1 are constants.
NODES = {pformat(nodes, compact=True)}
OUTPUTS = {diagrams.roots[0].tolist()}


def decide(features):
    ones = [math.sin(math.pi * turn / 2) ** 2 for turn in turns(features)]
    probabilities = [0.0, 1.0]
    for qubit, low, high in NODES:
        if_0, if_1 = probabilities[low], probabilities[high]
        probabilities.append(if_0 + ones[qubit] * (if_1 - if_0))
    z = [1 - 2 * probabilities[node] for node in OUTPUTS]
    return next(action for action, value in enumerate(z) if value <= min(z) + {TIE})
"""
