"""The oldest libraries that pyproject.toml allows really work. `make test-slow` installs them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.conftest import QUICK, ROOT

LOWEST = ROOT / ".venv-lowest"
FAMILIES = [
    "env=frozenlake evaluation.pictures=true",
    "env=csv env.path=table.csv",
    "env=csv env.path=table.csv policy=tree",
    "policy=vqc policy.layers=1 evaluation.pictures=true",
    "policy=mlp env.max_steps=20",
    "env=grid_4x3 policy=dqn",
    "env=grid_4x3 policy=qbm",
    "env=grid_4x3 policy=rbm optimizer=ddqn",
    "env=grid_4x3 policy=grover backend=aer_noisy env.max_steps=4",
    "env=grid env.layout=[S.G] policy=grover backend=ibm backend.device=fake_manila "
    "backend.budget=999 backend.shots=8 env.max_steps=4",
    "env=grid env.layout=[S.G] policy=dbm policy.hidden=[2,2] backend=dwave backend.solver=mock "
    "backend.reads=2 backend.budget=99",
]
SCRIPT = """
import sys
from qexp.cli.main import execute

for number, line in enumerate(sys.argv[1:]):
    assert execute([*line.split(), f"hydra.run.dir=runs/{number}"]) == 0, line
assert execute(["export", "runs"]) == execute(["report", "runs"]) == 0
"""


@pytest.mark.slow
@pytest.mark.skipif(not (LOWEST / "installed").exists(), reason="needs make test-slow on 3.11")
def test_each_family_trains_on_the_lowest_versions():
    shutil.copy(ROOT / "tests" / "fixtures" / "table.csv", ".")
    lines = [" ".join([*QUICK, "optimizer.iterations=2", line]) for line in FAMILIES]
    command = [LOWEST / "bin" / "python", "-c", SCRIPT, *lines]
    # Two versions of Numba would keep replacing each other's machine code.
    variables = os.environ | {"NUMBA_CACHE_DIR": str(LOWEST / "kernels")}
    finished = subprocess.run(command, capture_output=True, text=True, env=variables)
    assert finished.returncode == 0, finished.stderr
    assert len(list(Path("runs").glob("*/policy.py"))) == len(FAMILIES)
