"""Aer with depolarising and readout noise, or with a device's noise model."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from qexp.backends.aer_calls import width_of
from qexp.backends.aer_shots import OnAer
from qexp.backends.forms import Pub, fake_device
from qexp.backends.noise import MAX_DENSITY_QUBITS, DeviceNoise, EvenNoise, Noise
from qexp.backends.requests import Request
from qexp.core.arrays import Array
from qexp.core.component import Share

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


@dataclass(kw_only=True, eq=False)
class AerNoisy(OnAer):
    """Shots under a noise model."""

    gate_error: Share
    one_qubit_share: Share
    readout_error: Share
    device: str | None

    @cached_property
    def machine(self) -> Any:
        return fake_device(self.device) if self.device else None

    def idle_keys(self) -> dict[str, str]:
        keys = ("gate_error", "one_qubit_share", "readout_error") if self.device else ()
        return dict.fromkeys(keys, "backend.device brings its own noise")

    @cached_property
    def _noise(self) -> Noise:
        if self.machine is not None:
            return DeviceNoise(self.machine)
        one_qubit = self.gate_error * self.one_qubit_share
        return EvenNoise(one_qubit, self.gate_error, self.readout_error)

    def noise_model(self, circuit: "QuantumCircuit") -> Any:
        return self._noise.model(circuit)

    def counts(self, pub: Pub, shots: int) -> Array:
        """Each distinct row's noisy state is worked out once, and shots are drawn from it."""
        request, noise = Request(*self.runnable(pub), pub.logical.qubits), self._noise
        width = width_of(request.circuit)
        if width > MAX_DENSITY_QUBITS or (2**width > 4 * shots and not pub.recurs):
            return super().counts(pub, shots)
        if not pub.recurs:
            return self.rng.multinomial(shots, noise.chances(request.circuit, request.values))
        chances = self.recalled(request, lambda circuit, new, _: noise.chances(circuit, new))
        return self.rng.multinomial(shots, chances)
