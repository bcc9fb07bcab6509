"""No row that a policy learned from, and no copy of one, is in its test."""

import json
from pathlib import Path

import numpy as np
import pytest

import qexp
from qexp.core.notices import QexpWarning
from tests.envs.tables.test_tables import CSV, saved, task

BRIEF = *CSV, "optimizer.iterations=2"


def noise(count, seed=0):
    rng = np.random.default_rng(seed)
    return [[*rng.normal(size=3).round(3).tolist(), "pq"[row % 2]] for row in range(count)]


def parts_of(rows):
    return [set(map(tuple, part)) for part in np.split(rows.features, rows.edges[1:3])]


def evaluated(cli, run, *overrides):
    printed = cli("evaluate", run.path, *overrides).out
    return json.loads(Path(printed.split("Saved:")[1].strip()).read_text())["test"]


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("case", np.arange(200)),
        ("k", np.cumsum(np.random.default_rng(0).integers(1, 5000, 200))[::-1]),
        ("k", np.random.default_rng(0).permutation(400)[:200]),
        ("PatientID", np.arange(200) // 3),
    ],
)
def test_an_id_is_left_out_under_any_name(name, ids):
    rng = np.random.default_rng(1)
    measured = zip(rng.integers(18, 90, 200), rng.integers(10**6, size=200), strict=True)
    rows = [[own, *more, *row] for own, more, row in zip(ids, measured, noise(200), strict=True)]
    saved(rows, [name, "age", "income", *"abcy"])
    with pytest.warns(QexpWarning, match=f"left out: {name}\\."):
        assert [f.name for f in task().space.features] == ["age", "income", *"abc"]
    assert task(f"env.keep={name}").space.features[0].name == name


@pytest.mark.parametrize("seed", range(3))
def test_copies_stay_on_one_side_and_none_is_dropped(seed):
    saved([[f"r{n}", *row] for n, row in enumerate(noise(60) * 5)], ["name", *"abcy"])
    with pytest.warns(QexpWarning, match="left out"):
        rows = task(f"env.split_seed={seed}").dataset
    assert rows.edges == (0, 195, 240, 300) and list(map(len, parts_of(rows))) == [39, 9, 12]


def test_a_table_of_few_kinds_of_row_trains_on_each_and_says_so():
    saved([[a, b, "pq"[a == b]] for a in "xyz" for b in "xyz"] * 20, list("aby"))
    assert len(parts_of(task().dataset)[0]) == 9 and "only 9 different" in task().loaded.notes[0]


def test_learned_rows_never_come_back(train, cli):
    rows = noise(60)
    saved(rows, list("abcy"))
    tested, run = parts_of(task().dataset)[2], train(*BRIEF)
    # The same rows come in another order.
    unordered = {"first_returns": None}
    assert evaluated(cli, run, "env.split_seed=1") | unordered == run.result["test"] | unordered
    saved([row[::-1] for row in sorted(rows + rows[:7])], list("ycba"))
    again = len(tested) + sum(tuple(row[:3]) in tested for row in rows[:7])
    assert evaluated(cli, run)["episodes"] == again
    saved(sorted(rows), list("abcy"))
    second = train(f"init={run.path}", "env.split_seed=1", "optimizer.iterations=2")
    third = train(f"init={second.path}/rules.txt", "env.split_seed=2", "optimizer.iterations=2")
    cli("resume", third.path, "optimizer.iterations=3")
    for each in (second, qexp.load(third.path)):
        own = [row for row in rows if tuple(row[:3]) in tested]
        right = [each.policy.space.actions[each.policy.act(row[:3])] == row[3] for row in own]
        assert (each.result["test"]["episodes"], each.result["test"]["mean"]) == (
            12,
            np.mean(right),
        )
    saved(rows + noise(30, seed=1), list("abcy"))
    assert evaluated(cli, third)["episodes"] == 12 + 30
    saved([row for row in rows if tuple(row[:3]) not in tested], list("abcy"))
    assert "none is left" in cli("evaluate", third.path, status=2).err


def test_another_sample_is_tested_whole_though_rows_coincide(train, cli):
    def sample(seed):
        drawn = np.random.default_rng(seed).integers(50, size=(300, 2)).tolist()
        return [[a, b, "pq"[a > 20]] for a, b in drawn]

    saved(sample(0), list("aby"))
    run = train(*BRIEF)
    saved(sample(1), list("aby"))
    assert evaluated(cli, run)["episodes"] == 300
    saved(sample(1)[:150] + sample(0)[:150], list("aby"))
    assert evaluated(cli, run)["episodes"] < 190


@pytest.mark.slow
def test_a_run_without_its_row_hashes_finds_them_in_its_table(train, cli):
    saved(noise(60), list("abcy"))
    run = train(*BRIEF)
    (run.path / "table.npz").unlink()
    Path("table.csv").rename("moved.csv")
    # The same rows come in another order.
    again, unordered = (
        evaluated(cli, run, "env.path=moved.csv", "env.split_seed=1"),
        {"first_returns": None},
    )
    assert again | unordered == run.result["test"] | unordered
    saved(sorted(noise(60)), list("abcy"))
    assert "Restore" in cli("evaluate", run.path, status=2).err


@pytest.mark.slow
def test_rare_classes_can_weigh_as_much_as_common_ones(train, cli):
    rng = np.random.default_rng(0)
    risky = rng.random(1000) < 0.2
    labels = np.where(risky & (rng.random(1000) < 0.3), "fraud", "ok")
    saved(zip(risky * 2 + rng.random(1000), labels, strict=True), ["risk", "y"])
    plain = train(*BRIEF, "policy.max_rules=1").result["test"]
    assert plain["mean"] == pytest.approx(plain["majority_share"], abs=0.01)
    assert plain["balanced_accuracy"] == pytest.approx(0.5, abs=0.05)
    run = train(*BRIEF, "policy.max_rules=1", "env.class_weight=balanced")
    assert run.result["test"]["balanced_accuracy"] > 0.85 and run.result["test"]["episodes"] == 200
    assert "balanced accuracy 0." in cli("evaluate", run.path).out
