"""Simulated annealing, set up to give Boltzmann samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qexp.backends.annealer import Annealer, Effort, cooling
from qexp.quantum.ising import Ising


@dataclass(kw_only=True, eq=False)
class Neal(Annealer):
    """Samples by classical simulated annealing."""

    sweeps: Effort

    @cached_property
    def sampler(self) -> Any:
        from dwave.samplers import SimulatedAnnealingSampler

        return SimulatedAnnealingSampler()

    def sample(self, model: Ising, beta: float) -> Any:
        # Without couplings, one Gibbs sweep is already an exact sample.
        sweeps = self.sweeps if len(model.edges) else 1
        # Drawn here, since the sampler's own generator takes longer to seed than to run.
        first = self.rng.integers(2, size=(self.reads, model.fields.size), dtype="i1") * 2 - 1
        return self.sampler.sample(
            model.to_bqm(),
            num_reads=self.reads,
            beta_schedule_type="custom",
            beta_schedule=cooling(model, beta, sweeps),
            initial_states=first,
            initial_states_generator="none",
            proposal_acceptance_criteria="Gibbs",
            seed=int(self.rng.integers(2**31)),
        )
