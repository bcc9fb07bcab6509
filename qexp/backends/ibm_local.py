"""The simulator behind Qiskit Runtime's local mode."""

from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from qiskit.result import Result
from qiskit.result.models import ExperimentResult, ExperimentResultData
from qiskit_aer import AerSimulator

from qexp.backends.noise import MAX_DENSITY_QUBITS, Noise, width_of
from qexp.core.cores import cores


class LocalDevice(AerSimulator):  # type: ignore[misc]
    """Local mode gives every circuit of a job one seed, and so the same shots. This reseeds."""

    def prepare(self, noise: Noise, seed: int) -> Self:
        self._noise, self._rng = noise, np.random.default_rng(seed)
        self.set_options(max_parallel_threads=cores())
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def run(self, circuits: Any, parameter_binds: Any = None, **options: Any) -> Any:
        (circuit,), (binds,) = circuits, parameter_binds or [{}]
        if width_of(circuit) > MAX_DENSITY_QUBITS:
            options["seed_simulator"] = int(self._rng.integers(2**62))
            model = self._noise.model(circuit)
            return super().run(circuits, parameter_binds, noise_model=model, **options)
        # Aer would work a row's noisy state out anew for each block, or for each shot.
        columns = [binds[parameter] for parameter in circuit.parameters]
        values = np.column_stack(columns) if columns else np.empty((1, 0))
        shots, results = options["shots"], []
        for chances in self._noise.chances(circuit, values):
            memory = list(map(hex, self._rng.choice(len(chances), shots, p=chances).tolist()))
            data = ExperimentResultData(memory=memory)
            results.append(ExperimentResult(shots, True, data, status="DONE"))
        result = Result(results=results, success=True, metadata={})
        return SimpleNamespace(result=lambda: result)
