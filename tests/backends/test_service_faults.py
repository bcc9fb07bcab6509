import json
import random
from pathlib import Path

import pytest

import qexp
from qexp.cli.main import execute
from tests.backends import services
from tests.backends.test_paid import DWAVE, TASK
from tests.conftest import QUICK

pytestmark = pytest.mark.usefixtures("unannounced")

GROVER = [*TASK, "policy=grover", "backend=ibm", "backend.shots=8", "optimizer.iterations=150"]
RULES = [*TASK, "backend=ibm", "backend.shots=8", "env.max_steps=3", "policy.max_rules=1"]
RULES += ["optimizer.population=4", "optimizer.iterations=4", "optimizer.early_stop=false"]
RULES += ["backend.mitigation=readout", "policy.max_conditions=1"]
SETTINGS = {
    "grover": (services.Ibm, GROVER),
    "rules": (services.Ibm, RULES),
    "dbm": (services.DWave, [*DWAVE, "optimizer.iterations=12", "policy.batch=4"]),
}
POSSIBLE = {
    "submit": ["passing", "token", "quota", "kill"],
    "receipt": ["passing", "kill"],
    "collect": ["passing", "lost", "lost", "token", "kill"],
}


@pytest.fixture
def unannounced(monkeypatch):
    monkeypatch.setattr("qexp.cli.start.announce", lambda *_: None)


def entries(folder="run/jobs"):
    return [json.loads(path.read_text()) for path in Path(folder).glob("*.json")]


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        pytest.param(name, seed, marks=[] if (name, seed) == ("grover", 0) else pytest.mark.slow)
        for name in SETTINGS
        for seed in range(2)
    ],
)
def test_any_faults_leave_a_run_that_resumes_and_pays_once(monkeypatch, name, seed):
    (kind, setting), rng = SETTINGS[name], random.Random(seed)
    service = kind(monkeypatch, lambda at: rng.choice(POSSIBLE[at]) * (rng.random() < 0.25))
    step = 0.06 if kind is services.DWave else 12
    jobs, seconds, stops = 3, step, 0
    words = [*QUICK, *setting, "hydra.run.dir=run"]
    while True:
        try:
            status = execute(
                [*words, f"backend.budget={jobs}", f"backend.budget_seconds={seconds}"]
            )
        except services.Killed:
            status = 1
        assert len(service.bills) <= jobs and sum(service.bills) <= seconds
        if status == 0:
            break
        assert status == 1 and (stops := stops + 1) < 60
        words, jobs, seconds = ["resume", "run"], jobs + 2, seconds + step
    # Had the run drifted from its record, it would have asked for answers under other names.
    answers = [entry["id"] for entry in entries() if "answer" in entry]
    assert sorted(answers) == sorted(service.answered) and len(answers) == len(entries())
    again = kind(monkeypatch)
    for file in ("result.json", "checkpoint.npz"):
        Path("run", file).rename(file)
    assert execute(["resume", "run"]) == 0 and not again.bills and stops > 0
    assert qexp.load("run").result["test"] == json.loads(Path("result.json").read_text())["test"]
    assert qexp.load("run").result["device_seconds"] >= sum(service.bills) - 1e-6


@pytest.mark.parametrize("fault", ["token", "quota"])
@pytest.mark.parametrize("name", ["grover", "dbm"])
def test_a_refusal_stops_at_once_and_costs_nothing(cli, monkeypatch, name, fault):
    monkeypatch.setenv("QISKIT_IBM_TOKEN", "secret-token")
    (kind, setting), tries = SETTINGS[name], []
    kind(monkeypatch, lambda at: tries.append(at) or fault)
    message = cli(*QUICK, *setting, "backend.budget=9", "hydra.run.dir=run", status=1).err
    assert fault in message and "secret-token" not in message and tries == ["submit"]
    assert [(entry["submissions"], entry["seconds"]) for entry in entries()] == [(0, 0)]


def test_an_evaluation_returns_to_its_device_and_books_the_bill(cli, train, monkeypatch):
    service, run = services.Ibm(monkeypatch), train(*TASK[:2])
    words = "evaluate", run.path, "backend=ibm", "backend.shots=20000"
    assert "cannot cover" in cli(*words, "backend.budget_seconds=1", status=1).err
    for seconds in (500, 600):
        assert "Device:  1 jobs" in cli(*words, f"backend.budget_seconds={seconds}").out
    (result,) = (json.loads(path.read_text()) for path in run.path.glob("evaluations/*.json"))
    assert [result["device_seconds"]] == pytest.approx(service.bills) and service.caps[0] <= 500
    for each in run.path.glob("evaluations/*/jobs/*.json"):
        each.write_text(json.dumps({"format": 1, "submissions": 1, "device": "ibm_bogota"}))
    cli(*words, "backend.budget=2")
    assert service.devices[1:] == ["ibm_bogota"]
