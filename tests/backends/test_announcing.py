"""Paid work gives its estimate before its first job, however it is started."""

import pytest

import qexp
from qexp.backends.devices.paid import Paid

WORDS = "env=grid_4x3", "policy=rbm", "backend=dwave", "backend.solver=mock", "evaluation.points=1"


@pytest.mark.filterwarnings("ignore:backend.budget")
@pytest.mark.slow
def test_a_run_and_its_resume_in_python(train, capsys, monkeypatch, tmp_path):
    once, before_each_job = Paid.once, []

    def watched(self, *arguments, **options):
        before_each_job.append(capsys.readouterr().out)
        return once(self, *arguments, **options)

    monkeypatch.setattr(Paid, "once", watched)
    with pytest.raises(qexp.QexpError, match="budget"):
        train(*WORDS, "optimizer.iterations=8", "backend.budget=1")
    assert "Estimate for backend=dwave" in before_each_job[0]
    before_each_job.clear()
    run = qexp.load(tmp_path / "run0")
    assert "interrupted" in run._repr_html_()
    assert run.resume({"backend.budget": 100}).result["status"] == "finished"
    assert "The whole run" in before_each_job[0] and "Estimate for" in before_each_job[0]
    run.resume()
    assert "Estimate" not in capsys.readouterr().out
