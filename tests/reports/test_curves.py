import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import qexp
from qexp.core.results import FinishedResult, Score
from qexp.reports.collect import collect
from qexp.reports.efficiency import sample_complexity, to_reach
from qexp.reports.groups import Finished
from qexp.reports.learning import Trace, band_of, learning_curves
from qexp.reports.naming import Names
from qexp.reports.planning import planned_charts
from qexp.reports.statistics import mean_interval
from tests.conftest import QUICK, RELEASED


def trace(x, y):
    return Trace(np.array(x, float), np.array(y, float), np.zeros(len(x)))


def drawn(folder):
    groups, figures = collect([Path(folder)])[0], {}
    for name, chart in planned_charts(groups, Names(groups)).items():
        chart.draw(figure := Figure())
        figures[name] = figure.axes[0]
    return figures


def test_a_run_that_has_ended_counts_with_its_last_value():
    band = band_of([trace([100, 200, 900], [0, 1, 6]), trace([300, 400, 500], [0, 1, 2])])
    assert (band.x[0], band.all_running, band.x[-1]) == (300, 500, 900)
    assert (band.middle[0], band.middle[band.x == 500], band.middle[-1]) == pytest.approx(
        (6 / 7, 18 / 7, 4)
    )


def test_nine_settings_get_a_panel_each_and_unequal_times_a_log_scale():
    settings = {f"s{n}": [trace([0, 4.0**n / 200, 4.0**n / 100], [0, 1, 2])] for n in range(9)}
    learning_curves(figure := Figure(), "env", settings, ("seconds", "return"), 9)
    assert [axes.get_title() for axes in figure.axes] == list(settings)
    low, high = figure.axes[4].get_xlim()
    assert figure.axes[4].get_xscale() == "log" and low < 0.005 and high > 655


def test_one_figure_never_mixes_the_best_so_far_with_the_current_policy():
    small = [*QUICK, "env=grid_4x3", "env.p=0.7", "evaluation.points=20"]
    table = qexp.run([*small, "policy=table", "optimizer.iterations=150", "hydra.run.dir=all/a"])
    rules = qexp.run([*small, "optimizer.iterations=3", "hydra.run.dir=all/b"])
    assert (table.result["curve"], rules.result["curve"]) == ("current", "best")
    current = [row["validation/mean"] for row in table.metrics]
    assert (np.diff(current) < 0).any()
    figures = drawn("all")
    best, latest = figures["grid_4x3_iteration"], figures["grid_4x3_current_policy"]
    assert "best so far" in best.get_ylabel() and "current policy" in latest.get_ylabel()
    assert all((np.diff(line.get_ydata()) >= 0).all() for line in best.lines)
    assert max(current) in [line.get_ydata()[-1] for line in best.lines]
    assert {y for line in latest.lines for y in line.get_ydata()} <= set(current)
    assert "training" in figures["grid_4x3_training"].get_ylabel()
    curves = qexp.curves("all")
    assert curves[curves.curve == "current"]["validation/mean"].tolist() == current
    rows = qexp.report("all").table.set_index("setting")
    assert rows.qubits["policy=qrbs"] == rules.policy.to_circuit().num_qubits
    assert rows.weights["policy=table"] == table.policy.table.size
    assert rows["episode length"]["policy=table"] == pytest.approx(
        table.result["test"]["steps"] / table.result["test"]["episodes"]
    )
    assert rows["real steps"].tolist() == [0, table.result["cost"]["env_steps"]]


def test_released_runs_say_which_policy_their_curves_show():
    curves = qexp.curves(RELEASED / "f669acb")
    kinds = curves[curves.status == "finished"].groupby("setting").curve.first()
    assert set(kinds.filter(like="policy=qrbs")) >= {"best"}
    assert set(kinds.filter(like="policy=grover")) == {"current"}


