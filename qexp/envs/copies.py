"""Copies of the real Gymnasium env as a batch env."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, SupportsFloat, TypeVar

import gymnasium
import numpy as np

from qexp.core.arrays import Array
from qexp.core.cost import BudgetSpent, Meter, TrainingMeter
from qexp.core.errors import QexpError, describe
from qexp.envs.batch import BatchEnv, Step
from qexp.envs.recipe import Env
from qexp.envs.space import Space

T = TypeVar("T")
MAX_COPIES = 100


def _in_env(call: Callable[..., T], *arguments: Any, **options: Any) -> T:
    try:
        return call(*arguments, **options)
    except Exception as error:
        raise QexpError(f"The env raised {describe(error)} (in {call.__name__})") from error


class Copies(BatchEnv):
    """One copy of the env per slot, each made when it is first needed."""

    path: ClassVar[str] = "gymnasium"

    def __init__(self, make: Callable[[], Env], space: Space, meter: Meter, width: int) -> None:
        super().__init__(space, meter, width)
        self._make, self._envs = make, list[Env]()

    def env(self, slot: int) -> Env:
        while len(self._envs) <= slot:
            self._envs.append(self._make())
        return self._envs[slot]

    def reset(self, seeds: Array, slots: Array) -> Array:
        pairs = zip(slots.tolist(), seeds.tolist(), strict=True)
        return self._read([_in_env(self.env(slot).reset, seed=seed)[0] for slot, seed in pairs])

    def _step(self, actions: Array, slots: Array) -> Step:
        chosen, allowed = self.space.env_actions(actions), self._envs[0].action_space
        if isinstance(allowed, gymnasium.spaces.Box):
            # The policy may have been trained where the actions reach further.
            chosen = [np.minimum(np.maximum(each, allowed.low), allowed.high) for each in chosen]
        pairs = zip(slots.tolist(), chosen, strict=True)
        results = [_in_env(self._envs[slot].step, action) for slot, action in pairs]
        observations, rewards, terminated, truncated, _ = zip(*results, strict=True)
        for reward in rewards:
            if not math.isfinite(reward):
                raise QexpError(
                    f"The env gave the reward {reward}. Rewards must be finite numbers."
                )
        ends = np.array(terminated, bool), np.array(truncated, bool)
        return Step(self._read(observations), np.array(rewards, float), *ends)

    def _read(self, observations: Any) -> Array:
        features = self.space.read(observations)
        if np.isnan(features).any():
            raise QexpError("The env gave an observation that holds NaN. Check its dynamics.")
        return features


class Witnessed(gymnasium.Wrapper[Any, Any, Any, Any]):
    """An env that an optimizer steps itself, still counted and held to the budget."""

    def __init__(self, env: Env, meter: TrainingMeter) -> None:
        super().__init__(env)
        self._meter = meter

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if not self._meter.left:
            raise BudgetSpent
        self._meter.witness(1, Copies.path)
        return self.env.step(action)
