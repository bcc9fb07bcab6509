"""Amplitude amplification, in closed form and as circuits.

The general form follows Brassard, Høyer, Mosca and Tapp, "Quantum amplitude amplification and
estimation", 2002. In `GroverSearch`, the oracle and the diffusion shift the phase by an angle that
need not be pi, as in Long, "Grover algorithm with zero theoretical failure rate", 2001.
"""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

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


def _marked_probability(actions: int, phases: Array, iterations: int) -> Array:
    """Return the probability of reading the marked action, for each phase.

    The state stays in the plane of the marked action and the uniform superposition of the others.
    """
    uniform = np.sqrt([[1 / actions], [1 - 1 / actions]])
    shift = np.exp(1j * phases)
    state = uniform * np.ones_like(shift)
    for _ in range(iterations):
        state[0] *= shift
        state += (shift - 1) * uniform * (uniform * state).sum(axis=0)
    probability: Array = abs(state[0]) ** 2
    return probability


@dataclass(frozen=True)
class GroverSearch:
    """The searches that amplify one marked action, by up to `max_iterations` Grover iterations."""

    actions: int
    #: The phase shift of the oracle and of the diffusion. Pi gives the textbook iteration.
    phase: float
    max_iterations: int
    #: Each circuit is built once, since backends know a recurring circuit by its identity.
    _circuits: dict[tuple[int, int], "QuantumCircuit"] = field(default_factory=dict)

    @classmethod
    def reaching(cls, actions: int, ceiling: float, max_iterations: int) -> Self:
        """Choose the smallest phase that lifts the marked action's probability to `ceiling`.

        Args:
            actions: The number of actions.
            ceiling: The probability to reach. If no phase does, the closest one is taken.
            max_iterations: The number of iterations after which it is reached.

        Returns:
            The searches with that phase.
        """
        phases = np.linspace(0, np.pi, 10_001)
        reached = _marked_probability(actions, phases, max_iterations)
        enough = reached >= min(ceiling, reached.max()) - 1e-7
        return cls(actions, float(phases[enough.argmax()]), max_iterations)

    def probabilities(self, marked: int, iterations: int) -> Array:
        """Return the probability of reading each action, in closed form."""
        (amplified,) = _marked_probability(self.actions, np.array([self.phase]), iterations)
        probabilities = np.full(self.actions, max(0, 1 - amplified) / (self.actions - 1))
        probabilities[marked] = amplified
        return probabilities

    def circuit(self, marked: int, iterations: int) -> "QuantumCircuit":
        """Return the circuit whose reading, with qubit 0 as the lowest bit, is the action."""
        if (marked, iterations) not in self._circuits:
            preparation = self._uniform_superposition()
            circuit = preparation.copy()
            for _ in range(iterations):
                # The oracle comes first, and the other three lines are the diffusion.
                self._shift_phase(circuit, marked)
                circuit.compose(preparation.inverse(), inplace=True)
                self._shift_phase(circuit, 0)
                circuit.compose(preparation, inplace=True)
            self._circuits[marked, iterations] = circuit
        return self._circuits[marked, iterations]

    def _uniform_superposition(self) -> "QuantumCircuit":
        from qiskit import QuantumCircuit, transpile
        from qiskit.circuit.library.data_preparation import UniformSuperpositionGate

        circuit = QuantumCircuit((self.actions - 1).bit_length())
        circuit.append(UniformSuperpositionGate(self.actions, circuit.num_qubits), circuit.qubits)
        return transpile(circuit, basis_gates=["h", "u", "cx"], optimization_level=0)

    def _shift_phase(self, circuit: "QuantumCircuit", reading: int) -> None:
        """Append the gates that shift the phase of one basis state."""
        *controls, last = range(circuit.num_qubits)
        zeros = [qubit for qubit in range(circuit.num_qubits) if not reading >> qubit & 1]
        for qubit in zeros:
            circuit.x(qubit)
        if controls:
            circuit.mcp(self.phase, controls, last)
        else:
            circuit.p(self.phase, last)
        for qubit in zeros:
            circuit.x(qubit)
