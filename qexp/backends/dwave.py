"""D-Wave's annealers, or Ocean's mock of one."""

import bisect
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from qexp.backends.annealer import Annealer, reads_of
from qexp.backends.embedding import chains_for, fitting_scale, machines_per_job
from qexp.backends.paid import Fault, Job, LocalJobLost, Paid
from qexp.backends.tariffs import DWAVE
from qexp.core.arrays import Data
from qexp.core.errors import InputError, QexpError, import_extra
from qexp.core.notices import warn
from qexp.quantum.ising import Ising

#: The largest field of the job that measures the temperature, and the strength of a chain.
PROBE_FIELD, CHAIN = 0.3, 1.0


@dataclass(kw_only=True, eq=False)
class DWave(Paid, Annealer):
    """A D-Wave annealer, whose jobs cost money."""

    solver: str | None

    token_variable: ClassVar[str] = "DWAVE_API_TOKEN"

    def __post_init__(self) -> None:
        self._held: float | None = None
        self._chains: dict[object, dict[int, Any]] = {}
        self._device_beta: float | None = None

    def hold_temperature(self, beta: float) -> None:
        self._held = beta

    @cached_property
    def sampler(self) -> Any:
        system = import_extra("minorminer", "dwave") and import_extra("dwave.system", "dwave")
        if self.solver == "mock":
            from qexp.backends.dwave_mock import MockSolver

            return MockSolver(thermal=self._held is not None)
        name = self.solver or self.ledger.device
        try:
            sampler = system.DWaveSampler(**({"solver": name} if name else {}))
        except Exception as error:
            raise InputError(
                f"Cannot open the D-Wave solver ({self.explained(error)}). Run dwave config "
                "create or set DWAVE_API_TOKEN, or try backend.solver=mock, which runs here."
            ) from None
        self.solver = sampler.solver.name
        return sampler

    @cached_property
    def _coupling_groups(self) -> list[Any]:
        if "per_group_coupling_range" not in self.sampler.properties:
            return []
        from dwave.system.coupling_groups import coupling_groups

        return list(coupling_groups(self.sampler.to_networkx_graph()))

    def machines_per_call(self, model: Ising) -> int:
        return machines_per_job(model, len(self.sampler.nodelist))

    def seconds(self, reads: int) -> float:
        """Of one job, by the solver's own timing model where it has one."""
        if "problem_timing_data" not in self.sampler.properties or self.solver == "mock":
            return DWAVE.seconds(reads)
        qubits = len(self.sampler.nodelist)
        return float(self.sampler.solver.estimate_qpu_access_time(qubits, reads)) / 1e6

    def check_graph(self, model: Ising) -> None:
        low, high = self.sampler.properties["num_reads_range"]
        if not low <= self.reads <= high:
            raise InputError(f"This solver takes backend.reads from {low} to {high}.")
        longest = self.sampler.properties["problem_run_duration_range"][1] / 1e6
        if self.seconds(self.reads) > longest:
            most = bisect.bisect(range(1, self.reads), longest, key=self.seconds)
            raise InputError(
                f"This solver runs a problem for at most {longest:g} s. "
                f"Lower backend.reads to {most}."
            )
        self._chains_of(model)

    def _chains_of(self, model: Ising) -> dict[int, Any]:
        if (key := (model.fields.shape[1], model.edges.tobytes())) not in self._chains:
            self._chains[key] = chains_for(model, self.sampler)
        return self._chains[key]

    def fault(self, error: Exception) -> Fault:
        from dwave.cloud import exceptions as cloud
        from dwave.cloud.api import exceptions as api

        if re.search("quota|insufficient remaining", str(error), re.IGNORECASE):
            return Fault.QUOTA
        # From the particular to the general: all of the API's errors are OSErrors.
        meanings = {
            (api.ResourceAuthenticationError, api.ResourceAccessForbiddenError): Fault.TOKEN,
            (api.ResourceLimitsExceededError,): Fault.QUOTA,
            (api.ResourceBadRequestError, cloud.SolverNotFoundError): Fault.OTHER,
            (cloud.CanceledFutureError, cloud.SolverError, api.ResourceNotFoundError): Fault.LOST,
            (OSError, cloud.PollingTimeout, cloud.ProblemUploadError): Fault.PASSING,
        }
        return next((f for kinds, f in meanings.items() if isinstance(error, kinds)), Fault.OTHER)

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
        """A warm machine is scaled to its temperature. Whatever is colder fills the ranges."""
        if beta != self._held:
            return self._job(model, None)
        self._device_beta = self._device_beta or self._measure_temperature(model)
        return self._job(model, beta / self._device_beta)

    def embedded(self, bqm: Any, chains: dict[int, Any], scale: float | None) -> Any:
        from dwave.embedding import EmbeddedStructure

        strength = None if scale is None else CHAIN / scale
        embedded = EmbeddedStructure(self.sampler.edgelist, chains).embed_bqm(bqm, strength)
        fitting = fitting_scale(embedded, self.sampler.properties, self._coupling_groups)
        if scale and fitting < 0.8 * scale:
            warn(
                "Some models pass the solver's ranges, and are sampled warmer than asked. Lower "
                "policy.beta or optimizer.reward_scale."
            )
        embedded.scale(min(fitting, scale or fitting))
        return embedded

    def _job(self, model: Ising, scale: float | None, seed: int | None = None) -> Any:
        import dimod

        bqm = model.to_bqm()
        chains = dict(sorted(self._chains_of(model).items())[: bqm.num_variables])
        job = _Problem(self, model, chains, scale)
        return dimod.SampleSet.from_samples_bqm(self.once(job, str(self.solver), seed), bqm)


class _Problem(Job):
    # D-Wave cannot stop a problem at a cap, so a little more than is expected must be left.
    slack = 1.1

    def __init__(
        self, backend: DWave, model: Ising, chains: dict[int, Any], scale: float | None
    ) -> None:
        self._backend, self._bqm, self._chains, self._scale = backend, model.to_bqm(), chains, scale
        self._sent: dict[str, Any] = {}
        self.seconds = backend.seconds(backend.reads)
        numbers = model.fields.tobytes() + model.couplings.tobytes()
        self.request = f"{backend.solver} {backend.reads}".encode() + numbers

    def submit(self, seed: int, cap: float) -> Data:
        backend = self._backend
        embedded = backend.embedded(self._bqm, self._chains, self._scale)
        if backend.solver == "mock":
            backend.sampler.substitute_kwargs["seed"] = seed
        answer = backend.sampler.sample(
            embedded, num_reads=backend.reads, answer_mode="histogram", auto_scale=False
        )
        job_id = str(answer.wait_id() or answer.info["problem_id"])
        self._sent[job_id] = answer
        # Another day's working qubits may give other chains.
        return {"id": job_id, "chains": [list(map(int, each)) for each in self._chains.values()]}

    def collect(self, receipt: Data) -> tuple[Any, float | None]:
        from dwave.embedding import unembed_sampleset

        # After a fault the first handle only repeats it, so the job is looked up by its id.
        if (raw := self._sent.pop(receipt["id"], None)) is None:
            if not hasattr(self._backend.sampler, "client"):
                raise LocalJobLost
            raw = self._backend.sampler.client.retrieve_answer(receipt["id"]).sampleset
        chains = dict(enumerate(receipt.get("chains") or self._chains.values()))
        reads = reads_of(unembed_sampleset(raw, chains, self._bqm))
        return reads, raw.info.get("timing", {}).get("qpu_access_time", 0) / 1e6
