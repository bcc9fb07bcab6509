"""Fuses a noisy circuit's many small maps into a few passes over its state.

All that happens to a qubit between two entangling gates is one `Rotation`, unless no angle of it
varies, and then it joins an entangling gate. Neighbouring gates join while they stay sparse.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from qexp.circuits.expressions import Expression
from qexp.circuits.noisy.channels import ABOUT_Z, Channel, ZRotation, cleaned
from qexp.core.arrays import Array

#: What a pass costs whatever it does, in entries for each coefficient.
_PASS = 0.5
#: Sets a qubit to 0, from a state that has only its I.
_OPENING = np.outer([1.0, 1, 0, 0], [1, 0, 0, 0])
#: From I and Z to the probabilities of 0 and 1.
_TO_PROBABILITIES = np.array([[0.5, 0.5], [0.5, -0.5]])


@dataclass
class Rotation:
    """A noisy rotation of one qubit: fixed maps, with a varying rotation about Z between them."""

    qubits: tuple[int, ...]
    matrices: list[Array]
    angles: list[Expression] = field(default_factory=list)

    @property
    def matrix(self) -> Array:
        """A matrix that is 0 wherever the maps' product is 0 at all angles."""
        reach = abs(self.matrices[0])
        for each in self.matrices[1:]:
            reach = np.sign(abs(each) @ ABOUT_Z @ reach)
        return reach


Pass = Rotation | Channel


def _side_by_side(matrices: Sequence[Array]) -> Array:
    """Return the Kronecker product of one-qubit matrices. The first has the lowest digit."""
    whole = matrices[0]
    for each in matrices[1:]:
        whole = (each[:, None, :, None] * whole[:, None]).reshape(4 * len(whole), -1)
    return whole


def passes_of(maps: Iterable[Channel | ZRotation], readouts: dict[int, Array]) -> list[Pass]:
    """Group the maps into one pass for each entangling gate and each varying rotation.

    A qubit is prepared as late, and traced out as early, as can be.

    Args:
        maps: The circuit's maps, in order.
        readouts: For each qubit that is read, its readout probabilities as [state, reading].

    Returns:
        The passes. After them, each read qubit's first two digits hold its readings' probabilities.
    """
    open_rotations: dict[int, Rotation] = {}
    gates: list[tuple[Channel, list[Rotation]]] = []

    def rotation_on(qubit: int) -> Rotation:
        return open_rotations.setdefault(qubit, Rotation((qubit,), [_OPENING]))

    for each in maps:
        if isinstance(each, ZRotation):
            rotation_on(*each.qubits).angles.append(each.angle)
            rotation_on(*each.qubits).matrices.append(np.eye(4))
        elif len(each.qubits) == 1:
            matrices = rotation_on(each.qubits[0]).matrices
            matrices[-1] = cleaned(each.matrix @ matrices[-1])
        else:
            gates.append((each, list(map(rotation_on, each.qubits))))
            open_rotations |= {qubit: Rotation((qubit,), [np.eye(4)]) for qubit in each.qubits}
    for qubit in {*open_rotations, *readouts}:
        matrices = rotation_on(qubit).matrices
        matrices[-1] = matrices[-1] * np.array([1, qubit in readouts, 0, 0])[:, None]
    last_gates = {qubit: gate for gate, _ in gates for qubit in gate.qubits}
    passes: list[Pass] = []
    for gate, before in gates:
        after = {
            qubit: open_rotations.pop(qubit) for qubit, last in last_gates.items() if last is gate
        }
        matrix = gate.matrix @ _side_by_side(list(map(_fixed_part, before)))
        if after:
            matrix = _side_by_side([_fixed_part(after.get(q)) for q in gate.qubits]) @ matrix
        passes += [rotation for rotation in before if rotation.angles]
        passes.append(Channel(gate.qubits, cleaned(matrix)))
        passes += [rotation for rotation in after.values() if rotation.angles]
    passes += [t if t.angles else Channel(t.qubits, t.matrices[0]) for t in open_rotations.values()]
    ends = {qubit: np.pad(flips.T @ _TO_PROBABILITIES, (0, 2)) for qubit, flips in readouts.items()}
    return passes + [Channel((qubit,), matrix) for qubit, matrix in ends.items()]


def _fixed_part(rotation: Rotation | None) -> Array:
    return np.eye(4) if rotation is None or rotation.angles else rotation.matrices[0]


def _widened(channel: Channel, qubits: tuple[int, ...]) -> Array:
    """Return the channel's matrix on `qubits`, which include its own."""
    if channel.qubits == qubits:
        return channel.matrix
    own = [*channel.qubits, *(qubit for qubit in qubits if qubit not in channel.qubits)]
    whole, count = np.kron(np.eye(4 ** (len(own) - len(channel.qubits))), channel.matrix), len(own)
    axes = [own[::-1].index(qubit) for qubit in qubits[::-1]]
    tensor = whole.reshape((4,) * 2 * count).transpose(*axes, *(count + axis for axis in axes))
    return tensor.reshape(whole.shape)


def _density(channel: Channel) -> float:
    """Return the mean number of nonzero entries in a row, which is what a pass costs."""
    return int(np.count_nonzero(channel.matrix)) / len(channel.matrix)


def _joined(earlier: Channel, later: Channel, width: int) -> Channel | None:
    """Join two channels, if one pass on at most `width` qubits is cheaper than both."""
    qubits = tuple(dict.fromkeys((*earlier.qubits, *later.qubits)))
    first, second = _density(earlier), _density(later)
    nested = len(qubits) == max(len(earlier.qubits), len(later.qubits))
    if len(qubits) > width or (not nested and first * second > first + second + _PASS):
        return None
    both = Channel(qubits, cleaned(_widened(later, qubits) @ _widened(earlier, qubits)))
    return both if _density(both) <= first + second + _PASS else None


def merged(passes: Sequence[Pass], width: int) -> list[Pass]:
    """Join neighbouring channels into passes on at most `width` qubits, where that is cheaper.

    A channel that nothing has followed yet may wait for the next one on its qubits.
    """
    kept: dict[int, Pass] = {}
    latest: dict[int, int] = {}
    for place, each in enumerate(passes):
        earlier = {latest[qubit] for qubit in each.qubits if qubit in latest}
        for index in sorted(earlier, reverse=True) if len(each.qubits) > 1 else ():
            other = kept[index]
            waits = all(latest[qubit] == index for qubit in other.qubits)
            if not (waits and isinstance(other, Channel) and isinstance(each, Channel)):
                continue
            if both := _joined(other, each, width):
                each = both
                del kept[index]
        kept[place] = each
        latest |= dict.fromkeys(each.qubits, place)
    return list(kept.values())


def with_fixed_tail(passes: Sequence[Pass]) -> list[Pass]:
    """Move to the end all passes that no varying angle comes after on their qubits."""
    head, tail, blocked = list[Pass](), list[Pass](), set[int]()
    for each in reversed(passes):
        if isinstance(each, Rotation) or blocked.intersection(each.qubits):
            blocked.update(each.qubits)
            head.append(each)
        else:
            tail.append(each)
    return (tail + head)[::-1]