def run_with(steps, returns, **test):
    test = {"mean": returns[-1], "exact": None, "ci95": None, "episodes": 100} | test
    curve = {"env_steps": np.array(steps, float), "validation/mean": np.array(returns, float)}
    result = FinishedResult.model_construct(test=Score(steps=100, mark=None, **test))
    return Finished(None, "", 0, {}, {}, {}, "finished", result=result, curve=curve)


@pytest.mark.parametrize("first", [0, 2000])
def test_late_dips_of_single_runs_do_not_move_the_sample_complexity(first):
    returns = np.ones((10, 100))
    returns[:, :10] = returns[range(10), range(89, 99)] = 0
    runs = [run_with(first + 2000 * np.arange(100), own) for own in returns]
    assert sample_complexity(runs, 0.5, 0.8) == 20_000
    assert sample_complexity(runs, 0.5, 1) == 40_000
    assert sample_complexity(runs, 2, 0.8) == 200_000
    assert min(to_reach(run, 0.5)["env_steps"] for run in runs) >= 180_000


@given(
    st.lists(st.dictionaries(st.integers(0, 30), st.integers(0, 3), min_size=1), min_size=1),
    st.integers(0, 4),
    st.sampled_from([10, 50, 70, 80, 100]),
)
def test_unequal_curves_count_each_step_at_which_too_few_are_above(curves, threshold, percent):
    curves[0] |= {39: 0, 40: 0, 42: 0}

    def is_above(curve, step):
        past = [at for at in curve if at <= step]
        return bool(past) and curve[max(past)] >= threshold

    counts = [sum(is_above(curve, step) for curve in curves) for step in range(42)]
    runs = [run_with(*zip(*sorted(curve.items()), strict=True)) for curve in curves]
    expected = sum(100 * count < percent * len(curves) for count in counts)
    assert sample_complexity(runs, threshold, percent / 100) == expected


@pytest.mark.parametrize(
    ("test", "steps"),
    [
        ({"mean": 0, "ci95": [-0.1, 0.1]}, math.inf),
        ({"mean": 0.1, "ci95": [0, 0.2]}, 10),
        ({"mean": 0.2, "ci95": [0.1, 0.3], "exact": 0.1}, math.inf),
        ({"mean": 0}, math.inf),
        ({"mean": 0, "episodes": 1}, 10),
    ],
)
def test_a_run_whose_test_is_clearly_below_the_threshold_has_not_reached_it(test, steps):
    run = run_with([0, 10, 30], [0, 0.3, 0.3], **test)
    assert to_reach(run, 0.15) == {"env_steps": steps}
    assert sample_complexity([run], 0.15, 0.8) == min(steps, 30)


def test_a_run_that_lapses_at_the_end_keeps_its_earlier_validations():
    assert sample_complexity([run_with([0, 10, 30, 35], [0, 1, 0, 0])], 0.5, 1) == 15


def test_a_curve_of_two_points_has_markers_and_no_plateau():
    settings = {"few": [trace([0, 1000], [10, 500]), trace([0, 1100], [20, 400])]}
    learning_curves(figure := Figure(), "env", settings, ("env steps", "return"), 1)
    axes = figure.axes[0]
    dots = [each.get_offsets().tolist() for each in axes.collections[1:]]
    assert dots == [[[0, 10], [1000, 500]], [[0, 20], [1100, 400]]]
    assert (np.diff(axes.lines[0].get_ydata()) > 0).all()


def test_intervals_stay_inside_the_possible_scores(train):
    Path("lean.txt").write_text("if pole angle < 0 then push left\nelse push right")
    words = "init=lean.txt", "optimizer.iterations=0", "env.max_steps=40", "evaluation.episodes=3"
    tests = [train(*words, f"seed={seed}").result["test"] for seed in range(3)]
    assert all(test["bounds"] == [0, 40] and test["ci95"][1] <= 40 for test in tests)
    assert any(test["mean"] + 4.3 * test["deviation"] / 3**0.5 > 40 for test in tests)
    assert mean_interval([500, 500, 420], 0, 500) == (pytest.approx(358.6, abs=0.1), 500)
