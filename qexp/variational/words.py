"""A variational circuit in words."""

from collections.abc import Sequence

from qexp.core.arrays import Array
from qexp.variational.ansatz import Ansatz


def _some(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def summary(ansatz: Ansatz) -> str:
    sizes = f"{_some(ansatz.qubits, 'qubit')}, {_some(ansatz.layers, 'layer')}"
    gates = f"{_some(ansatz.angle_count, 'trained angle')}, {_some(ansatz.uploads, 'upload')}"
    return f"{sizes}, {gates}, {_some(ansatz.layers * len(ansatz.pairs), 'two-qubit gate')}"


def observables(ansatz: Ansatz) -> list[str]:
    return [f"<{' '.join(f'Z{qubit}' for qubit in each)}>" for each in ansatz.measured]


def outputs(ansatz: Ansatz, mapping: Array, names: Sequence[str]) -> list[str]:
    lines = []
    for name, (*weights, bias) in zip(names, mapping.T.tolist(), strict=True):
        pairs = zip(weights, observables(ansatz), strict=True)
        terms = (
            f" {'+-'[weight < 0]} {abs(weight):.3g} {each}" for weight, each in pairs if weight
        )
        lines.append(f"{name} = {bias:.3g}{''.join(terms)}")
    return lines
