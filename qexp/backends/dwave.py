"""D-Wave's annealers, or Ocean's mock of one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from qexp.backends.annealer import Annealer, reads_of
from qexp.backends.embedding import chains_for, fitting_scale, machines_per_job
from qexp.backends.paid import JobFailed, Paid
from qexp.core.arrays import Array, Data
from qexp.core.errors import InputError, QexpError, import_extra
from qexp.core.notices import warn
from qexp.quantum.ising import Ising

#: The inverse temperature of the mock, in the device's units. qexp is not told, and measures it.
MOCK_BETA = 5.0
#: The largest field of the job that measures the temperature, and the strength of a chain.
PROBE_FIELD, CHAIN = 0.3, 1.0


@dataclass(kw_only=True, eq=False)
class DWave(Paid, Annealer):
    """A D-Wave annealer, whose jobs cost money."""

    solver: str | None

    token_variable: ClassVar[str] = "DWAVE_API_TOKEN"

    def __post_init__(self) -> None:
        self._thermal, self._chains = False, dict[object, dict[int, Any]]()
        self._device_beta: float | None = None

    def hold_temperature(self, beta: float) -> None:
        self._thermal = True

    @cached_property
    def sampler(self) -> Any:
        if self.solver == "mock":
            mocks = import_extra("dwave.system.testing", "dwave")
            return mocks.MockDWaveSampler(
                topology_type="pegasus", parameter_warnings=False, **self._mock_options()
            )
        system = import_extra("dwave.system", "dwave")
        try:
            sampler = system.DWaveSampler(**({"solver": self.solver} if self.solver else {}))
        except Exception as error:
            raise InputError(
                f"Cannot open the D-Wave solver ({self.explained(error)}). Run dwave config "
                "create or set DWAVE_API_TOKEN, or try backend.solver=mock, which runs here."
            ) from None
        self.solver = sampler.solver.name
        return sampler

    def _mock_options(self) -> Data:
        """By itself the mock only descends. Warm machines get one with a temperature."""
        if not self._thermal:
            return {"topology_shape": [6]}
        from dwave.samplers import SimulatedAnnealingSampler

        options = {"beta_range": (0.1, MOCK_BETA), "num_sweeps": 100}
        return {
            "topology_shape": [16],
            "substitute_sampler": SimulatedAnnealingSampler(),
            "substitute_kwargs": options | {"proposal_acceptance_criteria": "Gibbs"},
        }

    def machines_per_call(self, model: Ising) -> int:
        return machines_per_job(model, self.sampler)

    def check_graph(self, model: Ising) -> None:
        low, high = self.sampler.properties["num_reads_range"]
        if not low <= self.reads <= high:
            raise InputError(f"This solver takes backend.reads from {low} to {high}.")
        self._chains_of(model)

    def _chains_of(self, model: Ising) -> dict[int, Any]:
        if (key := (model.fields.shape[1], model.edges.tobytes())) not in self._chains:
            self._chains[key] = chains_for(model, self.sampler)
        return self._chains[key]

    def is_passing(self, error: Exception) -> bool:
        from dwave.cloud import exceptions as cloud
        from dwave.cloud.api import exceptions as api

        faults = api.RequestTimeout, api.InternalServerError, cloud.PollingTimeout, cloud.Timeout
        # requests' own errors are OSErrors.
        return isinstance(
            error, (*faults, cloud.SolverOfflineError, cloud.ProblemUploadError, OSError)
        )

    def facts(self) -> Data:
        return super().facts() | ({"device_beta": self._device_beta} if self._device_beta else {})

    def _measure_temperature(self, model: Ising) -> float:
        """Maximum likelihood, from one job of known fields on the chains that `model` uses."""
        from scipy.optimize import brentq

        shape = self.machines_per_call(model), model.fields.shape[1]
        fields = np.random.default_rng(0).uniform(-PROBE_FIELD, PROBE_FIELD, shape)
        # Its seed is fixed, so that a resumed run finds its answer on record.
        reads = reads_of(self._job(Ising(fields, model.edges, 0 * model.couplings), 1, seed=0))
        fields, means = fields.ravel(), reads.mean(axis=0)

        def slope(beta: float) -> float:
            return float(fields @ (means - np.tanh(beta * fields)))

        if not slope(1e-3) > 0 > slope(1e4):
            raise QexpError("The solver's temperature could not be measured. Raise backend.reads.")
        return float(brentq(slope, 1e-3, 1e4))

    def sample(self, model: Ising, beta: float) -> Any:
        """A cold machine fills the device's ranges. A warm one is scaled to its temperature."""
        if not self._thermal:
            return self._job(model, None)
        self._device_beta = self._device_beta or self._measure_temperature(model)
        return self._job(model, beta / self._device_beta)

    def _embedded(self, bqm: Any, chains: dict[int, Any], scale: float | None) -> Any:
        from dwave.embedding import EmbeddedStructure

        strength = None if scale is None else CHAIN / scale
        embedded = EmbeddedStructure(self.sampler.edgelist, chains).embed_bqm(bqm, strength)
        fitting = fitting_scale(embedded, self.sampler.properties)
        if scale and fitting < 0.8 * scale:
            warn(
                "Some models pass the solver's ranges, and are sampled warmer than asked. Lower "
                "policy.beta, policy.chill or optimizer.reward_scale."
            )
        embedded.scale(min(fitting, scale or fitting))
        return embedded

    def _job(self, model: Ising, scale: float | None, seed: int | None = None) -> Any:
        import dimod
        from dwave.cloud.exceptions import SolverFailureError
        from dwave.embedding import unembed_sampleset

        bqm, sent = model.to_bqm(), {}
        chains = dict(sorted(self._chains_of(model).items())[: bqm.num_variables])

        def submit(seed: int) -> str:
            embedded = self._embedded(bqm, chains, scale)
            if self.solver == "mock":
                self.sampler.substitute_kwargs["seed"] = seed
            answer = self.sampler.sample(
                embedded, num_reads=self.reads, answer_mode="histogram", auto_scale=False
            )
            job_id = str(answer.wait_id() or answer.info["problem_id"])
            sent[job_id] = answer
            return job_id

        def collect(job_id: str) -> Array:
            try:
                # After a fault the first handle only repeats it, so the job is looked up by id.
                raw = sent.pop(job_id) if job_id in sent else self._look_up(job_id)
                return reads_of(unembed_sampleset(raw, chains, bqm))
            except SolverFailureError as error:
                raise JobFailed(f"D-Wave job {job_id} failed: {self.explained(error)}") from None

        request = (
            f"{self.solver} {self.reads}".encode()
            + model.fields.tobytes()
            + model.couplings.tobytes()
        )
        return dimod.SampleSet.from_samples_bqm(self.once(request, submit, collect, seed), bqm)

    def _look_up(self, job_id: str) -> Any:
        if not hasattr(self.sampler, "client"):
            raise JobFailed("A mock job was lost with its process. Resume to run it again.")
        return self.sampler.client.retrieve_answer(job_id).sampleset
