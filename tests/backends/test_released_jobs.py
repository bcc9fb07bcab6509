"""A paid run that f669acb stopped pays for nothing twice.

Each folder was made by that release, as `qexp policy=vqc backend=ibm backend.device=fake_manila`
with the keys in its config.yaml. It stopped at its budget, between two checkpoints. requests.txt
names the jobs that the release asks for when it resumes that folder.
"""

import shutil
from pathlib import Path

import pytest

from qexp.backends.devices.ledger import Ledger
from tests.conftest import RELEASED


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["ppo", "ddqn"])
def test_a_resumed_circuit_finds_each_answer_up_to_the_last(cli, monkeypatch, optimizer):
    shutil.copytree(RELEASED / "f669acb" / "paid" / optimizer, "run")
    asked, open_entry = [], Ledger.open

    def noting(*arguments):
        entry = open_entry(*arguments)
        asked.append(entry.path.stem)
        return entry

    monkeypatch.setattr(Ledger, "open", noting)
    assert "jobs is spent" in cli("resume", "run", status=1).err
    assert asked == Path("run/requests.txt").read_text().split()
