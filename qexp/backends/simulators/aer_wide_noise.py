"""Noisy shots of a wide circuit on Aer, whose qubits `aer_line.py` may renumber."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from qexp.backends.simulators.aer_calls import aer_simulator, readings_on_aer
from qexp.backends.simulators.noise import Noise
from qexp.backends.transpiled.forms import measured_qubits
from qexp.circuits.from_qiskit import qubit_indices
from qexp.core.arrays import Array

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


def wide_readings(
    noise: Noise, circuit: "QuantumCircuit", values: Array, shots: int, seed: int
) -> list[Counter[int]]:
    """Return, for each row of a transpiled circuit's values, how often each reading came up."""
    # A noise model goes by the qubits' numbers, so the errors are written into the circuit.
    noisy, rng = circuit.copy_empty_like(), np.random.default_rng(seed)
    for gate in noise.for_aer(circuit).data:
        error = noise.error(gate.label or gate.name, qubit_indices(circuit, gate))
        steps: list[Any] = [(gate,)] if error is None else [(gate,), (error, gate.qubits)]
        for step in reversed(steps) if gate.name == "measure" else steps:
            noisy.append(*step, copy=False)
    # Aer's own readout errors end the process if there are more than 64 bits.
    to_one = [noise.readout(qubit)[:, 1] for qubit in measured_qubits(circuit)]

    def misread(state: int) -> int:
        ones = (rng.random() < each[state >> bit & 1] for bit, each in enumerate(to_one))
        return sum(1 << bit for bit, is_one in enumerate(ones) if is_one)

    rows = readings_on_aer(aer_simulator(), noisy, values, shots, seed, noise_model=None)
    return [Counter(map(misread, row.elements())) for row in rows]
