"""What a server ends up holding, after the real client has sent or synced to the mock."""

import json
import statistics
from pathlib import Path

import optuna
import pytest

import qexp
from tests.conftest import QUICK, spawn
from tests.tracking.mock_wandb import MockServer

pytestmark = pytest.mark.slow
SMALL = "logger=wandb", "env=grid_4x3", "optimizer.early_stop=false", "optimizer.iterations=6"


def records(folder="."):
    return sorted(Path(folder).rglob("offline-run-*"))


def assert_whole(held, run):
    curve = [row for row in held.history if "iteration" in row]
    assert len(curve) == len(run.metrics)
    assert all(row.items() <= sent.items() for row, sent in zip(run.metrics, curve, strict=True))
    assert held.summary["test/mean"] == run.result["test"]["mean"]
    assert held.summary["iterations"] == run.result["iterations"]
    assert (held.config["seed"], held.exit_code) == (run.config["seed"], 0)


def evaluated(held):
    return {value for key, value in held.summary.items() if key.endswith("/overrides/seed")}


def test_later_results_join_an_offline_run(train, monkeypatch):
    with monkeypatch.context() as first_shell:
        first_shell.setenv("WANDB_PROJECT", "lab")
        run = train(*SMALL, "evaluation.pictures=true")
    with MockServer() as server:

        def synced():
            # With a single record, the order in which wandb sync takes folders cannot matter.
            (record,) = records()
            server.sync(record)
            (held,) = server.runs.values()
            assert_whole(held, qexp.load(run.path))
            assert held.fields["project"] == "lab" and held.name.endswith(" seed=0")
            return held

        score = run.evaluate({"seed": 7})["test"]["mean"]
        run.explain()
        run.evaluate({"seed": 8})
        held = synced()
        assert evaluated(held) == {7, 8}
        assert [
            v for k, v in held.summary.items() if "seed_7" in k and k.endswith("test/mean")
        ] == [score]
        assert {"learning_curve", "explanation", "episode", "rules"} <= held.summary.keys()
        assert "policy-grid_4x3" in json.dumps(server.artifacts)

        run.resume({"optimizer.iterations": 9})
        run.resume({"optimizer.iterations": 12})
        run.evaluate({"seed": 9})
        assert evaluated(synced()) == {9}


def test_a_stopped_run_is_whole_once_it_is_resumed():
    def stop(row):
        if row["iteration"] >= 3:
            raise KeyboardInterrupt

    with pytest.raises(qexp.QexpError):
        qexp.run([*QUICK, *SMALL, "hydra.run.dir=run"], callback=stop)
    run = qexp.load("run").resume()
    with MockServer() as server:
        server.sync(*records())
    (held,) = server.runs.values()
    assert_whole(held, run)
    assert "error" not in held.summary


def test_a_run_that_began_offline_goes_on_online(train, monkeypatch):
    run = train(*SMALL)
    with MockServer() as server:
        monkeypatch.setenv("WANDB_API_KEY", "k" * 40)
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        for verb, change, seeds in (
            ("evaluate", "seed=7", {7}),
            ("resume", "optimizer.iterations=12", set()),
        ):
            process = spawn(verb, run.path, change)
            assert "warning: W&B" not in process.communicate(timeout=120)[0]
            (held,) = server.runs.values()
            assert_whole(held, qexp.load(run.path))
            assert evaluated(held) == seeds and not records()


@pytest.mark.parametrize(
    ("words", "objective"),
    [
        ("sweep=chc env=acrobot optimizer.iterations=2", "validation/mean"),
        ("sweep=rbm env=grid_4x3 optimizer.iterations=300 evaluation.points=10", "validation/area"),
    ],
)
def test_a_continued_sweep_has_one_run_for_its_study(words, objective):
    small = "sweep.seeds=2 sweep.confirm_seeds=2 sweep.pruner=none sweep.dir=study logger=wandb"
    for trials in (2, 4):
        sweep = qexp.sweep([*QUICK, *f"{words} {small} sweep.trials={trials}".split()])
    with MockServer() as server:
        server.sync(*records())
    named = {held.name: held for held in server.runs.values()}
    folders = {(run.path / "wandb-id").read_text(): run for run in qexp.find("study")}
    assert len(named) == len(server.runs) == len(folders) + 1 and max(map(len, named)) < 60
    for run_id, run in folders.items():
        assert_whole(server.runs[run_id], run)
    policies = {each["input"]["artifactCollectionName"] for each in server.artifacts}
    assert sum(name.startswith("policy-") for name in policies) == len(folders)

    journal = optuna.storages.journal.JournalFileBackend("study/study.journal")
    study = optuna.load_study(study_name=None, storage=optuna.storages.JournalStorage(journal))
    held, values = named[f"{study.study_name} study"], [trial.value for trial in study.trials]
    rows = [row for row in held.history if "trial" in row]
    assert [row[f"objective/{objective}"] for row in rows] == values
    assert [row[f"best_so_far/{objective}"] for row in rows] == [
        max(values[: count + 1]) for count in range(4)
    ]
    summary, best = held.summary, study.best_trial
    assert (summary["best/trial"], summary[f"best/objective/{objective}"]) == (
        best.number,
        best.value,
    )
    assert f"objective/{objective}" not in summary
    for key in best.params:
        assert summary[f"best/parameters/{key.replace('.', '/')}"] == sweep.best[key]
    shares = [summary[f"importance/{key.replace('.', '/')}"] for key in best.params]
    assert sum(shares) == pytest.approx(1) and {"history", "importance", "trials"} <= summary.keys()
    winners = [
        named[f"{study.study_name} winner trial={best.number} seed={seed}"]
        for seed in (2000000, 2000001)
    ]
    assert summary[f"fresh_seeds/tuned/{objective}"] == pytest.approx(
        statistics.fmean(run.summary[objective] for run in winners)
    )


def test_a_failed_trials_reason_holds_no_secret(monkeypatch, capsys):
    from qexp.optimizers.chc import CHC

    step, calls = CHC.step, []

    def failing_once(self):
        calls.append(self)
        if len(calls) == 1:
            raise ConnectionError("401 for https://lab.invalid/step?api_key=made-up-value")
        return step(self)

    monkeypatch.setattr(CHC, "step", failing_once)
    small = "sweep=chc sweep.trials=2 sweep.seeds=1 sweep.confirm_seeds=0 sweep.dir=study"
    qexp.sweep([*QUICK, *SMALL, *small.split()])
    with MockServer() as server:
        server.sync(*records())
    (held,) = (held for held in server.runs.values() if held.name.endswith("study"))
    assert "step?api_key=[hidden]" in held.history[0]["reason"]
    files = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert "made-up-value" not in str([files, server.bodies, capsys.readouterr()])


@pytest.mark.filterwarnings("ignore:.*was edited")
def test_edited_rules_do_not_pass_for_the_trained_ones(train):
    run = train(*SMALL)
    trained = run.policy.describe()
    (run.path / "rules.txt").write_text("else up\n")
    run.evaluate()
    (record,) = records()
    (table,) = record.rglob("rules*.table.json")
    assert [line for (line,) in json.loads(table.read_text())["data"]] == trained
    assert qexp.load(record / "artifact").policy.describe() == trained
