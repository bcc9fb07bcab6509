"""Trying the policy on any stage's task, for a curriculum that sets its own pace."""

import numpy as np

from qexp.core.arrays import Array
from qexp.core.cost import BudgetSpent, TrainingMeter
from qexp.core.seeds import Stream
from qexp.envs.playing.agreement import random_actions
from qexp.envs.task import Task
from qexp.evaluation.actors import MemorylessActor
from qexp.evaluation.episodes import play
from qexp.evaluation.objective import Objective, fastest_batch
from qexp.policies.base import Policy

EPISODES = 8


class StageEvaluator:
    """Each trial gives the returns of a few episodes. They steer training, and so are its cost."""

    def __init__(self, tasks: list[Task], policy: Policy, meter: TrainingMeter, seed: int) -> None:
        self._tasks, self._policy, self.meter, self._seed = tasks, policy, meter, seed
        self._objectives: dict[int, Objective] = {}

    def _seeds(self, stage: int) -> Array:
        return self._tasks[stage].episode_seeds(self._seed, Stream.TRAIN, EPISODES)

    def of_policy(self, stage: int) -> Array:
        """As it is now, without the backend."""
        if stage not in self._objectives:
            self._objectives[stage] = Objective(self._tasks[stage], self.meter)
        outcome = self._objectives[stage](self._policy.as_candidates(), self._seeds(stage))
        return _whole(outcome.returns[0])

    def at_random(self, stage: int) -> Array:
        task, rng = self._tasks[stage], np.random.default_rng(self._seed)

        def decide(features: Array) -> Array:
            if task.space.actions:
                return rng.integers(len(task.space.actions), size=len(features))
            return random_actions(task.space, rng, len(features))

        batch = fastest_batch(task, self.meter, EPISODES)
        return _whole(play(batch, MemorylessActor(decide), self._seeds(stage)).returns)


def _whole(returns: Array) -> Array:
    if np.isnan(returns).any():
        raise BudgetSpent
    return returns
