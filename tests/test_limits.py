"""What is large runs, and what is too large is refused, in a process capped at 1 GB."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import qexp
from tests.conftest import QUICK, ROOT
from tests.own_envs import GUESS

HUGE = 10**12
OVERSIZED = [
    f"optimizer.population={HUGE}",
    "env=taxi optimizer.population=100000",
    "optimizer.population=1000 optimizer.episodes=1000000",
    f"optimizer.iterations={HUGE**2}",
    f"policy.max_rules={HUGE}",
    "env=acrobot encoding=learned encoding.qubits=16 policy.max_rules=62",
    "env=acrobot encoding=learned encoding.qubits=16 backend=aer",
    f"backend=aer_shots backend.shots={HUGE}",
    f"evaluation.episodes={HUGE}",
    f"env=frozenlake8x8 env.max_steps={HUGE}",
    "policy=table encoding.bins=1000",
    f"policy=table encoding.bins={HUGE}",
    f"env=grid_4x3 policy=rbm policy.hidden=[{HUGE}]",
    f"env=grid_4x3 policy=qbm policy.replicas={HUGE}",
    f"env=grid_4x3 policy=rbm backend.reads={HUGE}",
    "env=grid_4x3 policy=dbm policy.hidden=[64,64] backend=exact",
    "policy=dqn policy.hidden=[100000,100000]",
    "policy=dqn policy.hidden=[100000] optimizer.batch=65536",
    f"policy=dqn optimizer.validation_episodes={HUGE}",
    f"policy=tree optimizer.samples={HUGE}",
    f"-m seed=range({HUGE})",
    "env=grid env.path=wide.txt",
    "env=grid env.path=endless.txt",
    "sweep=curriculum/laughs.yaml",
    "--config-dir . curriculum=laughs",
    f"sweep=chc sweep.workers={HUGE}",
]
UNDER_A_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from qexp.cli.main import execute
for line in sys.argv[1:]:
    print(execute(line.split()), line, flush=True)
"""


pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems ignore the cap")


def within_a_gigabyte(lines):
    # Each BLAS thread reserves memory that would count against the cap.
    variables = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", UNDER_A_CAP, *lines]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, env=variables)


@pytest.mark.slow
def test_oversized_input_is_refused():
    Path("wide.txt").write_text("S" + "." * 900_000 + "G")
    with Path("endless.txt").open("wb") as sparse:
        sparse.truncate(2**31)
    Path("curriculum").mkdir()
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    Path("curriculum/laughs.yaml").write_text("\n".join(["a0: &a0 ha", *levels]))
    done = within_a_gigabyte(OVERSIZED)
    assert done.stdout.splitlines() == [f"2 {line}" for line in OVERSIZED], done.stderr
    assert done.stderr.count("error: ") == len(done.stderr.splitlines()) == len(OVERSIZED)
    assert not Path("outputs").exists()


@pytest.mark.slow
def test_forty_inputs_and_ten_rules_train():
    wide = "env.kwargs.space=wide encoding=angle policy.conditions=null hydra.run.dir=run"
    small = "env.max_steps=3 optimizer.episodes=1 optimizer.iterations=3 optimizer.prune=false"
    done = within_a_gigabyte([" ".join([*QUICK, *GUESS, wide, small])])
    assert done.stdout.splitlines()[-1].startswith("0 "), done.stderr
    assert len(qexp.load("run").policy.parameters()["qubits"]) == 40
