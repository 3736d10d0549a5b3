"""Processors round differently. A change of the inputs at that level must change no answer."""

import numpy as np
import pytest
from sklearn.datasets import load_digits

from gengap import forecast


def figures(x, y, **options):
    result = forecast(x, y, split="random", target_score=0.95, **options)
    (plan,) = result.needed
    return np.r_[result.measured.score, result.score, result.score_low, result.test_error, plan.likely]


def nudged(x, rng):
    """Each column is scaled by a few units in the last place, so equal rows stay equal."""
    return x * (1 + rng.integers(1, 9, x.shape[1]) * np.finfo(float).eps)


def test_a_plan_from_few_rows_of_many_classes(rng):
    x, y = (values[::25] for values in load_digits(return_X_y=True))
    x = x + rng.random(x.shape[1])  # whole numbers would hide the nudge from float32
    expected = figures(x, y, learner="logistic")
    assert figures(nudged(x, rng), y, learner="logistic") == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("learner", ["ridge", "logistic"])
def test_equal_rows_stay_tied(learner, rng):
    cells = rng.integers(6, size=90)
    x = rng.normal(size=(6, 5))[cells]
    y = (rng.random(90) < (cells + 1) / 7).astype(int)
    options = {"learner": learner, "metric": "roc_auc", "copies": "separate"}
    assert figures(nudged(x, rng), y, **options) == pytest.approx(figures(x, y, **options), rel=1e-6)
