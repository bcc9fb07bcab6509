"""D-Wave's annealers, or Ocean's mock of one."""

import bisect
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from qexp.backends.annealers.base import Annealer, reads_of
from qexp.backends.annealers.dwave_jobs import CloudProblem, MockProblem, fault_of_request
from qexp.backends.annealers.embedding import chains_for, fitting_scale, machines_per_job
from qexp.backends.devices.jobs import Fault
from qexp.backends.devices.paid import Paid
from qexp.backends.devices.tariffs import DWAVE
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
            from qexp.backends.annealers.dwave_mock import MockSolver

            return MockSolver(thermal=self._held is not None)
        name = self.solver or self.ledger.device
        try:
            sampler = system.DWaveSampler(**({"solver": name} if name else {}))
            # The client keeps a solver's working graph on disk for an hour.
            sampler.solver = sampler.client.get_solver(name=sampler.solver.name, refresh=True)
        except Exception as error:
            raise InputError(
                f"Cannot open the D-Wave solver ({self.explained(error)}). Run dwave config "
                "create or set DWAVE_API_TOKEN, or try backend.solver=mock, which runs here."
            ) from None
        self.solver = sampler.solver.name
        return sampler

    @cached_property
    def problems(self) -> Any:
        """The client's own access to the service's problems, by which no answer needs a graph."""
        from dwave.cloud.api import Problems

        return Problems.from_config(self.sampler.client.config)

    def current_graph(self) -> str:
        """The solver's name and working graph. If that has changed, models are placed anew."""
        known = self.sampler.solver
        solver = self.sampler.client.get_solver(name=known.name, refresh=True)
        if solver.identity != known.identity:
            self.sampler.close()
            for name in ("sampler", "_coupling_groups"):
                vars(self).pop(name, None)
            self._chains.clear()
        return str(solver.identity)

    @cached_property
    def _coupling_groups(self) -> list[Any]:
        if "per_group_coupling_range" not in self.sampler.properties:
            return []
        from dwave.system.coupling_groups import coupling_groups

        return list(coupling_groups(self.sampler.to_networkx_graph()))

    def machines_per_call(self, model: Ising) -> int:
        # Not by the working qubits of the day, or a resumed run would ask for other jobs.
        mock, sampler = self.solver == "mock", self.sampler
        qubits = len(sampler.nodelist) if mock else sampler.properties["num_qubits"]
        return machines_per_job(model, qubits)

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
        self.chains_of(model)

    def chains_of(self, model: Ising) -> dict[int, Any]:
        if (key := (model.fields.shape[1], model.edges.tobytes())) not in self._chains:
            self._chains[key] = chains_for(model, self.machines_per_call(model), self.sampler)
        return dict(sorted(self._chains[key].items())[: model.fields.size])

    def fault(self, error: Exception) -> Fault:
        return fault_of_request(error)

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

        job = (MockProblem if self.solver == "mock" else CloudProblem)(self, model, scale)
        return dimod.SampleSet.from_samples_bqm(self.once(job, str(self.solver), seed), job.bqm)
