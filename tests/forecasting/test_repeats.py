from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from support import linear

from gengap import forecast
from gengap.forecasting import repeats
from gengap.runner.clock import Clock

pytestmark = pytest.mark.trials


class Counted(Ridge):
    """Records the size of each training set."""

    sizes: list[int] = []  # noqa: RUF012

    def fit(self, x, y):
        self.sizes.append(len(y))
        return super().fit(x, y)


def folds_fitted(rows, **options):
    Counted.sizes.clear()
    forecast(*linear(rows), learner=Counted(), **options)
    return sum(0.55 * rows < size < rows for size in Counted.sizes)


@pytest.mark.parametrize(("rows", "runs"), [(100, 8), (400, 3), (700, 1)])
def test_smaller_pilots_are_cross_validated_more_often(rows, runs):
    assert folds_fitted(rows, split="random") == 10 * runs


def test_fixed_folds_are_not_repeated():
    assert folds_fitted(100, time=np.arange(100)) < 20


def test_repeats_steady_the_forecast(monkeypatch):
    def scatter():
        options = {"learner": KNeighborsRegressor(), "sizes": [1600], "split": "random"}
        return np.std([forecast(*linear(100), seed=seed, **options).score[0] for seed in range(6)])

    repeated = scatter()
    monkeypatch.setattr(repeats, "MOST_RUNS", 1)
    assert repeated < 0.6 * scatter()


def test_no_repeat_starts_after_the_time_budget(monkeypatch):
    def too_late(fit):
        found = repeats.repeats_of(fit.with_settings(replace(fit.settings, clock=Clock(0))))
        return list(found)

    monkeypatch.setattr("gengap.forecasting.forecast.repeats_of", too_late)
    assert folds_fitted(100, split="random") == 10
