"""A run's score, from random play (0) to the env's reference policy (1)."""

import functools

import gymnasium
import numpy as np

from benchmarks.scores import one_run
from benchmarks.untuned import ENVS
from qexp.core.seeds import Stream, episode_seeds


def mean_return(name: str, seeds: list[int], at_random: bool) -> float:
    env, total = gymnasium.make(f"{name}-v0", disable_env_checker=True), 0.0
    env.action_space.seed(seeds[0])
    for seed in seeds:
        (observation, info), over = env.reset(seed=seed), False
        while not over:
            if not at_random:
                action = ENVS[name].reference(observation)
            elif hasattr(env.unwrapped, "action_masks"):
                action = env.action_space.sample(np.int8(env.unwrapped.action_masks()))
            else:
                action = env.action_space.sample(info.get("action_mask"))
            observation, reward, terminated, truncated, info = env.step(action)
            total, over = total + reward, terminated or truncated
    return total / len(seeds)


@functools.cache
def anchors(name: str, seed: int, episodes: int) -> tuple[float, float]:
    """The scores of random play and of the reference, on the episodes of a run's test."""
    seeds = episode_seeds(seed, Stream.TEST, episodes).tolist()
    return mean_return(name, seeds, True), mean_return(name, seeds, False)


def scaled_run(name: str, setting: str, seed: int) -> tuple[float, float]:
    """The scaled score, and the seconds of CPU."""
    result = one_run(f"env=gym env.id=benchmarks.untuned:{name}-v0 {setting}", seed)
    low, high = anchors(name, seed, result["test"]["episodes"])
    return (result["test"]["mean"] - low) / (high - low), result["cpu"]
