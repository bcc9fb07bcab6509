"""How much of the state each pass needs.

A qubit that is not yet opened, or that is traced out, has only its I. One in a basis state, or that
is only to be read, has I and Z. So each qubit's digit runs to 1, 2 or 4, and that is its *extent*.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from qexp.circuits.noisy.fusion import Pass, Rotation
from qexp.core.arrays import Array

#: What working out one angle of a rotation costs, in coefficients.
_WORK_PER_ANGLE = 24


class ShapedPass(NamedTuple):
    """A pass, on qubits that are numbered by their axis, and all extents before and after it."""

    axes: tuple[int, ...]
    before: tuple[int, ...]
    after: tuple[int, ...]
    #: The pass's matrix, cut to those extents.
    matrix: Array
    rotation: Rotation | None = None

    @property
    def size(self) -> int:
        """The number of coefficients in the larger of its two states."""
        return max(math.prod(self.before), math.prod(self.after))

    @property
    def work(self) -> int:
        """Roughly, the number of products that it takes for one row."""
        if self.rotation:
            return self.size + _WORK_PER_ANGLE * len(self.rotation.angles)
        return int(np.count_nonzero(self.matrix)) * math.prod(self.after) // len(self.matrix)

    def transposed(self) -> "ShapedPass":
        return ShapedPass(self.axes, self.after, self.before, self.matrix.T)


def _cut(matrix: Array, after: Sequence[int], before: Sequence[int]) -> Array:
    """Cut a matrix to these extents, and give it an axis for each digit, the highest first."""
    extents = *after[::-1], *before[::-1]
    return matrix.reshape((4,) * len(extents))[tuple(map(slice, extents))]


def _extents(used: Any) -> list[int]:
    """Return the least extents that hold every true entry, with the lowest digit first."""
    return [(1, 2, 4, 4)[digits.max(initial=0)] for digits in used.nonzero()][::-1]


def shaped(passes: Sequence[Pass], read: Sequence[int]) -> list[ShapedPass]:
    """Find the extents around each pass: those that are reached, and that the readings need.

    The qubits that are `read` get the first axes, so that the last state is in their order.
    """
    qubits = dict.fromkeys([*read, *(qubit for each in passes for qubit in each.qubits)])
    axis_of, extents = {qubit: axis for axis, qubit in enumerate(qubits)}, [1] * len(qubits)
    reached = []
    for each in passes:
        axes, matrix = tuple(map(axis_of.__getitem__, each.qubits)), each.matrix
        given = [extents[axis] for axis in axes]
        reached.append((each, axes, matrix, given))
        used = _cut(matrix, [4] * len(axes), given).any(axis=tuple(range(-len(axes), 0)))
        for axis, extent in zip(axes, _extents(used), strict=True):
            extents[axis] = extent
    extents, found = [2 if axis < len(read) else 1 for axis in range(len(qubits))], []
    for each, axes, matrix, given in reversed(reached):
        after, wanted = tuple(extents), [extents[axis] for axis in axes]
        needed = _extents(_cut(matrix, wanted, given).any(axis=tuple(range(len(axes)))))
        for axis, extent in zip(axes, needed, strict=True):
            extents[axis] = extent
        # No channel changes the trace.
        if max(*wanted, *needed) > 1:
            cut = _cut(matrix, wanted, needed).reshape(math.prod(wanted), -1)
            rotation = each if isinstance(each, Rotation) else None
            found.append(ShapedPass(axes, tuple(extents), after, cut, rotation))
    return found[::-1]
