"""CMA-ES with restarts, for any policy that is a real vector. An iteration is one generation."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, cast

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import Count, Positive, Whole
from qexp.core.errors import InputError
from qexp.core.seeds import Stream
from qexp.optimizers.base import Bench
from qexp.optimizers.searching.strategy import Strategy
from qexp.optimizers.selector import GENERATIONS, Selecting
from qexp.policies.vectors import RealVector

MAX_GENERATION_NUMBERS = 10**8
FIRST_ROUND = 8
#: A search starts again if its pace would not reach the goal in this many more stretches.
STRETCHES_TO_GOAL = 20
#: A search that begins at trained weights stays closer to them.
TRAINED_SIGMA_SHARE = 0.3
#: Wider first weights would pin continuous actions to their bounds, where fitness is flat.
BOUNDED_SIGMA = 0.3


@dataclass(kw_only=True, eq=False)
class CMAES(Selecting):
    """Hansen's covariance matrix adaptation. Each generation plays the same new episodes."""

    population: Annotated[int, Field(ge=4, le=100_000)]
    sigma: Annotated[Positive, Field(le=1e6)] | None
    fitness: Literal["sampled", "gymnasium"]
    episodes: Annotated[int, Field(ge=1, le=10**6)]
    validate_every: Count
    patience: Whole
    target: float | None

    needs: ClassVar[dict[str, str]] = {"policy": "a real vector"}
    fixed_keys: ClassVar[tuple[str, ...]] = ("population",)

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy = cast(RealVector, bench.policy)
        if self.population * max(len(self.policy.weights), self.episodes) > MAX_GENERATION_NUMBERS:
            raise InputError(
                "A generation is limited to 100 million weights and 100 million episodes. "
                "Lower optimizer.population or optimizer.episodes."
            )

    def start(self) -> None:
        self._generation = self._restarts = 0
        self._scores: list[float] = []

    def stage_changed(self, planned_iterations: int) -> None:
        self._open_task()
        trained = bool(self._generation) or self.bench.warm
        if trained:
            mean = self._objective(self.policy.as_candidates(), self._seeds()).returns.mean()
            self._offer(self.policy.weights, -np.inf if np.isnan(mean) else float(mean))
        first = BOUNDED_SIGMA if self.sigma is None and self._has_bounded_numbers else 1
        self._begin(self.policy.weights, TRAINED_SIGMA_SHARE if trained else first)

    @property
    def _has_bounded_numbers(self) -> bool:
        controls = None if self.policy.space.actions else self.policy.space.controls
        numbers = [part for part in controls.parts if not part.discrete] if controls else []
        return bool(numbers) and all(None not in (part.low, part.high) for part in numbers)

    def _open_task(self) -> None:
        self._objective = self.bench.objective(only_gymnasium=self.fitness == "gymnasium")
        goal = self.bench.task.reward_threshold if self.target is None else self.target
        self.open_selector(self._objective, FIRST_ROUND, goal)

    def _begin(self, mean: Array, share: float = 1) -> None:
        self._strategy = Strategy(mean, (self.sigma or 1) * share, self.population)
        self._history: list[float] = []

    def _seeds(self) -> Array:
        episodes = max(1, self.bench.affordable(self.episodes, GENERATIONS * self.population))
        return self.bench.task.episode_seeds(
            self.bench.seed, Stream.TRAIN, episodes, self._generation
        )

    def step(self) -> None:
        bench, weights = self.bench, self._strategy.ask(self.bench.rng)
        before = bench.meter.steps
        returns, coverage = self._objective(self.policy.candidates(weights), self._seeds())
        means = returns.mean(axis=1)
        # Coverage breaks ties, which leads off a flat fitness. Unplayed candidates come last.
        order, scored = np.lexsort([-coverage, -means]), int(np.isfinite(means).sum())
        bench.cost.updates += scored
        if scored:
            self._scores = [float(means[order[0]]), float(np.nanmean(means))]
        if scored == len(weights):
            self._strategy.tell(order)
            self._generation += 1
            self._history.append(self._scores[1])
        due = self._generation % self.validate_every == 0 and self.selector.within_share
        due |= self.selector.is_last_chance(bench.meter.steps - before)
        # A budget too small for validation may also end before a generation is due.
        free = self.selector.race is None and bench.meter.budget.is_set
        if scored and (
            self.selector.best_policy is None or free or (due and scored == len(weights))
        ):
            self._offer(weights[order[0]], self._scores[0])
            if self.selector.race:
                self._offer(self._strategy.mean, self._scores[0])
        if self._has_stalled():
            self._restarts += 1
            self._begin(self.policy.first_weights(bench.rng))

    def _offer(self, weights: Array, fitness: float) -> None:
        weights = weights.astype(self.policy.weights.dtype)
        alone = self.policy.candidates(weights[None].astype(float))
        self.selector.challenge(weights, alone, fitness, self._generation)
        assert self.selector.best_policy is not None
        self.policy.weights[:] = self.selector.best_policy.genome

    def _has_stalled(self) -> bool:
        """Whether the last two stretches of `patience` generations show too little progress."""
        if not self.patience or len(self._history) < 2 * self.patience:
            return False
        before, latest = np.reshape(self._history[-2 * self.patience :], (2, -1)).mean(axis=1)
        self._history = self._history[-self.patience :]
        gap = 0 if self.selector.goal is None else max(0, self.selector.goal - latest)
        return bool(latest - before <= gap / STRETCHES_TO_GOAL)

    def report(self) -> dict[str, float]:
        best, mean = self._scores or [self.bench.training_return(counted=False)] * 2
        return self.selector.metrics() | {
            "train/mean": best,
            "train/population_mean": mean,
            "cmaes/sigma": self._strategy.sigma,
            "cmaes/restarts": self._restarts,
        }

    def state(self) -> Data:
        counts = [self._generation, self._restarts, self._history, self._scores]
        return {"counts": counts, "strategy": self._strategy.state()} | {
            "selector": self.selector.state()
        }

    def restore(self, state: Data) -> None:
        self._open_task()
        self._begin(self.policy.weights)
        self._generation, self._restarts, self._history, self._scores = state["counts"]
        self._strategy.restore(state["strategy"])
        self.selector.restore(state["selector"])
