"""Decisions per second while rules train under noise."""

import tempfile
import time

import qexp

QUIET = ["logger=none", "evaluation.pictures=false", "evaluation.episodes=1", "backend=aer_noisy"]
SETTINGS = [
    "env=cartpole optimizer.iterations=5",
    "env=mountaincar optimizer.iterations=3",
]


def main() -> None:
    for setting in SETTINGS:
        with tempfile.TemporaryDirectory() as folder:
            began, words = time.process_time(), [*setting.split(), "optimizer.early_stop=false"]
            steps = qexp.run([*QUIET, *words, f"hydra.run.dir={folder}"]).result["cost"][
                "env_steps"
            ]
            rate = steps / (time.process_time() - began)
            print(f"{setting}: {steps:,} decisions, {rate:,.0f} per CPU second", flush=True)


if __name__ == "__main__":
    main()
