import json
import os
import signal
import sys
from pathlib import Path

import psutil
import pytest
import yaml

import qexp
from qexp.config import source
from qexp.core.cores import cores, share_of_cores
from qexp.runs.checkpoint import read_checkpoint
from tests.conftest import QUICK, spawn, wait_for

SMALL = [*QUICK, "env=grid_4x3", "policy=table", "optimizer.iterations=200", "hydra.sweep.dir=many"]


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
@pytest.mark.slow
def test_launchers_give_the_same_runs(cli, train, launcher):
    cli("-m", *SMALL, "seed=0,1", f"hydra/launcher={launcher}")
    alone = train(*SMALL[:-1], "seed=1")
    assert (qexp.load("many/1").policy.table == alone.policy.table).all()
    assert qexp.load("many/0").result["status"] == "finished"


def test_workers_share_the_cores(monkeypatch):
    everything = cores()
    for name, value in share_of_cores(2).items():
        monkeypatch.setenv(name, value)
    assert cores() == max(1, everything // 2)


def test_starting_again_skips_what_has_finished(cli):
    cli("-m", *SMALL, "seed=range(3)")
    first = Path("many/0/result.json").read_bytes()
    Path("many/1/result.json").unlink()
    assert "2 already finished" in cli("-m", *SMALL, "seed=range(3)").out
    assert Path("many/0/result.json").read_bytes() == first
    assert json.loads(Path("many/1/result.json").read_text())["status"] == "finished"
    assert "optimizer.rate=" in cli("-m", *SMALL, "optimizer.rate=0.5", status=2).err


@pytest.mark.parametrize("order", [1, -1])
def test_an_added_or_dropped_key_makes_another_run(cli, order):
    first, second = [[], ["env.kwargs.map_name=8x8"]][::order]
    lake = "-m", *SMALL, "env=gym", "env.id=FrozenLake-v1"
    cli(*lake, *first)
    assert "env.kwargs.map_name=" in cli(*lake, *second, status=2).err


def test_one_failure_does_not_stop_the_others(cli, monkeypatch):
    monkeypatch.setattr("qexp.policies.grover.Grover.learn", lambda *_: 1 / 0)
    assert "1 of 2 runs" in cli("-m", *SMALL, "policy=grover,table", status=1).err
    assert [qexp.load(f"many/{n}").result["status"] for n in (0, 1)] == ["failed", "finished"]


def test_folders_named_by_overrides_take_new_values_anywhere(cli):
    named = "-m", *SMALL, "hydra.sweep.subdir=${env.name}/${hydra.job.override_dirname}"
    cli(*named, "seed=1,2")
    assert "2 already finished" in cli(*named, "seed=0,1,2").out
    typed = ",".join(sorted([*SMALL[:-1], "seed=0"]))
    assert qexp.load(f"many/grid_4x3/{typed}").result["seed"] == 0


@pytest.mark.parametrize("folder", ["hydra.run.dir=${seed}", "hydra.sweep.dir=a/${policy.name}"])
def test_the_common_folder_cannot_vary(cli, folder):
    refused = cli("-m", *SMALL[:-1], "seed=0,1", "policy=table,rbm", folder, status=2)
    assert "hydra.sweep.subdir" in refused.err


def _submitted(*words):
    """A long run on a launcher of submitit's, and the process that trains it."""
    long = "optimizer.iterations=150000", "checkpoint_seconds=999", "evaluation.points=1000"
    process, metrics = spawn("-m", *SMALL, *long, *words), Path("many/0/metrics.jsonl")
    wait_for(lambda: metrics.exists() and metrics.read_text().count("\n") > 5, process)
    ours = psutil.Process(process.pid).children(recursive=True)
    return process, [each for each in ours if "submitit.core._submit" in each.cmdline()][-1]


@pytest.mark.slow
def test_a_preempted_job_saves_is_requeued_and_continues():
    process, job = _submitted("hydra/launcher=submitit_local")
    job.send_signal(signal.SIGTERM)
    wait_for(lambda: read_checkpoint(Path("many/0/checkpoint.npz"))["iteration"], process)
    job.send_signal(signal.SIGUSR2)
    assert process.wait(200) == 0, process.stdout.read()
    logs = "".join(path.read_text() for path in Path("many/.submitit").rglob("*.out"))
    assert "requeu" in logs.lower() and qexp.load("many/0").result["iterations"] == 150000


SBATCH = """#!{python}
import os, re, subprocess, sys
script = open(sys.argv[-1]).read()
folder = re.search(r"submitit.core._submit (\\S+)", script)[1].replace("%j", "7")
slurm = dict(SUBMITIT_EXECUTOR="slurm", SLURM_JOB_ID="7", SLURM_PROCID="0")
job = [sys.executable, "-m", "submitit.core._submit", folder]
print("Submitted batch job 7", flush=True)
if not os.fork():
    os.close(1), os.close(2)
    log = open("slurm.log", "a")
    while subprocess.run(job, env=os.environ | slurm, stdout=log, stderr=log).returncode:
        os.remove("requeued")
"""


@pytest.mark.slow
def test_a_slurm_job_that_runs_out_of_time_is_requeued(monkeypatch, tmp_path):
    programs = {
        "sbatch": SBATCH.format(python=sys.executable),
        "scontrol": "#!/bin/sh\ntouch requeued",
    }
    for name in ("sbatch", "scontrol", "srun", "sacct"):
        Path(name).write_text(programs.get(name, "#!/bin/sh"))
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    process = spawn(
        "-m",
        *SMALL,
        "optimizer.iterations=150000",
        "hydra/launcher=submitit_slurm",
        "hydra.launcher.timeout_min=5",
    )
    wait_for(Path("many/0/metrics.jsonl").exists, process)
    for each in psutil.process_iter(["cmdline"]):
        if (
            "submitit.core._submit" in (words := each.info["cmdline"] or [])
            and str(tmp_path) in words[-1]
        ):
            each.send_signal(signal.SIGUSR2)
    assert process.wait(200) == 0, process.stdout.read()
    assert "Requeued job 7 (19 remaining" in Path("slurm.log").read_text()
    assert qexp.load("many/0").result["iterations"] == 150000


def test_an_experiment_can_continue_its_runs_after_joblib_ran_them_in_this_process(cli):
    source._loader.cache_clear()
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/two.yaml").write_text(
        "# @package _global_\nexperiment:\n  runs: ['policy=table,grover seed=3']\n"
        "  continuations: [policy=grover backend=aer_shots optimizer.iterations=5]"
    )
    words = ["env=grid_4x3", "hydra/launcher=joblib", "hydra.launcher.n_jobs=1"]
    cli("--config-dir", "mine", "experiment=two", *QUICK, *words, "hydra.sweep.dir=many")
    (result,) = (
        qexp.load(path.parent).result for path in Path("many/continued").glob("*/result.json")
    )
    assert (result["backend"], result["seed"], result["iterations"]) == ("aer_shots", 3, 5)
    assert result["init"]["run"].endswith("many/1") and result["env"] == "grid_4x3"


def test_an_experiment_can_evaluate_only_some_of_its_runs(cli):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/two.yaml").write_text(
        "# @package _global_\nexperiment:\n  runs: ['policy=table,grover']\n"
        "  evaluations: [env.p=0.8]\n  evaluations_of: policy=grover seed=0"
    )
    cli("--config-dir", "mine", "experiment=two", *QUICK, "env=grid_4x3", "hydra.sweep.dir=many")
    assert [path.parts[1] for path in Path("many").glob("*/evaluations/*.json")] == ["1"]


def test_a_stored_grid_whose_slip_is_an_argument_is_the_same_run(cli):
    line = "-m", *SMALL, "+env.kwargs.p=0.8", "hydra.sweep.dir=many"
    cli(*line, "seed=0")
    config = yaml.safe_load((file := Path("many/0/config.yaml")).read_text())
    config["env"] |= {"p": 1.0, "kwargs": {"p": 0.8}}  # as format 1 may hold it
    file.write_text(yaml.safe_dump(config))
    cli(*line, "seed=0,1")
    assert len(Path("many/report.csv").read_text().splitlines()) == 2
    assert Path("many/1/result.json").is_file()
