"""Whole runs with `twin=learned` and `twin=none`."""

import pytest

from qexp.optimizers.model_selection import ScoredPolicy
from tests.conftest import QUICK
from tests.everyday_envs import own
from tests.own_envs import COUNTED, Counted

SMALL = ["twin=learned", "twin.rounds=2", "twin.steps=100000"]


@pytest.mark.slow
def test_real_steps_are_counted_and_imagined_ones_are_given_apart(train):
    Counted.steps = 0
    run = train("env=gym", "env.id=CartPole-v1", COUNTED, *SMALL, "budget.env_steps=1200")
    cost, test = run.result["cost"], run.result["test"]
    assert cost["env_steps"] <= 1200 < cost["twin_steps"]
    assert Counted.steps == cost["env_steps"] + cost["curve_steps"] + test["steps"]
    assert cost["curve_steps"] <= cost["env_steps"] / 5
    assert test["mean"] > 100
    assert run.result["access"] == ["twin"]


@pytest.mark.parametrize("twin", ["learned", "none"])
def test_a_known_table_is_never_read(train, twin):
    run = train(
        "env=frozenlake", f"twin={twin}", "budget.env_steps=1500", "optimizer.iterations=20"
    )
    assert "model" not in run.result["access"]
    assert set(run.result["simulation"]["steps"]) == {"gymnasium"}
    assert twin == "none" or run.result["test"]["exact"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["qrbs", "mlp", "vqc"])
def test_masks_hold_in_the_twin_and_in_the_env(train, policy):
    """The env raises at a forbidden action."""
    run = train(*own("Basket"), f"policy={policy}", *SMALL, "budget.env_steps=600")
    assert run.result["test"]["mean"] == 9


@pytest.mark.slow
@pytest.mark.parametrize("actions", ["box", "multidiscrete", "multibinary"])
def test_every_kind_of_action_is_learned(train, actions):
    aim = "env=gym", "env.id=tests.own_envs:Aim-v0", f"env.kwargs.actions={actions}", "policy=mlp"
    untrained = train(*aim, "optimizer.iterations=0").result["test"]["mean"]
    trained = train(
        *aim, *SMALL, "optimizer=ppo", "twin.effort=0.1", "budget.env_steps=1500"
    ).result["test"]["mean"]
    assert abs(trained) < 0.3 * abs(untrained)


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        "optimizer=random",
        "policy=table",
        "policy=grover",
        "policy=dqn optimizer.iterations=20",
        "policy=mlp optimizer=reinforce",
        "policy=vqc optimizer=ppo optimizer.iterations=20",
        "policy=tree optimizer.teacher=table",
    ],
)
def test_any_optimizer_trains_in_the_twin(train, method):
    run = train(*own("Shelf"), *method.split(), *SMALL, "budget.env_steps=300")
    assert run.result["test"]["mean"] >= 6
    assert run.result["cost"]["env_steps"] <= 300


def test_a_twin_that_keeps_promising_too_much_is_left_for_real_steps(cli, monkeypatch):
    monkeypatch.setattr(
        "qexp.twins.learned.ModelBasedTraining._predicted", lambda *_: ScoredPolicy(score=1000.0)
    )
    words = "twin=learned", "budget.env_steps=3000", "optimizer.population=8"
    out = cli(*own("Shelf"), *QUICK, *words).out
    assert "Twin:    predicted 1000" in out
    assert "went on with real steps" in out
    assert "Test:    6 " in out


def test_an_unsolved_run_in_gymnasium_suggests_it(cli):
    assert "twin=learned" in cli(*own("Lift"), *QUICK, "budget.env_steps=3000", "env.solved=0").out


def test_what_cannot_have_a_twin_is_refused(cli, tmp_path):
    rows = [f"{x},{'ab'[x % 2]}" for x in range(60)]
    (tmp_path / "t.csv").write_text("\n".join(["x,label", *rows]))
    assert "Leave out twin" in cli("env=csv", "env.path=t.csv", "twin=learned", status=2).err
    assert "Give it a number" in cli("twin=learned", "budget.env_steps=null", status=2).err
