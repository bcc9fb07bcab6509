"""Env steps until `mlp` under `ppo` has learned a task, beside Stable-Baselines3's PPO.

Both have the same networks, rates and batches, scaled observations and actions, and normalised
returns. After each iteration the likeliest actions are played on the same 20 episodes.
"""

import argparse
import math

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import RescaleAction, TransformObservation
from joblib import Parallel, delayed
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from qexp.core.cost import Meter
from qexp.evaluation.candidates import Deciders
from qexp.evaluation.objective import Objective
from tests.paper import parts_for

#: Each env's threshold and discount.
TASKS = {"cartpole": (475, 0.99), "pendulum": (-200, 0.95)}
ENVS, STEPS, EPOCHS, MINIBATCHES, RATE, SPREAD, MOST = 16, 64, 8, 8, 0.001, 1, 300
SETTINGS = (
    f"envs={ENVS} steps={STEPS} epochs={EPOCHS} minibatches={MINIBATCHES} learning_rate={RATE} "
    f"critic_rate={RATE} critic=[64,64] anneal=false validation_episodes=0 entropy=0 trace=0.95"
)


def steps_needed(name: str, seed: int, ours: bool) -> float:
    threshold, discount = TASKS[name]
    keys = [*SETTINGS.split(), f"discount={discount}"]
    keys += [f"spread={SPREAD}", f"spread_rate={RATE}"] * (name == "pendulum")
    chosen = f"env={name}", f"seed={seed}", "policy=mlp", "policy.hidden=[64,64]", "optimizer=ppo"
    parts = parts_for(*chosen, *(f"optimizer.{key}" for key in keys))
    iterate, decide = our_ppo(parts) if ours else their_ppo(parts, seed, discount)
    objective, episodes = Objective(parts.task, Meter()), np.arange(20) + 2**31
    for iteration in range(1, MOST + 1):
        iterate()
        if objective(Deciders([(decide, None)]), episodes).returns.mean() >= threshold:
            return iteration * ENVS * STEPS
    return math.inf


def our_ppo(parts):
    parts.optimizer.start()
    parts.optimizer.stage_changed(MOST)
    return parts.optimizer.step, parts.policy.decide


def their_ppo(parts, seed: int, discount: float):
    torch.set_num_threads(1)
    scaled, continuous = parts.encoding.vectors, not parts.policy.space.actions

    def make():
        env = gymnasium.make(parts.task.id)
        space = gymnasium.spaces.Box(-np.inf, np.inf, env.observation_space.shape)
        env = TransformObservation(env, lambda x: scaled(x).astype(np.float32), space)
        return RescaleAction(env, np.float32(-1), np.float32(1)) if continuous else env

    envs = VecNormalize(make_vec_env(make, ENVS, seed), norm_obs=False, gamma=discount)
    batches = {"n_steps": STEPS, "batch_size": ENVS * STEPS // MINIBATCHES, "n_epochs": EPOCHS}
    network = {"log_std_init": math.log(SPREAD)}
    model = PPO(
        "MlpPolicy", envs, RATE, gamma=discount, seed=seed, policy_kwargs=network, **batches
    )

    def decide(features):
        actions = model.predict(scaled(features), deterministic=True)[0]
        return parts.policy.head.decide(actions) if continuous else actions

    return lambda: model.learn(ENVS * STEPS, reset_num_timesteps=False), decide


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = range(parser.parse_args().seeds)
    with Parallel(-1) as parallel:
        for name in TASKS:
            ours, theirs = (
                np.median(parallel(delayed(steps_needed)(name, seed, own) for seed in seeds))
                for own in (True, False)
            )
            print(f"{name}: qexp {ours:,.0f}, Stable-Baselines3 {theirs:,.0f}, {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
