import json
from pathlib import Path

import pytest

from qexp.experiment.estimate import COUNTS
from tests.conftest import QUICK

IBM = "backend=ibm backend.device=fake_manila backend.shots=32 backend.budget=999"
DWAVE = "backend=dwave backend.solver=mock backend.budget=999"
#: The goal is too far to reach, so every episode has three steps.
FIXED = "env=grid env.layout=[S....G] env.max_steps=3"
VARYING = "env=grid env.layout=[S.G] env.max_steps=6"
METHODS = {
    "rules": f"{IBM} optimizer.population=4 optimizer.iterations=2 optimizer.early_stop=false "
    "policy.max_rules=1 policy.max_conditions=1",
    "vqc": f"{IBM} policy=vqc policy.layers=1 policy.qubits=2 policy.gradient=spsa "
    "budget.env_steps=24 optimizer.epochs=2 optimizer.minibatches=2 backend.mitigation=zne",
    "grover": f"{IBM} policy=grover optimizer.iterations=30",
    "rbm": f"{DWAVE} policy=rbm optimizer.iterations=100 evaluation.points=2",
    "warm": f"{DWAVE} policy=rbm optimizer=ddqn optimizer.iterations=4 optimizer.batch=4",
}


def check(found, result):
    for key in COUNTS:
        low, high = found[key]
        real = (result["cost"] | result).get(key)
        assert low <= real <= high, (key, real, found)
        if found["episode_lengths"] == "fixed":
            assert found["expected"][key] == pytest.approx(real, rel=0.1), (key, found)
            assert high - low <= 0.2 * real, (key, real, found)


@pytest.mark.parametrize(
    ("method", "task", "lengths"),
    [
        pytest.param(method, task, lengths, marks=[] if quick else pytest.mark.slow)
        for method in METHODS
        for task, lengths in ((FIXED, "fixed"), (VARYING, "vary"))
        for quick in [task == FIXED and method in ("rules", "grover")]
    ],
)
def test_a_real_run_falls_inside_its_estimate(cli, train, method, task, lengths):
    words = f"{task} {METHODS[method]}".split()
    found = json.loads(cli("estimate", *QUICK, *words, "--json").out)
    assert found["episode_lengths"] == lengths and found["qubits"] > 0 and not [*Path().iterdir()]
    check(found, train(*words).result)


@pytest.mark.slow
def test_a_run_with_continuous_actions_falls_inside_its_estimate(cli, train):
    circuit = "policy=vqc policy.layers=1 policy.qubits=2 policy.gradient=spsa"
    sac = "optimizer=sac optimizer.batch=2 optimizer.updates=1 budget.env_steps=8"
    words = f"env=pendulum env.max_steps=3 {IBM} {circuit} {sac}".split()
    check(json.loads(cli("estimate", *QUICK, *words, "--json").out), train(*words).result)


@pytest.mark.parametrize(
    ("setting", "device"),
    [
        ("", IBM),
        pytest.param("policy=rbm backend=exact", DWAVE, marks=pytest.mark.slow),
    ],
)
def test_a_real_test_falls_inside_its_estimate(cli, train, setting, device):
    run = train(*VARYING.split(), *setting.split())
    found = json.loads(cli("estimate", run.path, *device.split(), "--json").out)
    assert "Estimate for backend=" in cli("evaluate", run.path, *device.split()).out
    check(found, json.loads(next(run.path.glob("evaluations/*.json")).read_text()))


@pytest.mark.slow
def test_it_needs_no_account_and_no_budget(cli):
    words = "estimate", *FIXED.split(), "policy=grover", "optimizer.iterations=9", "backend=ibm"
    assert "before routing" in cli(*words).out
    assert "cannot cover" in cli(*words, "backend.budget_seconds=1").err
    assert "is classical" in cli("estimate", "policy=mlp").out
    assert "not a run folder" in cli("estimate", "nowhere", status=2).err


@pytest.mark.slow
def test_shifted_circuits_are_counted_as_they_are_sent(cli, monkeypatch):
    monkeypatch.setattr("qexp.circuits.shifts.NUMBERS_PER_JOB", 700)
    words = f"{FIXED} {METHODS['vqc']} policy.gradient=shift policy.readout=[ZZ,XI]".split()
    words += ["optimizer.epochs=1", "policy.rotations=[ry]", "backend.mitigation=readout"]
    counted = json.loads(cli("estimate", *QUICK, *words, "--json").out)["expected"]
    monkeypatch.delattr("qexp.backends.devices.dry_run.DryRunGates.estimator")
    monkeypatch.setattr("qexp.experiment.estimate.REPEATS", 1)
    assert counted == json.loads(cli("estimate", *QUICK, *words, "--json").out)["expected"]


@pytest.mark.slow
def test_a_wide_circuits_shifts_are_counted_and_not_simulated(cli):
    found = json.loads(cli("estimate", "policy=vqc", "policy.qubits=16", "--json").out)
    # 100 iterations of 4,096 steps, each with two shifts of 368 angles in every epoch.
    assert found["expected"]["circuits"] > 100 * 4096 * 2 * 368 and found["extrapolated"]
