import json
from pathlib import Path

import pytest

import qexp
from qexp.core.cores import cores, share_of_cores
from tests.conftest import QUICK

SMALL = [*QUICK, "env=grid_4x3", "policy=table", "optimizer.iterations=200", "hydra.sweep.dir=many"]


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
@pytest.mark.slow
def test_launchers_give_the_same_runs(cli, train, launcher):
    cli("-m", *SMALL, "seed=0,1", f"hydra/launcher={launcher}")
    alone = train(*SMALL[:-1], "seed=1")
    assert (qexp.load("many/1").policy.table == alone.policy.table).all()
    assert qexp.load("many/0").result["status"] == "finished"


def test_workers_share_the_cores(monkeypatch):
    everything = cores()
    for name, value in share_of_cores(2).items():
        monkeypatch.setenv(name, value)
    assert cores() == max(1, everything // 2)


def test_starting_again_skips_what_has_finished(cli):
    cli("-m", *SMALL, "seed=range(3)")
    first = Path("many/0/result.json").read_bytes()
    Path("many/1/result.json").unlink()
    assert "2 already finished" in cli("-m", *SMALL, "seed=range(3)").out
    assert Path("many/0/result.json").read_bytes() == first
    assert json.loads(Path("many/1/result.json").read_text())["status"] == "finished"
    assert "optimizer.rate=" in cli("-m", *SMALL, "optimizer.rate=0.5", status=2).err


@pytest.mark.parametrize("order", [1, -1])
def test_an_added_or_dropped_key_makes_another_run(cli, order):
    first, second = [[], ["env.kwargs.map_name=8x8"]][::order]
    lake = "-m", *SMALL, "env=gym", "env.id=FrozenLake-v1"
    cli(*lake, *first)
    assert "env.kwargs.map_name=" in cli(*lake, *second, status=2).err


def test_one_failure_does_not_stop_the_others(cli, monkeypatch):
    monkeypatch.setattr("qexp.policies.grover.Grover.learn", lambda *_: 1 / 0)
    assert "1 of 2 runs" in cli("-m", *SMALL, "policy=grover,table", status=1).err
    assert [qexp.load(f"many/{n}").result["status"] for n in (0, 1)] == ["failed", "finished"]


def test_folders_named_by_overrides_take_new_values_anywhere(cli):
    named = "-m", *SMALL, "hydra.sweep.subdir=${env.name}/${hydra.job.override_dirname}"
    cli(*named, "seed=1,2")
    assert "2 already finished" in cli(*named, "seed=0,1,2").out
    typed = ",".join(sorted([*SMALL[:-1], "seed=0"]))
    assert qexp.load(f"many/grid_4x3/{typed}").result["seed"] == 0


@pytest.mark.parametrize("folder", ["hydra.run.dir=${seed}", "hydra.sweep.dir=a/${policy.name}"])
def test_the_common_folder_cannot_vary(cli, folder):
    refused = cli("-m", *SMALL[:-1], "seed=0,1", "policy=table,rbm", folder, status=2)
    assert "hydra.sweep.subdir" in refused.err
