import numpy as np
import pytest

from qexp.rules.soft.candidates import MeasuredCircuits
from tests.paper import observations_of, paper_policy


def errors(*overrides, env="acrobot", calls=1):
    task, policy = paper_policy(env, *overrides)
    features = task.space.read(observations_of(task, 10))
    exact = policy.diagrams.expectations(features)
    circuits = MeasuredCircuits(policy.system, policy.backend)
    found = [circuits.expectations({0: features})[0] - exact for _ in range(calls)]
    return np.array(found), policy.backend


def test_more_shots_come_closer_to_exact():
    sizes = [
        abs(errors("backend=aer_shots", f"backend.shots={n}")[0]).mean() for n in (16, 400, 10000)
    ]
    assert sizes == sorted(sizes, reverse=True) and sizes[-1] < 0.01


def test_more_gate_noise_moves_the_expectations_further():
    setting = "backend=aer_noisy", "backend.shots=4000", "backend.readout_error=0"
    sizes = [
        abs(errors(*setting, f"backend.gate_error={e}", env="frozenlake")[0]).mean()
        for e in (0, 0.01, 0.05)
    ]
    assert sizes[0] == 0 and 0.02 < sizes[1] < sizes[2] / 1.5


@pytest.mark.parametrize(
    "setting",
    [
        "backend=aer_shots",
        "backend=aer_noisy",
        "backend=aer_noisy backend.device=fake_nairobi",
        "backend=ibm backend.device=fake_nairobi backend.budget=9",
    ],
)
def test_shots_repeat_under_a_seed_and_vary_between_calls(setting):
    (first, second), backend = errors(*setting.split(), "hydra.run.dir=a", env="cartpole", calls=2)
    assert (errors(*setting.split(), "hydra.run.dir=b", env="cartpole")[0][0] == first).all()
    assert (first != second).any() and abs(first).max() < 0.2
    assert (backend.cost.circuits, backend.cost.shots) == (20, 20 * 1024)
    assert backend.facts()["circuit"]["two_qubit_gates"] >= 2


@pytest.mark.parametrize(
    "setting",
    [
        "policy=qrbs optimizer.population=4 optimizer.iterations=1 optimizer.episodes=1",
        "policy=grover optimizer.iterations=40",
    ],
)
def test_training_under_noise_claims_no_exact_score(train, setting):
    task = "env=grid", "env.layout=[S.G]", "backend=aer_noisy", "backend.shots=64"
    short = ["optimizer.validation_episodes=1"] if "qrbs" in setting else []
    result = train(*task, *setting.split(), *short).result
    assert result["test"]["exact"] is None and result["cost"]["shots"] > 0
    assert result["circuit"]["depth"] > 0
