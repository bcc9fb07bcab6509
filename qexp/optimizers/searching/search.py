"""What every search over genomes shares: fair comparisons, ranking, and pruning."""

import contextlib
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.deadline import OutOfTime
from qexp.core.seeds import Stream
from qexp.evaluation.race import Race
from qexp.optimizers.base import Bench
from qexp.optimizers.searching.appraisal import GROUPS, Appraisal
from qexp.optimizers.searching.keys import SearchKeys
from qexp.optimizers.searching.pruning import Tolerance, pruned_strictly, pruned_within
from qexp.optimizers.searching.seeding import first_genomes, weak_states
from qexp.optimizers.selector import GENERATIONS, BestPolicy

#: The columns of `ranks`, which decide in this order.
FITNESS, COVERAGE, SMALLNESS = range(3)
#: Candidates play for so many steps first, which solves easy tasks and finds far rewards. A critic
#: takes over only if the budget has as many again.
STEPS_BEFORE_CRITIC = 10_000
#: With a critic: the generations in a round, and the rounds between validations.
ROUND_GENERATIONS, VALIDATE_EVERY = 10, 4
#: A critic that has bred no champion after this share of a stage gives way to play again.
CRITIC_TRIAL = 0.6
#: In Gymnasium, pruning ends after this share of the search's steps, or this many if that is more.
PRUNING_SHARE, PRUNING_STEPS = 0.5, 500_000


