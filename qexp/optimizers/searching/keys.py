"""The config keys that `chc` and `random` share, and the checks of their values."""

from typing import ClassVar, Literal

import numpy as np

from qexp.core.component import NonNegative, Whole, configurable
from qexp.core.errors import InputError
from qexp.envs.task import Task
from qexp.optimizers.base import Bench
from qexp.optimizers.searching.evolution import Evolution
from qexp.policies.capabilities import BitGenome


@configurable
class SearchKeys(Evolution):
    """The settings of a search. conf/optimizer/shared/search.yaml says what each one means."""

    fitness: Literal["auto", "exact", "sampled", "gymnasium"]
    common_seeds: bool
    redraw_every: Whole
    racing: Whole
    explore: bool
    exploring_starts: bool
    size_cost: NonNegative
    prefer_small: bool
    drift: bool
    prune: bool
    parsimony: NonNegative | None = None
    slack: NonNegative | None = None
    critic_up_to: Whole = 0

    needs: ClassVar[dict[str, str]] = {"policy": "a genome"}

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy = bench.policy_as(BitGenome)  # type: ignore[type-abstract]
        if self.fitness == "exact" and not self.is_exact_on(bench.final_task):
            raise InputError(
                "optimizer.fitness=exact needs an env with a known model and a backend without "
                "shots or noise. Use optimizer.fitness=sampled."
            )
        if examples := bench.final_task.examples:
            self.policy.look_at(examples[0])
        if bench.warm and self.iterations:
            # A policy that has no genome is refused now, and not in a half-made run.
            self.policy.genome()
        #: The length of a genome.
        self.genes = self.policy.random_genomes(np.random.default_rng(0), 1).shape[1]
        self.check_generation_size(self.genes, "genes")

    def is_exact_on(self, task: Task) -> bool:
        """Return whether fitness on `task` comes from dynamic programming, without episodes."""
        is_possible = task.transition_model is not None and not self.bench.backend.noisy
        return is_possible and self.fitness in ("auto", "exact")

    def keys_without_effect(self) -> dict[str, str]:
        reasons = super().keys_without_effect()
        if self.is_exact_on(self.bench.final_task):
            keys = "episodes common_seeds redraw_every racing validation_episodes margin"
            return reasons | dict.fromkeys(keys.split(), "fitness is exact (see optimizer.fitness)")
        reasons["exploring_starts"] = "it needs exact fitness"
        if self.bench.backend.noisy:
            reasons["prune"] = "the backend is noisy"
        return reasons
