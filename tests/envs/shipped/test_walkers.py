import collections
import functools
import itertools

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qexp
from qexp.envs.shipped.grid_map import grown, parse_map
from tests.paper import parts_for

UP, RIGHT, DOWN, LEFT = range(4)


def walkers(layout, agents=2, **options):
    env = gymnasium.make("qexp/Grid-v0", layout=layout, agents=agents, **options).unwrapped
    env.reset(seed=0)
    return env


@pytest.mark.parametrize(
    ("layout", "moves", "places", "reward"),
    [
        (["SS.G"], [RIGHT, RIGHT], [1, 2], -10),
        (["SS.G"], [RIGHT, UP], [0, 1], -10),
        (["SS.G"], [RIGHT, LEFT], [0, 1], -10),
        (["S.S", ".G."], [RIGHT, LEFT], [0, 2], -10),
        (["SGS"], [RIGHT, LEFT], [1, 1], 200),
        (["SGPS"], [RIGHT, LEFT], [1, 2], 0),
        (["SS.SG"], [RIGHT, RIGHT, LEFT], [0, 1, 3], -10),
    ],
)
def test_walkers_block_each_other_but_not_at_a_goal(layout, moves, places, reward):
    env = walkers(layout, len(moves))
    state, paid, over, *_ = env.step(np.array(moves))
    assert (env.places(state), paid, over) == (places, reward, places == [1, 1])


@given(st.integers(2, 4), st.integers(0, 999))
def test_no_two_ever_share_a_free_cell(agents, seed):
    env = walkers([".S..", "PW.G"], agents, p=0.6)
    for moves in np.random.default_rng(seed).integers(4, size=(30, agents)):
        walking = [cell for cell in env.places(env.step(moves)[0]) if cell != 7]
        assert len(walking) == len(set(walking)) and 5 not in walking


def test_steps_follow_the_table_and_the_optimum_is_the_best_plan():
    env, seen = walkers(["S.P", "S.G"], p=0.8), collections.Counter()
    for _ in range(4000):
        start = env.reset()[0]
        seen[env.step([RIGHT, UP])[0]] += 1 / 4000
    for state, share in seen.items():
        chance = sum(each[0] for each in env.P[start][4 * RIGHT + UP] if each[1] == state)
        assert share == pytest.approx(chance, abs=0.02)

    @functools.cache
    def best(state, left):
        return left and max(
            sum(p * (paid + (0 if over else best(after, left - 1))) for p, after, paid, over in own)
            for own in (env.joint_outcomes(state, m) for m in itertools.product(range(4), repeat=2))
        )

    task = parts_for("env=grid", "env.layout=[S.P,S.G]", "env.p=0.8", "env.agents=2").task
    assert task.transition_model.optimum == pytest.approx(best(start, 6))


@pytest.mark.parametrize("line", ["policy=qrbs", "policy=table", "policy=rbm backend=exact"])
def test_two_walkers_learn_a_small_map(train, line):
    run = train("env=grid", "env.layout=[S.,SG]", "env.agents=2", *line.split())
    assert run.result["test"]["exact"] == run.result["test"]["optimum"] == 195


def test_an_independent_learner_who_is_alone_is_a_table(train):
    alone, table = (train("env=grid_4x3", f"policy={name}") for name in ("independent", "table"))
    assert alone.policy.table == pytest.approx(table.policy.table)
    team = train("env=grid_4x3", "env.agents=2", "policy=independent", "optimizer.iterations=50")
    assert team.result["size"] == 2 * table.result["size"]


@pytest.mark.slow
def test_four_walkers_are_never_listed(train, cli):
    line = "env=grid_8x10", "env.agents=4", "curriculum=growing", "env.max_steps=3"
    run = train(*line, "policy=rbm", "optimizer.iterations=6")
    assert run.policy.act(0).shape == (4,) and run.result["test"]["exact"] is None
    assert "walker 4" in cli("explain", run.path, "--observation", "0,0,0,1,0,2,0,3").out
    with pytest.raises(qexp.InputError, match=r"256 combinations\. Use policy=rbm"):
        train(*line, "policy=table")
    with pytest.raises(qexp.InputError, match="Use encoding=factored with policy=mlp"):
        train(*line, "policy=mlp")
    network = train(*line, "policy=mlp", "encoding=factored", "optimizer.iterations=1")
    assert network.policy.act(0).shape == (4,)


def test_a_map_grows_outward_from_its_goal():
    rows = ["S....", "WWW.P", "G...."]
    assert grown(rows, 0.01, 1) == ["WWWWW", "WWWWW", "GSWWW"]
    assert grown(rows, 0.5, 1) == ["WWWWW", "WWWSW", "G...S"]
    assert grown(rows, 0.01, 2) == ["WWWWW", "WWWWW", "G.SWW"]


@given(
    st.lists(st.text("...WPSG", min_size=4, max_size=4), min_size=1, max_size=4), st.floats(0.01, 1)
)
def test_every_stage_of_any_map_can_be_played(rows, extent):
    try:
        rows = parse_map("\n".join([*rows, "SP.G"]), "the map")
    except qexp.InputError:
        return
    part = grown(rows, extent, 1)
    assert parse_map("\n".join(part), "the part") == part


@pytest.mark.slow
def test_growing_finds_a_goal_that_direct_learning_misses(train):
    room = f"env.layout=[S.......,{'........,' * 6}.......G]"
    line = "env=grid", room, "policy=table", "optimizer.experience=episodes", "evaluation.points=2"

    def solved(curriculum):
        short = *line, curriculum, "budget.env_steps=1200"
        return sum(train(*short, f"seed={seed}").result["solved"] for seed in range(3))

    assert solved("curriculum=growing") > solved("curriculum=none")
