"""The keys that `chc` and `random` share, with their limits."""

from abc import ABC
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, cast

import numpy as np
from pydantic import Field

from qexp.core.component import NonNegative, Whole
from qexp.core.errors import InputError
from qexp.optimizers.base import Bench
from qexp.optimizers.selector import Selecting
from qexp.policies.capabilities import BitGenome

MAX_POPULATION_GENES = 10**8
MAX_GENERATION_EPISODES = 10**8


@dataclass(kw_only=True, eq=False)
class SearchKeys(Selecting, ABC):
    """The files in conf/optimizer say what each one means."""

    population: Annotated[int, Field(ge=2, le=100_000)]
    fitness: Literal["auto", "exact", "sampled", "gymnasium"]
    episodes: Annotated[int, Field(ge=1, le=10**6)]
    common_seeds: bool
    redraw_every: Whole
    racing: Whole
    target: float | None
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
    fixed_keys: ClassVar[tuple[str, ...]] = ("population",)

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy = cast(BitGenome, bench.policy)
        if self.fitness == "exact" and (
            bench.final_task.transition_model is None or bench.backend.noisy
        ):
            raise InputError(
                "optimizer.fitness=exact needs an env with a known model and a backend without "
                "shots or noise. Use optimizer.fitness=sampled."
            )
        if examples := bench.final_task.examples:
            self.policy.look_at(examples[0])
        if bench.warm and self.iterations:
            # Raises now, and not in a half-made run, if the policy cannot give one.
            self.policy.genome()
        self.genes = self.policy.random_genomes(np.random.default_rng(0), 1).shape[1]
        if (
            self.population * self.genes > MAX_POPULATION_GENES
            or self.population * self.episodes > MAX_GENERATION_EPISODES
        ):
            raise InputError(
                "A generation is limited to 100 million genes and 100 million episodes. "
                "Lower optimizer.population or optimizer.episodes."
            )

    def keys_without_effect(self) -> dict[str, str]:
        bench, idle = self.bench, super().keys_without_effect()
        if (
            bench.final_task.transition_model
            and self.fitness in ("auto", "exact")
            and not bench.backend.noisy
        ):
            keys = [
                "episodes",
                "common_seeds",
                "redraw_every",
                "racing",
                "validation_episodes",
                "margin",
            ]
            return idle | dict.fromkeys(keys, "fitness is exact (see optimizer.fitness)")
        idle["exploring_starts"] = "it needs exact fitness"
        return idle | ({"prune": "the backend is noisy"} if bench.backend.noisy else {})