@dataclass(kw_only=True, eq=False)
class GenomeSearch(SearchKeys, ABC):
    """A population of bit genomes, kept in order from best to worst."""

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self._price = 0.0
        self._adopted: Array | None = None
        self._trained: Array | None = None
        self._weak: Array | None = None
        self._appraisal: Appraisal | None = None
        #: The population from before the critic, with the champion of that time last.
        self._unappraised: Array | None = None

    def start(self) -> None:
        self.draws, self._trained = 0, self.policy.genome() if self.bench.warm else None
        self.genomes = first_genomes(self.policy, self.bench, self.population, self._trained)
        if self._fits_numbers and self._trained is None:
            # A fit has weighed its terms against their rows, which a price on its size cannot.
            self._trained = self.genomes[0]

    @property
    def _fits_numbers(self) -> bool:
        return bool((rows := self.bench.task.dataset) and rows.numeric)

    def stage_changed(self, planned_iterations: int) -> None:
        self._open_task()
        self._age = 0
        if self._trained is not None and self.selector.race:
            self._offer(self._trained, -np.inf)
        self._trained = None
        self.rescore()

    def _open_task(self) -> None:
        bench, task, self._appraisal = self.bench, self.bench.task, None
        exact = self.fitness in ("auto", "exact") and not bench.backend.noisy
        self._model = task.transition_model if exact else None
        self._objective = bench.objective(only_gymnasium=self.fitness == "gymnasium")
        goal = task.reward_threshold if self.target is None else self.target
        self.open_selector(self._objective, self.racing, goal, self._model)
        self._open_race()

    def _open_race(self) -> None:
        if self._appraisal:
            self._training = Race(self._appraisal, np.arange(GROUPS), 0)
            return
        episodes = max(1, self.bench.affordable(self.episodes, GENERATIONS * self.population))
        seeds = self.bench.task.episode_seeds(self.bench.seed, Stream.TRAIN, episodes, self.draws)
        model = self._model
        if model is not None and self.exploring_starts:
            model = model.starting_anywhere()
        self._training = Race(self._objective, seeds, self.racing, model)

    @abstractmethod
    def _breed(self) -> None:
        """One generation."""

    def step(self) -> None:
        if not self._appraisal and self._needs_critic:
            self.genomes[-1] = self._best_policy.genome
            self._unappraised = self.genomes.copy()
            self._judge_by(Appraisal(self.bench))
        if self._appraisal:
            self._round_with_critic(self._appraisal)
        else:
            self._breed()

    @property
    def _needs_critic(self) -> bool:
        bench, selector = self.bench, self.selector
        is_small = (
            2 * STEPS_BEFORE_CRITIC <= (bench.meter.budget.env_steps or 0) <= self.critic_up_to
        )
        plays = self.fitness == "auto" and self._model is None and not bench.task.dataset
        # Only real episodes may choose the champion, and a backend would charge for every state.
        can = selector.race is not None and bench.backend.pick(formula=True, circuits=False)
        can = can and Appraisal.suits(bench.task.space)
        is_due = bench.meter.steps >= STEPS_BEFORE_CRITIC and bench.schedule.elapsed < CRITIC_TRIAL
        is_open = not selector.solved and bool(np.isfinite(self._best_policy.score))
        return is_small and plays and can and is_due and is_open

    def _judge_by(self, appraisal: Appraisal | None) -> None:
        self._appraisal = appraisal

    def _round_with_critic(self, appraisal: Appraisal) -> None:
        """Play, let the critic learn, and breed by its judgement."""
        meter, selector, express = self.bench.meter, self.selector, self.policy.express
        before = meter.steps
        appraisal.play_round(express(self.genomes[:1]))
        if not meter.left:
            return
        is_last = selector.is_last_chance(meter.steps - before)
        appraisal.learn(express(self._best_policy.genome[None]), self._best_policy.score)
        self.policy.look_at(appraisal.states)
        self.rescore()
        for _ in range(ROUND_GENERATIONS):
            self._breed()
        if is_last or (appraisal.rounds % VALIDATE_EVERY == 0 and selector.within_share):
            leader = self._leader()
            genome, fitness = self.genomes[leader], float(self.ranks[leader, FITNESS])
            self._offer(self._pruned(genome, self._training) if self.prune else genome, fitness)
            if not is_last and self.bench.schedule.elapsed >= CRITIC_TRIAL:
                self._drop_critic_if_vain()

    def _drop_critic_if_vain(self) -> None:
        earlier = self._unappraised
        if earlier is not None and np.array_equal(earlier[-1], self._best_policy.genome):
            self.genomes = earlier
            self.policy.look_at(np.empty((0, len(self.bench.task.space.features))))
            self._judge_by(None)
            self.rescore()

    def _draw_episodes(self) -> None:
        if self._model is None:
            self.draws += 1
            self._open_race()

    def _score(self, genomes: Array, cutoff: float = -np.inf) -> Array:
        """[genome, rank], with the columns FITNESS, COVERAGE and SMALLNESS."""
        # It stays so if time runs out on the way.
        self._cut = True
        candidates = self.policy.express(genomes)
        alike = self._model or self._appraisal or self.bench.task.episodes_are_alike
        if self.common_seeds or alike:
            mean, deviation, coverage, cut = self._training(candidates, cutoff)
        else:
            each = []
            for index in range(len(genomes)):
                self._draw_episodes()
                each.append(self._training(candidates.take(np.array([index])), cutoff))
            mean, deviation, coverage, cut = np.concatenate(each, axis=1)
        self.bench.cost.updates += int(np.isfinite(mean).sum())
        self._cut = bool(cut.any())
        if self.parsimony and cutoff == -np.inf:
            self._price = self.parsimony * self._training.error(self._noise(mean, deviation))
        # Short of the goal, coverage breaks ties: that leads off a flat fitness.
        unsolved = mean < (np.inf if self.selector.goal is None else self.selector.goal)
        smallness = -self.policy.sizes(genomes) * self.prefer_small
        return np.column_stack([mean, coverage * (unsolved & self.explore), smallness])

    def _noise(self, mean: Array, deviation: Array) -> float:
        """The deviation of one episode, for the best candidate."""
        own, best_policy = float(deviation[mean.argmax()]), self.selector.best_policy
        # Training episodes that have been learned by heart show no noise.
        return max(own, best_policy.deviation) if best_policy and self.bench.task.finite else own

    def _keep_best(self, genomes: Array, ranks: Array, newest_first: bool = False) -> None:
        fitness, coverage, smallness = ranks.T
        if self.size_cost:
            # Broad rules come first. Ones that mend a few states pay off only as the cost fades.
            cost = self.size_cost * (1 - self.bench.schedule.elapsed)
            fitness = fitness - cost * self.policy.sizes(genomes)
        if self._price:
            fitness = fitness - self._price * self.policy.sizes(genomes)
        order = np.arange(len(ranks)) * (-1 if newest_first else 1)
        kept = np.lexsort([order, -smallness, -coverage, -fitness])[: self.population]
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
        if self._cut:
            # A budget cut the last scores short, and has since been raised.
            self.rescore()
        before, leading = self.ranks, self.ranks[self._leader(), [FITNESS, SMALLNESS]]
        ranks = np.concatenate([before, self._score(children, before[-1, FITNESS])])
        self._keep_best(np.concatenate([self.genomes, children]), ranks, self.drift)
        improved = not np.array_equal(before, self.ranks)
        if not np.array_equal(leading, self.ranks[self._leader(), [FITNESS, SMALLNESS]]):
            self._challenge()
        self._age += 1
        due = self.redraw_every and self._age % self.redraw_every == 0
        if self._model is None and (due or self._overfitted) and not self._cut:
            self.rescore()
        return improved

    def _leader(self) -> int:
        """The place of the fittest genome and, among equals, the smallest."""
        smallness = self.ranks[:, SMALLNESS]
        return int(np.lexsort([-smallness, -self.ranks[:, FITNESS] - self._price * smallness])[0])

    def _challenge(self) -> None:
        leader = self._leader()
        if (not self._cut and not self._appraisal) or self.selector.best_policy is None:
            self._offer(self.genomes[leader], float(self.ranks[leader, FITNESS]))
        if self._model is not None and self.exploring_starts:
            self._weak = weak_states(self.policy, self.genomes[leader], self._model)
            self.policy.look_at(self._weak)

    def _offer(self, genome: Array, fitness: float) -> None:
        # Expressing a genome may cost circuits, so it is done only where validation needs it.
        alone = self.policy.express(genome[None]) if self.selector.race else None
        self.selector.challenge(genome, alone, fitness, self._smallness(genome))

    def _smallness(self, genome: Array) -> float:
        return -float(self.policy.sizes(genome[None])[0])

    @property
    def _best_policy(self) -> BestPolicy:
        assert self.selector.best_policy is not None
        return self.selector.best_policy

    @property
    def _overfitted(self) -> bool:
        """All score alike and pass in training, yet none in validation: no signal is left."""
        best, worst = self.ranks[[0, -1], FITNESS]
        return bool(best == worst) and self.selector.passes(best, 0) and not self.selector.solved

    def report(self) -> dict[str, float]:
        if self._best_policy.genome is not self._adopted:
            self._adopted = self._best_policy.genome
            self.policy.adopt(self._adopted)
        scored = self.ranks[np.isfinite(self.ranks[:, FITNESS]), FITNESS]
        if not len(scored):
            scored = np.array([self.bench.training_return(counted=False)])
        best, mean = float(scored[0]), float(scored.mean())
        if self._appraisal:
            # A critic's scores are estimates, which can pass any return that is possible.
            played = self._appraisal.recent_return()
            metrics = {"critic/best": best, "critic/population_mean": mean}
            metrics["train/mean"] = self._best_policy.score if played is None else played
        else:
            metrics = {"train/mean": best, "train/population_mean": mean}
        return metrics | self.selector.metrics()

    def finish(self) -> Data:
        # Under noise a lucky measurement would pass for a harmless simplification.
        if self.prune and not self.bench.backend.noisy:
            with contextlib.suppress(OutOfTime):
                self._prune_best_policy()
        best_policy = self._best_policy
        self.policy.adopt(best_policy.genome)
        is_return = np.isfinite(best_policy.fitness) and not self._appraisal
        mean = {"mean": best_policy.fitness} if is_return else {}
        kind = "exact" if self._model else "critic" if self._appraisal else "sampled"
        return mean | {"fitness": kind} | self.selector.metrics()

    def _judge_of_pruning(self) -> Race:
        race = self.selector.race
        if race and self.bench.task.finite:
            # Of many simplifications, some would pass on the few validation episodes by luck.
            return Race(self._objective, np.r_[race.seeds, self._training.seeds], self.racing)
        return race or self._training

    def _pruned(self, genome: Array, judge: Race) -> Array:
        if self.slack is None:
            return pruned_strictly(self.policy, genome, judge)
        tolerance = Tolerance(self.slack, self.selector.goal, self.margin)
        if self._fits_numbers:
            # One far miss among the validation rows would excuse any loss on all the others.
            fitted = self._training(self.policy.express(genome[None]))
            tolerance = tolerance._replace(noise=(1 - fitted.mean[0]) / 2)
        meter, is_slow = self.bench.meter, self._objective.steps_gymnasium
        end = meter.steps + max(PRUNING_SHARE * meter.steps, PRUNING_STEPS) if is_slow else np.inf
        return pruned_within(self.policy, genome, judge, tolerance, lambda: meter.steps < end)

    def _prune_best_policy(self) -> None:
        genome = self._pruned(self._best_policy.genome, self._judge_of_pruning())
        if genome is not self._best_policy.genome:
            # The scores so far are another policy's, also if time runs out before it has its own.
            self.selector.best_policy = BestPolicy(genome, -np.inf, -np.inf, 0)
            self._offer(genome, -np.inf)
            self._best_policy.fitness = float(self._score(genome[None])[0, FITNESS])

    def state(self) -> Data:
        population = {"genomes": self.genomes, "ranks": self.ranks, "cut": self._cut}
        population["weak"] = self._weak
        population["unappraised"] = self._unappraised
        population["appraisal"] = self._appraisal and self._appraisal.state()
        cache = self._training.state()
        counts = {"draws": self.draws, "clock": [self._age], "cache": cache, "price": self._price}
        return population | counts | {"selector": self.selector.state()}

    def restore(self, state: Data) -> None:
        self.genomes, self.ranks, self.draws = state["genomes"], state["ranks"], state["draws"]
        self._age, self._cut = state["clock"][0], state["cut"]
        self._price = state["price"]
        if (weak := state["weak"]) is not None:
            self._weak = weak
            self.policy.look_at(weak)
        self._open_task()
        if appraisal := state.get("appraisal"):
            self._appraisal = Appraisal.restored(self.bench, appraisal)
            self._unappraised = state["unappraised"]
            self._open_race()
        self.selector.restore(state["selector"])
        self._best_policy.preference = self._smallness(self._best_policy.genome)
        if state["cache"]:
            self._training.restore(state["cache"])
