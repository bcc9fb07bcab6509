"""What the policy-gradient methods share. An iteration plays a batch, and then learns from it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar, NamedTuple, cast

import numpy as np
from pydantic import Field

from qexp.core.arrays import Array, Data
from qexp.core.component import Count, NonNegative, Positive, Share
from qexp.core.deadline import check_time
from qexp.core.errors import InputError
from qexp.evaluation.actors import FunctionActor
from qexp.experience.collector import Collector, side_by_side
from qexp.experience.transitions import Transitions
from qexp.optimizers.base import Bench
from qexp.optimizers.gradients.adam import Adam
from qexp.optimizers.gradients.critic import Baseline, CriticKind, critic_for
from qexp.optimizers.gradients.descent import MAX_NUMBERS, Descent
from qexp.optimizers.gradients.distribution import Distribution, within
from qexp.policies.vectors import Differentiable

#: Fewer steps than this say too little about their own mean and spread.
STEPS_TO_STANDARDISE = 8
#: In a new stage, each spread is at least this share of its first value.
REOPENED_SPREAD = 0.7


class Rollout(NamedTuple):
    """The steps that were played, and how their actions were drawn."""

    transitions: Transitions
    #: [step, output]: the policy's outputs, and the same with the noise that decided the action.
    outputs: Array
    noisy: Array


@dataclass(kw_only=True, eq=False)
class OnPolicy(Descent, ABC):
    """The learner draws its actions at random. The trained policy takes the likeliest."""

    envs: Annotated[int, Field(ge=1, le=4096)]
    epochs: Annotated[int, Field(ge=1, le=1000)]
    minibatches: Count
    discount: Share
    entropy: NonNegative
    spread: Annotated[Positive, Field(le=100)]
    spread_rate: NonNegative
    critic: CriticKind
    critic_rate: Positive
    max_gradient: Positive

    needs: ClassVar[dict[str, str]] = {"policy": "gradients"}
    fixed_keys: ClassVar[tuple[str, ...]] = ("envs", "critic", "spread")

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy.reward_scale, self._actor = None, cast(Differentiable, bench.policy)
        critic = critic_for(self.policy, self.critic, np.random.default_rng(0))
        if self.envs * self._longest * (self.policy.pass_size + critic.units) > MAX_NUMBERS:
            raise InputError(
                "An iteration's steps would hold over 100 million numbers. Lower optimizer.envs "
                "or the steps that each takes, or use encoding=raw."
            )

    @property
    @abstractmethod
    def _longest(self) -> int:
        """The most steps that an iteration takes in one env."""

    @property
    @abstractmethod
    def _width(self) -> int:
        """How many of `envs` a budget of steps has room for."""

    def keys_without_effect(self) -> dict[str, str]:
        idle = super().keys_without_effect()
        if self.policy.head.groups[:, 1].all():
            idle |= dict.fromkeys(["spread", "spread_rate"], "no action is continuous")
        return idle | ({"critic_rate": "there is no critic"} if self.critic is None else {})

    def start(self) -> None:
        self._adam = Adam(self.policy.weights.copy(), self.policy.rate_scales)
        self._distribution = Distribution(self.policy.head, self.spread)
        self._spread_adam = Adam(self._distribution.log_spreads)
        self._critic = critic_for(self.policy, self.critic, self.bench.rng)
        self._facts: dict[str, float] = {}

    def stage_changed(self, planned_iterations: int) -> None:
        self._open_collector(self._width)
        # The spreads have shrunk around another task's answer, and would keep to it.
        spreads = self._distribution.log_spreads
        np.maximum(spreads, np.log(REOPENED_SPREAD * self.spread), out=spreads)
        super().stage_changed(planned_iterations)

    def _open_collector(self, width: int) -> None:
        self._collector = side_by_side(self.bench.task, self.bench.meter, self.bench.rng, width)

    def _play(self, steps: int | None) -> Rollout | None:
        """So many steps in each env or, for None, one whole episode in each."""
        weights, drawn = self._adam.weights[None], list[tuple[Array, Array]]()
        noises = self._distribution.noises(self.bench.rng, self._collector.width, steps)

        def act(features: Array, masks: Array | None) -> Array:
            noise = next(noises)[: len(features)]
            outputs = within(self._actor.outputs_on_backend(weights, features)[0], masks)
            drawn.append((outputs, noisy := outputs + noise))
            return self.policy.head.decide(noisy)

        played = self._collector.collect(FunctionActor(act), steps)
        return Rollout(played, *map(np.concatenate, zip(*drawn, strict=True))) if played else None

    def _batches(self, rows: int) -> Iterator[Array]:
        for _ in range(self.epochs):
            yield from np.array_split(self.bench.rng.permutation(rows), min(rows, self.minibatches))

    def _improve(self, steps: "Steps", clip: float) -> None:
        """One update, along the gradient of PPO's objective. Its first is REINFORCE's too."""
        check_time()
        outputs, gradient_of = self._actor.backpropagate(self._adam.weights, steps.features)
        outputs = np.ascontiguousarray(within(outputs, steps.masks).T, np.float32)
        now = self._distribution.likelihood(outputs, steps.draws)
        change = (now.log - steps.logs).clip(-20, 20)
        ratio, advantages = np.exp(change), steps.advantages
        # Past the clip in the direction of its advantage, a step has nothing more to gain.
        pull = -advantages * ratio * ((ratio - 1) * np.sign(advantages) <= clip) / len(ratio)
        slope = pull * now.in_outputs - self.entropy / len(ratio) * now.entropy_slope
        gradient = gradient_of(slope.T)
        gradient *= self.max_gradient / max(self.max_gradient, float(gradient @ gradient) ** 0.5)
        self._adam.descend(gradient, self.learning_rate * self._fading)
        if len(now.in_spreads):
            in_spreads = now.in_spreads @ pull - self.entropy
            self._spread_adam.descend(in_spreads, self.spread_rate * self._fading)
        self.bench.cost.updates += 1
        self._facts = {"train/entropy": now.entropy, "train/kl": float((ratio - 1 - change).mean())}

    def _steps(self, rollout: Rollout, advantages: Array, comparable: bool = True) -> "Steps":
        """`comparable` steps are judged against each other, and others by the critic alone."""
        outputs = np.ascontiguousarray(rollout.outputs.T, np.float32)
        draws = self._distribution.draws(rollout.noisy)
        then = self._distribution.likelihood(outputs, draws)
        if comparable and len(advantages) >= STEPS_TO_STANDARDISE:
            standard = (advantages - advantages.mean()) / (advantages.std() or 1)
        else:
            standard = advantages / self._critic.spread
        played = rollout.transitions
        return Steps(played.before, draws, played.masks, then.log, standard.astype(np.float32))

    def _recent_return(self) -> float | None:
        return self._collector.recent_return()

    def report(self) -> dict[str, float]:
        return super().report() | self._facts

    def _learners(self) -> dict[str, Adam | Baseline | Collector]:
        own: dict[str, Adam | Baseline] = {"actor": self._adam, "spreads": self._spread_adam}
        return {**own, "critic": self._critic, "collector": self._collector}

    def state(self) -> Data:
        parts = {name: part.state() for name, part in self._learners().items()}
        return (
            parts
            | {"clock": [self._age], "facts": self._facts}
            | {"selector": self.selector.state()}
        )

    def restore(self, state: Data) -> None:
        self.start()
        self._open_collector(len(state["collector"]["seeds"]))
        for name, part in self._learners().items():
            part.restore(state[name])
        self._age, self._facts = state["clock"][0], state["facts"]
        self._open_selector()
        self.selector.restore(state["selector"])


@dataclass(frozen=True)
class Steps:
    """What an update needs of each step."""

    features: Array
    #: [output, step].
    draws: Array
    masks: Array | None
    #: Of the draws' chances when they were made.
    logs: Array
    advantages: Array

    def take(self, rows: Array) -> "Steps":
        masks = None if self.masks is None else self.masks.take(rows, 0)
        own = self.features.take(rows, 0), self.draws.take(rows, 1), masks
        return Steps(*own, self.logs[rows], self.advantages[rows])
