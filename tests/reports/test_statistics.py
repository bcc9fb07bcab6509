import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from qexp.reports import ranks, statistics

SHAPES = {"normal": stats.norm(), "skewed": stats.expon(), "two peaks": stats.beta(0.3, 0.2)}


def test_the_aggregates_are_rliables():
    """The expected values are from rliable's aggregate_iqm and probability_of_improvement."""
    a, b = np.random.default_rng(0).gamma(2, size=(2, 3, 10)).round(1)
    assert statistics.interquartile_mean(a.ravel()) == pytest.approx(1.525)
    assert statistics.improvement(a, b) == pytest.approx(0.4366666666666667)


@pytest.mark.parametrize("envs", [1, 3])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.slow_after_first
def test_intervals_cover_and_the_test_keeps_its_level(shape, envs):
    scores = SHAPES[shape].rvs((400, 2, envs, 10), random_state=0)
    truth = SHAPES[shape].ppf(np.linspace(0.25, 0.75, 1001)).mean()
    intervals = [statistics.iqm_interval(a) for a, _ in scores]
    assert 0.92 <= np.mean([low <= truth <= high for low, high in intervals]) <= 0.99
    assert np.mean([ranks.p_value(a, b) <= 0.05 for a, b in scores]) <= 0.075
    chances = [statistics.improvement_interval(a, b) for a, b in scores[:200]]
    assert np.mean([low <= 0.5 <= high for low, high in chances]) >= 0.92


def test_the_correction_holds_the_level_of_many_comparisons():
    def fires(settings):
        pairs = itertools.combinations(settings, 2)
        return min(statistics.holm([ranks.p_value([a], [b]) for a, b in pairs], 10)) <= 0.05

    assert np.mean([*map(fires, np.random.default_rng(0).normal(size=(200, 5, 10)))]) <= 0.07
    assert statistics.holm([0.04, 0.01, 0.03], 3) == pytest.approx([0.06, 0.03, 0.06])


@given(st.lists(st.integers(0, 3), min_size=1), st.lists(st.integers(0, 3), min_size=1))
def test_the_probability_of_improvement_counts_ties_as_half(a, b):
    wins = sum((x > y) + (x == y) / 2 for x in a for y in b)
    found = statistics.improvement([np.array(a)], [np.array(b)])
    assert found == pytest.approx(wins / len(a) / len(b))


def test_runs_that_never_arrive_count_in_the_median():
    assert statistics.median_interval([*range(1, 8), *[np.inf] * 3]) == (5.5, (2, np.inf))
    assert statistics.median_interval([1, np.inf, np.inf]) == (np.inf, (None, None))


def test_three_tied_seeds_are_no_significant_win():
    assert ranks.p_value([np.full(3, 500.0)], [np.full(3, 9.0)]) == pytest.approx(0.1)
    assert ranks.p_value([np.ones(2)] * 2, [np.zeros(2)] * 2) == pytest.approx(2 / 36)


FEW_SCORES = st.lists(st.integers(0, 3), min_size=1, max_size=4).map(np.array)


@given(st.lists(st.tuples(FEW_SCORES, FEW_SCORES), min_size=1, max_size=2))
def test_p_values_are_those_of_all_permutations(envs):
    most = max(len(a) + len(b) for a, b in envs)
    totals, observed = np.zeros(1), 0
    for a, b in envs:
        scaled = stats.rankdata([*a, *b]) * round(8 * (most + 1) / (len(a) + len(b) + 1))
        totals = np.add.outer(totals, [*map(sum, itertools.combinations(scaled, len(a)))])
        observed += scaled[: len(a)].sum()
    tail = min(np.mean(totals <= observed), np.mean(totals >= observed))
    assert ranks.p_value(*zip(*envs, strict=True)) == pytest.approx(min(1, 2 * tail))


def test_p_values_of_many_seeds_are_scipys():
    a, b = np.random.default_rng(0).normal([[0], [0.3]], size=(2, 80))
    for count, method in ((30, "exact"), (80, "asymptotic")):
        theirs = stats.mannwhitneyu(a[:count], b[:count], False, method=method).pvalue
        assert ranks.p_value([a[:count]], [b[:count]]) == pytest.approx(theirs)
    # With two scores, the rank test is Fisher's.
    found = ranks.p_value([np.ones(80)], [np.r_[np.ones(76), np.zeros(4)]])
    assert found == pytest.approx(stats.fisher_exact([[80, 0], [76, 4]]).pvalue, rel=0.05)
