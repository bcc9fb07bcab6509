"""`policy=rbm` by its defaults where an action is an array, as a share of the optimum.

python -m benchmarks.large_actions --seeds 3 8,20,6 walkers

A task is `walkers`, or a large-action task's state bits, action bits and keys.
"""

import argparse

import gymnasium
import numpy as np
from gymnasium import spaces

from benchmarks.scores import one_run

TASKS = ["6,32,5", "8,20,6", "9,24,8", "walkers"]


class NearestKey(gymnasium.Env):
    """One step, which pays for each bit that agrees with the answer of the nearest key."""

    def __init__(self, state_bits, action_bits, keys, task_seed):
        rng = np.random.default_rng(task_seed)
        self.keys = rng.integers(2, size=(keys, state_bits))
        self.answers = rng.integers(2, size=(keys, action_bits))
        self.observation_space = spaces.MultiBinary(state_bits)
        self.action_space = spaces.MultiBinary(action_bits)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.integers(2, size=self.keys.shape[1], dtype=np.int8)
        return self.state, {}

    def step(self, action):
        answer = self.answers[(self.keys != self.state).sum(axis=1).argmin()]
        return self.state.copy(), float((answer == action).sum()), True, False, {}


if "NearestKey-v0" not in gymnasium.registry:
    gymnasium.register("NearestKey-v0", NearestKey)


def share_of_optimum(task: str, seed: int) -> tuple[float, dict]:
    if task == "walkers":
        result = one_run("env=grid_5x3 env.p=0.8 env.agents=2 policy=rbm", seed)
        return result["test"]["exact"] / result["test"]["optimum"], result
    states, actions, keys = map(int, task.split(","))
    sizes = f"state_bits:{states},action_bits:{actions},keys:{keys},task_seed:{seed}"
    result = one_run(f"env=gym env.id=NearestKey-v0 env.kwargs={{{sizes}}} policy=rbm", seed)
    return result["test"]["mean"] / actions, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0, help="tune on seeds from 100 up")
    arguments = parser.parse_args()
    print("| task | seed | share of the optimum | env steps | CPU s |\n|---|---|---|---|---|")
    for task in arguments.tasks:
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
            share, result = share_of_optimum(task, seed)
            steps, seconds = result["cost"]["env_steps"], result["cpu"]
            print(f"| {task} | {seed} | {share:.1%} | {steps:,} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
