"""Two backends: one for circuits and one for spins."""

import numpy as np
from dwave.samplers import TreeDecompositionSampler
from qiskit.quantum_info import Statevector

from qexp.extend import Annealer, GateBackend


class Statevectors(GateBackend):
    def measure(self, circuit, values, qubits):
        self.cost.circuits += len(values)
        states = (Statevector(circuit.assign_parameters(row)) for row in values)
        return np.array([state.probabilities(qubits) for state in states])


class TreeSampler(Annealer):
    def sample(self, model, beta):
        seed = int(self.rng.integers(2**31))
        return TreeDecompositionSampler().sample(
            model.to_bqm(), num_reads=self.reads, beta=beta, marginals=False, seed=seed
        )
