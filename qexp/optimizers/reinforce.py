"""Williams's REINFORCE, with a learned baseline."""

import math
from dataclasses import dataclass

import numpy as np

from qexp.experience.transitions import joined
from qexp.optimizers.gradients.on_policy import OnPolicy, Rollout
from qexp.optimizers.selector import GENERATIONS


@dataclass(kw_only=True, eq=False)
class Reinforce(OnPolicy):
    """One update from the returns of `envs` whole episodes. Only the baseline takes more."""

    @property
    def _longest(self) -> int:
        return self.bench.final_task.step_limit

    @property
    def _width(self) -> int:
        return max(1, self.bench.affordable(self.envs, GENERATIONS))

    def _episodes(self) -> list[Rollout]:
        """Under a budget of steps, no more are begun once the iteration has had its share."""
        played: list[Rollout] = []
        allowance = (self.bench.meter.budget.env_steps or math.inf) / GENERATIONS
        for _ in range(self.envs // self._collector.width):
            if allowance <= 0 or (turn := self._play(None)) is None:
                break
            played.append(turn)
            allowance -= len(turn.outputs)
        return played

    def _learn(self) -> None:
        if not (played := self._episodes()):
            return
        turns, outputs, noisy = zip(*played, strict=True)
        rollout = Rollout(joined(turns), np.concatenate(outputs), np.concatenate(noisy))
        advantages, targets = self._critic.advantages(rollout.transitions, self.discount, trace=1)
        # One episode's steps share their luck, so their mean would take the whole lesson away.
        several = len(played) * self._collector.width > 1
        self._improve(self._steps(rollout, advantages, several), clip=math.inf)
        inputs = self._critic.inputs(rollout.transitions.before)
        for rows in self._batches(len(targets)):
            self._critic.learn(inputs[rows], targets[rows], self.critic_rate * self._fading)
