"""Circuits trained on `density` under a device's noise, and then tested on `aer_noisy`."""

import argparse
import contextlib
import io
import json
import tempfile
import time
from pathlib import Path

import qexp
from qexp.cli.main import execute

NOISE = ["backend.device=fake_manila", "backend.shots=1024"]


def shown(test: dict) -> str:
    return f"{test['mean']:.1f} ({test['ci95'][0]:.1f} to {test['ci95'][1]:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--episodes", type=int, default=20, help="on aer_noisy")
    arguments = parser.parse_args()
    print("| seed | seconds | density | aer_noisy |\n|---|---|---|---|")
    for seed in range(arguments.seeds):
        with tempfile.TemporaryDirectory() as folder:
            began, own = time.perf_counter(), [f"seed={seed}", f"hydra.run.dir={folder}"]
            run = qexp.run(["logger=none", "policy=vqc", "backend=density", *NOISE, *own])
            seconds, episodes = time.perf_counter() - began, arguments.episodes
            words = ["backend=aer_noisy", *NOISE, f"evaluation.episodes={episodes}"]
            with contextlib.redirect_stdout(io.StringIO()):
                assert execute(["evaluate", folder, *words]) == 0
            (path,) = Path(folder, "evaluations").glob("*.json")
            tests = run.result["test"], json.loads(path.read_text())["test"]
            print(f"| {seed} | {seconds:.0f} | {' | '.join(map(shown, tests))} |", flush=True)


if __name__ == "__main__":
    main()
