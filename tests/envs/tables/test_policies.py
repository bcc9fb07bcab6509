"""Every way into a table's policy goes through its schema."""

import csv
import datetime
import io
import runpy
import shutil
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import qexp
from qexp.cli.main import execute
from tests.conftest import QUICK, RELEASED
from tests.envs.tables.test_splits import BRIEF, evaluated
from tests.envs.tables.test_tables import saved
from tests.literal import follower

NAMES = ["what then?", "(Q1) a", "C#", "a, b", 'say "x"', "größe", "2024", "if", "x > 1", "a;b"]
CATEGORIES = [["1", "2", "3"], ["007", "1.50", "12"], ["AA", "Aa", "aa"], ["C#", "a and b", "é, ß"]]


def drawn(rng, kind, count, more=False):
    """A column as the literal reader takes it. With `more`, it has values that training lacked."""
    if kind == "number":
        return (100 * rng.normal(size=count)).round(2).tolist()
    if kind == "whole":
        return rng.integers(-more, 3 + more, count).tolist()
    if kind == "date":
        days = rng.integers(400, size=count).tolist()
        return [str(datetime.date(2024, 1, 1) + datetime.timedelta(day)) for day in days]
    return rng.choice(kind + ["99"] * more, count).tolist()


def predicted(run, *words):
    assert execute(["predict", str(run.path), *words, "--output", str(run.path / "p.csv")]) == 0
    text = (run.path / "p.csv").read_text(encoding="utf-8")
    return [row[-1] for row in csv.reader(io.StringIO(text))][1:]


