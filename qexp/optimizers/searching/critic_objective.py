"""Predicting the returns of candidates from a critic's values of their actions."""

from dataclasses import dataclass

import numpy as np

from qexp.core.arrays import Array
from qexp.core.cores import one_blas_thread
from qexp.core.state import State
from qexp.envs.playing.masks import first_allowed, masked
from qexp.envs.spaces.naming import as_choice
from qexp.envs.spaces.space import MAX_ACTIONS, Space
from qexp.evaluation.actors import FunctionActor
from qexp.evaluation.candidates import Candidates
from qexp.evaluation.objective import Objective, Outcome
from qexp.experience.collector import Collector, side_by_side
from qexp.experience.replay import Replay
from qexp.optimizers.base import Bench
from qexp.optimizers.searching.action_critic import ActionCritic

#: A budget is spent in so many rounds of play, after each of which the critic makes so many
#: Bellman backups.
ROUNDS, BACKUPS = 30, 16
#: The learning rate falls from the first to the last over the budget.
FIRST_RATE, LAST_RATE = 0.003, 0.0003
#: Candidates are judged on groups of states, whose scores stand in for those of episodes.
GROUPS, GROUP_STATES = 16, 128
#: Each slot has its own probability of a random action, from the first to the second.
EPSILONS = 0.03, 0.5
#: The probability that a random action is repeated, which reaches further than dithering does.
REPEAT = 0.5
FEWEST_SLOTS, MOST_SLOTS = 8, 64
#: The discount looks as many steps ahead as an episode has, but at most so many.
LONGEST_HORIZON = 100
MAX_REPLAY_NUMBERS = 10**7
#: With formulas, a critic has the last so many steps, or this share of the budget if that is more.
FORMULA_STEPS, FORMULA_SHARE = 30_000, 0.4
#: If the steps before that cover fewer episodes, polishing would gain too little from them.
POLISH_EPISODES = 800


def critic_share(bench: Bench) -> float:
    """Return the last share of the budget in which a critic may be used.

    Its values of a few levels of an action are too coarse for precise control. So formulas are
    first polished on real episodes, and a critic's rules must then beat those.
    """
    steps = bench.meter.most_steps
    share = max(FORMULA_SHARE, FORMULA_STEPS / steps)
    can_polish = (1 - share) * steps >= POLISH_EPISODES * bench.episode_length
    return share if can_polish and not bench.task.space.actions else 1


def critic_elapsed(bench: Bench) -> float:
    """Return how much of that share is over, which is negative before it begins."""
    share = critic_share(bench)
    return (bench.schedule.elapsed - (1 - share)) / share


def has_few_choices(space: Space) -> bool:
    """Return whether the actions, or a few levels of them, can be listed for a critic."""
    return bool(
        space.actions or (space.controls and 0 < space.controls.combinations <= MAX_ACTIONS)
    )


