from pathlib import Path

import pytest

import qexp
from qexp.config.composer import Composer
from tests.conftest import QUICK

CLEAN = """\
# @package _global_
defaults:
  - gym
env:
  id: FrozenLake-v1
  actions: [west, south, east, north]
  solved: 0.5
  ranges: null
"""


def env_from(content, name="mine.yaml"):
    Path("lab/env").mkdir(parents=True, exist_ok=True)
    Path("lab/env", name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Composer(Path("lab")).config(["env=mine"])["env"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        "# My lake, by @me\n\n" + CLEAN,
        "---\n" + CLEAN.replace("\n", "  \n\n").rstrip(),
        CLEAN.replace("0.5", "&mark 5e-1").replace("null", "NULL"),
        CLEAN.partition("\n")[2],
    ],
    ids=["notepad", "old mac", "title", "loose", "spelling", "no package line"],
)
def test_a_config_reads_the_same_however_it_was_saved(content):
    assert env_from(content) == env_from(CLEAN)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (CLEAN.encode("utf-16"), "mine.yaml", "mine.yaml is not UTF-8"),
        (CLEAN.replace("  id", "\tid"), "mine.yaml", "mine.yaml is not valid YAML.*line 5"),
        (CLEAN + "  solved: 1\n", "mine.yaml", "duplicate key solved"),
        ("- gym", "mine.yaml", "mine.yaml holds no settings"),
        (CLEAN, "mine.yml", "must be named mine.yaml"),
    ],
    ids=["utf-16", "tab", "repeated", "list", "suffix"],
)
def test_a_bad_config_is_refused_by_name(content, name, cause):
    with pytest.raises(qexp.InputError, match=cause):
        env_from(content, name)


@pytest.mark.parametrize("content", ["experiment:\n  runs: [{}]", "runs: [{}]"])
def test_an_experiment_needs_only_its_runs(cli, content):
    Path("lab/experiment").mkdir(parents=True)
    Path("lab/experiment/mine.yaml").write_text(content.format("env=grid_4x3 policy=table"))
    cli("--config-dir", "lab", "experiment=mine", *QUICK, "hydra.sweep.dir=many")
    assert qexp.load("many/0").result["env"] == "grid_4x3"
