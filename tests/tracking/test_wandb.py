import json
from pathlib import Path

import pytest

import qexp
from tests.conftest import QUICK, spawn
from tests.tracking.mock_wandb import MockServer, as_dict, of_kind, offline_records

SMALL = ["logger=wandb", "env=grid_4x3", "optimizer.iterations=20"]


def test_offline_runs_hold_the_config_curves_summary_and_policy(train):
    team = "logger.project=team-project", "logger.entity=lab", "logger.tags=[night]"
    run = train(*SMALL, *team, "evaluation.pictures=true", "optimizer.early_stop=false")
    records = offline_records(run.path)
    opened = of_kind(records, "run")[0]
    assert (opened.project, opened.entity, opened.tags) == ("team-project", "lab", ["night"])
    assert as_dict(opened.config.update)["optimizer"] == run.config["optimizer"]
    *curve, media = [as_dict(history.item) for history in of_kind(records, "history")]
    assert [{key: row[key] for key in run.metrics[0]} for row in curve] == run.metrics
    assert {"learning_curve", "policy_map", "rules"} <= {key.split(".")[0] for key in media}
    summary = as_dict(item for update in of_kind(records, "summary") for item in update.update)
    assert summary["test/mean"] == run.result["test"]["mean"]
    (artifact,) = [each for each in of_kind(records, "artifact") if each.type == "policy"]
    assert "policy.json" in [entry.path for entry in artifact.manifest.contents]
    assert of_kind(records, "exit")[0].exit_code == 0


def test_seeds_of_one_setting_share_a_group(train):
    runs = [train(*SMALL, change) for change in ("seed=0", "seed=1", "policy=table")]
    first, second, other = (of_kind(offline_records(run.path), "run")[0] for run in runs)
    assert first.run_group == second.run_group != other.run_group
    assert first.run_id != second.run_id


def test_a_crash_shows_as_failed(monkeypatch):
    monkeypatch.setattr("qexp.optimizers.chc.CHC.step", lambda self: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        qexp.run([*SMALL, "optimizer.early_stop=false", "hydra.run.dir=run"])
    assert of_kind(offline_records(Path("run")), "exit")[0].exit_code == 1
    assert qexp.load("run").result["status"] == "failed"


def test_a_pruned_trial_does_not_show_as_failed(cli, monkeypatch):
    monkeypatch.setattr("optuna.Trial.should_prune", lambda trial: trial.number == 1)
    small = "sweep.trials=2", "sweep.seeds=1", "sweep.confirm_seeds=0"
    cli("sweep=grover", *SMALL, *small, "sweep.dir=study")
    pruned = Path("study/trials/1/seed_1000000")
    assert qexp.load(pruned).result["status"] == "interrupted"
    assert of_kind(offline_records(pruned), "exit")[0].exit_code == 0


def online(monkeypatch, url, *overrides):
    monkeypatch.setenv("WANDB_API_KEY", "k" * 40)
    monkeypatch.setenv("WANDB_BASE_URL", url)
    monkeypatch.setenv("WANDB_PROJECT", "from-environment")
    process = spawn(*QUICK, *SMALL, "policy=table", "hydra.run.dir=run", *overrides)
    printed = process.communicate(timeout=120)[0]
    assert process.returncode == 0, printed
    return printed


def test_with_a_key_the_run_goes_to_the_server(monkeypatch):
    with MockServer() as server:
        printed = online(monkeypatch, server.url, "logger.entity=lab")
        server.shutdown()
    assert "warning" not in printed
    assert (server.upserts[0]["project"], server.upserts[0]["entity"]) == (
        "from-environment",
        "lab",
    )
    assert json.loads(server.upserts[0]["config"])["env"]["value"]["name"] == "grid_4x3"
    assert "policy-" in json.dumps(server.artifacts)
    sent = [row["validation/mean"] for row in server.history() if "iteration" in row]
    assert sent == [row["validation/mean"] for row in qexp.load("run").metrics]
    assert [stream["exitcode"] for stream in server.streams if stream.get("complete")] == [0]


@pytest.mark.slow
def test_a_dead_server_costs_no_run(monkeypatch):
    with MockServer() as server:
        server.shutdown()
    assert "Logging offline" in online(monkeypatch, server.url, "logger.timeout=1")
    assert len(of_kind(offline_records(Path("run")), "history")) == len(qexp.load("run").metrics)
