"""Values and gradients from running a circuit, which is all that a device can do."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from qexp.backends.base import GateBackend, Request
from qexp.core.arrays import Array
from qexp.variational.ansatz import Ansatz

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: Gives [row, observable] for rows of a circuit's angles.
Measure = Callable[[Array], Array]
#: Bounds the angles that one job is given, and the chances that it returns.
NUMBERS_PER_JOB = 2**22


def _in_jobs(rows: int, numbers_each: int, job: Callable[[Array], Array]) -> Array:
    jobs = -(-rows // max(1, NUMBERS_PER_JOB // numbers_each))
    return np.concatenate([job(some) for some in np.array_split(np.arange(rows), jobs)])


def measured(
    backend: GateBackend, circuit: "QuantumCircuit", ansatz: Ansatz, values: Array, ideal: Measure
) -> Array:
    """The observables all commute, so one reading of the qubits serves them all."""

    def job(rows: Array) -> Array:
        request = Request(circuit, values[rows], list(range(ansatz.qubits)))
        if backend.only_counts(request):
            return ideal(request.values)
        expectations: Array = backend.measure(*request) @ ansatz.eigenvalues.T
        return expectations

    return _in_jobs(len(values), max(values.shape[1], 2**ansatz.qubits), job)


def _differences(measure: Measure, values: Array, slopes: Array, steps: Array) -> Array:
    """[row, step]: the loss a step ahead, less the loss a step behind."""
    ends = values[:, None, None] + steps[:, :, None] * [[1], [-1]]
    results = measure(ends.reshape(-1, values.shape[1])).reshape(*ends.shape[:3], -1)
    differences: Array = np.einsum("rso,ro->rs", results[:, :, 0] - results[:, :, 1], slopes)
    return differences


def by_shift(measure: Measure, values: Array, slopes: Array, count: int) -> Array:
    """The exact slopes in the first `count` angles of each row, from two circuits for each."""

    def job(which: Array) -> Array:
        rows, angles = np.divmod(which, count)
        steps = np.pi / 2 * (angles[:, None, None] == np.arange(values.shape[1]))
        return _differences(measure, values[rows], slopes[rows], steps) / 2

    return _in_jobs(len(values) * count, 2 * values.shape[1], job).reshape(len(values), count)


def by_spsa(
    measure: Measure,
    values: Array,
    slopes: Array,
    count: int,
    step: float,
    rng: np.random.Generator,
) -> Array:
    """An estimate of the same, from two circuits per row that move all of those angles at once.

    Each row has a direction of its own, so that the errors average out over a batch.
    """
    signs = rng.choice([-1.0, 1.0], values.shape) * (np.arange(values.shape[1]) < count)
    differences = _differences(measure, values, slopes, step * signs[:, None])
    estimate: Array = differences * signs[:, :count] / (2 * step)
    return estimate
