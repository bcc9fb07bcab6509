"""Scores over many seeds, as Markdown rows.

python -m benchmarks.scores --seeds 30 "env=cartpole evaluation.episodes=1000" env=acrobot
"""

import argparse
import functools
import os
import shlex
import tempfile
import time

import numpy as np
from joblib import Parallel, delayed

import qexp


def one_run(setting: str, seed: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        quiet = ["logger=none", "evaluation.pictures=false", f"hydra.run.dir={folder}"]
        began = time.process_time()
        run = qexp.run([*quiet, *shlex.split(setting), f"seed={seed}"])
        optimum = run.result["test"].get("optimum", np.inf)
        short = [row["validation/mean"] < optimum - 1e-6 for row in run.metrics]
        settled = max((index + 1 for index, missed in enumerate(short) if missed), default=0)
        at = run.metrics[settled]["updates"] if settled < len(short) else np.inf
        return run.result | {"updates_to_optimum": at, "cpu": time.process_time() - began}


def info_cell(tests: list[dict], key: str) -> str:
    found = [test["info"][key] for test in tests]
    means = [each["sum"] if each["mean"] is None else each["mean"] for each in found]
    return f"{key} {np.mean(means):.4f} ({min(means):.4f} to {max(means):.4f})"


def summary(setting: str, results: list[dict]) -> str:
    tests = [result["test"] for result in results]
    scores = np.array([test["mean"] if test["exact"] is None else test["exact"] for test in tests])
    sizes = np.array([result["size"] for result in results])
    seconds = [result["cpu"] for result in results]
    best = np.lexsort([sizes, -scores])[0]
    to_optimum = np.median([result["updates_to_optimum"] for result in results])
    cells = [
        f"`{setting}`",
        f"{sum(bool(result['solved']) for result in results)}/{len(results)}",
        f"{scores.mean():.4g}",
        f"{np.median(scores):.4g}",
        f"{scores.min():.4g}",
        f"{scores[best]:.4g} ({sizes[best]})",
        f"{np.median(sizes):g}",
        f"{to_optimum:g}" if np.isfinite(to_optimum) else "",
        f"{max(result['cost']['env_steps'] for result in results):,}",
        f"{np.median(seconds):.1f} ({max(seconds):.1f})",
        "; ".join(map(functools.partial(info_cell, tests), tests[0].get("info", {}))),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="+", help="each a line of overrides")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0, help="tune on seeds from 100 up")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="runs at a time")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    names = "mean | median | worst | best (size) | size | updates to optimum | most env steps"
    print(f"| setting | solved | {names} | CPU s (most) | info |\n{'|---' * 11}|")
    with Parallel(arguments.jobs) as parallel:
        for setting in arguments.settings:
            results = parallel(delayed(one_run)(setting, seed) for seed in seeds)
            print(summary(setting, results), flush=True)


if __name__ == "__main__":
    main()
