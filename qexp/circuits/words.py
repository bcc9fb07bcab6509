"""Describes a circuit in words, for explanations and pictures."""

from collections.abc import Sequence

from qexp.circuits.circuit import Circuit
from qexp.circuits.expressions import Expression, Symbol, to_text
from qexp.circuits.observables import in_words
from qexp.core.arrays import Array

MAX_TERMS = 3
#: An explanation names at most this many observables in one place.
SHOWN_OBSERVABLES = 12


def some(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 qubit" and "4 qubits"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def summary(circuit: Circuit) -> str:
    """Describe a circuit's size in one line."""
    entangling = some(sum(gate.entangles for gate in circuit.gates), "entangling gate")
    return f"{some(circuit.qubits, 'qubit')}, depth {circuit.depth}, {entangling}"


def outputs(observables: Sequence[str], layer: Array, names: Sequence[str]) -> list[str]:
    """Write a formula for each named output of a linear `layer` [observable or bias, output].

    Of many terms, only those with the largest weights are written out.
    """
    lines = []
    for name, (*weights, bias) in zip(names, layer.T.tolist(), strict=True):
        pairs = [pair for pair in zip(weights, observables, strict=True) if pair[0]]
        shown, rest = pairs, ""
        if len(pairs) > SHOWN_OBSERVABLES:
            shown = sorted(pairs, key=lambda pair: -abs(pair[0]))[:SHOWN_OBSERVABLES]
            rest = f" + {some(len(pairs) - len(shown), 'smaller term')}"
        terms = (f" {'-' if w < 0 else '+'} {abs(w):.3g} {in_words(each)}" for w, each in shown)
        lines.append(f"{name} = {bias:.3g}{''.join(terms)}{rest}")
    return lines


def _size(term: Expression) -> float:
    factors = term[1:] if isinstance(term, tuple) and term[0] == "*" else (term,)
    return next((abs(factor) for factor in factors if isinstance(factor, float)), 1.0)


def _shortened(angle: Expression) -> Expression:
    """Round an angle's numbers, and keep only the largest terms of each sum.

    The terms that are left out become an input whose index is minus their number.
    """
    if isinstance(angle, float):
        return round(angle, 2) or 0.0
    operator, *operands = angle
    if operator == "+" and len(operands) > MAX_TERMS:
        rest = "x", -(len(operands) - MAX_TERMS)
        operands = [*sorted(operands, key=_size, reverse=True)[:MAX_TERMS], rest]
    return angle if isinstance(operands[0], int) else (operator, *map(_shortened, operands))


def angle_label(angle: Expression, names: Sequence[str]) -> str:
    """Write a short label for an angle that has no weights left, with these names of inputs."""

    def name_of(symbol: Symbol) -> str:
        return names[symbol[1]] if symbol[1] >= 0 else f"{-symbol[1]} more"

    text = to_text(_shortened(angle), name_of)
    return text.replace(" * ", "·").replace(" ** ", "^").replace("+ -", "- ")
