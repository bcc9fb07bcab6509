"""Aer with a finite number of shots."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from qexp.backends.aer import ones_without_noise, run_on_aer
from qexp.backends.sampled import SampledGates
from qexp.core.arrays import Array, Data
from qexp.core.cores import cores

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


@dataclass(kw_only=True, eq=False)
class AerShots(SampledGates):
    """Shots of a perfect circuit."""

    is_perfect: ClassVar[bool] = True

    def noise(self) -> Data:
        """Options for the simulator."""
        return {}

    @cached_property
    def _simulator(self) -> Any:
        from qiskit_aer import AerSimulator

        return AerSimulator(
            max_parallel_threads=cores(), max_parallel_experiments=0, **self.noise()
        )

    def counts(self, circuit: "QuantumCircuit", values: Array) -> Array:
        # A fixed seed would repeat its shots in every call.
        seed = int(self.rng.integers(2**62))
        results = run_on_aer(
            self._simulator, circuit, values, shots=self.shots, seed_simulator=seed
        )
        counts = np.zeros((len(values), 2**circuit.num_clbits))
        for row, result in zip(counts, results, strict=True):
            for reading, count in result.counts.items():
                row[int(reading, 16)] = count
        return counts

    def ones_on_basis_states(
        self, circuit: "QuantumCircuit", values: Array, qubits: list[int]
    ) -> Array:
        if not self.is_perfect:
            return super().ones_on_basis_states(circuit, values, qubits)
        self.transpiled(circuit, values, qubits)
        # Without noise, every shot of such a circuit reads the same.
        ones = self.recalled(circuit, values, lambda new: ones_without_noise(circuit, new, qubits))
        return self.booked(ones.round() * self.shots)
