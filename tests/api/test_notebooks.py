"""The example notebooks, in a real kernel, from a wheel and outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient

from tests.conftest import ROOT

WHERE = nbformat.v4.new_code_cell("print(qexp.__file__)")


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as file:
        file.extractall(site := tmp_path / "site")
    # Compiling takes longer than the notebooks, so the wheel gets the checkout's machine code.
    # Numba trusts that only beside a source file of the same age.
    for source in site.glob("qexp/**/*.py"):
        original = ROOT / source.relative_to(site)
        shutil.copystat(original, source)
        (cache := source.with_name("__pycache__")).mkdir(exist_ok=True)
        for compiled in original.parent.glob(f"__pycache__/{source.stem}.*.nb[ic]"):
            shutil.copy(compiled, cache)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return site


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_a_bar_a_summary_a_table_and_figures(path, wheel):
    notebook = nbformat.read(path, 4)
    notebook.cells.append(WHERE)
    kernel = KernelManager(kernel_name="python3", ip="127.0.0.1")
    NotebookClient(notebook, kernel, timeout=600).execute(cleanup_kc=True)
    outputs = [each for cell in notebook.cells for each in cell.get("outputs", [])]
    assert outputs[-1].text.startswith(str(wheel))
    assert not [each for each in outputs if each.get("name") == "stderr"]
    pages = [each.data["text/html"] for each in outputs if "text/html" in each.get("data", {})]
    assert any(page.startswith('<progress value="1.000">') for page in pages)
    assert any("Test: " in page and "<img " in page for page in pages)
    assert any("real steps</th>" in page and "probability of improvement" in page for page in pages)
    assert sum("image/png" in each.get("data", {}) for each in outputs) >= 2
