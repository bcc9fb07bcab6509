"""D-Wave's annealers, or Ocean's mock of one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from qexp.backends.annealer import Annealer, reads_of
from qexp.backends.paid import JobFailed, Paid
from qexp.core.arrays import Array
from qexp.core.errors import InputError, import_extra
from qexp.quantum.ising import Ising

# Spins of one job, at most, and qubits allowed for each. Together they keep the embedding quick.
SPINS_PER_JOB, QUBITS_PER_SPIN = 400, 4


def fitting_scale(bqm: Any, properties: dict[str, Any]) -> float:
    """The largest factor that keeps an embedded model inside the device's ranges."""
    totals = [sum(bqm.adj[qubit].values()) for qubit in bqm.variables]
    limited = {
        "h_range": bqm.linear.values(),
        "j_range": bqm.quadratic.values(),
        "per_qubit_coupling_range": totals,
    }
    strain = 1e-12
    for name in limited.keys() & properties.keys():
        low, high = properties[name]
        strain = max([strain, *(max(value / low, value / high) for value in limited[name])])
    # Just short of the edge, so that rounding cannot cross it.
    return (1 - 1e-9) / strain


@dataclass(kw_only=True, eq=False)
class DWave(Paid, Annealer):
    """A D-Wave annealer, whose jobs cost money."""

    solver: str | None

    token_variable: ClassVar[str] = "DWAVE_API_TOKEN"

    @cached_property
    def sampler(self) -> Any:
        if self.solver == "mock":
            mocks = import_extra("dwave.system.testing", "dwave")
            return mocks.MockDWaveSampler(
                topology_type="pegasus", topology_shape=[6], parameter_warnings=False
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

    def machines_per_call(self, model: Ising) -> int:
        room = min(SPINS_PER_JOB, len(self.sampler.nodelist) // QUBITS_PER_SPIN)
        return int(max(1, room // model.fields.shape[1]))

    def check_graph(self, model: Ising) -> None:
        """Embeds a full job once. A smaller one uses the first machines' chains."""
        minorminer = import_extra("minorminer", "dwave")
        low, high = self.sampler.properties["num_reads_range"]
        if not low <= self.reads <= high:
            raise InputError(f"This solver takes backend.reads from {low} to {high}.")
        fields = np.ones((self.machines_per_call(model), model.fields.shape[1]))
        bqm = Ising(fields, model.edges, model.couplings).to_bqm()
        source = [*bqm.quadratic, *((spin, spin) for spin in bqm.variables)]
        self.chains = minorminer.find_embedding(source, self.sampler.edgelist, random_seed=0)
        if not self.chains:
            raise InputError("This machine does not fit the solver. Make policy.hidden smaller.")

    def is_passing(self, error: Exception) -> bool:
        from dwave.cloud import exceptions as cloud
        from dwave.cloud.api import exceptions as api

        faults = api.RequestTimeout, api.InternalServerError, cloud.PollingTimeout, cloud.Timeout
        # requests' own errors are OSErrors.
        return isinstance(
            error, (*faults, cloud.SolverOfflineError, cloud.ProblemUploadError, OSError)
        )

    def sample(self, model: Ising, beta: float) -> Any:
        """The device has its own temperature, and `beta` enters only the estimate."""
        import dimod
        from dwave.cloud.exceptions import SolverFailureError
        from dwave.embedding import EmbeddedStructure, unembed_sampleset

        bqm, sent = model.to_bqm(), {}
        chains = {spin: self.chains[spin] for spin in bqm.variables}

        def submit(seed: int) -> str:
            embedded = EmbeddedStructure(self.sampler.edgelist, chains).embed_bqm(bqm)
            embedded.scale(fitting_scale(embedded, self.sampler.properties))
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
        return dimod.SampleSet.from_samples_bqm(self.once(request, submit, collect), bqm)

    def _look_up(self, job_id: str) -> Any:
        if not hasattr(self.sampler, "client"):
            raise JobFailed("A mock job was lost with its process. Resume to run it again.")
        return self.sampler.client.retrieve_answer(job_id).sampleset
