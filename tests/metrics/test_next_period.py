"""The prediction of one more period, against simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gengap.metrics import next_period
from gengap.metrics.next_period import next_loss
from gengap.metrics.scores import Scores
from gengap.metrics.table import ACCURACY, ERROR


def periods_of(losses):
    return [Scores(np.zeros((len(own), 1)), own) for own in losses]


@pytest.mark.parametrize("count", [1, 4])
def test_it_is_calibrated_on_draws_from_its_own_model(count, rng):
    below, above = [], []
    for _ in range(400):
        scale = 2 * next_period.USUAL_SCALE * np.exp(next_period.SCALE_SPREAD * rng.normal())
        steps = rng.normal(size=count + 1) + np.sqrt(next_period.TREND_VARIANCE) * rng.normal()
        logs = np.cumsum(steps) + np.sqrt(next_period.JUMP_VARIANCE) * rng.normal(size=count + 1)
        coming, *past = np.exp(scale * logs)[:, None] * rng.exponential(size=(count + 1, 100))
        _, low, high = next_loss(ERROR, periods_of(past), 0.8)
        below.append(coming.mean() < low)
        above.append(coming.mean() > high)
    assert [np.mean(below), np.mean(above)] == pytest.approx([0.1, 0.1], abs=0.045)


def test_periods_of_a_few_rows_are_not_biased_by_the_logarithm(rng):
    found = [next_loss(ERROR, periods_of(rng.exponential(size=(24, 2))), 0.9)[0] for _ in range(100)]
    assert np.mean(found) == pytest.approx(1, abs=0.12)


def test_short_periods_with_few_mistakes_get_about_the_binomials_range(rng):
    covered, highs = [], []
    for coming, *past in (rng.random((200, 18, 12)) < 0.05).astype(int):
        periods = [Scores(np.zeros(12, int), own.astype(float), labels=own) for own in past]
        _, low, high = next_loss(ACCURACY, periods, 0.9)
        covered.append(low <= coming.mean() <= high)
        highs.append(high)
    assert np.mean(covered) >= 0.85
    assert np.mean(highs) < 3 / 12  # two mistakes are the binomial's 95th percentile


@given(st.lists(st.integers(1, 40), min_size=1, max_size=8), st.floats(-20, 20))
def test_the_interval_holds_the_estimate_and_has_no_units(sizes, power):
    losses = [np.random.default_rng(size).exponential(size=size) for size in sizes]
    loss, low, high = found = next_loss(ERROR, periods_of(losses), 0.9)
    assert 0 <= low < loss < high < np.inf
    scaled = next_loss(ERROR, periods_of([10**power * own for own in losses]), 0.9)
    assert np.divide(scaled, 10**power) == pytest.approx(found, rel=1e-6)