@dataclass(eq=False)
class CriticObjective(Objective, State):
    """Predicts a return as the best policy's, less what a candidate's actions lose against its.

    That follows the performance difference lemma of Kakade and Langford ("Approximately optimal
    approximate reinforcement learning", 2002).
    """

    #: The search's population from before the critic, with the best policy of that time last.
    genomes_before: Array
    #: How many episodes were asked to run side by side.
    slots: int
    rounds: int
    #: The states [state, feature] on which candidates are judged.
    states: Array
    #: The predicted return [state, action] of taking each action there.
    returns: Array
    critic: ActionCritic
    replay: Replay
    collector: Collector

    def __init__(self, bench: Bench, genomes_before: Array, slots: int | None = None) -> None:
        super().__init__(bench.task, bench.meter)
        self._bench, self.genomes_before, self.steps_gymnasium = bench, genomes_before, False
        steps = round(critic_share(bench) * (bench.meter.budget.env_steps or 0))
        self._round_steps, self.rounds = steps // ROUNDS, 0
        fitting = np.clip(self._round_steps / bench.episode_length, FEWEST_SLOTS, MOST_SLOTS)
        self.slots, space = slots or int(fitting), bench.task.space
        self.collector = side_by_side(bench.task, bench.meter, bench.rng, self.slots)
        # The critic knows only a few levels of a continuous action.
        space = space if space.actions else as_choice(space, "the critic")
        self._choices = len(space.actions)
        self.replay = Replay(MAX_REPLAY_NUMBERS // (len(space.features) + self._choices + 50))
        discount = 1 - 1 / min(max(bench.episode_length, 2), LONGEST_HORIZON)
        self.critic = ActionCritic(space, discount, bench.rng)
        self.states, self.returns = np.empty((0, len(space.features))), np.empty((0, 0))

    def __call__(self, candidates: Candidates, seeds: Array, limit: int | None = None) -> Outcome:
        """Predict one return for each group of states, whatever the seeds are."""
        each = self._values_of(candidates.decide(self.states), self.returns)
        returns = each.reshape(len(candidates), GROUPS, -1).mean(axis=2)
        return Outcome(returns, np.zeros(len(candidates)))

    def _values_of(self, decisions: Array, values: Array) -> Array:
        """Look up `decisions` [candidate, state] in `values` [state, action]."""
        if (controls := self.task.space.controls) and not self.task.space.actions:
            return controls.interpolated(values, decisions)
        taken: Array = values.take(np.arange(len(values)) * values.shape[1] + decisions)
        return taken

    def play_round(self, leader: Candidates) -> None:
        """Collect epsilon-greedy steps. Half of the slots follow `leader`, and half the critic."""
        rng, width = self._bench.rng, self.collector.width
        epsilons = np.geomspace(*EPSILONS, width) if self.rounds else np.linspace(0.1, 1, width)
        # Random preferences, and not actions, are held, since masks change from step to step.
        is_exploring, preferences = np.zeros(width, bool), np.zeros((width, self._choices))

        def act(features: Array, masks: Array | None) -> Array:
            rows, draws = len(features), rng.random((2, width))
            is_exploring[:] &= draws[0] < REPEAT
            begins = ~is_exploring & (draws[1] < epsilons * (1 - REPEAT) / (1 - REPEAT * epsilons))
            preferences[begins] = rng.random((np.count_nonzero(begins), self._choices))
            is_exploring[begins] = True
            greedy: Array = self.task.space.listed(leader.decide(features)[0]).astype(int)
            if self.rounds:
                greedy[::2] = self.critic.regrets(features, masks)[::2].argmin(axis=1)
            at_random = masked(preferences[:rows], masks).argmax(axis=1)
            return np.where(is_exploring[:rows], at_random, greedy)

        with one_blas_thread():
            steps_each = max(1, self._round_steps // width)
            if played := self.collector.collect(FunctionActor(act), steps_each):
                self.replay.add(played)
            self.rounds += 1

    def learn(self, best_policy: Candidates, score: float) -> None:
        """Fit the critic to all steps so far, and draw new `states` from their later half.

        Args:
            best_policy: The policy against which the others are measured.
            score: Its return in validation.
        """
        bench, steps = self._bench, self.replay.everything()
        rate = FIRST_RATE + (LAST_RATE - FIRST_RATE) * max(0, critic_elapsed(bench))
        count = len(steps.rewards)
        rows = bench.rng.integers(count // 2, count, size=GROUPS * GROUP_STATES)
        states, masks = steps.before[rows], None if steps.masks is None else steps.masks[rows]
        with one_blas_thread():
            self.critic.learn(steps, BACKUPS, rate)
            regrets = self.critic.regrets(states, masks)
        if masks is not None:
            instead = first_allowed(np.zeros(len(rows), int), masks)
            regrets = np.where(masks, regrets, np.take_along_axis(regrets, instead[:, None], 1))
        episodes = int(np.count_nonzero(steps.terminated | steps.truncated))
        losses = regrets * min(count / max(1, episodes), self.task.step_limit)
        best_loss = self._values_of(best_policy.decide(states), losses).mean()
        self.states, self.returns = states, score + best_loss - losses
