"""The simulator of noisy circuits: batches of one circuit, on all cores."""

import math
import threading
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from qexp.circuits import rotations
from qexp.circuits.blocks import floats, in_parts, refuse_nan
from qexp.circuits.kernels import aligned
from qexp.circuits.noisy import kernels, layout
from qexp.circuits.noisy.channels import Channel, ZRotation, cleaned
from qexp.circuits.noisy.fusion import merged, passes_of, with_fixed_tail
from qexp.circuits.noisy.passes import run_steps
from qexp.circuits.noisy.schedule import Schedule
from qexp.circuits.noisy.shapes import ShapedPass, shaped
from qexp.circuits.plan import FLOATS, REGISTERS
from qexp.circuits.registers import Registers
from qexp.core.arrays import Array
from qexp.core.deadline import check_time
from qexp.core.errors import InputError
from qexp.core.gradients import Gradient
from qexp.core.simd import WIDTH

#: The most qubits that are simulated at a time. A state of sixteen rows then takes 64 MB.
MAX_QUBITS = 10
#: The limit for all cores' workspaces together.
MAX_BYTES = 3 * 2**29
#: The most qubits of one pass, and the most entries of a tail that is folded into one matrix.
_WIDEST_PASS, _MAX_FOLDED = 4, 2**21

_own = threading.local()


class TooWide(InputError):
    """A noisy state would need more than `MAX_QUBITS` qubits at a time."""


def _workspace(length: int) -> Array:
    """Return this thread's workspace. It is kept, since fresh memory is slow to touch."""
    if len(getattr(_own, "work", ())) < length:
        _own.work = ()
        _own.work = aligned(length)
    work: Array = _own.work
    return work


def _product(channels: Sequence[ShapedPass]) -> Array:
    """Multiply fixed passes into one matrix, by running them on each unit vector."""
    before, after = math.prod(channels[0].before), math.prod(channels[-1].after)
    if after < before:
        return _product([each.transposed() for each in reversed(channels)]).T
    schedule, columns = Schedule(channels, Registers(0, 0).place_of, 0, before * WIDTH), []
    work, result = _workspace(schedule.value_floats), schedule.integers[layout.RESULT]
    for first in range(0, before, WIDTH):
        check_time()
        work[: before * WIDTH] = np.eye(before, WIDTH, -first).ravel()
        run_steps(work, schedule.integers, schedule.numbers, layout.FORWARD, 0)
        columns.append(work[result:][: after * WIDTH].reshape(after, WIDTH).copy())
    return np.hstack(columns)[:, :before]


def _fits(passes: Sequence[ShapedPass]) -> bool:
    return all(each.size <= 4**MAX_QUBITS for each in passes)


def _arranged(maps: Iterable[Channel | ZRotation], readouts: dict[int, Array]) -> list[ShapedPass]:
    """Choose the cheapest passes that fit in memory, or raise TooWide.

    Rules have many fixed gates after their few angles. Such a tail becomes one matrix.
    """
    passes, read = merged(passes_of(maps, readouts), 2), list(readouts)
    ordered = shaped(with_fixed_tail(passes), read)
    cut = max((place + 1 for place, each in enumerate(ordered) if each.rotation), default=0)
    before, after = ordered[cut].before, ordered[-1].after
    entries = math.prod(before) * math.prod(after)
    if _fits(ordered) and entries <= min(_MAX_FOLDED, sum(each.work for each in ordered[cut:]) / 2):
        whole = ShapedPass(
            tuple(range(len(before))), before, after, cleaned(_product(ordered[cut:]))
        )
        return [*ordered[:cut], whole]
    for choice in (merged(passes, _WIDEST_PASS), passes):
        if _fits(found := shaped(choice, read)):
            return found
    width = math.ceil(math.log(max(each.size for each in found), 4) - 1e-9)
    raise TooWide(
        f"As it is wired, the light cone of what this circuit reads needs {width} qubits at a "
        f"time, and backend=density simulates at most {MAX_QUBITS}. Use backend=aer_noisy, or a "
        f"smaller circuit. On a line of CZ, {MAX_QUBITS // 2} layers fit at any width."
    )


