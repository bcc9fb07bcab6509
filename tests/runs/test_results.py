"""A typed result holds exactly what its file does, and settings compare by their scores alone."""

import json
from pathlib import Path

import numpy as np
from scipy import stats

from qexp.core.results import record_of
from qexp.reports.comparisons import compare_scores
from qexp.runs.folder import RunFolder

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_record_keeps_the_keys_and_values_of_every_released_result():
    paths = sorted(FIXTURES.rglob("result.json"))
    assert len(paths) > 100
    for path in paths:
        stored = json.loads(path.read_text()) | {"unknown": {"kept": [1]}}
        stored["cost"]["unknown"] = 2
        # As text, so that 1 and 1.0 differ.
        again = record_of(stored).as_data()
        assert json.dumps(again, sort_keys=True) == json.dumps(stored, sort_keys=True), path


def test_an_older_result_gains_the_length_of_its_episodes():
    folder = RunFolder(FIXTURES / "format1" / "runs" / "qrbs")
    stored = json.loads(folder.result.read_text())["test"]
    assert "length" not in stored
    assert folder.read_record().test.length == stored["steps"] / stored["episodes"]


def test_scores_alone_give_corrected_verdicts():
    low, high = np.arange(8.0), np.arange(8.0) + 6.5
    pairs = [([high], [low]), ([low], [high]), ([low], [low + 0.5]), ([high[:3]], [low[:3]])]
    rows = compare_scores(pairs, count=4)
    verdicts = ["a is better", "b is better", "no clear difference", "too few seeds"]
    assert [row["verdict"] for row in rows] == verdicts
    assert np.isclose(rows[0]["p_value"], 4 * stats.mannwhitneyu(high, low, method="exact").pvalue)
