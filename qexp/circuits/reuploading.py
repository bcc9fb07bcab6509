"""The shipped circuit, which uploads its inputs again in every layer."""

import itertools
from collections.abc import Sequence
from typing import Literal

from qexp.circuits.circuit import Circuit, Gate
from qexp.circuits.expressions import INPUT, WEIGHT, Expression, summed, times
from qexp.circuits.observables import ring

Rotation = Literal["rx", "ry", "rz"]
Entangler = Literal["cz_ring", "cz_line", "cz_all", "cx_ring", "cx_line", "none"]


def reuploading_circuit(
    inputs: int,
    qubits: int,
    layers: int,
    rotations: Sequence[Rotation],
    entangler: Entangler,
    uploads: int,
    staircase: bool = False,
) -> Circuit:
    """Build a data re-uploading circuit.

    Each layer has trained rotations, the entangler and perhaps an upload of the scaled inputs. More
    trained rotations end the circuit. See Pérez-Salinas and others, "Data re-uploading for a
    universal quantum classifier", 2020, and Jerbi and others, "Parametrized quantum policies for
    reinforcement learning", 2021.

    Args:
        inputs: The number of inputs.
        qubits: The number of qubits, which may be more or fewer.
        layers: The number of layers.
        rotations: The trained rotations of each qubit in a layer.
        entangler: The two-qubit gate, and the pairs that it joins.
        uploads: How many of the first layers upload the inputs.
        staircase: Whether the pairs of a line or ring follow each other, at a depth that grows with
            the width. Otherwise the even pairs come first, and then the odd ones. For CZ both are
            the same unitary.

    Returns:
        The circuit. Its weights are the rotations' angles, and then the input scales.
    """
    name, _, pattern = entangler.rpartition("_")
    pairs = {
        "ring": ring(qubits),
        "line": [*itertools.pairwise(range(qubits))],
        "all": [*itertools.combinations(range(qubits), 2)],
        "none": [],
    }[pattern]
    if pattern != "all" and not staircase:
        pairs = pairs[::2] + pairs[1::2]
    angles, terms = (layers + 1) * qubits * len(rotations), max(inputs, qubits)
    gates, trained = [], ((WEIGHT, index) for index in range(angles))
    for layer in range(layers + 1):
        places = itertools.product(range(qubits), rotations)
        gates += [Gate(rotation, (qubit,), (next(trained),)) for qubit, rotation in places]
        if layer < layers:
            gates += [Gate(name, pair) for pair in pairs]
        if layer < uploads:
            gates += _upload(inputs, qubits, layer, first_scale=angles + layer * terms)
    names = [f"angle[{i}]" for i in range(angles)] + [f"scale[{i}]" for i in range(uploads * terms)]
    named = tuple((f"x[{index}]", index) for index in range(inputs))
    return Circuit(qubits, inputs, tuple(names), tuple(gates), input_names=named)


def _upload(inputs: int, qubits: int, layer: int, first_scale: int) -> list[Gate]:
    """Return the Rx gates of one upload.

    Inputs repeat until every qubit has one. Inputs that share a qubit change partners by layer.
    """
    sums: list[list[Expression]] = [[] for _ in range(qubits)]
    for term in range(max(inputs, qubits)):
        qubit = (term + layer * (term // qubits)) % qubits
        sums[qubit].append(times((WEIGHT, first_scale + term), (INPUT, term % inputs)))
    return [Gate("rx", (qubit,), (summed(*own),)) for qubit, own in enumerate(sums)]
