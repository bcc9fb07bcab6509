"""Double deep Q-learning with replay and a soft target update. An iteration is one episode."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import Count, Positive, Share, Whole
from qexp.core.errors import InputError
from qexp.optimizers.base import Bench
from qexp.optimizers.experience import Episodes, Step
from qexp.optimizers.gradients.adam import Adam
from qexp.optimizers.gradients.descent import MAX_NUMBERS, Descent
from qexp.optimizers.replay import Replay
from qexp.optimizers.selector import Champion

#: The most of a budget of steps that passes before the first update.
WARMUP_SHARE = 0.2


@dataclass(kw_only=True, eq=False)
class DoubleDQN(Descent):
    """It trains the policy's outputs to be action values."""

    discount: Share
    reward_scale: Positive
    return_steps: Count
    soft_update: Annotated[float, Field(gt=0, le=1)]
    target_every: Count
    batch: Annotated[int, Field(ge=1, le=65536)]
    replay: Annotated[int, Field(ge=1, le=2_000_000)]
    warmup: Whole
    train_every: Count
    epsilon: Share
    exploration: Annotated[float, Field(gt=0, le=1)]
    max_repeat: Count
    huber: Positive = 1

    fixed_keys: ClassVar[tuple[str, ...]] = ("replay", "reward_scale", "batch")
    finite_choice: ClassVar[bool] = True

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy.reward_scale = self.reward_scale
        widths = {"replay": 2 * len(self.policy.space.features), "batch": self.policy.units}
        for key, width in widths.items():
            if getattr(self, key) * width > MAX_NUMBERS:
                raise InputError(
                    f"optimizer.{key} would hold over 100 million numbers. "
                    f"Lower it to {MAX_NUMBERS // width:,} or less."
                )

    def idle_keys(self) -> dict[str, str]:
        drawn = {} if self.policy.space.actions else {"max_repeat": "the actions are not listed"}
        return super().idle_keys() | drawn

    def start(self) -> None:
        self._both = np.tile(self.policy.weights, (2, 1))
        self._online, self._target = self._both
        self._adam, self._steps = Adam(self._online, self.policy.rate_scales), 0
        self._replay = Replay(self.replay, self.policy.space)
        self._episodes = Episodes(self.bench)

    def stage_changed(self, planned_iterations: int) -> None:
        # The stored rewards and outcomes belong to another task.
        self._replay.clear()
        self._episodes = Episodes(self.bench, self._episodes.number + 1)
        super().stage_changed(planned_iterations)

    def _learn(self) -> None:
        episodes, rng, schedule = self._episodes, self.bench.rng, self.bench.schedule
        episodes.take_turn()
        number, recent, repeats = episodes.number, deque[Step](), 0
        action: Any = 0
        # As long in a stage as in direct learning, or the earlier stages' habits would stay.
        exploring = min(self.exploration * schedule.total, schedule.planned)
        epsilon = max(self.epsilon, 1 - schedule.age / exploring)
        warmup = min(self.warmup, WARMUP_SHARE * (self.bench.meter.budget.env_steps or math.inf))
        while episodes.number == number and self.bench.meter.left:
            mask = episodes.mask
            if not self.policy.space.actions:
                action = self._varied_best(epsilon)
            elif repeats and (mask is None or mask[action]):
                repeats -= 1
            elif rng.random() < epsilon:
                # Holding a random action for a while reaches further than dithering does.
                allowed = range(self.policy.head.width) if mask is None else np.flatnonzero(mask)
                action = int(allowed[int(rng.integers(len(allowed)))])
                repeats = min(int(rng.zipf(2)), self.max_repeat) - 1
            else:
                forbidden, repeats = None if mask is None else ~mask, 0
                action = int(
                    self.policy.best_actions(self._online, episodes.features, forbidden)[0]
                )
            recent.append(episodes.step(action))
            while recent and (len(recent) == self.return_steps or episodes.number != number):
                self._remember(recent)
                recent.popleft()
            self._steps += 1
            if len(self._replay) > warmup and self._steps % self.train_every == 0:
                self._update()

    def _varied_best(self, epsilon: float) -> list[float]:
        """For an array of choices, each of which is left to chance by itself."""
        rng, head = self.bench.rng, self.policy.head
        chance = head.decide(rng.random(head.width))
        if (lost := rng.random(len(chance)) < epsilon).all():
            return list(chance.tolist())
        best = self.policy.best_actions(self._online, self._episodes.features, None)[0]
        return list(np.where(lost, chance, best).tolist())

    def _remember(self, steps: deque[Step]) -> None:
        (before, action, *_), (*_, after, mask) = steps[0], steps[-1]
        reward = self.reward_scale * sum(
            self.discount**i * step.reward for i, step in enumerate(steps)
        )
        # Only a real ending cuts off the future. A time limit does not.
        carried = 0.0 if after is None else self.discount ** len(steps)
        self._replay.add(
            before[0], action, reward, carried, (before if after is None else after)[0], mask
        )

    def loss_gradient(self, batch: tuple[Array, ...]) -> Array:
        """Of the mean Huber loss against double Q targets."""
        before, action, reward, carried, after, forbidden = batch
        later = self.policy.later_values(self._both, after, forbidden, carried > 0)
        values, gradient_of = self.policy.values_of(self._online, before, action)
        errors = values - (reward + carried * later)
        return gradient_of(errors.clip(-self.huber, self.huber) / len(errors))

    def _update(self) -> None:
        gradient = self.loss_gradient(self._replay.sample(self.bench.rng, self.batch))
        self._adam.descend(gradient, self.learning_rate * self._fading)
        self.bench.cost.updates += 1
        if self._adam.count % self.target_every == 0:
            self._target += self.soft_update * (self._online - self._target)

    def _recent_return(self) -> float | None:
        return self._episodes.recent_return()

    def _arrays(self) -> dict[str, Array]:
        moments = {"momentum": self._adam.momentum, "energy": self._adam.energy}
        return {"online": self._online, "target": self._target} | moments

    def state(self) -> Data:
        progress = {"clock": [self._age], "steps": self._steps, "episodes": self._episodes.state()}
        memory = {"arrays": self._arrays(), "replay": self._replay.state()}
        return progress | memory | self.selector.state()

    def restore(self, state: Data) -> None:
        self.start()
        for name, array in self._arrays().items():
            array[:] = state["arrays"][name]
        self._age, self._adam.count = state["clock"][0], self.bench.cost.updates
        self._steps = state.get("steps", self.bench.cost.env_steps)
        self._replay.restore(state["replay"])
        self._episodes.restore(state["episodes"])
        self._open_selector()
        if "best" in state:
            # A checkpoint may hold only the policy's score, and whether that passed the mark.
            score, solved = state["best"]
            weights = self.policy.weights.copy()
            self.selector.champion = Champion(weights, score, score, 0 if solved else 1e300)
        else:
            self.selector.restore(state)
