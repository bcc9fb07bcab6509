"""Aer with depolarising and readout noise, or with a device's noise model."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from qexp.backends.aer import run_on_aer
from qexp.backends.aer_shots import AerShots
from qexp.backends.base import ones_in
from qexp.backends.sampled import BASIS, fake_device
from qexp.core.arrays import Array, Data
from qexp.core.component import Share

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: Up to here, one density matrix costs less than the shots of a few decisions.
MAX_DENSITY_QUBITS = 12


@dataclass(kw_only=True, eq=False)
class AerNoisy(AerShots):
    """Shots under a noise model."""

    gate_error: Share
    one_qubit_share: Share
    readout_error: Share
    device: str | None
    is_perfect: ClassVar[bool] = False

    @cached_property
    def machine(self) -> Any:
        return fake_device(self.device) if self.device else None

    def idle_keys(self) -> dict[str, str]:
        keys = ("gate_error", "one_qubit_share", "readout_error") if self.device else ()
        return dict.fromkeys(keys, "backend.device brings its own noise")

    def noise(self) -> Data:
        from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error

        if self.machine is not None:
            return {"noise_model": NoiseModel.from_backend(self.machine)}
        model, flip = NoiseModel(BASIS), self.readout_error
        one_qubit = depolarizing_error(self.gate_error * self.one_qubit_share, 1)
        model.add_all_qubit_quantum_error(one_qubit, ["sx", "x"])
        model.add_all_qubit_quantum_error(depolarizing_error(self.gate_error, 2), ["cx"])
        model.add_all_qubit_readout_error(ReadoutError([[1 - flip, flip], [flip, 1 - flip]]))
        return {"noise_model": model}

    def ones_on_basis_states(
        self, circuit: "QuantumCircuit", values: Array, qubits: list[int]
    ) -> Array:
        """Each distinct input's noisy state is worked out once, and new shots are drawn from it."""
        if self.device or circuit.num_qubits > MAX_DENSITY_QUBITS:
            return super().ones_on_basis_states(circuit, values, qubits)
        chances = self.recalled(circuit, values, lambda new: self._chances(circuit, new, qubits))
        return ones_in(self.booked(self.rng.multinomial(self.shots, chances)))

    def _chances(self, circuit: "QuantumCircuit", values: Array, qubits: list[int]) -> Array:
        from qiskit_aer.library import SaveProbabilities

        measured, values = self.transpiled(circuit, values, qubits)
        saving = measured.remove_final_measurements(inplace=False)
        saving.append(SaveProbabilities(len(qubits)), qubits)
        results = run_on_aer(self._simulator, saving, values, shots=1, method="density_matrix")
        chances = np.array([result.probabilities for result in results]).clip(0)
        for bit in range(len(qubits)):
            misread = chances[:, np.arange(chances.shape[1]) ^ 1 << bit]
            chances += self.readout_error * (misread - chances)
        normalized: Array = chances / chances.sum(axis=1, keepdims=True)
        return normalized
