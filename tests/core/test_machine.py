"""What qexp takes from the machine around it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from qexp.core import cores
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