def agree(seed, names, kinds, *overrides):
    rng, count = np.random.default_rng(seed), 90

    def table(more):
        columns = [drawn(rng, kind, count, more) for kind in kinds]
        gaps = [0.15 * (more or rng.random() < 0.5) for _ in kinds]
        pairs = list(zip(columns, gaps, strict=True))
        return [
            [None if rng.random() < gap else own[row] for own, gap in pairs] for row in range(count)
        ]

    rows = table(more=False)
    middles = [sorted(filter(None, column))[count // 5] for column in zip(*rows, strict=True)]
    votes = [sum(c is None or c > m for c, m in zip(row, middles, strict=True)) for row in rows]
    classes = ["NA", "C#", "yes, then"]
    saved([[*row, classes[n % 3]] for row, n in zip(rows, votes, strict=True)], [*names, "y"])
    named = ",".join(f"'{n}'" for n, k in zip(names, kinds, strict=True) if isinstance(k, list))
    words = [*QUICK, *BRIEF, "env.label=y", f"env.categorical=[{named}]", *overrides]
    run = qexp.run([*words, f"hydra.run.dir={tempfile.mkdtemp(dir='.')}"])
    assert execute(["export", str(run.path)]) == 0
    exported, policy = runpy.run_path(str(run.path / "policy.py")), run.policy
    rows, order = rows + table(more=True), rng.permutation(len(names))
    saved(
        [[7, *(row[place] for place in order)] for row in rows], ["more", *np.array(names)[order]]
    )
    said, records = predicted(run, "table.csv"), [dict(zip(names, r, strict=True)) for r in rows]
    for forms in (rows, records, [row for _, row in pandas.read_csv("table.csv").iterrows()]):
        assert [policy.space.actions[policy.act(row)] for row in forms] == said
        assert list(map(exported["predict"], forms)) == said
    if (rules := run.path / "rules.txt").exists():
        assert list(map(follower(rules.read_text(encoding="utf-8")), records)) == said


def generated(examples):
    kinds = st.lists(
        st.sampled_from(["number", "whole", "date", *CATEGORIES]), min_size=3, max_size=3
    )
    names = st.lists(st.sampled_from(NAMES), min_size=3, max_size=3, unique=True)
    options = settings(max_examples=examples, suppress_health_check=list(HealthCheck))
    return lambda test: options(given(seed=st.integers(0, 999), names=names, kinds=kinds)(test))


@generated(2)
def test_all_ways_in_agree(seed, names, kinds):
    agree(seed, names, kinds)


@pytest.mark.slow
@generated(8)
def test_all_ways_in_agree_on_more_tables(seed, names, kinds):
    agree(seed, names, kinds)


@pytest.mark.slow
@pytest.mark.parametrize(
    "overrides",
    [
        ["policy=mlp", "optimizer=cmaes"],
        ["policy=tree", "teacher.optimizer.iterations=2"],
        ["policy=vqc"],
        ["policy=table", "encoding=bins", "optimizer.iterations=50"],
        ["policy=qrbs", "encoding=learned"],
    ],
    ids=lambda words: words[0],
)
def test_all_ways_in_agree_for_other_policies(overrides):
    agree(0, NAMES[:4], ["date", "whole", CATEGORIES[0], "number"], *overrides)


def patients(count=200, seed=0, wards=("north", "south", "west")):
    rng = np.random.default_rng(seed)
    return [
        [f"secret-{n % 50}", ward, round(7000 + rng.random(), 6), "pq"[ward == "south"]]
        for n, ward in enumerate(rng.choice(wards, count))
    ]


@pytest.fixture
def run(train):
    saved(patients(), ["patient", "ward", "pay", "y"])
    return train(*BRIEF)


def test_only_cells_that_the_policy_needs_are_stored(run, cli):
    cli("export", run.path)
    cli("resume", run.path, "optimizer.iterations=3")
    pays = [row[2] for row in patients()]
    for path in filter(Path.is_file, run.path.rglob("*")):
        content = path.read_bytes()
        if path.suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                content = b"".join(map(archive.read, archive.namelist())).replace(b"\0", b"")
        for cell in ("secret-", "north", "west", str(min(pays)), str(max(pays))):
            assert cell.encode() not in content, (path, cell)


def test_new_tables_are_read_by_name(run, cli, train):
    rows = patients(seed=1, wards=("South", "east"))
    saved(
        [[*"pq"[r[1] == "South"], *r[2::-1], 0] for r in rows], ["Y", "pay", "Ward", "patient", "z"]
    )
    test = evaluated(cli, run)
    assert (test["mean"], test["episodes"]) == (1, 200)
    for each in (rows, rows[::25] * 3):
        saved([[*r[:3], "pq"[r[1] == "South"]] for r in each], ["patient", "ward", "pay", "y"])
        assert train(f"init={run.path}", "optimizer.iterations=1").result["test"]["mean"] == 1
    saved([[*row[:3], "yes"] for row in rows], ["patient", "ward", "pay", "y"])
    assert (
        "classes yes in y, and the policy knows only p, q"
        in cli("evaluate", run.path, status=2).err
    )


def test_predict_needs_only_the_columns_that_decide(run, cli):
    Path("new.csv").write_text("Wards\n\nward;prediction\nsouth;=A1\n;\neast;-1,5\n")
    lines = cli("predict", run.path, "new.csv").out.splitlines()
    assert lines == ["ward;earlier prediction;prediction", "south;'=A1;q", ";;p", "east;-1,5;p"]
    cli("predict", run.path, "new.csv", "--output", "table.csv", status=2)
    assert Path("table.csv").read_text().startswith("patient")
    Path("new.csv").write_text("patient,pay\na,1\n")
    assert "trained with: ward" in cli("predict", run.path, "new.csv", status=2).err
    with pytest.raises(qexp.InputError, match="no columns named ward"):
        run.policy.act({"pay": 1})


@pytest.mark.slow
def test_edited_rules_may_name_a_category_that_was_not_stored(run, cli):
    (run.path / "rules.txt").write_text(
        "if ward = north then p\nelse if ward = west then p\nelse q\n"
    )
    assert evaluated(cli, run)["mean"] == 1


@pytest.mark.slow
def test_a_released_policy_reads_rows_by_name(cli):
    folder = shutil.copytree(RELEASED / "f669acb" / "runs" / "rows", "run")
    run, frame = qexp.load(folder), pandas.read_csv(RELEASED / "table.csv")
    said = [run.policy.space.actions[run.policy.act(row[:2])] for row in frame.to_numpy()]
    frame.iloc[:, ::-1].to_csv("new.csv", index=False)
    assert predicted(run, "new.csv") == said and len(set(said)) == 2
