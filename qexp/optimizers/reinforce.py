"""Williams's REINFORCE, with a learned baseline."""

import math
from dataclasses import dataclass

from qexp.optimizers.on_policy import OnPolicy


@dataclass(kw_only=True, eq=False)
class Reinforce(OnPolicy):
    """One update from the returns of `envs` whole episodes. Only the baseline takes more."""

    @property
    def _longest(self) -> int:
        return self.bench.final_task.step_limit

    def _learn(self) -> None:
        turns = (self._play(None) for _ in range(self.envs // self._collector.width))
        if not (played := [each for each in turns if each is not None]):
            return
        experience = played[0].joined(played[1:])
        advantages, targets = self._critic.advantages(experience, self.discount, trace=1)
        self._improve(self._steps(experience, advantages), clip=math.inf)
        inputs = self._critic.inputs(experience.before)
        for rows in self._batches(len(targets)):
            self._critic.learn(inputs[rows], targets[rows], self.critic_rate * self._fading)
