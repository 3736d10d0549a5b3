"""Rows that are not independent draws, and rows that only look so."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from gengap import analyze, forecast


def drifting(rng):
    x = rng.normal(size=(300, 6))
    return x, x[:, 0] + np.linspace(-1, 1, 300) * x[:, 1] + rng.normal(size=300) / 2


def visits(rng):
    x = np.repeat(rng.normal(size=(75, 6)), 4, axis=0) + rng.normal(size=(300, 6)) / 2
    return x, x[:, 0] + np.repeat(rng.normal(size=75), 4)


@pytest.mark.parametrize(("draw", "kind"), [(drifting, "time"), (visits, "blocks")])
def test_order_is_noticed_and_a_shuffle_is_not(draw, kind, rng):
    for _ in range(5):
        x, y = draw(rng)
        order = rng.permutation(300)
        assert forecast(x, y, learner="ridge").split.kind == kind
        assert forecast(x[order], y[order], learner="ridge").split.kind == "random"


def test_declared_groups_lead(rng):
    assert forecast(*visits(rng), groups=np.arange(300) // 4, learner="ridge").split.units == 75


def test_answers_on_a_scale_coincide_and_measurements_are_copied(rng):
    answers = rng.integers(1, 6, (500, 8)) * (rng.random((500, 8)) < 0.2) * 1.0
    y = (answers.sum(1) > 4) * 1
    assert forecast(answers, y, learner="ridge").rows == 500
    assert (
        forecast(answers, y, learner="ridge", copies="together").rows == len(np.unique(answers, axis=0)) < 350
    )
    measured = rng.normal(size=(500, 8))
    repeats = np.r_[np.arange(500), rng.integers(500, size=150)]
    assert forecast(measured[repeats], y[repeats], learner="ridge").rows == 500


@pytest.mark.parametrize(("rows", "features"), [(300, 5), (60, 50)])
def test_the_interval_for_this_fits_gap_covers_it(rows, features, rng):
    weights = np.full(features, features**-0.5)
    covered = []
    for _ in range(60):
        x = rng.normal(size=(rows, features))
        y = x @ weights + rng.normal(size=rows) / 2
        result = analyze((x, y), learner="ridge", split="random")
        fit = Ridge(result.ridge).fit(x, y)
        true_error = ((fit.coef_ - weights) ** 2).sum() + fit.intercept_**2 + 0.25
        gap = true_error - ((fit.predict(x) - y) ** 2).mean()
        covered.append(result.measured.fit_gap_interval.low < gap < result.measured.fit_gap_interval.high)
    assert 0.8 <= np.mean(covered) < 1
