"""Calls to Aer, kept so short that a deadline or a signal is heard between them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from qexp.circuits.from_qiskit import active_qubits
from qexp.core.arrays import Array
from qexp.core.cores import cores
from qexp.core.deadline import check_time
from qexp.core.errors import QexpError

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: In gates times amplitudes, about a second's worth. A limit in time would change the shots.
WORK_PER_CALL = 2**28
#: What it costs, in amplitudes, to set a gate up and to draw a shot.
_GATE_WORK, _SHOT_WORK = 2048, 128
#: Aer counts up from a seed for rows and shots, so the next call starts far away.
_SEED_STRIDE = 2**32


def aer_simulator(method: str = "automatic", **options: Any) -> Any:
    """Make an AerSimulator that uses this run's cores. Circuits then have Aer's `save_` methods."""
    from qiskit_aer import AerSimulator

    return AerSimulator(method=method, max_parallel_threads=cores(), **options)


def width_of(circuit: "QuantumCircuit") -> int:
    """Count the qubits that Aer simulates. On a device, most qubits are idle."""
    return len(active_qubits(circuit))


def work_of(circuit: "QuantumCircuit", amplitudes: int) -> int:
    """Estimate the work of one run, for a state of so many amplitudes."""
    return len(circuit.data) * max(amplitudes, _GATE_WORK)


def call_aer(simulator: Any, circuits: list["QuantumCircuit"], **options: Any) -> list[Any]:
    """Run circuits in one call, and return the result data of each experiment."""
    check_time()
    result = simulator.run(circuits, **options).result()
    if not result.success:
        raise QexpError(f"Aer could not run the circuits: {result.status}")
    return [each.data for each in result.results]


def _on_rows(simulator: Any, circuit: "QuantumCircuit", rows: Array, **options: Any) -> list[Any]:
    if not circuit.num_parameters:
        return call_aer(simulator, [circuit] * len(rows), **options)
    binds = dict(zip(circuit.parameters, rows.T.tolist(), strict=True))
    return call_aer(simulator, [circuit], parameter_binds=[binds], **options)


def cuts(count: int, work_of_each: int, most: int = WORK_PER_CALL) -> Iterator[slice]:
    """Cut so many items into slices of at most `most`, each of which is one call's work."""
    size = max(1, min(most, WORK_PER_CALL // max(1, work_of_each)))
    return (slice(first, min(count, first + size)) for first in range(0, count, size))


def probabilities_on_aer(
    simulator: Any, circuit: "QuantumCircuit", values: Array, qubits: list[int]
) -> Array:
    """Return the probabilities [row, reading] of `qubits`, for each row of parameter values."""
    saving = circuit.copy()
    saving.save_probabilities(qubits)
    return np.array([result.probabilities for result in run_on_aer(simulator, saving, values)])


def run_on_aer(simulator: Any, circuit: "QuantumCircuit", values: Array) -> list[Any]:
    """Return what the circuit saves, for each row of parameter values."""
    base = {"density_matrix": 4, "matrix_product_state": 1}.get(simulator.options.method, 2)
    slices = cuts(len(values), work_of(circuit, base ** width_of(circuit)))
    return [each for rows in slices for each in _on_rows(simulator, circuit, values[rows], shots=1)]


def shots_on_aer(
    simulator: Any, circuit: "QuantumCircuit", values: Array, shots: int, seed: int, **options: Any
) -> Array:
    """Take shots of a circuit that has measurements.

    Args:
        simulator: An AerSimulator.
        circuit: The circuit.
        values: Its parameters' values, as [row, parameter].
        shots: The shots for each row.
        seed: The seed of the first call.
        **options: Further options for Aer, such as `noise_model`.

    Returns:
        How often each reading came up, as [row, reading].
    """
    once = work_of(circuit, 2 ** width_of(circuit))
    # Under noise each shot is simulated by itself.
    per_row, per_shot = (0, once + _SHOT_WORK) if "noise_model" in options else (once, _SHOT_WORK)
    counts = np.zeros((len(values), 2**circuit.num_clbits), int)
    for rows in cuts(len(values), per_row + shots * per_shot):
        for some in cuts(shots, per_shot):
            options |= {"shots": some.stop - some.start, "seed_simulator": seed}
            results = _on_rows(simulator, circuit, values[rows], **options)
            seed += _SEED_STRIDE
            for row, result in zip(counts[rows], results, strict=True):
                for reading, count in result.counts.items():
                    row[int(reading, 16)] += count
    return counts
