"""CX and CZ gates, kept as bookkeeping so that they never touch the state.

With C for those gates so far, the simulator stores the state before C. A Pauli operator P on the
real state is then the Pauli string C' P C on the stored one, and a gate on one qubit still mixes
amplitudes in pairs. Only which amplitudes pair up changes, and with which sign.
"""

import itertools
import operator
from typing import NamedTuple


class Pauli(NamedTuple):
    """The operator i^power X^x Z^z, where `x` and `z` have a bit for each qubit."""

    power: int = 0
    x: int = 0
    z: int = 0

    def times(self, other: "Pauli") -> "Pauli":
        swaps = (self.z & other.x).bit_count()
        return Pauli((self.power + other.power + 2 * swaps) % 4, self.x ^ other.x, self.z ^ other.z)


class Pairing(NamedTuple):
    """The pairs of basis states that a gate on one qubit mixes, in two halves of one sign each.

    The first pair's lower state, in which the qubit is 0, is `start`. That of pair k is the one
    before it XOR `strides[j]`, where j is the number of k's trailing zeros.
    """

    #: The state in which the qubit is 1 is the lower one XOR this.
    partner: int
    signs: tuple[int, int]
    strides: list[int]
    start: int


class Frame:
    """Tracks the Pauli strings that each qubit's X and Z have become, like a Clifford tableau."""

    def __init__(self, qubits: int) -> None:
        self._xs = [Pauli(x=1 << qubit) for qubit in range(qubits)]
        self._zs = [Pauli(z=1 << qubit) for qubit in range(qubits)]

    def absorb(self, name: str, control: int, target: int) -> None:
        """Take one more `cx` or `cz` gate into account."""
        xs, zs = self._xs, self._zs
        if name == "cx":
            xs[control], zs[target] = xs[control].times(xs[target]), zs[target].times(zs[control])
        else:
            xs[control], xs[target] = xs[control].times(zs[target]), xs[target].times(zs[control])

    def stored(self, letters: dict[int, str]) -> Pauli:
        """Return the operator on the stored state for these Pauli factors on the real one."""
        product = Pauli()
        for qubit, letter in letters.items():
            x, z = self._xs[qubit], self._zs[qubit]
            product = product.times({"X": x, "Y": Pauli(1).times(x).times(z), "Z": z}[letter])
        return product

    def pairing(self, qubits: int, qubit: int, control: int | None = None) -> Pairing:
        """Find the pairs that a gate on `qubit` mixes, or only those in which `control` is 1.

        The state has only the first so many `qubits` yet.
        """
        flip, reading, start = self._xs[qubit], self._zs[qubit].z, 0
        singles = [1 << bit for bit in range(qubits)]
        lower, _ = _split(singles, reading)
        if control is not None:
            lower, (start,) = _split(lower, self._zs[control].z)
        even, odd = _split(lower, flip.z)
        strides = list(itertools.accumulate(even + odd, operator.xor))
        sign = (1 - flip.power) * (-1) ** (start & flip.z).bit_count()
        return Pairing(flip.x, (sign, -sign if odd else sign), strides, start)


def _split(basis: list[int], mask: int) -> tuple[list[int], list[int]]:
    """Return a basis of the states with an even number of `mask`'s bits, and any odd state."""
    odd = [state for state in basis if (state & mask).bit_count() & 1]
    even = [state ^ odd[0] if state in odd else state for state in basis]
    return [state for state in even if state], odd[:1]
