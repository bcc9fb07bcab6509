"""Double deep Q-learning with replay and a soft target update. An iteration is one episode."""

from collections import deque
from dataclasses import dataclass
from typing import Annotated, ClassVar, cast

import numpy as np
from pydantic import Field
from threadpoolctl import ThreadpoolController

from qexp.core.arrays import Array, Data
from qexp.core.component import Count, NonNegative, Positive, Share, Whole
from qexp.core.errors import InputError
from qexp.core.seeds import Stream, episode_seeds
from qexp.evaluation.simulators import Simulator
from qexp.optimizers.base import Bench, Optimizer
from qexp.optimizers.experience import Episodes, Step
from qexp.optimizers.replay import Replay
from qexp.policies.dqn import DeepQNetwork
from qexp.policies.network import backward, forward, layers_of

FIRST_LOOK = 5
MAX_NUMBERS = 10**8


@dataclass(kw_only=True, eq=False)
class DoubleDQN(Optimizer):
    learning_rate: Positive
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
    validate_every: Count
    validation_episodes: Annotated[int, Field(ge=1, le=10**6)]
    early_stop: bool
    margin: NonNegative

    needs: ClassVar[dict[str, str]] = {"policy": "a network"}

    def setup(self, bench: Bench) -> None:
        super().setup(bench)
        self.policy = cast(DeepQNetwork, bench.policy)
        self.policy.reward_scale = self.reward_scale
        widths = {"replay": 2 * len(self.policy.space.features), "batch": sum(self.policy.sizes)}
        for key, width in widths.items():
            if getattr(self, key) * width > MAX_NUMBERS:
                raise InputError(
                    f"optimizer.{key} would hold over 100 million numbers. "
                    f"Lower it to {MAX_NUMBERS // width:,} or less."
                )

    def start(self) -> None:
        start = self.policy.weights
        # The policy holds the best weights that validation has seen. These are the learner's.
        self._arrays = {"online": start.copy(), "target": start.copy()}
        self._arrays |= {name: np.zeros_like(start) for name in ("momentum", "energy")}
        self._gradient = np.zeros_like(start)
        flat = self._arrays["online"], self._arrays["target"], self._gradient
        self._online, self._target, self._slopes = (
            layers_of(each, self.policy.sizes) for each in flat
        )
        self._replay = Replay(self.replay, len(self.policy.space.features))
        self._episodes = Episodes(self.bench)
        self._blas = ThreadpoolController()

    def stage_changed(self, planned_iterations: int) -> None:
        # The stored rewards and outcomes belong to another task.
        self._replay.clear()
        self._episodes = Episodes(self.bench, self._episodes.number + 1)
        self._clock, self._best = [0, planned_iterations], [-np.inf, False]
        self._simulator = Simulator(self.bench.task, noisy=False)
        self._validate()

    def step(self) -> None:
        # Matrices this small lose by threads, and one thread always rounds the same way.
        with self._blas.limit(limits=1):
            self._play_episode()
        self._clock[0] += 1
        if self._clock[0] % self.validate_every == 0 or self._clock[0] >= self._clock[1]:
            self._validate()

    def _vectors(self, features: Array) -> Array:
        return self.policy.inputs.vectors(features).astype(np.float32, copy=False)

    def _play_episode(self) -> None:
        episodes, rng, cost = self._episodes, self.bench.rng, self.bench.cost
        number, recent, repeats = episodes.number, deque[Step](), 0
        # As long in a stage as in direct learning, or the earlier stages' habits would stay.
        exploring = min(self.exploration * self.iterations, self._clock[1])
        epsilon = max(self.epsilon, 1 - self._clock[0] / exploring)
        while episodes.number == number:
            if repeats:
                repeats -= 1
            elif rng.random() < epsilon:
                # Holding a random action for a while reaches further than dithering does.
                action = int(rng.integers(len(self.policy.space.actions)))
                repeats = min(int(rng.zipf(2)), self.max_repeat) - 1
            else:
                action = int(forward(self._online, self._vectors(episodes.features))[-1].argmax())
            recent.append(episodes.step(action))
            while recent and (len(recent) == self.return_steps or episodes.number != number):
                self._remember(recent)
                recent.popleft()
            cost.env_steps += 1
            if len(self._replay) > self.warmup and cost.env_steps % self.train_every == 0:
                self._update()

    def _remember(self, steps: deque[Step]) -> None:
        (before, action, _, _), after = steps[0], steps[-1][3]
        reward = self.reward_scale * sum(self.discount**i * step[2] for i, step in enumerate(steps))
        # Only a real ending cuts off the future. A time limit does not.
        carried = 0.0 if after is None else self.discount ** len(steps)
        self._replay.add(
            before[0], action, reward, carried, (before if after is None else after)[0]
        )

    def loss_gradient(self, batch: tuple[Array, ...]) -> Array:
        """Of the mean Huber loss against double Q targets."""
        before, action, reward, carried, after = batch
        rows, later = np.arange(len(action)), self._vectors(after)
        chosen = forward(self._online, later)[-1].argmax(axis=1)
        targets = reward + carried * forward(self._target, later)[-1][rows, chosen]
        activations = forward(self._online, self._vectors(before))
        slope = np.zeros_like(activations[-1])
        slope[rows, action] = (activations[-1][rows, action] - targets).clip(-1, 1) / len(rows)
        backward(self._online, activations, slope, self._slopes)
        return self._gradient

    def _update(self) -> None:
        gradient = self.loss_gradient(self._replay.sample(self.bench.rng, self.batch))
        online, target, momentum, energy = self._arrays.values()
        self.bench.cost.updates += 1
        count = self.bench.cost.updates
        # Adam. The tiny terms keep idle units' moments out of the slow denormal range.
        momentum += 0.1 * (gradient - momentum) + 1e-20
        energy += 0.001 * (gradient * gradient - energy) + 1e-20
        size = self.learning_rate * (1 - 0.999**count) ** 0.5 / (1 - 0.9**count)
        online -= size * momentum / (np.sqrt(energy) + 1e-8)
        if count % self.target_every == 0:
            target += self.soft_update * (online - target)

    def _validate(self) -> None:
        """Let the learner's weights replace the policy's if they score at least as well."""
        kept, task = self.policy.weights.copy(), self.bench.task
        self.policy.weights[:] = self._arrays["online"]
        seeds = episode_seeds(self.bench.seed, Stream.VALIDATION, self.validation_episodes)
        returns = self._simulator.play(self.policy.as_candidates(), seeds[:FIRST_LOOK]).returns[0]
        hopeful = task.model is not None or returns.mean() + returns.std() >= self._best[0]
        if hopeful and len(seeds) > FIRST_LOOK:
            rest = self._simulator.play(self.policy.as_candidates(), seeds[FIRST_LOOK:]).returns[0]
            returns = np.concatenate([returns, rest])
        if returns.mean() >= self._best[0]:
            safe = returns.mean() - self.margin * returns.std()
            self._best = [float(returns.mean()), task.mark is not None and bool(safe >= task.mark)]
        else:
            self.policy.weights[:] = kept

    @property
    def done(self) -> bool:
        return self.early_stop and bool(self._best[1])

    def report(self) -> dict[str, float]:
        recent = self._episodes.recent_return()
        return {
            "train/mean": self._best[0] if recent is None else recent,
            "validation/mean": self._best[0],
        }

    def state(self) -> Data:
        progress = {"clock": self._clock, "best": self._best, "episodes": self._episodes.state()}
        return progress | {"arrays": self._arrays, "replay": self._replay.state()}

    def restore(self, state: Data) -> None:
        self.start()
        for name, array in self._arrays.items():
            array[:] = state["arrays"][name]
        self._clock, self._best = state["clock"], state["best"]
        self._replay.restore(state["replay"])
        self._episodes.restore(state["episodes"])
        self._simulator = Simulator(self.bench.task, noisy=False)
