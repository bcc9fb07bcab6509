"""Pauli strings, in Qiskit's order: the last letter is for qubit 0."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qexp.core.arrays import Array
from qexp.core.errors import InputError

MAX_OBSERVABLES = 4096


def ring(qubits: int) -> list[tuple[int, int]]:
    """Return the pairs of neighbours on a ring of qubits. Two qubits form only one pair."""
    return [*itertools.pairwise(range(qubits)), *([(qubits - 1, 0)] if qubits > 2 else [])]


def observables_for(readout: object, qubits: int) -> tuple[str, ...]:
    """Turn the value of `policy.readout` into Pauli strings.

    Args:
        readout: `z`, `zz`, `parity`, or a list of Pauli strings.
        qubits: The number of qubits that can be read.

    Returns:
        The Pauli strings, each with a letter for every qubit.

    Raises:
        InputError: The value is none of those.
    """
    alone = [[qubit] for qubit in range(qubits)]
    named = {"z": alone, "zz": [*alone, *map(list, ring(qubits))], "parity": [[*range(qubits)]]}
    if isinstance(readout, str) and readout in named:
        wires = range(qubits)[::-1]
        return tuple(
            "".join("Z" if qubit in own else "I" for qubit in wires) for own in named[readout]
        )
    example = f"[{'Z' * qubits},{'I' * (qubits - 1)}X]"
    if not isinstance(readout, list) or not 1 <= len(readout) <= MAX_OBSERVABLES:
        raise InputError(
            f"policy.readout={readout!s:.80} is not valid. Write z, zz, parity, or a list of up "
            f"to {MAX_OBSERVABLES:,} Pauli strings, such as {example}."
        )
    for each in readout:
        if not re.fullmatch(f"(?!I+$)[IXYZ]{{{qubits}}}", str(each).upper()):
            raise InputError(
                f"policy.readout has {each!s:.80}. Write I, X, Y or Z for each of the circuit's "
                f"{qubits} qubits, and not only I, as in {example}."
            )
    return tuple(each.upper() for each in readout)


def letters_of(observable: str) -> dict[int, str]:
    """Return the letter, X, Y or Z, for each qubit that a Pauli string acts on."""
    return {qubit: letter for qubit, letter in enumerate(reversed(observable)) if letter != "I"}


def in_words(observable: str) -> str:
    """Write a Pauli string's expectation for people, as in <Z0 X2>."""
    factors = (f"{letter}{qubit}" for qubit, letter in letters_of(observable).items())
    return f"<{' '.join(factors)}>"


class Setting(NamedTuple):
    """One way to measure, which serves all the observables that agree on each qubit's axis."""

    #: The axis of each qubit that is read, by rising qubit.
    letters: dict[int, str]
    #: The places of its observables among all.
    served: list[int]

    def eigenvalues(self, observables: Sequence[str]) -> Array:
        """Return each served observable's value, +1 or -1, as [reading, observable].

        Bit k of a reading is the k-th qubit that is read.
        """
        bits = {qubit: 1 << place for place, qubit in enumerate(self.letters)}
        masks = [sum(map(bits.__getitem__, letters_of(observables[i]))) for i in self.served]
        odd = np.bitwise_count(np.arange(2 ** len(bits))[:, None] & np.array(masks)) & 1
        return np.where(odd, -1.0, 1.0)


def settings_for(observables: Sequence[str]) -> list[Setting]:
    """Group qubit-wise commuting observables. A device runs the circuit once for each group."""
    settings: list[Setting] = []
    for place, letters in enumerate(map(letters_of, observables)):
        for setting in settings:
            if all(setting.letters.get(qubit, own) == own for qubit, own in letters.items()):
                break
        else:
            settings.append(setting := Setting({}, []))
        setting.letters.update(letters)
        setting.served.append(place)
    return [Setting(dict(sorted(letters.items())), served) for letters, served in settings]
