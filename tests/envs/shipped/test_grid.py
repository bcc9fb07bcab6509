import contextlib
import shutil
from pathlib import Path

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

import qexp
from qexp.envs.shipped.grid_map import parse_map
from tests.paper import parts_for

ROWS = [".S..", ".W.P", "...G"]
OPTIMA = {
    "4x3": (170, 152.7, 127.9),
    "5x3": (150, 142.1, 130.0),
    "5x4": (170, 120.4, 103.0),
    "8x10": (120, 86.0, 60.3),
}


@pytest.mark.parametrize("name", OPTIMA)
def test_layouts_pass_check_env_and_have_the_known_optima(name):
    check_env(gymnasium.make(f"qexp/Grid{name}-v0", p=0.8, render_mode="rgb_array").unwrapped)
    task = parts_for(f"env=grid_{name}").task
    found = [task.changed({"p": p}).transition_model.optimum for p in (1, 0.9, 0.8)]
    assert found == pytest.approx(OPTIMA[name], abs=0.06)


def test_moves_rewards_and_the_step_limit():
    env = gymnasium.make("qexp/Grid4x3-v0")
    assert env.reset(seed=0)[0] == 1
    steps = [env.step(action)[:3] for action in (2, 0, 1, 1, 2, 1, 2)]
    assert [state for state, _, _ in steps] == [1, 1, 2, 3, 7, 7, 11]
    assert [reward for _, reward, _ in steps] == [-10] * 4 + [-200, -200, 200]
    assert [ended for _, _, ended in steps] == [False] * 6 + [True]
    env.reset()
    assert [env.step(0)[3] for _ in range(12)] == [False] * 11 + [True]


def test_several_starts_and_goals(train):
    run = train("env=grid", "env.layout=[S.G,WWW,GS.]", "policy=table", "env.rewards.goal=50")
    assert run.result["test"]["exact"] == (40 + 50) / 2


@pytest.mark.parametrize(
    "content",
    [
        b".S..\r\n.W.P\r\n...G\r\n",
        b".S..\r.W.P\r...G",
        b"\xef\xbb\xbf# my map, second try\n\n.s..\n\n.w.p  # risky\n...g\n\n",
        b"  . S . .\n  . W . P \n  . . . G\n",
        b".\tS\t.\t.\n.\tW\t.\tP\n\t\t\t\n.\t.\t.\tG\n",
        b'".","S",".","."\n., W, ., P,\n,,,\n.,.,.,G\n',
        b";.;S;.;.;;\n;.;W;.;P;;\n;.;.;.;G;;\n",
    ],
)
def test_a_map_reads_the_same_however_it_was_saved(content):
    Path("map.txt").write_bytes(content)
    assert parts_for("env=grid", "env.path=map.txt").task.layout == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("S..\n..\n..G", "line 2: this row has 2 cells"),
        ("# title\nS..\n.X.\n..G", "line 3, column 2: unknown symbol 'X'"),
        ("My map\nS.G", "start it with #"),
        ("S,,G", "column 2: the cell is empty"),
        ("S..\n#..\n..G", "line 2: this could be a comment"),
        ("..G", "no start"),
        ("S..", "no goal"),
        ("S.W\n.WG", "line 2, column 3: this goal is unreachable"),
        ("SG\nWW\nS.", "line 3, column 1: every goal is unreachable"),
        ("\n\n", "no rows"),
        ("SG" + "." * 2500, "more than 2,500 cells"),
    ],
)
def test_a_bad_map_is_refused_with_its_place(text, cause):
    with pytest.raises(qexp.InputError, match=cause):
        parse_map(text, "map.txt")


@settings(max_examples=1500)
@given(st.text(' .SGWPsg#,;"\t\n\r\ufeffß', max_size=30) | st.text(max_size=12))
def test_any_text_is_a_playable_map_or_a_clear_error(text):
    with contextlib.suppress(qexp.InputError):
        rows = parse_map(text, "map.txt")
        assert parse_map("\n".join(rows), "again") == rows
        start = gymnasium.make("qexp/Grid-v0", layout=rows).reset(seed=0)[0]
        assert "".join(rows)[start] == "S"


def test_a_run_keeps_its_map_and_draws_it(train, tmp_path):
    Path("carte été.txt").write_text("\n".join(ROWS))
    run = train("env=grid", "env.path=carte été.txt", "policy=table", "evaluation.pictures=true")
    assert qexp.load(shutil.move(run.path, tmp_path / "moved")).config["env"]["layout"] == ROWS
    assert (tmp_path / "moved" / "policy_map.png").exists()
