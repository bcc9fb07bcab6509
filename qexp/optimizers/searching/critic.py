"""Searching by a learned critic, under a budget of steps that is too small to play every genome.

This module, critic_objective.py and action_critic.py are the whole of the critic. Without them,
`TaughtSearch` and `RandomSearch` would extend `GenomeSearch` itself.
"""

import numpy as np

from qexp.core.arrays import Data
from qexp.core.component import configurable
from qexp.evaluation.race import Race
from qexp.optimizers.searching.critic_objective import (
    GROUPS,
    CriticObjective,
    critic_elapsed,
    has_few_choices,
)
from qexp.optimizers.searching.fitness import Fitness, fitness_for
from qexp.optimizers.searching.keys import SearchKeys
from qexp.optimizers.searching.pruning import pruned
from qexp.optimizers.searching.search import GenomeSearch

#: Genomes are played for so many steps first, which solves easy tasks and finds distant rewards.
#: A critic takes over only if the budget has as many again.
STEPS_BEFORE_CRITIC = 10_000
#: The generations in a round, and the rounds between validations.
ROUND_GENERATIONS, VALIDATE_EVERY = 10, 4
#: A critic that has led to no better policy after this part of its share is given up.
TRIAL_SHARE = 0.6


class CriticFitness(Fitness):
    """The return that a critic predicts for a genome, which takes no step of the env."""

    name = "critic"
    is_prediction = True

    def __init__(self, keys: SearchKeys, critic: CriticObjective) -> None:
        super().__init__(keys)
        self.critic, self.shares_sample = critic, True

    def race(self, draw: int) -> Race:
        return Race(self.critic, np.arange(GROUPS), 0)


@configurable
class CriticGuidedSearch(GenomeSearch):
    """A search that changes to `CriticFitness` where that pays, and back if it does not help."""

    @property
    def _critic(self) -> CriticObjective | None:
        return self.judge.critic if isinstance(self.judge, CriticFitness) else None

    def step(self) -> None:
        if not self._critic and self._needs_critic():
            self.pool.genomes[-1] = self.selector.best.parameters
            self.use(CriticFitness(self, CriticObjective(self.bench, self.pool.genomes.copy())))
        if self._critic:
            self._round(self._critic)
        else:
            super().step()

    def _needs_critic(self) -> bool:
        bench, selector = self.bench, self.selector
        return (
            2 * STEPS_BEFORE_CRITIC <= (bench.meter.budget.env_steps or 0) <= self.critic_up_to
            and bench.meter.steps >= STEPS_BEFORE_CRITIC
            and 0 <= critic_elapsed(bench) < TRIAL_SHARE
            and self.fitness == "auto"
            and self.judge.is_sampled
            and not bench.task.has_fixed_episodes
            and has_few_choices(bench.task.space)
            # Only real episodes may choose the best policy.
            and selector.race is not None
            # A backend that runs circuits would charge for every state that the critic asks about.
            and not (bench.backend.noisy or bench.backend.sends_jobs)
            and not selector.solved
            and bool(np.isfinite(selector.best.score))
        )

    def _round(self, critic: CriticObjective) -> None:
        """Play some steps, let the critic learn from them, and breed by its predictions."""
        meter, pool, express = self.bench.meter, self.pool, self.policy.express
        steps_before = meter.steps
        critic.play_round(express(pool.genomes[:1]))
        if not meter.left:
            return
        is_last = self.selector.is_last_chance(meter.steps - steps_before)
        best = self.selector.best
        critic.learn(express(best.parameters[None]), best.score)
        self.policy.look_at(critic.states)
        self.rescore()
        for _ in range(ROUND_GENERATIONS):
            self.breed()
        if is_last or (critic.rounds % VALIDATE_EVERY == 0 and self.selector.within_share):
            leader = pool.leader()
            genome = pool.genomes[leader]
            if self.prune:
                genome = pruned(genome, self.judge, self.race, self.race)
            self.offer(genome, pool.fitness[leader])
            if not is_last and critic_elapsed(self.bench) >= TRIAL_SHARE:
                self._drop_critic_if_unhelpful(critic)

    def _drop_critic_if_unhelpful(self, critic: CriticObjective) -> None:
        """Go back to the earlier population if the best policy is still the one from then."""
        if np.array_equal(critic.genomes_before[-1], self.selector.best.parameters):
            self.pool.genomes = critic.genomes_before
            self.policy.look_at(critic.states[:0])
            self.use(fitness_for(self))
            self.rescore()

    def report(self) -> dict[str, float]:
        metrics = super().report()
        if self._critic:
            # Predictions can pass any return that is possible, so they get names of their own.
            metrics["critic/best"] = metrics["train/mean"]
            metrics["critic/population_mean"] = metrics.pop("train/population_mean")
            played = self._critic.collector.recent_return()
            metrics["train/mean"] = self.selector.best.score if played is None else played
        return metrics

    def state(self) -> Data:
        return super().state() | {"critic": self._critic.state() if self._critic else None}

    def restore(self, state: Data) -> None:
        super().restore(state)
        if stored := state["critic"]:
            critic = CriticObjective(self.bench, self.pool.genomes.copy(), stored["slots"])
            critic.restore(stored)
            self.use(CriticFitness(self, critic))
            # Each round scores on new states, but pruning may come before the next round.
            self.race = self.judge.race(self.pool.draws)
            self.race.restore(state["cache"])
