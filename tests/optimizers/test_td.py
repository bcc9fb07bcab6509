import numpy as np
import pytest

from qexp.curricula.adaptive import Adaptive
from qexp.policies.values import Transition
from tests.paper import parts_for


@pytest.mark.parametrize(
    "agent",
    ["table", "grover", "grover backend=aer", "rbm", "rbm backend=exact", "dbm", "qbm", "qrbs"],
)
@pytest.mark.slow_after_first
def test_every_agent_learns_the_smallest_grid(train, agent):
    test = train("env=grid_4x3", *f"policy={agent}".split()).result["test"]
    assert test["exact"] == test["mean"] == 170


@pytest.mark.parametrize("policy", ["grover", "qrbs"])
@pytest.mark.slow_after_first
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
    policy = parts_for(*setting, *scales, "policy.hidden=[3,3]").policy.q_table()
    step = Transition(1, 2, 5.0, None)
    policy.prepare([step])
    error = policy.learn(step, 0.9, rate=1e-4)
    policy.refresh()
    assert 5 - policy.table[1, 2] == pytest.approx(error * (1 - 1e-4), abs=1e-6)
    links = policy.model.links(policy.weights)
    assert links.by_state[:, 3:6].any() == links.by_action[:, :3].any() == (wiring == "all")


def test_td_never_reads_the_model_to_learn(train, monkeypatch):
    setting = "env=grid_5x3", "env.p=0.9", "policy=table", "optimizer.iterations=500"
    with_model = train(*setting).policy.table
    monkeypatch.setattr("qexp.envs.playing.transition_model.model_of", lambda *_: None)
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


def test_several_steps_of_reward_are_summed_only_along_the_best_actions(monkeypatch):
    line = "env=grid", "env.layout=[S...G]", "policy=table", "optimizer.experience=episodes"
    td = parts_for(*line, "optimizer.return_steps=3", "optimizer.discount=0.5").optimizer
    td.start()
    table = td.policy.table
    table[:, 1], table[1, 0] = 1, 2
    monkeypatch.setattr(td.policy, "explore_moves", lambda *_: [1, 1, 1, 1])
    monkeypatch.setattr(td, "_queue", (learned := []).append)
    td.step()
    # In cell 1 the best action seems to be up, so cell 0's return stops there.
    found = [(step.state, step.reward, step.successor, step.moves) for step in learned]
    assert found == [(3, 200, None, 1), (2, 90, None, 2), (1, 35, None, 3), (0, -10, 1, 1)]


@pytest.mark.parametrize("backend", ["backend=exact", "backend=aer"])
def test_grover_amplifies_its_best_sequence_of_moves(train, backend):
    line = "env=grid", "env.layout=[S.W,W.G]", "policy=grover", "policy.horizon=3", backend
    run = train(*line, "optimizer.iterations=300")
    policy, rng = parts_for(*line).policy, np.random.default_rng(0)
    policy.load(run.policy.parameters())
    policy._extremes[:] = 0, 1
    drawn = [tuple(policy.explore_moves(0, rng, 0)) for _ in range(400)]
    assert 0.4 < drawn.count((1, 2, 1)) / 400 < 0.6 and run.result["test"]["exact"] == 180


def test_the_papers_step_is_the_gradient_for_spins():
    policy = parts_for("env=grid_4x3", "protocol=paper", "policy=rbm", "backend=exact").policy
    values, links = policy.q_table(), policy.model.links(policy.weights)
    step, before = Transition(1, 2, 50.0, None), links.by_state[:, :-1].copy()
    states, actions = 2 * np.eye(12)[1] - 1, 2 * np.eye(4)[2] - 1
    fields = states @ before + actions @ links.by_action[:, :-1]
    error = 50 * policy.reward_scale - np.log(2 * np.cosh(policy.beta * fields)).sum() / policy.beta
    values.prepare([step])
    values.learn(step, 0.9, 0.01)
    expected = 0.01 * error * np.outer(states, np.tanh(policy.beta * fields))
    assert links.by_state[:, :-1] - before == pytest.approx(expected)
