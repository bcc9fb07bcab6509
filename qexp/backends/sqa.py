"""Simulated quantum annealing by path-integral Monte Carlo."""

from functools import partial
from typing import Any

import numpy as np

from qexp.backends.annealers.base import Annealer, Effort, cooling, interruptibly
from qexp.core.component import NonNegative, configurable
from qexp.quantum.ising import Ising


@configurable
class PathIntegral(Annealer):
    """A backend that samples by simulated quantum annealing, under a fading transverse field."""

    sweeps: Effort
    start_field: NonNegative
    end_field: NonNegative

    def sample(self, model: Ising, beta: float) -> Any:
        from dwave.samplers import PathIntegralAnnealingSampler

        fading = np.linspace(self.start_field, self.end_field, self.sweeps * 3 // 4)
        field = np.concatenate([fading, np.full(self.sweeps - len(fading), self.end_field)])
        anneal = partial(
            PathIntegralAnnealingSampler().sample,
            model.to_bqm(),
            num_reads=self.reads,
            beta_schedule_type="custom",
            Hp_field=cooling(model, beta, self.sweeps),
            Hd_field=beta * field,
            seed=int(self.rng.integers(2**31)),
        )
        updates = self.reads * self.sweeps * model.fields.size
        return interruptibly(lambda stop: anneal(interrupt_function=stop), updates)
