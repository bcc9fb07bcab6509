import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import qexp
from qexp.config.composer import Composer
from qexp.core.intervals import interval
from qexp.core.notices import QexpWarning
from tests.conftest import QUICK

TABLE = "policy=table", *QUICK, "hydra.run.dir=run"


@pytest.mark.parametrize(
    "line",
    [
        "env=grid_4x3 policy=grover optimizer.epsilon=0.9",
        "env=grid_4x3 policy=rbm policy.wiring=layered",
        "env=mountaincar encoding=angle env.ranges=[[0,1],[0,1]]",
        "policy=tree teacher.seed=4",
        "env=grid_4x3 policy=tree teacher.env.p=0.5",
        "env=frozenlake optimizer.episodes=9",
        "env=cartpole env.action_levels=5",
    ],
)
def test_a_key_with_no_effect_is_named(line):
    key = line.split()[-1].partition("=")[0]
    with pytest.warns(QexpWarning, match=f"{key} has no effect here"):
        Composer().config(line.split())


def test_a_sweep_over_idle_keys_alone_is_refused(cli):
    Path("s.yaml").write_text("space: {optimizer.epsilon: {type: float, low: 0, high: 1}}")
    assert "equal runs" in cli("sweep=s.yaml", "env=grid_4x3", "policy=grover", status=2).err


def test_a_cap_that_binds_is_named(cli):
    printed = cli("env=grid_8x10", "optimizer.max_iterations=20", *TABLE).err
    assert "optimizer.max_iterations=20 ended the training" in printed


def test_tuned_episodes_shrink_to_gymnasiums_pace(train):
    line = "env.wrappers=[tests.own_envs:Counted]", "optimizer.iterations=1", "env.max_steps=20"
    with pytest.warns(QexpWarning, match="optimizer.validation_episodes=100"):
        assert train(*line).result["cost"]["env_steps"] < 100_000


@pytest.mark.parametrize("episodes", [1, 2, 5, 30, 300])
@pytest.mark.parametrize("chance", [0.02, 0.71])
def test_intervals_cover_a_rare_ending(episodes, chance):
    tests = (np.random.default_rng(0).random((400, episodes)) < chance).astype(float)
    low, high = np.array([interval(returns, 0, 1) for returns in tests]).T
    assert np.mean((low <= chance) & (chance <= high)) > 0.92


def test_two_episodes_claim_little(train):
    test = train("env=frozenlake_slippery", "policy=table", "evaluation.episodes=2").result["test"]
    assert test["ci95"][0] <= test["exact"] <= test["ci95"][1]


def test_copies_of_a_run_count_once(cli):
    cli("env=grid_4x3", *TABLE)
    for name in "abc":
        shutil.copytree("run", f"all/{name}")
    assert cli("report", "all").out.count("counts once") == 2
    header, row = (line.split(",") for line in Path("all/report.csv").read_text().splitlines())
    assert row[header.index("finished")] == "1"


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("#####\n#S  #\n# #G#\n#####\n", ["WWWWW", "WS..W", "W.WGW", "WWWWW"]),
        ("SFF\nFHG\n", ["S..", ".PG"]),
        ("type octile\nheight 2\nwidth 3\nmap\n..T\n@..\n", ["S.W", "W.G"]),
    ],
)
def test_other_tools_maps_are_read_or_come_with_the_fix(capsys, text, layout):
    Path("map.txt").write_text(text)
    line = ["env=grid", "env.path=map.txt", *TABLE]
    try:
        run = qexp.run(line)
    except qexp.InputError as error:
        run = qexp.run([*line, *shlex.split(str(error).rpartition(": ")[2])])
    assert run.config["env"]["layout"] == layout


def test_two_maps_in_a_file_are_refused(cli):
    Path("map.txt").write_text("S.\n.G\n\nG.\n.S\n")
    assert "several maps" in cli("env=grid", "env.path=map.txt", status=2).err


@pytest.mark.parametrize(
    "text",
    [
        "method: bayes\nparameters:\n  optimizer.population: {values: [10, 20]}\n"
        "  optimizer.divergence: {min: 0.01, max: 0.5, distribution: log_uniform_values}\n",
        "hydra:\n  sweeper:\n    params:\n      optimizer.population: choice(10, 20)\n"
        "      optimizer.divergence: tag(log, interval(0.01, 0.5))\n",
    ],
)
def test_other_tools_sweeps_are_shown_in_our_form(cli, text):
    Path("s.yaml").write_text(text)
    shown = re.search(r"(?ms)^space:.*", cli("sweep=s.yaml", status=2).err)[0]
    assert yaml.safe_load(shown)["space"] == {
        "optimizer.population": {"type": "choice", "choices": [10, 20]},
        "optimizer.divergence": {"type": "float", "low": 0.01, "high": 0.5, "log": True},
    }


def test_a_long_folder_name_is_refused_before_any_run(cli):
    subdir = "hydra.sweep.subdir=${hydra.job.override_dirname}"
    line = "-m", "seed=0,1", f"env.name={'n' * 300}", subdir, "hydra.sweep.dir=many"
    assert "exclude_keys" in cli(*line, status=2).err and not Path("many").exists()


@pytest.mark.parametrize(
    ("option", "text", "advice"),
    [
        (
            "env",
            "# @package _global_\ndefaults: [cartpole, {override /logger: null}]",
            "logger=none",
        ),
        (
            "curriculum",
            "_target_: qexp.curricula.base.Curriculum\nstages:\n- at: 0\n- at: 0,3",
            "decimal comma",
        ),
        (
            "curriculum",
            "_target_: qexp.curricula.base.Curriculum\nstages: [{at: 0}, {at: 0,3}]",
            "decimal comma",
        ),
    ],
)
def test_slips_in_a_file_are_named(cli, option, text, advice):
    Path(option).mkdir()
    Path(option, "mine.yaml").write_text(text)
    assert advice in cli("--config-dir", ".", f"{option}=mine", status=2).err
