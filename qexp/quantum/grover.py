"""Amplitude amplification of one action among any number, stopping short of certainty."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from qexp.core.arrays import Array

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


def _marked_chance(actions: int, phase: Array, iterations: int) -> Array:
    """The state stays in the plane of the marked action and the even mix of the others."""
    even = np.sqrt([[1 / actions], [1 - 1 / actions]])
    turn = np.exp(1j * np.atleast_1d(phase))
    state = even * np.ones_like(turn)
    for _ in range(iterations):
        state[0] *= turn
        state += (turn - 1) * even * (even * state).sum(axis=0)
    chance: Array = abs(state[0]) ** 2
    return chance


@dataclass(frozen=True)
class GroverSearch:
    """Amplification of one marked action among several."""

    actions: int
    #: By which the oracle and the diffusion turn. Pi gives the textbook iteration.
    phase: float

    @classmethod
    def reaching(cls, actions: int, ceiling: float, iterations: int) -> Self:
        """With the smallest phase that lifts the marked action to `ceiling`, or else with pi."""
        phases = np.linspace(0, np.pi, 10_001)
        chances = _marked_chance(actions, phases, iterations)
        enough = chances >= min(ceiling, chances.max()) - 1e-7
        return cls(actions, float(phases[enough.argmax()]))

    def chances(self, marked: int, iterations: int) -> Array:
        chance = _marked_chance(self.actions, np.array(self.phase), iterations)[0]
        chances = np.full(self.actions, max(0, 1 - chance) / (self.actions - 1))
        chances[marked] = chance
        return chances

    def circuit(self, marked: int, iterations: int) -> "QuantumCircuit":
        """Reading the qubits as a binary number, lowest bit first, gives the action."""
        from qiskit import QuantumCircuit

        spread = self._even_superposition()
        circuit = QuantumCircuit(spread.num_qubits).compose(spread)
        for _ in range(iterations):
            self._turn(circuit, marked)
            circuit.compose(spread.inverse(), inplace=True)
            self._turn(circuit, 0)
            circuit.compose(spread, inplace=True)
        return circuit

    def _even_superposition(self) -> "QuantumCircuit":
        from qiskit import QuantumCircuit, transpile
        from qiskit.circuit.library.data_preparation import UniformSuperpositionGate

        circuit = QuantumCircuit((self.actions - 1).bit_length())
        circuit.append(UniformSuperpositionGate(self.actions, circuit.num_qubits), circuit.qubits)
        return transpile(circuit, basis_gates=["h", "u", "cx"], optimization_level=0)

    def _turn(self, circuit: "QuantumCircuit", reading: int) -> None:
        """Give one basis state the phase."""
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
