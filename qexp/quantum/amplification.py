"""Amplitude amplification of any marked readings, from any probabilities.

It follows Brassard, Høyer, Mosca and Tapp, "Quantum amplitude amplification and estimation", 2002.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from qexp.core.arrays import Array

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: A circuit's gates grow with the number of readings, since it prepares each one's amplitude.
MAX_SEQUENCES = 256


def amplified_probability(probability: float, iterations: int) -> float:
    """Return what Grover iterations make of the probability that a reading is marked."""
    return math.sin((2 * iterations + 1) * math.asin(math.sqrt(min(probability, 1)))) ** 2


def renormalized(probabilities: Array, count: int) -> Array:
    """Return the distribution over the first `count` readings, since noise can give others too.

    Where all shots gave other readings, it is uniform.
    """
    valid: Array = probabilities[:count].clip(0).astype(float) + 1e-300
    return valid / float(valid.sum())


def amplifying_circuit(probabilities: Array, marked: Array, iterations: int) -> "QuantumCircuit":
    """Build the circuit that prepares a distribution and amplifies some of its readings.

    Args:
        probabilities: The probability of each reading before amplification.
        marked: Whether the oracle marks each reading.
        iterations: The number of Grover iterations.

    Returns:
        A circuit whose reading, with qubit 0 as the lowest bit, is an index into `probabilities`.
    """
    from qiskit import QuantumCircuit, transpile
    from qiskit.circuit.library import DiagonalGate, UCRYGate

    qubits = max(1, (len(probabilities) - 1).bit_length())
    padding = 0, 2**qubits - len(probabilities)
    probabilities, marked = np.pad(probabilities, padding), np.pad(marked, padding)
    preparation, iteration = QuantumCircuit(qubits), QuantumCircuit(qubits)
    for qubit in reversed(range(qubits)):
        # These are the amplitudes of this qubit's 0 and 1, for each reading of the higher qubits.
        zero, one = np.sqrt(probabilities.reshape(-1, 2, 2**qubit).sum(axis=2)).T
        preparation.append(UCRYGate((2 * np.arctan2(one, zero)).tolist()), range(qubit, qubits))
    iteration.append(DiagonalGate(np.where(marked, -1, 1).tolist()), range(qubits))
    iteration.compose(preparation.inverse(), inplace=True)
    iteration.append(DiagonalGate([1] + [-1] * (2**qubits - 1)), range(qubits))
    iteration.compose(preparation, inplace=True)
    circuit, step = (
        transpile(each, basis_gates=["u", "cx"], optimization_level=0)
        for each in (preparation, iteration)
    )
    for _ in range(iterations):
        circuit.compose(step, inplace=True)
    return circuit
