"""The backend of qexp's own simulator of noise."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from qexp.backends.base import ones_in
from qexp.backends.estimators import Estimator
from qexp.backends.requests import Request
from qexp.backends.simulators.density_estimator import DensityEstimator
from qexp.backends.simulators.density_reader import ExactNoise, NoisyCircuit, Reader
from qexp.backends.transpiled.forms import Logical
from qexp.circuits.noisy import program as compiled
from qexp.circuits.noisy.simulator import MAX_QUBITS
from qexp.circuits.simulator import Simulator
from qexp.core.arrays import Array
from qexp.core.component import configurable
from qexp.core.deadline import check_time
from qexp.core.program import Program

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

#: The limits for the circuits that are kept ready, such as those of a search's candidates.
_MAX_KEPT_BYTES, _MAX_KEPT = 2**28, 4096
_NO_WEIGHTS = np.empty(0)


@configurable
class Density(ExactNoise):
    """A backend that computes each noisy state exactly, and draws any shots from it."""

    sends_jobs = False
    max_qubits = MAX_QUBITS
    when_too_wide = "backend=aer_noisy, or fewer qubits"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._readers: dict[Logical, Reader] = {}
        self._kept_bytes = 0

    def _reader(self, logical: Logical) -> Reader:
        """Return the circuit made ready for the simulator, which is kept for later calls."""
        if logical not in self._readers:
            check_time()
            if self._kept_bytes > _MAX_KEPT_BYTES or len(self._readers) > _MAX_KEPT:
                self._readers, self._kept_bytes = {}, 0
            self.check_width(logical.circuit.num_qubits)
            self._readers[logical] = Reader(NoisyCircuit(self, logical))
            self._kept_bytes += self._readers[logical].bytes
        self.latest = logical
        return self._readers[logical]

    def estimator(self, ideal: Simulator) -> Estimator:
        return DensityEstimator(self, ideal)

    def measure_all(self, requests: Sequence[Request]) -> list[Array]:
        return [
            self._reader(Logical.of(circuit, qubits)).measure(_NO_WEIGHTS, values).astype(float)
            for circuit, values, qubits in requests
        ]

    def recurring(self, requests: Sequence[Request]) -> list[Array]:
        return [self._reader(self.logical(r)).measure(_NO_WEIGHTS, r.values) for r in requests]

    def to_draw_from(self, request: Request, along: Sequence[Request]) -> Array:
        """Return the exact probabilities, since the caller's draw is the one shot.

        They are not mitigated, since mitigation corrects only averages.
        """
        self.book(1, 1)
        plain = self._reader(self.logical(request)).plain
        return plain.probabilities(_NO_WEIGHTS, request.values).clip(0).astype(float)

    def program(
        self, circuits: Iterable[tuple["QuantumCircuit", list[int]]], inputs: Callable[[], Program]
    ) -> Program | None:
        readers = [self._reader(self.logical(Request(c, _NO_WEIGHTS, q))) for c, q in circuits]
        if not all(compiled.is_light(each.simulators) for each in readers):
            return None
        # A circuit that reads fewer qubits than the others has outputs that stay 0.
        bits = ones_in(np.eye(max(each.readings for each in readers)))
        parts = {
            each: each.parts(_NO_WEIGHTS, each.corrected(bits[: each.readings]))
            for each in dict.fromkeys(readers)
        }
        candidates = [(parts[each], each.inputs) for each in readers]
        program = compiled.on_probabilities(candidates, inputs(), self.draws())
        return replace(program, book=readers[0].book)
