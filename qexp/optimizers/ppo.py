"""Schulman et al.'s proximal policy optimization."""

from dataclasses import dataclass

from qexp.core.component import Count, Positive, Share
from qexp.optimizers.on_policy import OnPolicy
from qexp.optimizers.selector import GENERATIONS

#: A budget cuts rollouts to this many steps and then plays fewer envs, or rewards would hardly
#: reach the actions that earned them.
SHORTEST_ROLLOUT = 24


@dataclass(kw_only=True, eq=False)
class PPO(OnPolicy):
    """Several passes over a fixed number of steps, each kept close to the policy that took them."""

    steps: Count
    clip: Positive
    trace: Share

    @property
    def _longest(self) -> int:
        return self.steps

    @property
    def _batch_steps(self) -> int:
        wanted, budget = self.envs * self.steps, self.bench.meter.budget.env_steps
        return min(wanted, max(budget // GENERATIONS, SHORTEST_ROLLOUT)) if budget else wanted

    @property
    def _width(self) -> int:
        rollout = min(SHORTEST_ROLLOUT, self.steps, self.bench.task.step_limit)
        return min(self.envs, self._batch_steps // rollout)

    def _learn(self) -> None:
        if (experience := self._play(max(1, self._batch_steps // self._collector.width))) is None:
            return
        advantages, targets = self._critic.advantages(experience, self.discount, self.trace)
        steps, inputs = self._steps(experience, advantages), self._critic.inputs(experience.before)
        for rows in self._batches(len(targets)):
            self._improve(steps.take(rows), self.clip)
            self._critic.learn(inputs.take(rows, 0), targets[rows], self.critic_rate * self._fading)
