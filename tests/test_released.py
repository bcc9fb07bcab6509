"""What a release stored still works. tests/fixtures/record.py made the folders."""

import json
import shutil
from pathlib import Path

import pytest

import qexp
from tests.conftest import QUICK, RELEASED
from tests.fixtures.record import INPUTS, MULTIRUN


def stored(pattern):
    def name(path):
        return "-".join(path.relative_to(RELEASED).parts[::2])

    return pytest.mark.parametrize("path", sorted(RELEASED.glob(f"*/{pattern}")), ids=name)


@pytest.fixture(autouse=True)
def their_files():
    for name in INPUTS:
        shutil.copy(RELEASED / name, ".")


@pytest.mark.slow_after_first
@stored("runs/*")
def test_released_runs_open_and_score_as_they_did(cli, path):
    run = qexp.load(shutil.copytree(path, "run"))
    assert run.metrics and run.config["seed"] == run.result["seed"]
    cli("evaluate", "run")
    (again,) = Path("run/evaluations").glob("again*.json")
    score = json.loads(again.read_text())["test"]["mean"]
    assert score == pytest.approx(run.result["test"]["mean"], rel=1e-5)


@pytest.mark.slow_after_first
@stored("stopped/*")
def test_released_checkpoints_resume(cli, path):
    before = qexp.load(shutil.copytree(path, "run")).metrics
    cli("resume", "run")
    run = qexp.load("run")
    assert run.result["status"] == "finished" and run.metrics[:2] == before[:2]


@pytest.mark.slow_after_first
@stored("study")
def test_released_studies_continue(cli, path):
    shutil.copytree(path, "study")
    printed = cli("sweep=study/sweep.yaml", "sweep.dir=study", "sweep.trials=3").out
    assert "3 complete" in printed and printed.count("  trial ") - printed.count("Best:") == 1


@pytest.mark.slow_after_first
@stored("multirun")
def test_released_multiruns_are_not_run_again(cli, path):
    shutil.copytree(path, "many")
    assert "2 already finished" in cli(*MULTIRUN, "hydra.sweep.dir=many").out


@pytest.mark.slow
def test_a_released_study_is_found_under_its_earlier_name(cli):
    path = RELEASED / "f669acb" / "study"
    name = json.loads((path / "study.json").read_text())["name"]
    shutil.copytree(path, f"outputs/sweeps/{name}")
    assert f"Study {name}" in (printed := cli(f"sweep={path}/sweep.yaml").out)
    assert "2 complete" in printed and len(list(Path("outputs/sweeps").iterdir())) == 1


@pytest.mark.slow
def test_a_released_evaluation_is_replaced_and_not_doubled(cli):
    shutil.copytree(RELEASED / "f669acb" / "runs" / "qrbs", "run")
    cli("evaluate", "run", "backend=aer_shots", "backend.shots=64")
    assert len(list(Path("run/evaluations").glob("*.json"))) == 1


def test_released_metrics_and_evaluations_are_read(cli):
    assert "unreadable" not in cli("report", *RELEASED.glob("*/runs/qrbs"), "-o", "page").out
    # A paid run was stopped before its first row.
    runs = [file.parent for file in RELEASED.rglob("result.json") if "paid" not in file.parts]
    assert all(qexp.load(run).metrics for run in runs)


def test_a_studys_winner_takes_other_options(cli):
    best = "--config-dir", RELEASED / "format1" / "study", "--config-name", "best"
    cli(*best, *QUICK, "env=grid_5x4", "env.p=0.9", "hydra.run.dir=run")
    config = qexp.load("run").config
    assert (config["env"]["name"], config["env"]["p"]) == ("grid_5x4", 0.9)
    assert config["optimizer"]["rate"] == pytest.approx(0.594, abs=1e-3)
    assert "spells out" in cli(*best, "protocol=paper", status=2).err
