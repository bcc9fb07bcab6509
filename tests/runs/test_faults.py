import copy
import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba.core.caching
import numpy as np
import pytest

import qexp
from qexp.config.composer import Composer, output_folder
from qexp.core.compiled import kernel
from tests.conftest import QUICK, RELEASED
from tests.own_envs import GUESS


@pytest.fixture
def folder():
    return Path(shutil.copytree(RELEASED / "format1" / "runs" / "qrbs", "my run é"))


@pytest.fixture
def stopped():
    return Path(shutil.copytree(RELEASED / "format1" / "stopped" / "chc", "stopped"))


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize("name", ["policy.json", "result.json"])
def test_a_cut_off_file_or_a_newer_format_is_named(folder, name):
    whole = (folder / name).read_bytes()
    for length in (0, 1, len(whole) // 2, len(whole) - 3):
        (folder / name).write_bytes(whole[:length])
        with pytest.raises(qexp.InputError, match=f"{name} is cut off"):
            qexp.load(folder)
    (folder / name).write_bytes(whole)
    edit(folder / name, lambda content: content.update(format=99))
    with pytest.raises(qexp.InputError, match=r"format 99.*Upgrade"):
        qexp.load(folder)


def test_an_edited_file_is_named(folder):
    path = folder / "policy.json"
    edit(path, lambda content: content["parameters"]["rules"].pop())
    with pytest.raises(qexp.InputError, match="checksum"):
        qexp.load(folder)
    edit(path, lambda content: content.pop("checksum"))
    assert qexp.load(folder).policy.size == qexp.load(folder).result["size"] - 1
    edit(path, lambda content: content["parameters"]["qubits"][0].update(feature=99))
    with pytest.raises(qexp.InputError, match="was edited"):
        qexp.load(folder)
    edit(folder / "result.json", lambda content: content["test"].update(mean="high"))
    with pytest.raises(qexp.InputError, match=r"result.json .*test.mean"):
        qexp.load(folder)


def test_a_damaged_checkpoint_is_named_and_the_run_can_start_again(cli, stopped):
    path = stopped / "checkpoint.npz"
    whole, middle = path.read_bytes(), path.stat().st_size // 3
    for content in (b"", whole[:middle], whole[:middle] + b"edit" + whole[middle + 4 :]):
        path.write_bytes(content)
        assert "checkpoint.npz is cut off or was edited" in cli("resume", stopped, status=2).err
    path.write_bytes(whole)
    arrays = dict(np.load(path))
    arrays["array_0"].flat[0] += 1
    np.savez(path, **arrays)
    assert "checksum does not match" in cli("resume", stopped, status=2).err
    path.unlink()
    assert "Solved" in cli("resume", stopped).out


@pytest.mark.parametrize(
    ("source", "pattern", "key", "command"),
    [
        ("runs/qrbs", "evaluations/*.json", "overrides", "report"),
        ("runs/table", "metrics.jsonl", "stage", "report"),
        ("runs/table", "result.json", "size_unit", "resume"),
        ("stopped/dwave", "jobs/*.json", "submissions", "resume"),
        ("study", "study.json", "name", "sweep=it/sweep.yaml"),
    ],
)
def test_a_stored_file_that_lost_a_key_is_named(cli, source, pattern, key, command):
    paths = list(Path(shutil.copytree(RELEASED / "format1" / source, "it")).glob(pattern))
    for path in paths:
        path.write_text(path.read_text().replace(f'"{key}"', '"other"'))
    if command == "report":
        cli("report", "it")
        said = Path("it/report.md").read_text()
    else:
        said = cli(command, "sweep.dir=it" if "=" in command else "it", status=2).err
    assert f"{paths[0].suffix} is cut off or was edited ({key} is missing)" in said


def test_a_folder_cannot_make_qexp_import_code(cli, folder, stopped, monkeypatch):
    Path("planted.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    edit(folder / "policy.json", lambda content: content["policy"].update(_target_="planted.X"))
    assert "--trust" in cli("export", folder, status=2).err
    config = (stopped / "config.yaml").read_text()
    for old, new in (("qexp.backends.exact.Exact", "planted.X"), ("id: ", "id: planted:")):
        (stopped / "config.yaml").write_text(config.replace(old, new))
        for verb in ("resume", "evaluate"):
            assert "--trust" in cli(verb, stopped, status=2).err
    staged = "    env:\n      id: planted:CartPole-v1\n"
    (stopped / "config.yaml").write_text(config.replace("    env: {}\n", staged))
    assert "--trust" in cli("resume", stopped, status=2).err
    assert not Path("ran").exists()


def test_a_full_disk_is_named_and_loses_nothing(cli, train, monkeypatch):
    setting = "env=grid_4x3", "policy=table", "optimizer.iterations=40", "checkpoint_seconds=0"
    room = iter(range(40, -1000, -1))

    def fsync(_):
        if next(room) <= 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as full:
        full.setattr(os, "fsync", fsync)
        assert "No space left" in cli(*QUICK, *setting, "hydra.run.dir=run", status=1).err
    assert not list(Path("run").glob(".*.tmp"))
    cli("resume", "run")
    assert (qexp.load("run").policy.table == train(*setting).policy.table).all()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("raises", "the pump broke"), ("reward", "reward nan"), ("observation", "NaN for x0")],
)
def test_a_faulty_env_fails_the_run_with_its_cause(cli, fault, cause):
    late = "env.kwargs.sound_steps=30"
    words = *QUICK, *GUESS, f"env.kwargs.fault={fault}", late, "hydra.run.dir=run"
    assert cause in cli(*words, status=1).err
    result = qexp.load("run").result
    assert result["status"] == "failed" and cause in result["error"]


def test_runs_started_in_one_second_get_folders_of_their_own():
    composed = Composer().compose([])
    output_folder(composed, [])
    # The copies keep the time that the first one read.
    folders = {output_folder(copy.deepcopy(composed), []) for _ in range(20)}
    assert len(folders) == 20 and len({folder.name[:8] for folder in folders}) == 1


@pytest.mark.slow
def test_twenty_runs_started_at_once_all_finish():
    script = (
        "import multiprocessing as m, sys, qexp.cli.verbs; from qexp.cli.main import execute;"
        "execute([*sys.argv[1:], 'hydra.run.dir=loads_all_once']);"
        "fork = m.get_context('fork'); gate = fork.Barrier(20);"
        "start = lambda: (gate.wait(), sys.exit(execute(sys.argv[1:])));"
        "runs = [fork.Process(target=start) for _ in range(20)];"
        "[run.start() for run in runs]; [run.join() for run in runs]"
    )
    words = *QUICK, "env=grid_4x3", "policy=table", "optimizer.iterations=20"
    subprocess.run([sys.executable, "-c", script, *words], check=True)
    results = [qexp.load(folder).result for folder in Path("outputs").glob("*/*")]
    assert [result["status"] for result in results] == ["finished"] * 20


def test_kernels_compile_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    assert kernel(lambda x: x + 1)(1) == 2
