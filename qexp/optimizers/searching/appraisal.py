"""Fitness for a search that cannot afford to play its candidates: a critic judges their actions."""

import numpy as np

from qexp.core.arrays import Array, Data
from qexp.core.cores import one_blas_thread
from qexp.envs.playing.masks import first_allowed, masked
from qexp.envs.spaces.naming import as_choice
from qexp.envs.spaces.space import MAX_ACTIONS, Space
from qexp.evaluation.actors import FunctionActor
from qexp.evaluation.candidates import Candidates
from qexp.evaluation.objective import Objective, Outcome
from qexp.experience.collector import side_by_side
from qexp.experience.replay import Replay
from qexp.optimizers.base import Bench
from qexp.optimizers.searching.action_critic import ActionCritic

#: A budget is spent in so many rounds of play, after each of which the critic learns.
ROUNDS, BACKUPS = 30, 16
FIRST_RATE, LAST_RATE = 0.003, 0.0003
#: Candidates are judged on groups of states, whose scores stand in for those of episodes.
GROUPS, GROUP_STATES = 16, 128
#: Each episode under way has its own chance of a random action, from the first to the second.
EXPLORATION = 0.03, 0.5
#: The chance that a random action is taken once more, which reaches further than dithering does.
HOLDING = 0.5
FEWEST_SLOTS, MOST_SLOTS, LONGEST_VIEW = 8, 64, 100
MAX_REPLAY_NUMBERS = 10**7


class Appraisal(Objective):
    """A return is the champion's, less what a candidate's actions lose against the champion's."""

    def __init__(self, bench: Bench, slots: int | None = None) -> None:
        super().__init__(bench.task, bench.meter)
        self._bench, space, budget = bench, bench.task.space, bench.meter.budget.env_steps or 0
        self._round_steps, self.rounds = budget // ROUNDS, 0
        fitting = int(np.clip(self._round_steps / bench.episode_length, FEWEST_SLOTS, MOST_SLOTS))
        self._collector = side_by_side(bench.task, bench.meter, bench.rng, slots or fitting)
        #: The critic knows only a few levels of a continuous action.
        self._listed = space = space if space.actions else as_choice(space, "the critic")
        self._replay = Replay(MAX_REPLAY_NUMBERS // (len(space.features) + len(space.actions) + 50))
        discount = 1 - 1 / min(max(bench.episode_length, 2), LONGEST_VIEW)
        self._critic = ActionCritic(space, discount, bench.rng)
        #: The states on which candidates are judged, and [state, action] what each is worth.
        self.states, self._returns = np.empty((0, len(space.features))), np.empty((0, 0))

    @staticmethod
    def suits(space: Space) -> bool:
        return bool(
            space.actions or (space.controls and 0 < space.controls.combinations <= MAX_ACTIONS)
        )

    def _of_decisions(self, values: Array, decided: Array) -> Array:
        """[candidate, state], from `values` [state, action] and each candidate's decisions."""
        if (controls := self.task.space.controls) and not self.task.space.actions:
            return controls.interpolated(values, decided)
        taken: Array = values.take(np.arange(len(values)) * values.shape[1] + decided)
        return taken

    def __call__(self, candidates: Candidates, seeds: Array, limit: int | None = None) -> Outcome:
        """It gives a return for each group of states, whatever the seeds."""
        each = self._of_decisions(self._returns, candidates.decide(self.states))
        returns = each.reshape(len(candidates), GROUPS, -1).mean(axis=2)
        return Outcome(returns, np.zeros(len(candidates)))

    def play_round(self, leader: Candidates) -> None:
        """Half of the episodes follow `leader`, and the others the critic's own best actions."""
        rng, width, actions = self._bench.rng, self._collector.width, len(self._listed.actions)
        chances = np.geomspace(*EXPLORATION, width) if self.rounds else np.linspace(0.1, 1, width)
        held, whims = np.zeros(width, bool), np.zeros((width, actions))

        def act(features: Array, masks: Array | None) -> Array:
            rows, draws = len(features), rng.random((2, width))
            held[:] &= draws[0] < HOLDING
            fresh = ~held & (draws[1] < chances * (1 - HOLDING) / (1 - HOLDING * chances))
            whims[fresh], held[fresh] = rng.random((np.count_nonzero(fresh), actions)), True
            chosen: Array = self.task.space.listed(leader.decide(features)[0]).astype(int)
            if self.rounds:
                chosen[::2] = self._critic.regrets(features, masks)[::2].argmin(axis=1)
            at_random: Array = masked(whims[:rows], masks).argmax(axis=1)
            return np.where(held[:rows], at_random, chosen)

        with one_blas_thread():
            if played := self._collector.collect(
                FunctionActor(act), max(1, self._round_steps // width)
            ):
                self._replay.add(played)
            self.rounds += 1

    def recent_return(self) -> float | None:
        """The mean return of the latest episodes that were played, exploring steps included."""
        return self._collector.recent_return()

    def learn(self, best_policy: Candidates, score: float) -> None:
        """Fit the critic to all steps, and draw new states from the later half of them."""
        bench, steps = self._bench, self._replay.everything()
        rate = FIRST_RATE + (LAST_RATE - FIRST_RATE) * bench.schedule.elapsed
        count = len(steps.rewards)
        rows = bench.rng.integers(count // 2, count, size=GROUPS * GROUP_STATES)
        states, masks = steps.before[rows], None if steps.masks is None else steps.masks[rows]
        with one_blas_thread():
            self._critic.learn(steps, BACKUPS, rate)
            regrets = self._critic.regrets(states, masks)
        if masks is not None:
            instead = first_allowed(np.zeros(len(rows), int), masks)
            regrets = np.where(masks, regrets, np.take_along_axis(regrets, instead[:, None], 1))
        endings = int(np.count_nonzero(steps.terminated | steps.truncated))
        losses = regrets * min(count / max(1, endings), self.task.step_limit)
        own = self._of_decisions(losses, best_policy.decide(states)).mean()
        self.states, self._returns = states, score + own - losses

    def _parts(self) -> Data:
        return {"critic": self._critic, "replay": self._replay, "collector": self._collector}

    def state(self) -> Data:
        own = {"rounds": self.rounds, "states": self.states, "returns": self._returns}
        return own | {name: part.state() for name, part in self._parts().items()}

    @classmethod
    def restored(cls, bench: Bench, state: Data) -> "Appraisal":
        appraisal = cls(bench, len(state["collector"]["seeds"]))
        appraisal.rounds, appraisal.states = state["rounds"], state["states"]
        appraisal._returns = state["returns"]
        for name, part in appraisal._parts().items():
            part.restore(state[name])
        return appraisal
