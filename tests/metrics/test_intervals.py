import numpy as np
import pytest
from scipy import stats

from gengap.metrics.intervals import mean_interval, rate_interval


@pytest.mark.parametrize("rows", [30, 300])
def test_skewed_means_are_covered(rows, rng):
    intervals = [mean_interval(rng.normal(size=rows) ** 2, 0.9) for _ in range(1500)]
    assert 0.87 < np.mean([i.low <= 1 <= i.high for i in intervals]) < 0.93


def test_clusters_widen_the_interval(rng):
    values, clusters = rng.exponential(size=50), np.arange(200) // 4
    assert vars(mean_interval(values[clusters], 0.9, clusters)) == pytest.approx(
        vars(mean_interval(values, 0.9))
    )


@pytest.mark.parametrize("successes", [0, 7, 40])
def test_rates_match_scipys_wilson(successes):
    ours = rate_interval(np.arange(40) < successes, 0.9)
    assert (ours.low, ours.high) == pytest.approx(
        tuple(stats.binomtest(successes, 40).proportion_ci(0.9, "wilson"))
    )
