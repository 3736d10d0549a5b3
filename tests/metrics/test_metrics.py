from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from sklearn import metrics

from gengap.metrics.intervals import standard_error
from gengap.metrics.scores import Prediction, Scores
from gengap.metrics.table import METRICS

FOR_CLASSES = [name for name, metric in METRICS.items() if metric.for_classes]
FOR_NUMBERS = [name for name, metric in METRICS.items() if metric.for_numbers]


def chances_and_labels(rows, classes, rng, rarest=0.3, skill=1.5, digits=12):
    shares = np.r_[np.full(classes - 1, (1 - rarest) / (classes - 1)), rarest]
    y = np.r_[np.arange(classes), rng.choice(classes, rows - classes, p=shares)]
    logits = skill * (skill * np.eye(classes)[y] + rng.normal(size=(rows, classes))) + np.log(shares)
    return special.softmax(logits.round(digits), axis=1), y


def scored(name, values, truth):
    metric = METRICS[name]
    if truth.ndim > 1:
        return metric, Scores.of(Prediction(values), truth, metric.need)
    metric = replace(metric, positive=1 if values.shape[1] == 2 else None)
    return metric, Scores.of(Prediction.of_probabilities(values), truth, metric.need)


def value_of(name, values, truth):
    metric, scores = scored(name, values, truth)
    return metric.score(metric.terms(scores).mean())


def scikit_learns(name, chances, y):
    guess, hot, two = chances.argmax(1), np.eye(chances.shape[1])[y], chances.shape[1] == 2
    ranked = (y, chances[:, 1]) if two else (hot, chances)
    return {
        "accuracy": lambda: metrics.accuracy_score(y, guess),
        "error_rate": lambda: metrics.zero_one_loss(y, guess),
        "balanced_accuracy": lambda: metrics.balanced_accuracy_score(y, guess),
        "f1": lambda: metrics.f1_score(y, guess, average="binary" if two else "macro", zero_division=0),
        "roc_auc": lambda: metrics.roc_auc_score(*ranked),
        "average_precision": lambda: metrics.average_precision_score(*ranked),
        "log_loss": lambda: metrics.log_loss(y, chances),
        "squared_error": lambda: metrics.mean_squared_error(hot, chances) * chances.shape[1],
    }[name]()


@pytest.mark.parametrize("name", FOR_CLASSES)
@given(st.integers(0, 999), st.integers(6, 80), st.integers(2, 5), st.sampled_from([0, 1, 12]))
def test_metrics_of_classes_equal_scikit_learns_also_with_ties(name, seed, rows, classes, digits):
    chances, y = chances_and_labels(rows, classes, np.random.default_rng(seed), digits=digits)
    assert value_of(name, chances, y) == pytest.approx(scikit_learns(name, chances, y), abs=1e-10)
    metric, scores = scored(name, chances, y)
    around = metric.interval(scores, 0.9)
    assert (
        0
        <= around.low
        <= metric.mean(metric.terms(scores))
        <= around.high
        <= (1 if metric.bounded else np.inf)
    )


@pytest.mark.parametrize("name", FOR_NUMBERS)
@pytest.mark.parametrize("outputs", [1, 3])
def test_metrics_of_numbers_equal_scikit_learns(name, outputs, rng):
    y = rng.normal(size=(50, outputs)) * np.arange(1, outputs + 1)
    guess = y + rng.normal(size=y.shape)
    oracle = {"squared_error": metrics.mean_squared_error, "absolute_error": metrics.mean_absolute_error}
    assert value_of(name, guess, y) == pytest.approx(oracle.get(name, metrics.r2_score)(y, guess))


@pytest.mark.parametrize("name", FOR_CLASSES)
@pytest.mark.parametrize("classes", [2, 3])
def test_the_baseline_is_the_best_constant_by_brute_force(name, classes, rng):
    chances, y = chances_and_labels(90, classes, rng, rarest=0.15)
    constants = [np.bincount(y) / len(y), *rng.dirichlet(np.ones(classes), 30)]
    metric, _ = scored(name, chances, y)
    least = min(metric.score(scikit_learns(name, np.tile(constant, (90, 1)), y)) for constant in constants)
    assert metric.baseline(y) == pytest.approx(least)


@pytest.mark.parametrize("name", FOR_NUMBERS)
def test_the_baseline_of_numbers_by_brute_force(name, rng):
    y, metric = rng.exponential(size=(51, 1)), METRICS[name]
    losses = [metric.score(value_of(name, np.full_like(y, constant), y)) for constant in [y.mean(), *y[:, 0]]]
    assert metric.baseline(y) == pytest.approx(min(losses))


@pytest.mark.parametrize("name", FOR_CLASSES)
@pytest.mark.parametrize("classes", [2, 4])
def test_terms_give_the_standard_error_that_simulation_shows(name, classes, rng):
    samples = [scored(name, *chances_and_labels(1000, classes, rng, 0.15)) for _ in range(200)]
    terms = [metric.terms(scores) for metric, scores in samples]
    assert np.mean([standard_error(one) for one in terms]) == pytest.approx(np.mean(terms, 1).std(), rel=0.17)


@pytest.mark.parametrize("name", ["balanced_accuracy", "f1", "roc_auc", "average_precision"])
@pytest.mark.parametrize(("rows", "rarest", "skill"), [(250, 0.05, 0.8), (250, 0.05, 2), (2000, 0.3, 1)])
def test_intervals_cover_also_with_a_dozen_positives(name, rows, rarest, skill, rng):
    truth = value_of(name, *chances_and_labels(300_000, 2, rng, rarest, skill))
    covered = []
    for _ in range(300):
        metric, scores = scored(name, *chances_and_labels(rows, 2, rng, rarest, skill))
        around = metric.interval(scores, 0.9)
        covered.append(around.low <= metric.score(truth) <= around.high)
    assert 0.85 <= np.mean(covered) <= (0.95 if rows > 1000 else 1)


def test_auc_is_taken_within_folds(rng):
    """Each fold ranks its rows perfectly, at a level of its own."""
    y, folds = np.arange(60) % 2, np.arange(60) // 20
    values = np.c_[np.zeros(60), y + 10.0 * folds]
    metric = replace(METRICS["roc_auc"], positive=1)
    assert metric.terms(replace(Scores.of(Prediction(values), y, metric.need), folds=folds)).mean() == 0