class NoisySimulator:
    """Simulates one noisy circuit exactly, on its Pauli coefficients, for many rows at once.

    Args:
        maps: The circuit's gates and errors, from `channels_of`.
        readouts: Each read qubit's readout probabilities [state, reading], in the order of a
            reading's bits.
        weights: The number of weights that the angles depend on.
        inputs: The number of inputs that they depend on.
    """

    def __init__(
        self,
        maps: Iterable[Channel | ZRotation],
        readouts: dict[int, Array],
        weights: int,
        inputs: int,
    ) -> None:
        passes, registers = _arranged(maps, readouts), Registers(weights, inputs)
        for each in passes:
            for angle in each.rotation.angles if each.rotation else ():
                registers.place_of(angle)
        self.plan, self._blank = registers.plan({})
        self._passes, self._registers = passes, registers
        self.block_work = WIDTH * sum(each.work for each in passes)
        self.readings = 1 << len(readouts)

    @cached_property
    def schedule(self) -> Schedule:
        """The steps that the kernels run. It is large, and not needed to compare `block_work`."""
        ones, free = self.plan[[REGISTERS, FLOATS]].tolist()
        schedule = Schedule(self._passes, self._registers.place_of, ones, free)
        del self._passes, self._registers
        return schedule

    def prepared(self, weights: Array) -> tuple[Array, Array]:
        """Work out all that depends on the weights alone: the scalars, and each term's factor."""
        return rotations.prepare(self.plan, self._blank, np.array(weights, float))

    def probabilities(self, weights: Array, inputs: Array, shots: int = 0, seed: int = 0) -> Array:
        """Compute the probability of each reading, or its frequency among some shots.

        Args:
            weights: A number for each weight.
            inputs: The inputs, as [row, input].
            shots: The shots to draw for each row, or 0 for exact probabilities.
            seed: The seed of those shots.

        Returns:
            The probabilities or frequencies, as [row, reading].
        """
        schedule, inputs = self.schedule, floats(inputs)
        circuit = self.plan, self.prepared(weights)[1], schedule.integers, schedule.numbers
        frequencies = np.empty((len(inputs), self.readings), np.float32)

        def run(first: int, end: int) -> bool:
            work = _workspace(schedule.value_floats)
            return kernels.evaluate(work, circuit, inputs, frequencies, (shots, seed), first, end)

        # A draw for one row takes about as long as this many coefficients of a block.
        work = self.block_work + (64 * WIDTH * WIDTH * self.readings if shots else 0)
        refuse_nan(in_parts(len(inputs), work, run, _threads(schedule.value_floats)))
        return frequencies

    def gradient(
        self, weights: Array, inputs: Array, gradients: Array, in_inputs: bool
    ) -> Gradient:
        """Backpropagate a loss's gradients through the noisy circuit.

        Args:
            weights: A number for each weight.
            inputs: The inputs, as [row, input].
            gradients: The loss's gradients in the exact probabilities, as [row, reading].
            in_inputs: Whether the gradient in the inputs is wanted too.

        Returns:
            The gradient in the weights, and in the inputs if that was asked for.
        """
        (scalars, reals), schedule, rows = self.prepared(weights), self.schedule, len(inputs)
        circuit = self.plan, reals, schedule.integers, schedule.numbers
        by_input = np.empty((inputs.shape[1] if in_inputs else 0, rows + -rows % WIDTH), np.float32)
        given = circuit, floats(inputs), floats(gradients), by_input

        def run(first: int, end: int) -> Array:
            return kernels.differentiate(_workspace(schedule.floats), *given, first, end)

        parts = in_parts(rows, 3 * self.block_work, run, _threads(schedule.floats))
        sums = np.sum(parts, 0).reshape(-1, WIDTH).sum(axis=1, dtype=float)
        by_weight = rotations.weight_gradient(self.plan, scalars, sums)
        return Gradient(by_weight, by_input[:, :rows].T if in_inputs else None)


def _threads(length: int) -> int:
    """Return how many workspaces of this length fit in memory at once."""
    return max(1, MAX_BYTES // (4 * length))
