import os
import random
import signal
import time
from pathlib import Path

import pytest

import qexp
from qexp.config.composer import Composer
from qexp.core.errors import Stopped
from qexp.experiment.training import train as train_config
from tests.conftest import QUICK, spawn, wait_for

CHC = "env=mountaincar optimizer.iterations=150 optimizer.early_stop=false optimizer.episodes=64"
TD = "env=grid_5x4 env.p=0.8 curriculum=stochastic policy=rbm optimizer.iterations=1200"


def assert_same(resumed, alone):
    assert (resumed / "policy.json").read_bytes() == (alone.path / "policy.json").read_bytes()
    rows = [(row["iteration"], row["validation/mean"]) for row in qexp.load(resumed).metrics]
    assert rows == [(row["iteration"], row["validation/mean"]) for row in alone.metrics]


def started(setting, *overrides):
    process = spawn(*QUICK, *setting.split(), "hydra.run.dir=run", *overrides)
    wait_for(Path("run/metrics.jsonl").exists, process)
    return process


@pytest.mark.parametrize("setting", [CHC, TD], ids=["chc", "td"])
@pytest.mark.slow_after_first
def test_a_killed_run_resumes_to_the_same_policy(train, cli, setting):
    process = started(setting, "checkpoint_seconds=0.05")
    wait_for(Path("run/policy.json").exists, process)
    time.sleep(random.Random(setting).uniform(0, 0.2))
    process.kill()
    process.communicate()
    assert qexp.load("run").result["status"] == "running"
    cli("resume", "run")
    assert_same(Path("run"), train(*setting.split()))


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_saves_and_stops(cli, number, status):
    process = started("env=grid_5x4 policy=rbm optimizer.iterations=1000000")
    assert "Another process" in cli("resume", "run", status=2).err
    os.killpg(process.pid, number)
    printed = process.communicate()[0]
    assert process.returncode == status
    assert "qexp resume" in printed and "Traceback" not in printed
    run = qexp.load("run")
    assert run.result["status"] == "interrupted" and run.policy.act(1) in range(4)


@pytest.mark.parametrize(
    "setting",
    [
        "env=cartpole optimizer=random optimizer.iterations=12 optimizer.early_stop=false",
        "env=acrobot protocol=paper optimizer.iterations=12 optimizer.population=8",
        "env=grid_5x4 env.p=0.9 curriculum=adaptive policy=grover optimizer.iterations=3000",
        "env=blackjack policy=table optimizer.iterations=300 evaluation.points=10",
        "env=cartpole policy=qbm optimizer.iterations=40 evaluation.points=4",
        "env=grid_4x3 curriculum=penalties policy=dqn optimizer.iterations=30 env.solved=999",
        "env=pendulum policy=mlp optimizer=cmaes optimizer.iterations=20 optimizer.patience=2",
        "env=mountaincar budget.env_steps=2000000 optimizer.population=10",
        "env=cartpole policy=dqn budget.env_steps=1000 policy.hidden=[8]",
        "env=frozenlake policy=tree optimizer.teacher=table optimizer.samples=300",
    ],
)
@pytest.mark.slow_after_first
def test_every_optimizer_continues_from_its_checkpoint(train, cli, setting):
    def stop_late(row, total):
        if row["iteration"] > 0.6 * total:
            raise Stopped("Enough.")

    job = Composer().job(
        [*QUICK, *setting.split(), "hydra.run.dir=run", "checkpoint_seconds=0.002"]
    )
    with pytest.raises(Stopped):
        train_config(job.config, job.folder, stop_late)
    cli("resume", "run")
    assert_same(job.folder, train(*setting.split()))


def test_a_used_folder_is_refused_and_left_alone(train, cli):
    run = train("env=frozenlake")
    before = (run.path / "result.json").read_bytes()
    assert f"qexp resume {run.path}" in cli(f"hydra.run.dir={run.path}", status=2).err
    assert "Solved:  yes" in cli("resume", run.path).out
    assert "cannot change" in cli("resume", run.path, "seed=1", status=2).err
    assert (run.path / "result.json").read_bytes() == before


@pytest.mark.parametrize("policy", ["policy=table", "policy=tree optimizer.teacher=table"])
def test_a_run_needs_none_of_its_map_files(cli, policy):
    def stop(row, total):
        raise Stopped("Enough.")

    Path("near.txt").write_text("..SG")
    Path("far.txt").write_text("S..G")
    stages = "curriculum.stages=[{at:0},{at:0.5,env:{path:far.txt}}]"
    setting = "env=grid", "env.path=near.txt", stages, *policy.split(), "optimizer.iterations=40"
    samples = ["optimizer.samples=200"] * ("tree" in policy)
    job = Composer().job([*QUICK, *setting, *samples, "hydra.run.dir=run"])
    with pytest.raises(Stopped):
        train_config(job.config, job.folder, stop)
    Path("near.txt").unlink()
    Path("far.txt").unlink()
    assert "(optimum 180)" in cli("resume", "run").out
    assert "(optimum 180)" in cli("evaluate", "run").out
