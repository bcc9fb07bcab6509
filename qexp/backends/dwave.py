"""The backend for D-Wave's annealers, or for Ocean's mock of one."""

from typing import Any

import numpy as np

from qexp.backends.annealers.base import reads_of
from qexp.backends.annealers.dwave_jobs import CloudProblem, MockProblem, fault_of_request
from qexp.backends.annealers.dwave_solver import DWaveSolver
from qexp.core.arrays import Data
from qexp.core.component import configurable
from qexp.core.errors import QexpError
from qexp.quantum.ising import Ising

#: The largest field of the job that measures the temperature.
PROBE_FIELD = 0.3


@configurable
class DWave(DWaveSolver):
    """A D-Wave annealer, whose jobs cost money."""

    #: The solver's own inverse temperature, or 0 until it has been measured.
    _device_beta = 0.0

    fault = staticmethod(fault_of_request)

    def facts(self) -> Data:
        return super().facts() | ({"device_beta": self._device_beta} if self._device_beta else {})

    def _measure_temperature(self, model: Ising) -> float:
        """Estimate the solver's inverse temperature by maximum likelihood.

        It takes one job of known fields without couplings, on the chains that `model` uses.
        """
        from scipy.optimize import brentq

        shape = self.machines_per_call(model), model.fields.shape[1]
        fields = np.random.default_rng(0).uniform(-PROBE_FIELD, PROBE_FIELD, shape)
        # Its seed is fixed, so that a resumed run finds its answer on record.
        reads = reads_of(self._job(Ising(fields, model.edges, 0 * model.couplings), 1, seed=0))
        fields, means = fields.ravel(), reads.mean(axis=0)

        def derivative(beta: float) -> float:
            return float(fields @ (means - np.tanh(beta * fields)))

        if not derivative(1e-3) > 0 > derivative(1e4):
            raise QexpError("The solver's temperature could not be measured. Raise backend.reads.")
        return float(brentq(derivative, 1e-3, 1e4))

    def sample(self, model: Ising, beta: float) -> Any:
        """Send one job, scaled so that the solver samples at `beta` if that must hold.

        Any other model is scaled to fill the solver's ranges, which samples it as cold as can be.
        """
        if beta != self.held_beta:
            return self._job(model, None)
        self._device_beta = self._device_beta or self._measure_temperature(model)
        return self._job(model, beta / self._device_beta)

    def _job(self, model: Ising, scale: float | None, seed: int | None = None) -> Any:
        """Send the model times `scale`, or find its answer on record, and return a SampleSet."""
        import dimod

        job = (MockProblem if self.solver == "mock" else CloudProblem)(self, model, scale)
        return dimod.SampleSet.from_samples_bqm(self.once(job, str(self.solver), seed), job.bqm)
