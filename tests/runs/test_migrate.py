import json

import pytest

from qexp import InputError
from qexp.config.composer import Composer
from qexp.runs import migrate
from qexp.runs.migrations.evaluations import rename_evaluation


@pytest.mark.parametrize(("stored_format", "moved"), [(1, True), (2, False)])
def test_a_cut_off_evaluation_of_format_1_keeps_its_paid_jobs(tmp_path, stored_format, moved):
    jobs = tmp_path / "backend.shots_64_abcdef" / "jobs"
    jobs.mkdir(parents=True)
    (jobs / "one.json").write_text(json.dumps({"format": stored_format}))
    rename_evaluation(tmp_path / "backend.shots_64_123456.json", {}, None)
    assert (tmp_path / "backend.shots_64_123456/jobs/one.json").exists() == moved


def test_an_earlier_class_name_still_builds():
    earlier = "policy._target_=qexp.policies.machines.warm.WarmMachine"
    composer, line = Composer(), ["policy=rbm", "optimizer=ddqn"]
    assert composer.config([*line, earlier])["policy"] == composer.config(line)["policy"]


def test_a_checkpoint_that_cannot_be_migrated_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"checkpoint\.npz is cut off"):
        migrate.checkpoint(tmp_path / "checkpoint.npz", {"format": 1}, {})
