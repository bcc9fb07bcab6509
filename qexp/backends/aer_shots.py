"""Aer with a finite number of shots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from qexp.backends.aer import ones_without_noise
from qexp.backends.requests import Request
from qexp.backends.simulators.aer_calls import shots_on_aer
from qexp.backends.transpiled.forms import Pub
from qexp.backends.transpiled.sampled import SampledGates
from qexp.core.arrays import Array
from qexp.core.cores import cores

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


@dataclass(kw_only=True, eq=False)
class OnAer(SampledGates):
    """Shots from Aer."""

    def with_noise(self, circuit: "QuantumCircuit") -> tuple["QuantumCircuit", Any]:
        """What Aer is given for a transpiled circuit, and its NoiseModel or None."""
        return circuit, None

    @cached_property
    def _simulator(self) -> Any:
        from qiskit_aer import AerSimulator

        return AerSimulator(max_parallel_threads=cores(), max_parallel_experiments=0)

    def job(self, pubs: list[Pub], shots: int) -> list[Array]:
        return [self.counts(pub, shots) for pub in pubs]

    def counts(self, pub: Pub, shots: int) -> Array:
        circuit, values = self.runnable(pub)
        circuit, noise = self.with_noise(circuit)
        # A fixed seed would repeat its shots in every call.
        seed = int(self.rng.integers(2**62))
        return shots_on_aer(self._simulator, circuit, values, shots, seed, noise)


@dataclass(kw_only=True, eq=False)
class AerShots(OnAer):
    """Shots of a perfect circuit."""

    def keys_without_effect(self) -> dict[str, str]:
        return {"mitigation": "backend=aer_shots has no errors to mitigate"}

    def ones_on_basis_states(self, requests: Sequence[Request]) -> list[Array]:
        """Without noise, every shot of such a circuit reads the same."""
        for request in requests:
            self._latest = self.logical(request)
            self.book(len(request.values), self.shots)
        return [self.recalled(request, ones_without_noise).round() for request in requests]
