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
) -> Circuit:
    """Each layer has trained rotations, the entangler and, in the first `uploads`, an upload.

    More trained rotations end the circuit. The weights are the angles, and then the input scales.
    """
    name, _, pattern = entangler.rpartition("_")
    pairs = {
        "ring": ring(qubits),
        "line": [*itertools.pairwise(range(qubits))],
        "all": [*itertools.combinations(range(qubits), 2)],
        "none": [],
    }[pattern]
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
    """Inputs repeat until every qubit has one. Those that share one change partners by layer."""
    sums: list[list[Expression]] = [[] for _ in range(qubits)]
    for term in range(max(inputs, qubits)):
        qubit = (term + layer * (term // qubits)) % qubits
        sums[qubit].append(times((WEIGHT, first_scale + term), (INPUT, term % inputs)))
    return [Gate("rx", (qubit,), (summed(*own),)) for qubit, own in enumerate(sums)]
