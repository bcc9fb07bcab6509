"""Rule rollouts here and at an earlier commit, timed in turns, and other compiled paths.

python -m benchmarks.beside_release [COMMIT]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import qexp

ROOT = Path(__file__).parents[1]
RELEASE, TURNS = "87d9a6f", 3
# Each tree has a benchmarks/rollouts.py of its own, which times the same rules and episodes.
RATE = "from benchmarks.rollouts import ours; print(max(ours({!r}, 50, {})[0] for _ in range(5)))"


def rollout_rate(tree: Path, env: str, episodes: int) -> float:
    command = [sys.executable, "-c", RATE.format(env, episodes)]
    variables = os.environ | {"PYTHONPATH": str(tree)}
    return float(subprocess.check_output(command, cwd=tree, env=variables))


def training_rate(line: str) -> float:
    """Env steps per second from the second point of the curve on, which leaves compiling out."""
    with tempfile.TemporaryDirectory() as folder:
        quiet = ["logger=none", "evaluation.pictures=false", "evaluation.episodes=2"]
        overrides = [*quiet, f"hydra.run.dir={folder}", "optimizer.early_stop=false", *line.split()]
        rows = qexp.run(overrides, config_dir=ROOT / "examples" / "my_lab").metrics
    steps, seconds = (rows[-1][key] - rows[1][key] for key in ("env_steps", "seconds"))
    return steps / seconds


def compare(label: str, rate: float, against: str, other: float) -> None:
    print(f"{label:<42}{rate:>14,.0f} steps/s, {rate / other:.2f} times {against}", flush=True)


def main(commit: str = RELEASE) -> None:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for env, episodes in (("cartpole", 256), ("cartpole", 16), ("acrobot", 256)):
            turns = [
                [rollout_rate(tree, env, episodes) for tree in (ROOT, Path(folder))]
                for _ in range(TURNS)
            ]
            here, there = map(max, zip(*turns, strict=True))
            compare(f"{env} rollouts, {episodes} episodes", here, commit, there)
    plain, heavy = (
        max(training_rate(f"optimizer.iterations=100 seed={seed} {line}") for seed in range(TURNS))
        for line in ("", "env.attributes.gravity=15")
    )
    compare("cartpole training, gravity 15", heavy, "the default", plain)
    fast = training_rate("env=boat optimizer.iterations=50")
    slow = training_rate("env=boat optimizer.iterations=3 optimizer.fitness=gymnasium")
    compare("my_lab's boat, compiled step", fast, "its Gymnasium form", slow)


if __name__ == "__main__":
    main(*sys.argv[1:])
