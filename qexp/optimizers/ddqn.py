"""Double deep Q-learning with replay and a soft target update."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import Count, Positive, Share, Whole
from qexp.core.errors import InputError
from qexp.envs.playing.batch import ONLY_SLOT
from qexp.experience.collector import RECENT_EPISODES, one_by_one
from qexp.experience.replay import Replay
from qexp.experience.transitions import Transitions, spanning
from qexp.optimizers.base import Bench
from qexp.optimizers.gradients.adam import Adam
from qexp.optimizers.gradients.descent import MAX_NUMBERS, Descent

#: The most of a budget of steps that passes before the first update.
WARMUP_SHARE = 0.2
#: A run's steps for each pair of a feature and an output, and the fewest and the most in all.
STEPS_PER_PAIR, FEWEST_STEPS, MOST_STEPS = 64, 20_000, 200_000
#: A run of fewer iterations than this was meant to be short, and they do not grow for it.
WHOLE_RUN = 200
#: The deviation that scaled rewards get, unless they or the returns would then pass the second.
REWARD_DEVIATION, REWARD_SPAN = 2.2, 20


@dataclass(kw_only=True, eq=False)
class DoubleDQN(Descent):
    """It trains the policy's outputs to be action values."""

    discount: Share | None
    reward_scale: Positive | None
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
    steps: Count | None = 1
    epsilon_decay: Share | None = None

    fixed_keys: ClassVar[tuple[str, ...]] = ("replay", "reward_scale", "batch")
    finite_choice: ClassVar[bool] = True

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy.reward_scale = self.reward_scale
        self._replay: Replay
        #: `reward_scale`, or what the warm-up has shown.
        self._scale: float | None
        space = self.policy.space
        # Two masks take a byte for each action, where a number takes eight.
        row = max(2 * len(space.features), len(space.actions) // 4)
        widths = {"replay": row, "batch": self.policy.pass_size}
        for key, width in widths.items():
            if getattr(self, key) * width > MAX_NUMBERS:
                raise InputError(
                    f"optimizer.{key} would hold over 100 million numbers. "
                    f"Lower it to {MAX_NUMBERS // width:,} or less."
                )

    def keys_without_effect(self) -> dict[str, str]:
        drawn = {} if self.policy.space.actions else {"max_repeat": "the actions are not listed"}
        decayed = {} if self.epsilon_decay is None else {"exploration": "epsilon_decay is set"}
        return super().keys_without_effect() | drawn | decayed

    @property
    def _discount(self) -> float:
        """A far horizon blurs the differences between actions, so a short episode gets none."""
        by_limit = min(0.99, max(0, 1 - 2 / self.bench.task.step_limit))
        return by_limit if self.discount is None else self.discount

    @property
    def _iteration_steps(self) -> float:
        if self.steps is not None:
            return self.steps
        pairs = len(self.policy.space.features) * self.policy.head.width
        whole = min(max(STEPS_PER_PAIR * pairs, FEWEST_STEPS), MOST_STEPS)
        budget = self.bench.meter.budget.env_steps or math.inf
        return min(whole, budget) / max(self.iterations, WHOLE_RUN)

    def _find_scale(self) -> None:
        """From the first rewards that are not all zero. Updates wait for it."""
        steps = self._replay.everything()
        going_on = self._discount * (1 - steps.terminated.mean())
        horizon = 1 / max(1 - going_on, 1 / self.bench.task.step_limit)
        span = max(np.ptp(steps.rewards), abs(steps.rewards.mean()) * horizon)
        if unit := max(steps.rewards.std() / REWARD_DEVIATION, span / REWARD_SPAN):
            self._scale = self.policy.reward_scale = float(1 / unit)

    def start(self) -> None:
        self._scale = self.reward_scale
        self._both = np.tile(self.policy.weights, (2, 1))
        self._online, self._target = self._both
        self._adam, self._steps = Adam(self._online, self.policy.rate_scales), 0
        self._q, self._replay = self.policy.q_function(), Replay(self.replay)
        self._collector = one_by_one(self.bench.task, self.bench.meter, self.bench.seed)

    def stage_changed(self, planned_iterations: int) -> None:
        # The stored rewards and outcomes belong to another task.
        self._replay, bench = Replay(self.replay), self.bench
        self._collector = one_by_one(bench.task, bench.meter, bench.seed, self._collector)
        super().stage_changed(planned_iterations)

    def _learn(self) -> None:
        end = self._steps + self._iteration_steps
        while self._steps < end and self.bench.meter.left:
            self._play_episode()
        if self._scale is None and len(self._replay) > self._warmup:
            self._find_scale()

    @property
    def _warmup(self) -> float:
        return min(self.warmup, WARMUP_SHARE * (self.bench.meter.budget.env_steps or math.inf))

    def _play_episode(self) -> None:
        collector, schedule, meter = self._collector, self.bench.schedule, self.bench.meter
        # As long in a stage as in direct learning, or the earlier stages' habits would stay.
        exploring = min(self.exploration * schedule.total, schedule.planned)
        decay, age = self.epsilon_decay, schedule.age
        epsilon = max(self.epsilon, 1 - age / exploring if decay is None else decay**age)
        warmup, discount = self._warmup if self._scale else math.inf, self._discount
        actions = (self._listed if self.policy.space.actions else self._arrayed)(epsilon)
        recent = deque[Transitions]()
        collector.begin()
        while collector.under_way[0] and meter.left:
            recent.append(collector.step(next(actions), ONLY_SLOT, self._any_order))
            while recent and (len(recent) == self.return_steps or not collector.under_way[0]):
                self._replay.add(spanning(recent, discount), discount ** len(recent))
                recent.popleft()
            self._steps += 1
            if len(self._replay) > warmup and self._steps % self.train_every == 0:
                self._update()

    def _best(self) -> Array:
        collector = self._collector
        return self._q.best_actions(self._online, collector.features, collector.masks())

    def _any_order(self) -> Array:
        """A random action that is forbidden gives way to any allowed one."""
        return self.bench.rng.random((1, self.policy.head.width))

    def _listed(self, epsilon: float) -> Iterator[Array]:
        """An action from a list for one step after another."""
        rng = self.bench.rng
        while True:
            if rng.random() < epsilon:
                # Holding a random action for a while reaches further than dithering does.
                action = np.array([rng.integers(self.policy.head.width)])
                yield from [action] * min(int(rng.zipf(2)), self.max_repeat)
            else:
                yield self._best()

    def _arrayed(self, epsilon: float) -> Iterator[Array]:
        """The same for an array of choices, each of which is left to chance by itself."""
        rng, head = self.bench.rng, self.policy.head
        while True:
            drawn = head.decide(rng.random((1, head.width)))
            lost = rng.random(drawn.shape) < epsilon
            yield drawn if lost.all() else np.where(lost, drawn, self._best())

    def loss_gradient(self, steps: Transitions, discounts: Array) -> Array:
        """Of the mean Huber loss against double Q targets."""
        rewards = ((self._scale or 1) * steps.rewards).astype(np.float32)
        # A paid job is known by its rows, so those that nothing reads stay as ledgers have them.
        after = np.where(steps.terminated[:, None], steps.before, steps.after)
        later = self._q.later_values(self._both, after, steps.next_masks, discounts > 0)
        values, gradient_of = self._q.values_of(self._online, steps.before, steps.actions)
        errors = values - (rewards + discounts.astype(np.float32) * later)
        return gradient_of(np.minimum(np.maximum(errors, -self.huber), self.huber) / len(errors))

    def _update(self) -> None:
        gradient = self.loss_gradient(*self._replay.sample(self.bench.rng, self.batch))
        self._adam.descend(gradient, self.learning_rate * self._fading)
        self.bench.cost.updates += 1
        if self._adam.count % self.target_every == 0:
            self._target += self.soft_update * (self._online - self._target)

    def _recent_return(self) -> float | None:
        return self._collector.recent_return(RECENT_EPISODES)

    def _arrays(self) -> dict[str, Array]:
        moments = {"momentum": self._adam.momentum, "energy": self._adam.energy}
        return {"online": self._online, "target": self._target} | moments

    def state(self) -> Data:
        progress = {
            "clock": [self._age],
            "steps": self._steps,
            "scale": self._scale,
            "collector": self._collector.state(),
        }
        memory = {"arrays": self._arrays(), "replay": self._replay.state()}
        return progress | memory | {"selector": self.selector.state()}

    def restore(self, state: Data) -> None:
        self.start()
        for name, array in self._arrays().items():
            array[:] = state["arrays"][name]
        self._age, self._adam.count = state["clock"][0], self.bench.cost.updates
        self._steps, self._scale = state["steps"], self.reward_scale or state.get("scale")
        self.policy.reward_scale = self._scale
        self._replay.restore(state["replay"])
        self._collector.restore(state["collector"])
        self._open_selector()
        self.selector.restore(state["selector"])
