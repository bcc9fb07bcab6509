"""The state-vector simulator behind `backend=exact`: batches of one circuit, on all cores."""

from collections.abc import Callable
from functools import partial

import numpy as np

from qexp.core.arrays import Array
from qexp.core.cores import cores, on_all_cores
from qexp.core.deadline import check_time
from qexp.core.lanes import CONSTANT_ROWS, LANES, f32
from qexp.core.simd import WIDTH
from qexp.evaluation.candidates import Program
from qexp.variational import kernels
from qexp.variational.ansatz import ROTATIONS, Ansatz

#: Amplitudes times gates. Less work than this is done before another thread has woken.
WORK_PER_THREAD = 2 * 10**6
#: And this much takes a thread under a second.
WORK_PER_PIECE = 2 * 10**8
#: Threads are left idle rather than pass this, for all their states together.
MAX_BYTES = 10**9


def _floats(array: Array) -> Array:
    return np.ascontiguousarray(array, f32)


class Simulator:
    """`angles` are the trained ones, and `scales` are flat, by upload and term."""

    def __init__(self, ansatz: Ansatz) -> None:
        self.ansatz, self._shape = ansatz, kernels.shape_of(ansatz)
        self._axes = np.array([ROTATIONS.index(name) for name in ansatz.rotations])
        self._gates = (ansatz.layers + 1) * ansatz.qubits
        # Gradients are summed chunk by chunk, so their rounding is the same on any threads.
        self._chunk = WIDTH * max(1, 512 >> ansatz.qubits)

    def _share_out(self, rows: int, passes: int, run: Callable[[tuple[int, int]], None]) -> None:
        per_row = passes * self._gates << self.ansatz.qubits
        worth = rows * per_row // WORK_PER_THREAD
        if worth < 2:
            return run((0, rows))

        def work(chunks: range, part: int, parts: int) -> None:
            own = chunks[part * len(chunks) // parts : (part + 1) * len(chunks) // parts]
            run((own.start * self._chunk, min(own.stop * self._chunk, rows)))

        fitting = MAX_BYTES // (4 * kernels.floats_needed(self._shape, self.ansatz.layers + 3))
        size = cores() * max(1, WORK_PER_PIECE // (per_row * self._chunk))
        every = range(-(-rows // self._chunk))
        for piece in (every[first : first + size] for first in every[::size]):
            check_time()
            on_all_cores(partial(work, piece), max(1, min(worth, len(piece), fitting)))
        return None

    def _values(self, kernel: Callable[..., None], *arguments: Array) -> Array:
        rows = len(arguments[-1])
        values = np.empty((len(self.ansatz.measured), rows + -rows % WIDTH), f32)
        self._share_out(rows, 1, lambda share: kernel(self._shape, *arguments, values, share))
        return values[:, :rows].T

    def expectations(self, angles: Array, scales: Array, inputs: Array) -> Array:
        """[row, observable]."""
        trained = kernels.fused(_floats(angles), self._axes)
        return self._values(kernels.evaluate, trained, _floats(scales), _floats(inputs))

    def expectations_at(self, values: Array) -> Array:
        """The same for rows of values for the parameters of `ansatz.circuit()`."""
        return self._values(kernels.evaluate_each, self._axes, _floats(values))

    def _sums(self, angles: Array, scales: Array, inputs: Array, slopes: Array) -> list[Array]:
        chunks, rows = -(-len(inputs) // self._chunk), (_floats(inputs), _floats(slopes))
        sums = (
            np.zeros((chunks, 3 * self._gates * WIDTH), f32),
            np.zeros((chunks, len(scales)), f32),
        )
        given = self._shape, kernels.fused(angles, self._axes), _floats(scales), rows, sums
        self._share_out(
            len(inputs), 3, lambda share: kernels.differentiate(*given, self._chunk, share)
        )
        return [sums[0].sum(axis=0).reshape(self._gates, 3, WIDTH), sums[1].sum(axis=0)]

    def gradient(
        self, angles: Array, scales: Array, inputs: Array, slopes: Array
    ) -> tuple[Array, Array]:
        """In the angles and in the scales, for a loss with these `slopes` in the expectations."""
        angles = _floats(angles)
        torques, in_scales = self._sums(angles, scales, inputs, slopes)
        summed = torques.sum(axis=2, keepdims=True)
        return kernels.angle_slopes(angles, self._axes, summed)[:, 0], in_scales

    def gradient_variance(self, angles: Array, scales: Array, inputs: Array) -> float:
        """Of the first observable's slopes, over all trained angles and `WIDTH` rows of inputs."""
        angles, first = _floats(angles), np.eye(len(self.ansatz.measured))[[0] * WIDTH]
        torques = self._sums(angles, scales, inputs, first)[0]
        return float(kernels.angle_slopes(angles, self._axes, torques).var())

    def program(self, angles: Array, scales: Array, scaling: Array, weights: Array) -> Program:
        """For a row of each per candidate. `weights` is [candidate, observable or bias, output]."""
        count, _, outputs = weights.shape
        trained = kernels.fused(_floats(angles).ravel(), self._axes)
        parts = trained, scales, np.tile(scaling, count), weights
        reals = np.hstack([np.reshape(part, (count, -1)) for part in parts])
        rows = -(-kernels.floats_needed(self._shape, 2) // LANES)
        shape = np.append(self._shape, [rows, outputs])
        return Program.of_weights(
            kernels.compiled_act(), shape, reals, CONSTANT_ROWS + rows + outputs, outputs
        )
