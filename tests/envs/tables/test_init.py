"""`init=RUN` on a table with categories that the first run never saw, or did not keep."""

import numpy as np
import pytest

import qexp
from tests.envs.tables.test_tables import CSV, saved

HEAD = ["colour", "shape", "size", "y"]
FIRST = ["blue", "green", "pink", "red"], ["box", "cone", "disc"]
#: New ones come first and last in order, some cells are empty, and some categories are gone.
SECOND = ["amber", "green", "pink", "red", "teal", ""], ["arch", "cone", "disc"]
TEACHER = "optimizer.teacher=table teacher.optimizer.iterations=3000 optimizer.samples=500"
POLICIES = [
    "policy=qrbs optimizer.iterations=5",
    "policy=qrbs encoding=learned optimizer.iterations=5",
    f"policy=tree {TEACHER}",
    "policy=mlp optimizer=cmaes optimizer.iterations=5",
    "policy=table optimizer.iterations=300",
    "policy=rbm optimizer=ddqn backend=exact optimizer.iterations=300",
]


def table(categories, is_yes, seed):
    rng = np.random.default_rng(seed)
    drawn = zip(*(rng.choice(names, 240).tolist() for names in categories), strict=True)
    rows = [[*row, round(rng.random(), 4), "yes" if is_yes(*row) else "no"] for row in drawn]
    saved(rows, HEAD)
    return rows


def answers(run, rows):
    policy = qexp.load(run.path).policy
    return [policy.space.actions[policy.act(dict(zip(HEAD, row, strict=True)))] for row in rows]


def is_red(colour, shape):
    return colour == "red"


@pytest.mark.parametrize("line", POLICIES)
@pytest.mark.parametrize("rule", [is_red, lambda colour, _: colour != "red"], ids=["is", "is_not"])
@pytest.mark.slow_after_first
def test_a_policy_starts_by_answering_as_it_did(train, line, rule):
    rows = table(FIRST, rule, seed=0)
    first = train(*CSV, *line.split())
    rows += table(SECOND, rule, seed=1)
    second = train(f"init={first.path}", "optimizer.iterations=0")
    assert answers(second, rows) == answers(first, rows)


@pytest.mark.parametrize("start", ["", "/rules.txt"])
@pytest.mark.slow_after_first
def test_rules_go_on_to_learn_new_and_pruned_categories(train, cli, start):
    table(FIRST, is_red, seed=0)
    first = train(*CSV, "optimizer.iterations=5")
    assert "pink" not in (first.path / "policy.json").read_text()
    rows = table(SECOND, lambda colour, shape: colour in ("pink", "teal") or shape == "arch", 1)
    second = train(f"init={first.path}{start}", "optimizer.iterations=150")
    assert answers(second, rows) == [row[-1] for row in rows]
    assert "unknown" not in (second.path / "rules.txt").read_text()
    cli("resume", second.path, "optimizer.iterations=151")
    assert answers(second, rows) == [row[-1] for row in rows]


@pytest.mark.slow
def test_a_tree_goes_on_to_learn_new_and_pruned_categories(train):
    table(FIRST, is_red, seed=0)
    teacher = *TEACHER.split(), "teacher.encoding.bins=1"
    first = train(*CSV, "policy=tree", *teacher)
    rows = table(SECOND, lambda colour, shape: colour in ("pink", "teal"), seed=1)
    assert answers(train(f"init={first.path}", *teacher), rows) == [row[-1] for row in rows]


@pytest.mark.parametrize("policy", ["policy=table", "policy=rbm backend=exact"])
@pytest.mark.slow_after_first
def test_rows_of_an_unseen_category_teach_nothing_about_a_known_one(train, policy):
    rows = table(FIRST, lambda colour, _: colour == "blue", seed=0)
    first = train(*CSV, *policy.split(), "encoding.bins=1", "optimizer.iterations=1000")
    assert answers(first, rows) == [row[-1] for row in rows]
    table((["amber", "red"], FIRST[1]), is_red, seed=1)
    second = train(f"init={first.path}", "optimizer.iterations=1000")
    assert set(answers(second, [row for row in rows if row[0] == "blue"])) == {"yes"}
    assert "does not know" in str(second.result["table_notes"])
