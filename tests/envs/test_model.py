import numpy as np
import pytest

from qexp.evaluation.episodes import Arena
from qexp.evaluation.tables import exact_return, sampled_returns
from tests.paper import parts_for


@pytest.mark.parametrize(
    ("env", "optimum"),
    [
        ("blackjack", -0.04311),
        ("frozenlake", 1),
        ("frozenlake_slippery", 0.7442),
        ("frozenlake8x8", 0.9132),
        ("cliffwalking", -13),
        ("taxi", 7.93),
    ],
)
def test_optimum_is_the_known_one(env, optimum):
    assert parts_for(f"env={env}").task.model.optimum == pytest.approx(optimum, abs=5e-5)


@pytest.mark.parametrize(
    "setting",
    [
        "env=blackjack",
        "env=blackjack env.kwargs={natural:true,sab:false}",
        "env=frozenlake_slippery",
        "env=grid_5x4 env.p=0.8",
        "env=taxi",
    ],
)
def test_exact_and_sampled_returns_agree_with_gymnasium(setting):
    task = parts_for(*setting.split()).task
    model = task.model
    table = dict(zip(map(tuple, model.features), model.action_values.argmax(axis=1), strict=True))

    def decide(features):
        return np.array([table[tuple(row)] for row in features])

    exact = exact_return(model, decide(model.features))
    real = Arena(task.spec, task.space).play(decide, np.arange(2000)).returns
    sampled = sampled_returns(model, decide(model.features)[None], np.arange(100_000))[0][0]
    for returns in (real, sampled):
        assert abs(returns.mean() - exact) < 4 * returns.std() / np.sqrt(len(returns))


def test_a_model_steps_aside_when_the_table_is_not_the_whole_story():
    assert parts_for("env=taxi", "env.kwargs.fickle_passenger=true").task.model is None
