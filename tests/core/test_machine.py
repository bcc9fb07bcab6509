"""What qexp takes from the machine around it."""

import contextlib
import errno
import os
import runpy
import shlex
import subprocess
import sys
import types
from pathlib import Path

import pytest

from qexp.core import cores
from qexp.core.shell import command_line
from tests.conftest import spawn

HELPER = """
from qexp.core.compiled import inlined

@inlined
def shifted(x):
    return x + {}
"""
KERNEL = """
from qexp.core.compiled import kernel
from lab import helper
from lab.constants import FACTOR

@kernel
def answer(x):
    return FACTOR * helper.shifted(x)

print(answer(1), sum(answer.stats.cache_hits.values()))
"""


@pytest.mark.slow
def test_cached_machine_code_follows_helpers_and_constants_in_other_files():
    Path("lab").mkdir()
    Path("lab/kernel.py").write_text(KERNEL)

    def answer_and_hits(shift, factor):
        Path("lab/helper.py").write_text(HELPER.format(shift))
        Path("lab/constants.py").write_text(f"FACTOR = {factor}")
        return subprocess.check_output([sys.executable, "-Bc", "import lab.kernel"]).split()

    found = [answer_and_hits(*values) for values in ((1, 2), (1, 2), (5, 2), (5, 3))]
    assert found == [[b"4", b"0"], [b"4", b"1"], [b"12", b"0"], [b"18", b"0"]]


@pytest.mark.parametrize("failing", [".nbc", ".nbi"])
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "The disk is full")])
def test_a_write_that_fails_never_leaves_old_machine_code_in_use(monkeypatch, failing, fault):
    file, replace = Path("edited.py").resolve(), os.replace

    def answer_and_hits():
        answer = runpy.run_path(str(file), run_name="edited")["answer"]
        return answer(), sum(answer.stats.cache_hits.values())

    monkeypatch.setitem(sys.modules, "edited", types.ModuleType("edited"))

    def stumble(source, target):
        if target.endswith(failing):
            raise fault
        replace(source, target)

    source = "from qexp.core.compiled import kernel\n@kernel\ndef answer(): return {}"
    file.write_text(source.format(1))
    assert answer_and_hits() == (1, 0)
    file.write_text(source.format(22))
    with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
        patch.setattr(os, "replace", stumble)
        assert answer_and_hits() == (22, 0)
    assert [answer_and_hits(), answer_and_hits()] == [(22, 0), (22, 1)]
    assert len(list(Path().rglob("*.nbc"))) == 1


WORKER = """
import os, sys, time
from qexp.core.processes import exit_with_parent

parent = int(sys.argv[1])
os.getppid = lambda: parent
exit_with_parent(parent)
print("watching", flush=True)
time.sleep(60)
"""


def test_a_worker_ends_with_its_parent_though_it_keeps_the_parents_id_as_on_windows():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent:
        command = [sys.executable, "-c", WORKER, str(parent.pid)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as worker:
            assert worker.stdout.readline().strip() == b"watching" and worker.poll() is None
            parent.kill()
            assert worker.wait(30) == 1


@pytest.mark.parametrize(
    ("word", "on_windows"),
    [
        (r"init=C:\runs\a", r"init=C:\runs\a"),
        ("C:\\my runs\\", r'"C:\my runs\\"'),
        ("mujoco>=3.2", '"mujoco>=3.2"'),
        ("R&D's", '"R&D\'s"'),
        ('name="a b"', '"name=""a b"""'),
        ("", '""'),
    ],
)
def test_printed_commands_are_quoted_for_the_systems_shell(monkeypatch, word, on_windows):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "linux")
        assert shlex.split(command_line("qexp", word)) == ["qexp", word]
        patch.setattr(sys, "platform", "win32")
        assert command_line("qexp", word) == f"qexp {on_windows}"


def test_cores_are_those_that_a_container_is_granted(monkeypatch):
    for name in cores.THREAD_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("joblib.externals.loky.backend.context._cpu_count_cgroup", lambda _: 1)
    cores._granted.cache_clear()
    try:
        assert cores.cores() == 1
    finally:
        cores._granted.cache_clear()


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["module://a_notebooks_own_backend", "inline"])
def test_pictures_are_drawn_whatever_backend_a_notebook_has_set(backend):
    words = "env=frozenlake", "logger=none", "evaluation.episodes=2", "hydra.run.dir=run"
    process = spawn(*words, env=os.environ | {"MPLBACKEND": backend})
    assert process.wait() == 0, process.stdout.read()
    assert Path("run/learning_curve.png").is_file()
