"""Ocean's mock of an annealer, with the limits and the bills of a real one."""

from typing import Any

from dwave.cloud.exceptions import SolverFailureError
from dwave.samplers import SimulatedAnnealingSampler
from dwave.system.testing import MockDWaveSampler

from qexp.backends.annealers.embedding import fitting_scale
from qexp.backends.devices.tariffs import DWAVE_TARIFF

#: The mock's inverse temperature, in the device's units. qexp is not told, and measures it.
MOCK_BETA = 5.0
#: The longest problem that D-Wave's solvers take, in microseconds.
LONGEST_RUN = 1e6


class MockSolver(MockDWaveSampler):  # type: ignore[misc]
    """Ocean's mock, which by itself only descends. If `thermal`, it is larger and samples warm."""

    def __init__(self, thermal: bool) -> None:
        cooling = {"beta_range": (0.1, MOCK_BETA), "num_sweeps": 100}
        warm = {
            "substitute_sampler": SimulatedAnnealingSampler(),
            "substitute_kwargs": cooling | {"proposal_acceptance_criteria": "Gibbs"},
        }
        super().__init__(
            topology_type="pegasus",
            topology_shape=[16 if thermal else 6],
            parameter_warnings=False,
            **(warm if thermal else {}),
        )
        self.properties["problem_run_duration_range"] = [0.0, LONGEST_RUN]

    def sample(self, bqm: Any, **options: Any) -> Any:
        microseconds = 1e6 * DWAVE_TARIFF.seconds(options["num_reads"])
        if microseconds > LONGEST_RUN or fitting_scale(bqm, self.properties, []) < 1 - 1e-6:
            raise SolverFailureError("The problem is outside the solver's limits.")
        answer = super().sample(bqm, **options)
        answer.info["timing"]["qpu_access_time"] = microseconds
        return answer
