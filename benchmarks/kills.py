"""SIGKILL at random moments. Each job must end with the same policies as when left alone."""

import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

QUIET = "logger=none evaluation.episodes=20 evaluation.pictures=false checkpoint_seconds=0.05"
GRID = "env=grid_5x4 env.p=0.8 curriculum=stochastic policy=rbm"
DEVICE = "backend=ibm backend.device=fake_manila backend.shots=16 backend.budget=99"
WHOLE = "optimizer.early_stop=false"
JOBS = {
    "formulas": f"env=pendulum twin=none env.max_steps=40 optimizer.iterations=70 {WHOLE}",
    "chc": f"env=mountaincar {WHOLE} optimizer.iterations=400",
    "td": f"{GRID} optimizer.iterations=6000",
    "cmaes": f"env=pendulum policy=mlp optimizer=cmaes {WHOLE} optimizer.iterations=300",
    "ppo": f"policy=vqc {WHOLE} optimizer.iterations=60",
    "reinforce": f"policy=mlp optimizer=reinforce {WHOLE} budget.env_steps=2000000",
    "sac": "env=pendulum policy=mlp optimizer=sac optimizer.steps=50 optimizer.iterations=80",
    "twin": "env=mountaincar twin=learned twin.steps=1000000 budget.env_steps=4000",
    "density": "policy=vqc policy.layers=2 backend=density backend.mitigation=readout",
    "warm": f"env=grid_5x4 policy=dbm optimizer=ddqn {WHOLE} optimizer.iterations=150",
    "walkers": "env=grid_4x3 env.agents=2 policy=independent curriculum=growing",
    "device": f"env=grid_4x3 policy=grover {DEVICE} optimizer.iterations=5000",
    "multirun": "-m env=grid_4x3 policy=table,grover seed=range(6)",
    "sweep": "sweep=grover env=grid_4x3 sweep.trials=10 sweep.seeds=1",
}
KILLS = 5 * len(JOBS)


def start(job: str, folder: Path) -> subprocess.Popen:
    key = {"multirun": "hydra.sweep.dir", "sweep": "sweep.dir"}.get(job, "hydra.run.dir")
    words = f"{QUIET} {JOBS[job]} {key}={folder}".split()
    if (folder / "config.yaml").exists():
        words = ["resume", str(folder)]
    command = [sys.executable, "-m", "qexp", *words]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)


def files(folder: Path, name: str) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob(name)}


def finished(folder: Path) -> set[tuple[str, bytes]]:
    return {pair for pair in files(folder, "result.json").items() if b'"finished"' in pair[1]}


def changed_at(folder: Path) -> float:
    with contextlib.suppress(OSError):
        return max((path.stat().st_mtime for path in folder.rglob("*")), default=0)
    return time.time()


def main() -> None:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        for index, job in enumerate(JOBS):
            folder, alone, kills = Path(scratch, job), Path(scratch, f"{job}_alone"), 0
            for _ in range(len(range(index, KILLS, len(JOBS)))):
                before, launched, process = finished(folder), time.time(), start(job, folder)
                # The clock starts at the first write, since a kill during imports tests nothing.
                while changed_at(folder) < launched and process.poll() is None:
                    time.sleep(0.02)
                time.sleep(rng.uniform(0, 0.35))
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
                assert process.wait() in (0, -signal.SIGKILL), f"{job} did not start again"
                assert before <= finished(folder), f"{job} lost a finished run"
                kills += process.returncode != 0
            assert start(job, folder).wait() == 0
            # A sweep draws new settings for the trials that it lost.
            if job != "sweep":
                assert start(job, alone).wait() == 0
                assert files(folder, "policy.json") == files(alone, "policy.json"), job
            print(f"{job}: {kills} kills, {len(finished(folder))} finished runs", flush=True)


if __name__ == "__main__":
    main()
