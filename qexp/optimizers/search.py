"""What every search over genomes shares: fair comparisons, a validated champion, and pruning."""

from abc import ABC
from dataclasses import asdict, dataclass
from typing import Annotated, ClassVar, Literal, cast

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import NonNegative, Whole
from qexp.core.errors import InputError
from qexp.core.seeds import Stream, episode_seeds
from qexp.evaluation.simulators import Simulator
from qexp.optimizers.base import Bench, Optimizer
from qexp.optimizers.fitness import Fitness
from qexp.policies.base import GenomePolicy

MAX_POPULATION_GENES = 10**8
MAX_GENERATION_EPISODES = 10**8
#: The columns of `ranks`, which decide in this order.
FITNESS, PROMISE, SMALLNESS = range(3)


@dataclass
class Champion:
    """The best genome so far, judged on validation episodes where there are any."""

    genome: Array
    fitness: float
    score: float
    deviation: float


@dataclass(kw_only=True, eq=False)
class GenomeSearch(Optimizer, ABC):
    population: Annotated[int, Field(ge=2, le=100_000)]
    fitness: Literal["auto", "exact", "sampled", "gymnasium"]
    episodes: Annotated[int, Field(ge=1, le=10**6)]
    common_seeds: bool
    redraw_every: Whole
    racing: Whole
    validation_episodes: Annotated[int, Field(ge=0, le=10**6)]
    early_stop: bool
    target: float | None
    margin: NonNegative
    explore: bool
    exploring_starts: bool
    size_cost: NonNegative
    prefer_small: bool
    drift: bool
    prune: bool

    needs: ClassVar[dict[str, str]] = {"policy": "a genome"}

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy = cast(GenomePolicy, bench.policy)
        if self.fitness == "exact" and (bench.final_task.model is None or bench.backend.noisy):
            raise InputError(
                "optimizer.fitness=exact needs an env with a known model and a backend without "
                "shots or noise. Use optimizer.fitness=sampled."
            )
        self._adopted: Array | None = None
        self.genes = self.policy.random_genomes(np.random.default_rng(0), 1).shape[1]
        if (
            self.population * self.genes > MAX_POPULATION_GENES
            or self.population * self.episodes > MAX_GENERATION_EPISODES
        ):
            raise InputError(
                "A generation is limited to 100 million genes and 100 million episodes. "
                "Lower optimizer.population or optimizer.episodes."
            )

    def start(self) -> None:
        self.draws = 0
        self.genomes = self.policy.random_genomes(self.bench.rng, self.population)

    def stage_changed(self, planned_iterations: int) -> None:
        self._open_task()
        self._age, self._planned = 0, planned_iterations
        self.champion: Champion | None = None
        self.rescore()

    def _open_task(self) -> None:
        task, noisy = self.bench.task, self.bench.backend.noisy
        self._model = task.model if self.fitness in ("auto", "exact") and not noisy else None
        self._simulator = Simulator(task, noisy, only_gymnasium=self.fitness == "gymnasium")
        self._goal = task.mark if self.target is None else self.target
        self._training = self._fitness(Stream.TRAIN, self.episodes, self.draws)
        self._validation: Fitness | None = self._training if self._model else None
        if self._model and self.exploring_starts:
            anywhere = self._model.starting_anywhere()
            self._training = Fitness(self._simulator, self.bench.cost, np.zeros(1), 0, anywhere)
        if self.validation_episodes and not self._model:
            self._validation = self._fitness(Stream.VALIDATION, self.validation_episodes)

    def _fitness(self, stream: Stream, episodes: int, draw: int = 0) -> Fitness:
        seeds = episode_seeds(self.bench.seed, stream, episodes, draw)
        return Fitness(self._simulator, self.bench.cost, seeds, self.racing, self._model)

    def _draw_episodes(self) -> None:
        if self._model is None:
            self.draws += 1
            self._training = self._fitness(Stream.TRAIN, self.episodes, self.draws)

    def _score(self, genomes: Array, cutoff: float = -np.inf) -> Array:
        """One row of ranks for each genome."""
        candidates = self.policy.express(genomes)
        self.bench.cost.updates += len(genomes)
        if self.common_seeds or self._model or self.bench.task.episodes_are_alike:
            mean, _, promise = self._training(candidates, cutoff)
        else:
            each = []
            for index in range(len(genomes)):
                self._draw_episodes()
                each.append(self._training(candidates.take(np.array([index])), cutoff))
            mean, _, promise = np.concatenate(each, axis=1)
        # Short of the goal, promise breaks ties: that leads off a flat fitness.
        unsolved = mean < (np.inf if self._goal is None else self._goal)
        return np.column_stack(
            [
                mean,
                promise * (unsolved & self.explore),
                -self.policy.sizes(genomes) * self.prefer_small,
            ]
        )

    def _keep_best(self, genomes: Array, ranks: Array, newest_first: bool = False) -> None:
        fitness, promise, smallness = ranks.T
        if self.size_cost:
            # Broad rules come first. Ones that mend a few states pay off only as the cost fades.
            cost = self.size_cost * max(0, 1 - self._age / self._planned)
            fitness = fitness - cost * self.policy.sizes(genomes)
        order = np.arange(len(ranks)) * (-1 if newest_first else 1)
        kept = np.lexsort([order, -smallness, -promise, -fitness])[: self.population]
        self.genomes, self.ranks = genomes[kept], ranks[kept]

    def rescore(self) -> None:
        """Judge the whole population anew, on new training episodes."""
        self._draw_episodes()
        self._keep_best(self.genomes, self._score(self.genomes))
        self._challenge()

    def compete(self, children: Array) -> bool:
        """Keep the best of the population and `children`. Returns whether that is any better."""
        if not len(children):
            return False
        before, leading = self.ranks, self.ranks[self._leader(), [FITNESS, SMALLNESS]]
        ranks = np.concatenate([before, self._score(children, before[-1, FITNESS])])
        self._keep_best(np.concatenate([self.genomes, children]), ranks, self.drift)
        improved = not np.array_equal(before, self.ranks)
        if not np.array_equal(leading, self.ranks[self._leader(), [FITNESS, SMALLNESS]]):
            self._challenge()
        self._age += 1
        due = self.redraw_every and self._age % self.redraw_every == 0
        if self._model is None and (due or self._overfitted):
            self.rescore()
        return improved

    def _leader(self) -> int:
        """The place of the fittest genome and, among equals, the smallest."""
        return int(np.lexsort([-self.ranks[:, SMALLNESS], -self.ranks[:, FITNESS]])[0])

    def _challenge(self) -> None:
        leader = self._leader()
        genome, fitness = self.genomes[leader], float(self.ranks[leader, FITNESS])
        rival = Champion(genome, fitness, fitness, 0.0)
        if self._validation is not None:
            cutoff = self.champion.score if self.champion else -np.inf
            scores = self._validation(self.policy.express(genome[None]), cutoff)
            rival.score, rival.deviation = float(scores.mean[0]), float(scores.deviation[0])
        if self.champion is None or self._merit(rival) > self._merit(self.champion):
            self.champion = rival

    def _merit(self, champion: Champion) -> tuple[float, int]:
        return champion.score, -int(self.policy.sizes(champion.genome[None])[0])

    def _passes(self, score: float, deviation: float) -> bool:
        return self._goal is not None and score - self.margin * deviation >= self._goal

    @property
    def _solved(self) -> bool:
        assert self.champion is not None
        return self._passes(self.champion.score, self.champion.deviation)

    @property
    def _overfitted(self) -> bool:
        """All score alike and pass in training, yet none in validation: no signal is left."""
        best, worst = self.ranks[[0, -1], FITNESS]
        return bool(best == worst) and self._passes(best, 0) and not self._solved

    @property
    def done(self) -> bool:
        return self.early_stop and self._solved

    def report(self) -> dict[str, float]:
        assert self.champion is not None
        if self.champion.genome is not self._adopted:
            self._adopted = self.champion.genome
            self.policy.adopt(self._adopted)
        metrics = {
            "train/mean": float(self.ranks[0, FITNESS]),
            "train/population_mean": float(self.ranks[:, FITNESS].mean()),
        }
        return metrics | ({"validation/mean": self.champion.score} if self._validation else {})

    def finish(self) -> Data:
        assert self.champion is not None
        # Under noise a lucky measurement would pass for a harmless simplification.
        if self.prune and not self.bench.backend.noisy:
            self._prune(self.champion, self._validation or self._training)
        self.policy.adopt(self.champion.genome)
        return {"mean": self.champion.fitness, "fitness": "exact" if self._model else "sampled"}

    def _prune(self, champion: Champion, judge: Fitness) -> None:
        """Take away rules and conditions for as long as the score does not fall."""
        champion.score = float(judge(self.policy.express(champion.genome[None])).mean[0])
        original = champion.genome
        while len(simpler := self.policy.simplifications(champion.genome)):
            means = judge(self.policy.express(simpler), champion.score).mean
            harmless = np.flatnonzero(means >= champion.score)
            if not len(harmless):
                break
            champion.genome, champion.score = simpler[harmless[0]], float(means[harmless[0]])
        if champion.genome is not original:
            champion.fitness = float(self._score(champion.genome[None])[0, FITNESS])

    def state(self) -> Data:
        assert self.champion is not None
        population = {"genomes": self.genomes, "ranks": self.ranks}
        counts = {"draws": self.draws, "clock": [self._age, self._planned]}
        return population | counts | {"champion": asdict(self.champion)}

    def restore(self, state: Data) -> None:
        self.genomes, self.ranks, self.draws = state["genomes"], state["ranks"], state["draws"]
        (self._age, self._planned), self.champion = state["clock"], Champion(**state["champion"])
        self._open_task()
