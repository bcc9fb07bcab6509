"""Simulated annealing, set up to give Boltzmann samples."""

from functools import cached_property
from typing import Any

import numpy as np

from qexp.backends.annealers.base import Annealer, Effort, cooling, interruptibly
from qexp.core.component import configurable
from qexp.quantum.ising import Ising


@configurable
class Neal(Annealer):
    """A backend that samples by classical simulated annealing."""

    sweeps: Effort

    @cached_property
    def anneal(self) -> Any:
        """The routine inside Ocean's sampler, which itself spends far longer on the labels."""
        from dwave.samplers.sa.simulated_annealing import simulated_annealing

        return simulated_annealing

    def sample(self, model: Ising, beta: float) -> Any:
        import dimod

        # Without couplings, one Gibbs sweep is already an exact sample.
        schedule = cooling(model, beta, self.sweeps if len(model.edges) else 1)
        first = self.rng.integers(2, size=(self.reads, model.fields.size), dtype="i1") * 2 - 1
        linear, quadratic = model.as_vectors()
        seed = int(self.rng.integers(2**31))
        arguments = self.reads, linear, *quadratic, 1, schedule, seed, first, False, "Gibbs"
        reads, energies = interruptibly(
            lambda stop: self.anneal(*arguments, stop), first.size * len(schedule)
        )
        fields = [("sample", "i1", len(linear)), ("energy", float), ("num_occurrences", int)]
        record = np.empty(self.reads, fields)
        record["sample"], record["energy"], record["num_occurrences"] = reads, energies, 1
        return dimod.SampleSet(record.view(np.recarray), range(len(linear)), {}, dimod.SPIN)
