import gc
import itertools
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import qexp
from qexp.cli.main import execute
from qexp.reports.figures import Picture

settings.register_profile("qexp", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("qexp")
# As in the executable: scanning the imported libraries for cycles costs much and finds nothing.
gc.set_threshold(200_000)

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests" / "fixtures"
LONGEST = ("test_docs.py", "test_lowest_versions.py", "test_notebooks.py")
QUICK = ["logger=none", "evaluation.episodes=5", "evaluation.pictures=false"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    begun = set()
    for item in items:
        if item.get_closest_marker("slow_after_first") and not item.get_closest_marker("slow"):
            if item.function in begun:
                item.add_marker(pytest.mark.slow)
            begun.add(item.function)
    # The longest tests go first, so that no core waits for one of them at the end.
    items.sort(key=lambda item: item.path.name not in LONGEST)


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """No test sees the developer's accounts or writes to the clone."""
    for name in list(os.environ):
        if name.startswith(("WANDB_", "DWAVE_", "QISKIT_IBM_")):
            monkeypatch.delenv(name)
    home = tmp_path_factory.getbasetemp() / "home"
    home.mkdir(exist_ok=True)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def blank_figures(request, monkeypatch):
    """Each multi-run ends with a report, whose figures would take longer than its runs."""
    if not request.node.get_closest_marker("figures"):
        monkeypatch.setattr("qexp.reports.page.rendered", lambda draw: Picture(b"", b""))


@pytest.fixture
def train(tmp_path):
    numbers = itertools.count()

    def run(*overrides, **options):
        folder = f"hydra.run.dir={tmp_path / f'run{next(numbers)}'}"
        return qexp.run([*QUICK, folder, *overrides], **options)

    return run


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    def run(*words, status=0):
        code = execute([str(word) for word in words])
        finished = Finished(code, *capsys.readouterr())
        assert code == status, finished
        assert "Traceback" not in finished.err
        return finished

    return run


def spawn(*words, **options):
    """qexp in a process group of its own."""
    command = [sys.executable, "-m", "qexp", *map(str, words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, start_new_session=True, **pipes, **options)


def wait_for(condition, process, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.02)
