"""Scores on envs without tuned values, from random play (0) to the reference (1), as Markdown rows.

python -m benchmarks.untuned --half tuning --seeds 3 "policy=vqc budget.env_steps=100000"
"""

import argparse

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import trim_mean

from benchmarks.untuned import ENVS, HALVES
from benchmarks.untuned.scaling import scaled_run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="+", help="each a line of overrides")
    parser.add_argument("--half", choices=HALVES, default="tuning")
    parser.add_argument("--envs", nargs="+", choices=ENVS, help="these instead of a half")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, help="100 for tuning, 0 for the published half")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    arguments = parser.parse_args()
    names = arguments.envs or [env.__name__ for env in HALVES[arguments.half]]
    first = arguments.first_seed
    first = (100 if arguments.half == "tuning" else 0) if first is None else first
    seeds = range(first, first + arguments.seeds)
    print(f"| setting | {' | '.join(names)} | IQM | CPU s |\n{'|---' * (len(names) + 3)}|")
    with Parallel(arguments.jobs) as parallel:
        for setting in arguments.settings:
            runs = (delayed(scaled_run)(name, setting, seed) for name in names for seed in seeds)
            scores, seconds = np.array(parallel(runs)).T.reshape(2, len(names), -1)
            means = [*scores.mean(axis=1), trim_mean(scores.ravel(), 0.25)]
            cells = [f"`{setting}`", *(f"{x:.2f}" for x in means), f"{np.median(seconds):.1f}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
