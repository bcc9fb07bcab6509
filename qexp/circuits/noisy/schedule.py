"""Lays a noisy circuit's passes out as the schedule that the kernels run (see `layout.py`)."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from qexp.circuits.expressions import Expression
from qexp.circuits.noisy import layout
from qexp.circuits.noisy.layout import CHANNEL, ROTATION, ROTATION_BACK
from qexp.circuits.noisy.shapes import ShapedPass
from qexp.core.arrays import Array
from qexp.core.simd import WIDTH

#: A gradient that would keep more than this on one core works some states out again.
MAX_KEPT_BYTES = 2**28
#: Keeps states, whose lengths are powers of two, out of the same cache sets.
_STAGGER = 21 * WIDTH


def _offsets(extents: Sequence[int], axes: Sequence[int]) -> Array:
    """Return the offset of each setting of these axes' digits, the first being the lowest."""
    offsets = np.zeros(1, np.int64)
    for axis in axes:
        own = np.arange(extents[axis]) * WIDTH * math.prod(extents[:axis])
        offsets = np.add.outer(own, offsets).ravel()
    return offsets


class Schedule:
    """The `integers` and `numbers` that run some passes forward, and backward for a gradient.

    Args:
        passes: The passes, in order.
        place_of: Gives the place of the lane register that holds an angle.
        start: The place of the first state.
        free: The place from which on the workspace is the schedule's own.
    """

    def __init__(
        self,
        passes: Sequence[ShapedPass],
        place_of: Callable[[Expression], int],
        start: int,
        free: int,
    ) -> None:
        self._passes, self._place_of = passes, place_of
        self._integers, self._numbers = [np.zeros(layout.HEADER, np.int64)], list[Array]()
        self._length, self._count = layout.HEADER, 0
        self._bases: dict[object, tuple[int, int]] = {}
        self._records = list(map(self._record, passes))
        memo = max((len(each.rotation.angles) for each in passes if each.rotation), default=0)
        self._state = WIDTH * max(each.size for each in passes) + _STAGGER
        first = free + memo * layout.MEMO_FLOATS
        self._spares = [first + index * self._state for index in range(3)]
        self._steps: list[tuple[int, ...]] = []
        result = self._advance(0, len(passes), start, None, busy=self._spares[2])
        forward = len(self._steps)
        #: The workspace's length for values, and for gradients.
        self.value_floats, self.floats = self._spares[2], self._go_back(start)
        steps = self._add(np.array(self._steps).ravel())
        ends = [steps + count * layout.STEP for count in (0, forward, len(self._steps))]
        self._integers[0][:] = *ends, math.prod(passes[-1].after), result, self._spares[0], free
        self.integers = np.concatenate(self._integers, dtype=np.int64)
        self.numbers = np.concatenate(self._numbers, dtype=np.float32)
        del self._integers, self._numbers, self._passes

    def _add(self, integers: Array) -> int:
        """Append some integers, and return where they begin."""
        self._integers.append(integers)
        self._length += len(integers)
        return self._length - len(integers)

    def _add_record(self, numbers: Array, *integers: Sequence[int] | Array) -> int:
        self._numbers.append(numbers)
        self._count += len(numbers)
        return self._add(np.concatenate([[self._count - len(numbers)], *integers], dtype=np.int64))

    def _record(self, each: ShapedPass) -> int:
        if each.rotation is None:
            return self._channel_record(each)
        (axis,), rotation, extents = each.axes, each.rotation, each.before
        around = WIDTH * math.prod(extents[:axis]), math.prod(extents[axis + 1 :])
        unital = each.matrix.shape == (4, 4) and not each.matrix[1:, 0].any()
        shape = extents[axis], each.after[axis], *around, unital, len(rotation.angles)
        places = list(map(self._place_of, rotation.angles))
        return self._add_record(np.array(rotation.matrices)[:, 1:].ravel(), shape, places)

    def _channel_record(self, channel: ShapedPass) -> int:
        if (key := (channel.before, channel.after, frozenset(channel.axes))) not in self._bases:
            others = [axis for axis in range(len(channel.before)) if axis not in channel.axes]
            pairs = np.column_stack(
                [_offsets(channel.before, others), _offsets(channel.after, others)]
            )
            self._bases[key] = (first := self._add(pairs.ravel())), first + pairs.size
        used = channel.matrix != 0
        used[:, 0] |= ~used.any(axis=1)
        rows, columns = used.nonzero()
        targets = _offsets(channel.after, channel.axes)[rows]
        # Each row's first entry comes first, and then no sum has to wait for the one before it.
        order = np.lexsort([targets, np.arange(len(rows)) - np.searchsorted(rows, rows)])
        pairs = np.column_stack([_offsets(channel.before, channel.axes)[columns], targets])[order]
        counts = *self._bases[key], len(used), len(rows)
        return self._add_record(channel.matrix[rows, columns][order], counts, pairs.ravel())

    def _place_after(self, each: ShapedPass, source: int, busy: int | None = None) -> int:
        """Choose where a pass writes: in place if it can, and else in a spare state."""
        if each.rotation and each.before == each.after and source in self._spares:
            return source
        return next(spare for spare in self._spares if spare not in (source, busy))

    def _advance(self, first: int, end: int, source: int, target: int | None, busy: int) -> int:
        """Add the steps of a range of passes, and return the place of their result."""
        for place in range(first, end):
            each = self._passes[place]
            own = target if target and place == end - 1 else self._place_after(each, source, busy)
            self._steps.append(
                (ROTATION if each.rotation else CHANNEL, self._records[place], source, own, 0)
            )
            source = own
        return source

    def _go_back(self, start: int) -> int:
        """Add the steps of a gradient, and return the workspace's length.

        Channels cannot be undone, so each rotation needs the state that went into it. Where those
        do not all fit, the one in the middle is kept, and each half is dealt with in the same way.
        This is the checkpointing of Griewank, "Achieving logarithmic growth of temporal and spatial
        complexity in reverse automatic differentiation", 1992.
        """
        rotations = [place for place, each in enumerate(self._passes) if each.rotation]
        first_slot = self._spares[2] + self._state
        slots = min(
            len(rotations), max(MAX_KEPT_BYTES // 4 // self._state, len(rotations).bit_length() + 1)
        )
        adjoint, reached = self._spares[0], len(self._passes)
        # Each has a range of rotations, the place of its first state, and the slots in use.
        ranges = []
        if rotations:
            ranges.append(
                (0, len(rotations), self._advance(0, rotations[0], start, first_slot, adjoint), 1)
            )
        while ranges:
            first, end, source, used = ranges.pop()
            if end - first > 1:
                cut = first + 1 if end - first - 1 <= slots - used else (first + end) // 2
                slot = first_slot + used * self._state
                self._advance(rotations[first], rotations[cut], source, slot, busy=adjoint)
                ranges += [(first, cut, source, used), (cut, end, slot, used + 1)]
                continue
            for place in range(reached - 1, rotations[first] - 1, -1):
                each = self._passes[place]
                record = self._records[place] if each.rotation else self._record(each.transposed())
                target = self._place_after(each, adjoint)
                self._steps.append(
                    (ROTATION_BACK if each.rotation else CHANNEL, record, adjoint, target, source)
                )
                adjoint = target
            reached = rotations[first]
        return first_slot + slots * self._state
