import numpy as np
import pytest

from qexp.curricula.adaptive import Adaptive
from qexp.policies.values import Transition
from tests.paper import parts_for


@pytest.mark.parametrize(
    "agent",
    ["table", "grover", "grover backend=aer", "rbm", "rbm backend=exact", "dbm", "qbm", "qrbs"],
)
def test_every_agent_learns_the_smallest_grid(train, agent):
    test = train("env=grid_4x3", *f"policy={agent}".split()).result["test"]
    assert test["exact"] == test["mean"] == 170


@pytest.mark.parametrize("policy", ["grover", "qrbs"])
def test_a_curriculum_is_logged_and_tested_on_its_final_task(train, policy):
    options = ["env=grid", "env.layout=[SPG,'...']", "curriculum=penalties", f"policy={policy}"]
    run = train(*options)
    first = [row for row in run.metrics if row["stage"] == 0]
    # The shortcut over P is best at first, and must be unlearned.
    assert (first[-1]["train/mean"], first[-1]["validation/mean"]) == (190, 0)
    assert first[-1]["iteration"] <= run.config["optimizer"]["iterations"] / 2
    assert run.result["train"]["mean"] == run.result["test"]["exact"] == 170


def test_the_stochastic_curriculum_has_the_papers_stages():
    tasks = parts_for("env=grid_5x4", "env.p=0.8", "curriculum=stochastic").tasks
    stages = [(task.penalties, task.p) for task in tasks]
    assert stages == [(False, 1), (True, 1), (True, 0.9), (True, 0.8)]


def test_the_adaptive_curriculum_moves_on_early(train):
    options = "env=grid_5x4", "env.p=0.8", "policy=table", "optimizer.iterations=12000"
    rows = train(*options, "curriculum=adaptive").metrics
    assert min(row["iteration"] for row in rows if row["stage"] == 3) < 6000


@pytest.mark.parametrize("scale", [1e-3, 1e4])
def test_levelling_off_does_not_depend_on_units(scale):
    curriculum = Adaptive(stages=[])
    assert not curriculum.levelled_off(list(scale * np.arange(12)))
    assert curriculum.levelled_off(list(scale * (1 - 0.4 ** np.arange(12))))


@pytest.mark.parametrize("wiring", ["all", "layered"])
def test_a_small_td_step_closes_that_share_of_the_error(wiring):
    scales = [f"policy.{kind}_scale=0.5" for kind in ("state", "action", "coupling")]
    setting = "env=grid_4x3", "policy=dbm", "backend=exact", f"policy.wiring={wiring}"
    policy = parts_for(*setting, *scales, "policy.hidden=[3,3]").policy
    step = Transition(1, 2, 5.0, None)
    policy.prepare([step])
    error = policy.learn(step, 0.9, rate=1e-4)
    policy.refresh()
    assert 5 - policy.table[1, 2] == pytest.approx(error * (1 - 1e-4), abs=1e-6)
    assert (
        policy.state_weights[:, 3:].any() == policy.action_weights[:, :3].any() == (wiring == "all")
    )


def test_td_never_reads_the_model_to_learn(train, monkeypatch):
    setting = "env=grid_5x3", "env.p=0.9", "policy=table", "optimizer.iterations=500"
    with_model = train(*setting).policy.table
    monkeypatch.setattr("qexp.envs.model.model_of", lambda *_: None)
    assert (train(*setting).policy.table == with_model).all()


@pytest.mark.parametrize(
    ("setting", "least"),
    [
        ("env=frozenlake policy=rbm backend=exact", 1),
        ("env=blackjack policy=table optimizer.iterations=15000", -0.1),
        ("env=cartpole policy=table optimizer.iterations=30000", 80),
    ],
)
@pytest.mark.slow
def test_value_agents_learn_other_envs(train, setting, least):
    assert train(*setting.split(), "evaluation.points=1").result["validation"]["mean"] >= least
