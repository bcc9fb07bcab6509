"""Env steps and CPU seconds until `mlp` has learned a task, beside Stable-Baselines3's PPO and SAC.

Both have the same networks, rates and batches, and scaled observations and actions. Under PPO both
normalise returns. After each iteration the likeliest actions are played on the same 20 episodes,
which is not timed.
"""

import argparse
import math
import time

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import RescaleAction, TransformObservation
from joblib import Parallel, delayed
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from qexp.core.cost import Meter
from qexp.evaluation.candidates import Deciders
from qexp.evaluation.objective import Objective
from tests.paper import parts_for

#: Each method's envs, with their thresholds and discounts.
TASKS = {
    "ppo": {"cartpole": (475, 0.99), "pendulum": (-200, 0.95)},
    "sac": {"pendulum": (-200, 0.99)},
}
MOST = 300
ENVS, STEPS, EPOCHS, MINIBATCHES, RATE, SPREAD = 16, 64, 8, 8, 0.001, 1
SAC_STEPS, BATCH, WARMUP, RETURN_STEPS, SAC_RATE, SOFT_UPDATE = 100, 128, 500, 3, 0.002, 0.02
SETTINGS = {
    "ppo": f"envs={ENVS} steps={STEPS} epochs={EPOCHS} minibatches={MINIBATCHES} entropy=0 "
    f"learning_rate={RATE} critic_rate={RATE} trace=0.95",
    "sac": f"steps={SAC_STEPS} updates=1 batch={BATCH} warmup={WARMUP} persistence=0 "
    f"return_steps={RETURN_STEPS} soft_update={SOFT_UPDATE} learning_rate={SAC_RATE} "
    f"critic_rate={SAC_RATE} temperature_rate={SAC_RATE}",
}
ITERATION = {"ppo": ENVS * STEPS, "sac": SAC_STEPS}


def parts_with(method: str, name: str, seed: int):
    keys = f"{SETTINGS[method]} critic=[64,64] anneal=false validation_episodes=0".split()
    keys += [f"discount={TASKS[method][name][1]}"]
    keys += [f"spread={SPREAD}", f"spread_rate={RATE}"] * ((method, name) == ("ppo", "pendulum"))
    chosen = f"env={name} seed={seed} policy=mlp policy.hidden=[64,64] optimizer={method}"
    return parts_for(*chosen.split(), *(f"optimizer.{key}" for key in keys))


def needed(method: str, name: str, seed: int, learner) -> tuple[float, float]:
    parts, seconds = parts_with(method, name, seed), 0.0
    iterate, decide = learner(parts, method, seed)
    objective, episodes = Objective(parts.task, Meter()), np.arange(20) + 2**31
    for iteration in range(1, MOST + 1):
        began = time.process_time()
        iterate()
        seconds += time.process_time() - began
        if objective(Deciders([(decide, None)]), episodes).returns.mean() >= TASKS[method][name][0]:
            return iteration * ITERATION[method], seconds
    return math.inf, math.inf


def started(parts):
    parts.optimizer.start()
    parts.optimizer.stage_changed(MOST)
    return parts.optimizer


def compile_kernels(method: str, name: str) -> None:
    """A machine does this once, so it is no part of a run's time."""
    optimizer = started(parts_with(method, name, 0))
    while not optimizer.bench.cost.updates:
        optimizer.step()


def ours(parts, method: str, seed: int):
    compile_kernels(method, parts.task.name)
    return started(parts).step, parts.policy.decide


def theirs(parts, method: str, seed: int):
    torch.set_num_threads(1)
    scaled, continuous = parts.encoding.vectors, not parts.policy.space.actions

    def make():
        env = gymnasium.make(parts.task.id)
        space = gymnasium.spaces.Box(-np.inf, np.inf, env.observation_space.shape)
        env = TransformObservation(env, lambda x: scaled(x).astype(np.float32), space)
        return RescaleAction(env, np.float32(-1), np.float32(1)) if continuous else env

    model = {"ppo": their_ppo, "sac": their_sac}[method](make, seed, parts.optimizer.discount)

    def decide(features):
        actions = model.predict(scaled(features), deterministic=True)[0]
        return parts.policy.head.decide(actions) if continuous else actions

    return lambda: model.learn(ITERATION[method], reset_num_timesteps=False), decide


def their_ppo(make, seed: int, discount: float):
    envs = VecNormalize(make_vec_env(make, ENVS, seed), norm_obs=False, gamma=discount)
    batches = {"n_steps": STEPS, "batch_size": ENVS * STEPS // MINIBATCHES, "n_epochs": EPOCHS}
    network = {"log_std_init": math.log(SPREAD)}
    return PPO("MlpPolicy", envs, RATE, gamma=discount, seed=seed, policy_kwargs=network, **batches)


def their_sac(make, seed: int, discount: float):
    batches = {"batch_size": BATCH, "learning_starts": WARMUP, "n_steps": RETURN_STEPS}
    rest = {"tau": SOFT_UPDATE, "gamma": discount, "policy_kwargs": {"net_arch": [64, 64]}}
    return SAC("MlpPolicy", make(), SAC_RATE, seed=seed, **batches, **rest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=-1, help="runs at a time")
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    with Parallel(arguments.jobs) as parallel:
        for method, name in ((each, env) for each in arguments.methods for env in TASKS[each]):
            found = [
                parallel(delayed(needed)(method, name, seed, learner) for seed in seeds)
                for learner in (ours, theirs)
            ]
            for unit, (own, other) in zip(
                ("steps", "s"), np.transpose(found, (2, 0, 1)), strict=True
            ):
                medians = np.median(own), np.median(other)
                print(
                    f"{method} on {name}, {unit}: qexp {medians[0]:,.6g} {own.round(1)}, "
                    f"Stable-Baselines3 {medians[1]:,.6g} {other.round(1)}, "
                    f"ratio {medians[0] / medians[1]:.2f}"
                )


if __name__ == "__main__":
    main()
