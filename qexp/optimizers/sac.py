"""Soft actor-critic, as in Haarnoja et al., "Soft actor-critic algorithms and applications"."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, cast

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import Count, NonNegative, Positive, Share, Whole
from qexp.core.deadline import check_time
from qexp.core.errors import InputError
from qexp.envs.playing.batch import ONLY_SLOT
from qexp.experience.collector import RECENT_EPISODES, Collector, one_by_one
from qexp.experience.replay import Replay
from qexp.experience.transitions import Transitions, spanning
from qexp.models.rectifiers import Rectifiers
from qexp.optimizers.base import Bench
from qexp.optimizers.gradients import squashed
from qexp.optimizers.gradients.adam import Adam
from qexp.optimizers.gradients.critic import critic_encoding, critic_model
from qexp.optimizers.gradients.descent import MAX_NUMBERS, Descent
from qexp.optimizers.gradients.twin_critics import TwinCritics
from qexp.optimizers.selector import GENERATIONS
from qexp.policies.vectors import Differentiable

#: The most of a run that passes before the first update.
WARMUP_SHARE = 0.1
#: Random play holds its noise this many times as long as the learner does, to find far rewards.
WARMUP_HOLDS = 8
#: A budget of steps is given this many updates, if so many per step are enough.
LEAST_UPDATES, MOST_PER_STEP = 8000, 8
#: A trained policy is left alone for so many updates, in which the critics catch up with it.
HEAD_START = 1000
#: The hidden units of the network that gives each state's noise.
SPREAD_UNITS = 16


@dataclass(kw_only=True, eq=False)
class SoftActorCritic(Descent):
    """The learner draws its actions around the policy's, and seeks reward plus alpha times entropy.

    Actions run from -1 to 1 here, as the policy's outputs do.
    """

    steps: Count
    updates: Annotated[int, Field(ge=1, le=1000)] | None
    batch: Annotated[int, Field(ge=1, le=65536)]
    replay: Annotated[int, Field(ge=1, le=2_000_000)]
    warmup: Whole
    discount: Share
    return_steps: Count
    critic: list[Count] | Literal["vqc"]
    critic_rate: Positive
    soft_update: Annotated[float, Field(gt=0, le=1)]
    temperature: Positive
    temperature_rate: NonNegative
    target_entropy: Annotated[float, Field(ge=-20, le=math.log(2))]
    persistence: Annotated[float, Field(ge=0, lt=1)]

    needs: ClassVar[dict[str, str]] = {"policy": "gradients", "env": "continuous actions"}
    fixed_keys: ClassVar[tuple[str, ...]] = ("replay", "batch", "critic", "temperature")

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy.reward_scale, self._actor = None, cast(Differentiable, bench.policy)
        space, controls = self.policy.space, self.policy.head.width
        assert space.controls is not None
        if any(None in (part.low, part.high) for part in space.controls.parts):
            raise InputError(
                f"optimizer={self.name} needs both bounds of each action. Say where the useful "
                "values lie, as in 'env.action_ranges=[[-1,1]]'."
            )
        self._middle, gain = self.policy.head.values[:, :2].T
        self._gain = np.where(gain, gain, 1)
        self._vectors = critic_encoding(self.policy).vectors
        inputs = self._vectors(space.usual.T).shape[1]
        self._q = critic_model(self.policy, self.critic, inputs + controls, relu=True)
        self._sigma = Rectifiers([inputs, SPREAD_UNITS, controls], "the size of the encoding")
        per_row = self.policy.pass_size + 2 * self._q.units
        for key, width in {"replay": 2 * len(space.features), "batch": per_row}.items():
            if getattr(self, key) * width > MAX_NUMBERS:
                raise InputError(
                    f"optimizer.{key} would hold over 100 million numbers. "
                    f"Lower it to {MAX_NUMBERS // width:,} or less."
                )

    def start(self) -> None:
        bench = self.bench
        self._adam = Adam(self.policy.weights.copy(), self.policy.rate_scales)
        self._spreads = Adam(self._sigma.first_weights(bench.rng))
        self._critics, self._log_alpha = (
            TwinCritics(self._q, bench.rng),
            Adam(np.zeros(1, np.float32)),
        )
        self._noise, self._facts = np.zeros((1, self.policy.head.width)), dict[str, float]()
        self._replay = Replay(self.replay)
        self._collector = one_by_one(bench.task, bench.meter, bench.seed)

    def stage_changed(self, planned_iterations: int) -> None:
        # The stored rewards and outcomes belong to another task.
        self._replay, bench = Replay(self.replay), self.bench
        self._collector = one_by_one(bench.task, bench.meter, bench.seed, self._collector)
        super().stage_changed(planned_iterations)

    def _learn(self) -> None:
        collector, meter, recent = self._collector, self.bench.meter, deque[Transitions]()
        budget = meter.budget.env_steps or math.inf
        warmup = self._warmup()
        updates = self.updates or min(max(1, round(LEAST_UPDATES / budget)), MOST_PER_STEP)
        for left in reversed(range(int(min(self.steps, max(1, budget / GENERATIONS))))):
            if not meter.left:
                return
            collector.begin()
            recent.append(step := collector.step(self._explore(collector.features), ONLY_SLOT))
            goes_on = left and collector.under_way[0]
            while recent and (len(recent) == self.return_steps or not goes_on):
                self._replay.add(spanning(recent, self.discount), self.discount ** len(recent))
                recent.popleft()
            if len(self._replay) > warmup:
                if not self._critics.spread and (step.rewards[0] or not left):
                    self._find_units()
                for _ in range(updates if self._critics.spread else 0):
                    self._update()

    def _warmup(self) -> float:
        """How many steps the replay must hold before there are updates."""
        bench = self.bench
        # Under a budget of seconds, nobody knows how many steps there will be.
        if bench.schedule.elapsed > WARMUP_SHARE:
            return 0
        planned = bench.meter.budget.env_steps or self.iterations * self.steps
        return min(self.warmup, WARMUP_SHARE * planned, self.replay - 1)

    def _explore(self, features: Array) -> Array:
        """Noise that persists from step to step reaches further than dithering does."""
        is_trained = self._critics.spread or self.bench.warm
        kept = self.persistence ** (1 if is_trained else 1 / WARMUP_HOLDS)
        fresh = self.bench.rng.standard_normal(self._noise.shape)
        self._noise = kept * self._noise + (1 - kept**2) ** 0.5 * fresh
        if is_trained:
            actions = self._draw(features, self._inputs(features), self._noise).actions
        else:
            actions = np.tanh(self._noise)
        return self.policy.head.decide(actions)

    def _find_units(self) -> None:
        """Start the values and alpha at the rewards' scale, unless every reward was 0."""
        seen = self._replay.everything()
        mean = float(seen.rewards.mean())
        if scale := float(seen.rewards.std()) if np.ptp(seen.rewards) else abs(mean):
            lasting = self.discount**self.return_steps * (1 - float(seen.terminated.mean()))
            self._critics.begin_at(mean / max(1 - lasting, 1 / len(seen.rewards)), scale)
            self._log_alpha.weights[0] = math.log(self.temperature * scale)

    def _inputs(self, features: Array) -> Array:
        return self._vectors(features).astype(np.float32)

    def _draw(self, features: Array, inputs: Array, noise: Array) -> squashed.Draw:
        outputs = self._actor.outputs_on_backend(self._adam.weights[None], features)[0]
        spreads = self._sigma.run(self._spreads.weights[None], inputs)[0]
        return squashed.draw(outputs, spreads, noise)

    def soft_targets(self, steps: Transitions, gamma: Array, alpha: float, noise: Array) -> Array:
        """r + gamma (Q(s', a') - alpha log pi(a' | s')), with a' drawn by `noise`."""
        inputs = self._inputs(steps.after)
        drawn = self._draw(steps.after, inputs, noise)
        later = self._critics.later(np.concatenate((inputs, drawn.actions), axis=1))
        targets: Array = steps.rewards + gamma * (later - alpha * drawn.log)
        return targets

    def actor_gradients(
        self, features: Array, inputs: Array, alpha: float, noise: Array
    ) -> tuple[Array, Array, float]:
        """Of the mean of alpha log pi(a | s) - Q(s, a), in the critics' units.

        They are in the policy's weights and in those of the spreads. The entropy comes third.
        """
        outputs, by_policy = self._actor.backpropagate(self._adam.weights, features)
        spreads, by_spreads = self._sigma.backpropagate(self._spreads.weights, inputs)
        drawn, rows = squashed.draw(outputs, spreads, noise), len(features)
        slopes = self._critics.slopes(np.concatenate((inputs, drawn.actions), axis=1))
        in_outputs, in_spreads = drawn.pullback(
            slopes[:, inputs.shape[1] :] / -rows, alpha / self._critics.spread / rows
        )
        return by_policy(in_outputs), by_spreads(in_spreads).weights, -float(drawn.log.sum()) / rows

    def _update(self) -> None:
        check_time()
        rng, cost, fading = self.bench.rng, self.bench.cost, self._fading
        steps, gamma = self._replay.sample(rng, self.batch)
        alpha, inputs = math.exp(self._log_alpha.weights[0]), self._inputs(steps.before)
        noise = rng.standard_normal((2, *steps.actions.shape))
        taken = (steps.actions - self._middle) / self._gain
        pairs = np.concatenate((inputs, taken), axis=1, dtype=np.float32)
        targets = self.soft_targets(steps, gamma, alpha, noise[0])
        self._critics.learn(pairs, targets, self.critic_rate * fading, self.soft_update)
        cost.updates += 1
        if self.bench.warm and cost.updates <= HEAD_START:
            return
        in_policy, in_spreads, entropy = self.actor_gradients(steps.before, inputs, alpha, noise[1])
        self._adam.descend(in_policy, self.learning_rate * fading)
        self._spreads.descend(in_spreads, self.critic_rate * fading)
        surplus = entropy - self.target_entropy * taken.shape[1]
        self._log_alpha.descend(np.array([surplus], np.float32), self.temperature_rate)
        self._facts = {"train/entropy": entropy, "train/temperature": alpha}

    def _recent_return(self) -> float | None:
        return self._collector.recent_return(RECENT_EPISODES)

    def report(self) -> dict[str, float]:
        return super().report() | self._facts

    def _learners(self) -> dict[str, Adam | TwinCritics | Replay | Collector]:
        return {
            "actor": self._adam,
            "spreads": self._spreads,
            "temperature": self._log_alpha,
            "critics": self._critics,
            "replay": self._replay,
            "collector": self._collector,
        }

    def state(self) -> Data:
        parts = {name: part.state() for name, part in self._learners().items()}
        own = {"clock": [self._age], "noise": self._noise, "facts": self._facts}
        return parts | own | {"selector": self.selector.state()}

    def restore(self, state: Data) -> None:
        self.start()
        for name, part in self._learners().items():
            part.restore(state[name])
        self._age, self._noise, self._facts = state["clock"][0], state["noise"], state["facts"]
        self._open_selector()
        self.selector.restore(state["selector"])
