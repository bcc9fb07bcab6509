import numpy as np
import pytest
from scipy import stats

from qexp.core.binomial import binomial_of
from qexp.core.draws import hashed


@pytest.mark.parametrize(
    ("trials", "chance"),
    [(1, 0.3), (16, 0.5), (21, 0.5), (1024, 0.002), (1024, 0.0625), (1024, 0.97), (10**6, 0.4)],
)
def test_draws_follow_scipys_distribution(trials, chance):
    drawn = [binomial_of(hashed(7, index), trials, chance) for index in range(50_000)]
    edges = np.unique(stats.binom.ppf(np.linspace(0.002, 0.998, 40), trials, chance))
    edges = edges[edges < trials]
    expected = np.diff([0, *stats.binom.cdf(edges, trials, chance), 1]) * len(drawn)
    assert stats.chisquare(np.bincount(np.searchsorted(edges, drawn)), expected).pvalue > 1e-3


def test_chances_at_or_past_the_ends_are_certain():
    assert [binomial_of(1, 9, each) for each in (0.0, -1e-9, np.nan, 1.0, np.inf)] == [
        0,
        0,
        0,
        9,
        9,
    ]
