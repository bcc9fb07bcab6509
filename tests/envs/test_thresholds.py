import pytest

from qexp.core.notices import QexpWarning
from qexp.envs.task import Task

UNTRAINED = "optimizer.iterations=0", "policy=mlp"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("env=mountaincar env.max_steps=100", "the step limit"),
        ("env=cartpole env.kwargs.max_episode_steps=50", "the step limit"),
        ("env=cartpole env.kwargs.sutton_barto_reward=true", "env.kwargs.sutton_barto_reward"),
        ("env=pendulum env.attributes.g=1", "env.attributes.g"),
        ("env=gym env.id=MountainCar-v0 env.max_steps=100", "the step limit"),
        ("env=mountaincar env.wrappers=[{name:ClipReward,kwargs:{min_reward:0}}]", "env.wrappers"),
    ],
)
@pytest.mark.filterwarnings("ignore:The env's tuned")
def test_a_shipped_mark_lapses_with_its_task(train, line, cause):
    result = train(*line.split(), *UNTRAINED).result
    assert result["solved"] is None and result["test"]["mark"] is None
    assert cause in result["test"]["mark_note"]


def test_a_mark_stands_if_the_user_set_it_or_nothing_changed(train):
    own = train("env=mountaincar", "env.max_steps=100", "env.solved=-110", *UNTRAINED).result
    assert own["solved"] is True
    same = train("env=cartpole", "env.attributes.gravity=9.8", "env.max_steps=500", *UNTRAINED)
    assert same.result["test"]["mark"] == 499


def test_evaluate_says_that_the_mark_lapsed(train, cli):
    run = train("env=cartpole", *UNTRAINED)
    assert "499 no longer applies" in cli("evaluate", run.path, "env.max_steps=50").out


def test_a_mark_is_derived_anew_from_a_model(train):
    test = train("env=frozenlake", "env.kwargs.is_slippery=true", *UNTRAINED).result["test"]
    assert test["mark"] == pytest.approx(0.99 * 0.7442, abs=1e-4)


@pytest.mark.parametrize(
    ("line", "optimum"),
    [
        ("env=cliffwalking env.kwargs.max_episode_steps=10", -10),
        ("env=grid_5x4 env.kwargs.max_episode_steps=2", -20),
        ("env=gym env.id=qexp/Grid5x4-v0 env.max_steps=2", -20),
    ],
)
def test_the_exact_score_has_the_real_horizon(train, line, optimum):
    test = train(*line.split(), "policy=table", "optimizer.iterations=2000").result["test"]
    assert test["mean"] == test["exact"] == test["optimum"] == optimum


def test_slip_counts_under_either_key(train):
    line = "env=grid_5x4", "policy=table", "optimizer.iterations=0"
    first, second = (train(*line, key).result["test"] for key in ("env.p=0.8", "env.kwargs.p=0.8"))
    assert first == second and first["optimum"] == pytest.approx(103, abs=0.05)


def test_a_lake_that_draws_its_map_has_no_exact_score(train):
    with pytest.warns(QexpWarning, match="each copy draws its own map"):
        result = train("env=frozenlake", "env.kwargs.map_name=null", *UNTRAINED).result
    assert result["test"]["exact"] is None and not result["solved"]


def test_a_test_that_contradicts_the_model_is_not_solved(train, monkeypatch):
    firm = Task(id="FrozenLake-v1", kwargs={"is_slippery": False}).transition_model
    monkeypatch.setattr(Task, "transition_model", firm)
    with pytest.warns(QexpWarning, match="contradicts"):
        result = train("env=frozenlake_slippery", "evaluation.episodes=100").result
    assert result["solved"] is False and result["test"]["exact"] is None
