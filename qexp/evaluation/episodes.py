"""Episodes in the real Gymnasium environment, several in lockstep so that decisions are batched."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from qexp.core.arrays import Array
from qexp.core.errors import QexpError, describe
from qexp.envs.space import Space
from qexp.envs.task import Env

Decide = Callable[[Array], Array]
T = TypeVar("T")
LOCKSTEP = 100


def _in_env(call: Callable[..., T], *arguments: Any, **options: Any) -> T:
    try:
        return call(*arguments, **options)
    except Exception as error:
        raise QexpError(f"The env raised {describe(error)} (in {call.__name__})") from error


def reset(env: Env, seed: int) -> Any:
    return _in_env(env.reset, seed=int(seed))[0]


def step(env: Env, action: int) -> tuple[Any, float, bool, bool]:
    observation, reward, terminated, truncated, _ = _in_env(env.step, action)
    if not math.isfinite(reward):
        raise QexpError(f"The env gave the reward {reward}. Rewards must be finite numbers.")
    return observation, float(reward), terminated, truncated


def read(space: Space, observations: list[Any]) -> Array:
    features = space.read(observations)
    if np.isnan(features).any():
        raise QexpError("The env gave an observation that holds NaN. Check its dynamics.")
    return features


@dataclass(frozen=True)
class Played:
    returns: Array
    steps: int
    #: The features at every step, where they were asked for.
    visited: Array


class Arena:
    """Copies of one environment, kept between calls."""

    def __init__(self, spec: EnvSpec, space: Space) -> None:
        self.spec, self.space = spec, space
        self._envs: list[Env] = []

    def play(self, decide: Decide, seeds: Array, record: bool = False) -> Played:
        while len(self._envs) < min(len(seeds), LOCKSTEP):
            self._envs.append(gymnasium.make(self.spec))
        returns, steps = [0.0] * len(seeds), 0
        visited = [np.empty((0, len(self.space.features)))]
        waiting = iter(enumerate(seeds))
        live = [
            (env, episode, reset(env, seed))
            for env, (episode, seed) in zip(self._envs, waiting, strict=False)
        ]
        while live:
            features = read(self.space, [observation for _, _, observation in live])
            if record:
                visited.append(features)
            actions = (decide(features).astype(int) + self.space.first_action).tolist()
            steps += len(live)
            playing, live = live, []
            for (env, episode, _), action in zip(playing, actions, strict=True):
                observation, reward, terminated, truncated = step(env, action)
                returns[episode] += reward
                if not (terminated or truncated):
                    live.append((env, episode, observation))
                elif following := next(waiting, None):
                    live.append((env, following[0], reset(env, following[1])))
        return Played(np.array(returns), steps, np.concatenate(visited))
