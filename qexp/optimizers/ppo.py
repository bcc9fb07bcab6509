"""Schulman et al.'s proximal policy optimization."""

from dataclasses import dataclass

from qexp.core.component import Count, Positive, Share
from qexp.optimizers.gradients.on_policy import OnPolicy
from qexp.optimizers.selector import GENERATIONS

#: Where a budget would leave each env fewer steps, rewards would hardly reach the actions that
#: earned them. Fewer envs then play rollouts of the full length.
SHORTEST_ROLLOUT = 24
#: The clip hides how large an advantage is, so steps teach only by comparison with others.
SMALLEST_BATCH = 16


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
        return max(SMALLEST_BATCH, min(wanted, budget // GENERATIONS) if budget else wanted)

    @property
    def _width(self) -> int:
        whole = min(self.steps, self.bench.task.step_limit)
        if self._batch_steps // self.envs >= min(whole, SHORTEST_ROLLOUT):
            return self.envs
        return max(1, self._batch_steps // whole)

    def keys_without_effect(self) -> dict[str, str]:
        reason = f"an iteration takes at least {SMALLEST_BATCH} steps, to compare them"
        too_few = self.envs * self.steps < SMALLEST_BATCH
        return super().keys_without_effect() | ({"steps": reason} if too_few else {})

    def _learn(self) -> None:
        if (rollout := self._play(max(1, self._batch_steps // self._collector.width))) is None:
            return
        played = rollout.transitions
        advantages, targets = self._critic.advantages(played, self.discount, self.trace)
        steps, inputs = self._steps(rollout, advantages), self._critic.inputs(played.before)
        for rows in self._batches(len(targets)):
            self._improve(steps.take(rows), self.clip)
            self._critic.learn(inputs.take(rows, 0), targets[rows], self.critic_rate * self._fading)
