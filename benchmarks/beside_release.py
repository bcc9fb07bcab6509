"""Rules and the shipped circuit beside the last release, and other compiled paths."""

import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import qexp

ROOT = Path(__file__).parents[1]
# A shared machine has slow spells of some seconds, so each tree's best of many turns counts.
RELEASE, TURNS = "5d159c1", 10
# Each tree has a benchmarks/rollouts.py of its own, which times the same rules and episodes.
ROLLOUTS = ("cartpole", 256), ("cartpole", 16), ("acrobot", 256)
ROLLOUT_RATES = f"""
from benchmarks.rollouts import ours
print(*(max(ours(env, 50, episodes)[0] for _ in range(5)) for env, episodes in {ROLLOUTS}))
"""
CIRCUIT_RATES = """
from benchmarks.circuits import Simulator, our_gradient, problem, shipped
def jobs(qubits):
    circuit, given = problem(shipped, qubits, 2048)
    ours = Simulator(circuit)
    return lambda: ours.expectations(*given[:2]), lambda: our_gradient(ours, *given)
from benchmarks.rollouts import best_time
print(*(2048 / best_time(job, 200)[0] for qubits in (4, 6, 8) for job in jobs(qubits)))
"""


def best_rates(*programs: tuple[Path, str]) -> np.ndarray:
    """[program, number that it prints], where each program runs in its own tree."""

    def rates(tree: Path, code: str) -> list[float]:
        variables = os.environ | {"PYTHONPATH": str(tree)}
        printed = subprocess.check_output([sys.executable, "-c", code], cwd=tree, env=variables)
        return list(map(float, printed.split()))

    return np.max([[rates(*each) for each in programs] for _ in range(TURNS)], axis=0)


def training_rate(line: str) -> float:
    """Env steps per second from the second point of the curve on, which leaves compiling out."""
    with tempfile.TemporaryDirectory() as folder:
        quiet = ["logger=none", "evaluation.pictures=false", "evaluation.episodes=2"]
        overrides = [*quiet, f"hydra.run.dir={folder}", "optimizer.early_stop=false", *line.split()]
        rows = qexp.run(overrides, config_dir=ROOT / "examples" / "my_lab").metrics
    steps, seconds = (rows[-1][key] - rows[1][key] for key in ("env_steps", "seconds"))
    return steps / seconds


def compare(label: str, rate: float, against: str, other: float) -> None:
    print(f"{label:<42}{rate:>14,.0f} a second, {rate / other:.2f} times {against}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        both = ROLLOUT_RATES + CIRCUIT_RATES
        rates = best_rates((ROOT, both), (Path(folder), both))
    labels = [f"{env} steps, {episodes} episodes" for env, episodes in ROLLOUTS]
    cases = itertools.product((4, 6, 8), ("forward", "with gradients"))
    labels += [f"circuits of {qubits} qubits, {job}" for qubits, job in cases]
    for label, here, there in zip(labels, *rates, strict=True):
        compare(label, here, RELEASE, there)
    plain, heavy = (
        max(training_rate(f"optimizer.iterations=100 seed={seed} {line}") for seed in range(3))
        for line in ("", "env.attributes.gravity=15")
    )
    compare("cartpole training, gravity 15", heavy, "the default", plain)
    fast = training_rate("env=boat optimizer.iterations=50")
    slow = training_rate("env=boat optimizer.iterations=3 optimizer.fitness=gymnasium")
    compare("my_lab's boat, compiled step", fast, "its Gymnasium form", slow)


if __name__ == "__main__":
    main()
