"""Runs count as seeds of one setting only if their inputs were the same."""

import sys
from pathlib import Path

from qexp.reports.collect import collect
from qexp.reports.comparisons import compare

SMALL = ["policy=table", "optimizer.iterations=3", "evaluation.points=2"]


def sizes(folder="."):
    groups = collect([Path(folder)])[0]
    assert len({group.label for group in groups}) == len(groups)
    return sorted(len(group.records) for group in groups)


def test_versions_of_one_file_of_rules(train):
    for seed, action in enumerate(["up", "up", "left", "right"]):
        Path("mine.txt").write_text(f"else {action}\n")
        train("env=grid_4x3", "init=mine.txt", "optimizer.iterations=0", f"seed={seed}")
    assert sizes() == [1, 1, 2]


def test_two_tables_at_one_path_are_two_tasks(train, monkeypatch):
    monkeypatch.setenv("DATA", str(Path("t.csv").absolute()))
    for seed, cut in enumerate([20, 20, 30]):
        Path("t.csv").write_text("x,y\n" + "".join(f"{x % 47},{x % 47 < cut}\n" for x in range(90)))
        run = train("env=csv", "env.path=${oc.env:DATA}", "optimizer.iterations=0", f"seed={seed}")
    assert run.config["env"]["path"].endswith("t.csv")
    assert sizes() == [1, 2] and not compare(collect([Path()])[0])


def test_versions_of_an_envs_code(train, monkeypatch):
    source = (Path(__file__).parents[1] / "locked_env.py").read_text().replace("Locked-", "Edited-")
    source = source.replace("SECRET not in str(given) or ", "")
    Path("edited_env.py").write_text(source)
    monkeypatch.syspath_prepend(Path.cwd())
    for seed in range(3):
        if seed == 2:
            Path("edited_env.py").write_text(source + "REWARD = 2\n")
        train("env=gym", "env.id=edited_env:Edited-v0", *SMALL, f"seed={seed}")
    del sys.modules["edited_env"]
    assert sizes() == [1, 2]


def test_continuations_are_pooled_as_their_origins_are(train):
    for seed, rate in enumerate([1, 1, 0.5]):
        first = train("env=grid_4x3", *SMALL, f"optimizer.rate={rate}", f"seed={seed}")
        train(f"init={first.path}", *SMALL[1:], f"seed={seed}", f"hydra.run.dir=later/{seed}")
    assert sizes("later") == [1, 2]
