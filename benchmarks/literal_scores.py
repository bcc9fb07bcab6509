"""Sharp rules over many seeds, scored in Gymnasium by the tests' own reader of rules.txt.

python -m benchmarks.literal_scores --seeds 30 env=acrobot "env=pendulum optimizer.early_stop=false"
"""

import argparse
import os
import shlex
import tempfile
import time

import gymnasium
import numpy as np
from joblib import Parallel, delayed

import qexp
from tests.literal import follower

FIRST_EPISODE = 2**31  # past every seed that a run uses


def one_run(setting: str, seed: int, episodes: int) -> tuple[float, float, int, float]:
    with tempfile.TemporaryDirectory() as folder:
        quiet = ["logger=none", "evaluation.pictures=false", "evaluation.episodes=1"]
        began = time.perf_counter()
        run = qexp.run([*quiet, f"hydra.run.dir={folder}", *shlex.split(setting), f"seed={seed}"])
        seconds = time.perf_counter() - began
        follow, space = follower((run.path / "rules.txt").read_text()), run.policy.space
        result, env = run.result, gymnasium.make(run.config["env"]["id"])

    def action_for(concluded):
        if isinstance(concluded, str):
            return space.env_actions(np.array([space.actions.index(concluded)]))[0]
        box = env.action_space
        return np.clip([*concluded.values()], box.low, box.high).astype(box.dtype)

    names, total = [feature.name for feature in space.features], 0.0
    for episode in range(episodes):
        (observation, _), over = env.reset(seed=FIRST_EPISODE + seed * episodes + episode), False
        while not over:
            action = action_for(follow(dict(zip(names, observation.tolist(), strict=True))))
            observation, reward, *ends, _ = env.step(action)
            total, over = total + float(reward), any(ends)
    return total / episodes, result["test"]["mark"], result["size"], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="+", help="each a line of overrides")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0, help="tune on seeds from 100 up")
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument(
        "--jobs", type=int, default=os.cpu_count(), help="runs at a time, which share the cores"
    )
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    print(
        "| setting | solved | median | worst | best | rules (most) | seconds (most) |\n"
        + "|---" * 7
        + "|"
    )
    with Parallel(given.jobs) as parallel:
        for setting in given.settings:
            runs = parallel(delayed(one_run)(setting, seed, given.episodes) for seed in seeds)
            scores, marks, sizes, seconds = np.array(runs).T
            print(
                f"| `{setting}` | {(scores >= marks).sum()}/{len(runs)} | "
                f"{np.median(scores):.4g} | {scores.min():.4g} | {scores.max():.4g} | "
                f"{np.median(sizes):g} ({sizes.max():g}) | "
                f"{np.median(seconds):.1f} ({seconds.max():.1f}) |",
                flush=True,
            )


if __name__ == "__main__":
    main()
