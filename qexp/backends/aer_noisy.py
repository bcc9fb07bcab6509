"""Aer with shots and noise."""

from qexp.backends.aer_shots import OnAer
from qexp.backends.requests import Request
from qexp.backends.simulators.aer_calls import counted, width_of
from qexp.backends.simulators.aer_wide_noise import wide_readings
from qexp.backends.simulators.noise import MAX_DENSITY_QUBITS
from qexp.backends.simulators.with_noise import WithNoise
from qexp.backends.transpiled.forms import Pub
from qexp.circuits.circuit import MAX_STATE_QUBITS
from qexp.core.arrays import Array
from qexp.core.component import configurable


@configurable
class AerNoisy(WithNoise, OnAer):
    """A backend that takes shots on Aer under a noise model."""

    def counts(self, pub: Pub, shots: int) -> Array:
        """Draw the shots from each distinct row's density matrix, where that is the quicker way."""
        (circuit, values), noise = self.runnable(pub), self.noise
        width = width_of(circuit)
        if width > MAX_STATE_QUBITS or "groups" in circuit.metadata:
            return counted(circuit, wide_readings(noise, circuit, values, shots, self.new_seed()))
        if width > MAX_DENSITY_QUBITS or (2**width > 4 * shots and not pub.recurs):
            return noise.counts(self._simulator, circuit, values, shots, self.new_seed())
        if pub.recurs:
            request = Request(circuit, values, pub.logical.qubits)
            probabilities = self.recalled(
                request, lambda _, new, __: noise.probabilities(circuit, new)
            )
        else:
            probabilities = noise.probabilities(circuit, values)
        return self.rng.multinomial(shots, probabilities)
