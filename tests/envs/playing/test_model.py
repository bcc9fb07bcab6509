import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qexp.core.cost import Meter
from qexp.envs.playing.transition_batch import TransitionBatch
from qexp.envs.playing.transition_model import END, TransitionModel
from qexp.evaluation.actors import MemorylessActor
from qexp.evaluation.episodes import play
from qexp.evaluation.exact import exact_return, exact_returns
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
    assert parts_for(f"env={env}").task.transition_model.optimum == pytest.approx(optimum, abs=5e-5)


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
@pytest.mark.slow_after_first
def test_exact_and_sampled_returns_agree_with_gymnasium(setting):
    task = parts_for(*setting.split()).task
    model = task.transition_model
    table = dict(zip(map(tuple, model.features), model.action_values.argmax(axis=1), strict=True))

    def decide(features):
        return np.array([table[tuple(row)] for row in features])

    exact = exact_return(model, decide(model.features))
    real = play(task.copies(Meter()), MemorylessActor(decide), np.arange(2000)).returns
    batch = TransitionBatch(model, task.space, Meter(), 64)
    sampled = batch.follow(decide(model.features)[None], np.arange(100_000))[0][0]
    assert (play(batch, MemorylessActor(decide), np.arange(200)).returns == sampled[:200]).all()
    for returns in (real, sampled):
        assert abs(returns.mean() - exact) < 4 * returns.std() / np.sqrt(len(returns))


def test_a_model_steps_aside_when_the_table_is_not_the_whole_story():
    assert parts_for("env=taxi", "env.kwargs.fickle_passenger=true").task.transition_model is None


@given(st.integers(0, 2**32), st.integers(1, 3), st.integers(1, 70))
def test_exact_returns_equal_the_sum_over_matrix_powers(seed, outcomes, horizon):
    rng, states = np.random.default_rng(seed), np.arange(6)
    shape = len(states), 2, outcomes
    chance, reward = rng.dirichlet(np.ones(outcomes), shape[:2]), rng.normal(size=shape)
    successor = rng.integers(END, len(states), shape, dtype=np.int32)
    start, actions = rng.dirichlet(np.ones(len(states))), rng.integers(2, size=len(states))
    moves = np.einsum(
        "so,sot->st", chance[states, actions], successor[states, actions][..., None] == states
    )
    income = (chance * reward).sum(axis=2)[states, actions]
    values = sum(np.linalg.matrix_power(moves, steps) for steps in range(horizon)) @ income
    model = TransitionModel(states[:, None], start, chance, successor, reward, horizon)
    found = np.ravel(exact_returns(model, actions[None]))
    assert found == pytest.approx([start @ values, values.mean()], abs=1e-8)
