from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from sklearn import metrics

from gengap import InputError
from gengap.metrics import find
from gengap.metrics.intervals import standard_error
from gengap.metrics.scores import Need, Prediction, Scores
from gengap.metrics.table import METRICS
from gengap.metrics.thresholds import best_threshold

FOR_CLASSES = [name for name, metric in METRICS.items() if metric.for_classes]
FOR_NUMBERS = [name for name, metric in METRICS.items() if metric.for_numbers]


def chances_and_labels(rows, classes, rng, rarest=0.3, skill=1.5, digits=12):
    shares = np.r_[np.full(classes - 1, (1 - rarest) / (classes - 1)), rarest]
    y = np.r_[np.arange(classes), rng.choice(classes, rows - classes, p=shares)]
    logits = skill * (skill * np.eye(classes)[y] + rng.normal(size=(rows, classes))) + np.log(shares)
    return special.softmax(logits.round(digits), axis=1), y


def scored(name, values, truth, weights=None):
    is_binary = truth.ndim == 1 and values.shape[1] == 2
    metric = METRICS[name].for_targets(truth, positive=1 if is_binary else None)
    prediction = Prediction(values) if truth.ndim > 1 else Prediction.of_probabilities(values)
    return metric, replace(Scores.of(prediction, truth, metric.need), weights=weights)


def value_of(name, values, truth, weights=None):
    metric, scores = scored(name, values, truth, weights)
    return metric.score(metric.terms(scores).mean())


def scikit_learns(name, chances, y, weights=None):
    guess, hot, two = chances.argmax(1), np.eye(chances.shape[1])[y], chances.shape[1] == 2
    ranked = (y, chances[:, 1]) if two else (hot, chances)
    averaged = {"average": "binary" if two else "macro", "zero_division": 0}
    function = {
        "accuracy": partial(metrics.accuracy_score, y, guess),
        "error_rate": partial(metrics.zero_one_loss, y, guess),
        "balanced_accuracy": partial(metrics.balanced_accuracy_score, y, guess),
        "f1": partial(metrics.f1_score, y, guess, **averaged),
        "precision": partial(metrics.precision_score, y, guess, **averaged),
        "recall": partial(metrics.recall_score, y, guess, **averaged),
        "roc_auc": partial(metrics.roc_auc_score, *ranked),
        "average_precision": partial(metrics.average_precision_score, *ranked),
        "log_loss": partial(metrics.log_loss, y, chances),
        "squared_error": partial(metrics.mean_squared_error, hot, chances),
    }[name]
    return function(sample_weight=weights) * (chances.shape[1] if name == "squared_error" else 1)


@pytest.mark.parametrize("name", FOR_CLASSES)
@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(6, 80), st.integers(2, 5), st.sampled_from([0, 1, 12]), st.booleans())
def test_metrics_of_classes_equal_scikit_learns_also_with_ties(name, seed, rows, classes, digits, weighted):
    rng = np.random.default_rng(seed)
    chances, y = chances_and_labels(rows, classes, rng, digits=digits)
    weights = rng.exponential(size=rows) if weighted else None
    theirs = scikit_learns(name, chances, y, weights)
    assert value_of(name, chances, y, weights) == pytest.approx(theirs, abs=1e-10)
    metric, scores = scored(name, chances, y, weights)
    around = metric.interval(scores, 0.9)
    assert 0 <= around.low <= metric.loss(scores) <= around.high <= (1 if metric.bounded else np.inf)


@pytest.mark.parametrize("name", FOR_NUMBERS)
@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("weights", [None, np.arange(50) % 7 / 3])
def test_metrics_of_numbers_equal_scikit_learns(name, outputs, weights, rng):
    y = rng.normal(size=(50, outputs)) * np.arange(1, outputs + 1)
    guess = y + rng.normal(size=y.shape)
    oracle = {
        "squared_error": metrics.mean_squared_error,
        "rmse": metrics.root_mean_squared_error,
        "absolute_error": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }[name]
    assert value_of(name, guess, y, weights) == pytest.approx(oracle(y, guess, sample_weight=weights))


@pytest.mark.parametrize("name", METRICS)
def test_a_weighted_term_is_the_derivative_by_the_rows_log_weight(name, rng):
    values, y = chances_and_labels(40, 3, rng)
    y = y if METRICS[name].for_classes else rng.normal(size=values.shape)
    weights = rng.exponential(size=40)
    metric, scores = scored(name, values, y, weights)
    nudged = [metric.loss(replace(scores, weights=weights * (1 + 1e-6 * row))) for row in np.eye(40)]
    slopes = (np.array(nudged) - metric.loss(scores)) / 1e-6
    assert metric.terms(scores) == pytest.approx(metric.loss(scores) + 40 * slopes, abs=1e-4)


@pytest.mark.parametrize("name", ["accuracy", "f1", "roc_auc", "log_loss"])
def test_intervals_cover_with_uneven_weights(name, rng):
    truth = value_of(name, *chances_and_labels(100_000, 2, rng))
    covered = []
    for _ in range(200):
        metric, scores = scored(name, *chances_and_labels(400, 2, rng), rng.exponential(size=400))
        around = metric.interval(scores, 0.9)
        covered.append(around.low <= metric.score(truth) <= around.high)
    assert 0.84 <= np.mean(covered) <= 0.97


@pytest.mark.parametrize("name", sorted({*FOR_CLASSES} - {"recall"}))
@pytest.mark.parametrize(("classes", "weights"), [(2, None), (3, None), (3, 1 + np.arange(90.0) % 4)])
def test_the_baseline_is_the_best_constant_by_brute_force(name, classes, weights, rng):
    chances, y = chances_and_labels(90, classes, rng, rarest=0.15)
    totals = np.bincount(y, weights)
    constants = [totals / totals.sum(), *(0.1 + np.eye(classes)) / (1 + 0.1 * classes)]
    metric, _ = scored(name, chances, y)
    found = [scikit_learns(name, np.tile(constant, (90, 1)), y, weights) for constant in constants]
    assert metric.baseline(y, weights) == pytest.approx(min(map(metric.score, found)))


def test_the_baseline_of_recall_is_a_guess_by_the_shares(rng):
    y = (rng.random(20_000) < 0.2).astype(int)
    guessed = metrics.recall_score(y, rng.permutation(y))
    assert 1 - METRICS["recall"].for_targets(y, positive=1).baseline(y) == pytest.approx(guessed, abs=0.02)


@pytest.mark.parametrize("name", FOR_NUMBERS)
@pytest.mark.parametrize("weights", [None, np.arange(51.0) ** 2])
def test_the_baseline_of_numbers_by_brute_force(name, weights, rng):
    y, metric = np.sort(rng.exponential(size=(51, 1)), 0), METRICS[name]
    constants = [np.average(y[:, 0], weights=weights), *y[:, 0]]
    losses = [metric.score(value_of(name, np.full_like(y, one), y, weights)) for one in constants]
    assert metric.baseline(y, weights) == pytest.approx(min(losses))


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


@pytest.mark.parametrize("weights", [None, 1 + np.arange(300.0) % 5])
def test_recall_at_a_precision_is_read_off_scikit_learns_curve(weights, rng):
    chances, y = chances_and_labels(300, 2, rng, digits=1)
    precisions, recalls, _ = metrics.precision_recall_curve(y, chances[:, 1], sample_weight=weights)
    metric = find("recall_at_precision_0.9").for_targets(y, positive=1)
    scores = replace(Scores.of(Prediction(chances), y, metric.need), weights=weights)
    assert 1 - metric.terms(scores).mean() == pytest.approx(recalls[precisions >= 0.9].max())


@pytest.mark.parametrize("name", ["accuracy", "f1", "recall", "matthews_corrcoef"])
def test_a_threshold_sets_the_decision(name, rng):
    chances, y = chances_and_labels(300, 2, rng)
    chances[:9] = 0.8, 0.2
    metric = find(name).for_targets(y, positive=1, threshold=0.2)
    scores = Scores.of(Prediction.of_probabilities(chances), y, metric.need)
    oracle = getattr(metrics, f"{name}_score", metrics.matthews_corrcoef)
    assert metric.score(metric.terms(scores).mean()) == pytest.approx(oracle(y, chances[:, 1] >= 0.2))


@pytest.mark.parametrize(
    ("name", "positive", "threshold", "cause"),
    [("roc_auc", 1, 0.2, "no threshold"), ("f1", 1, 20, "from 0 to 1"), ("f1", None, 0.2, "positive")],
)
def test_thresholds_that_are_refused(name, positive, threshold, cause):
    with pytest.raises(InputError, match=cause):
        find(name).for_targets(np.arange(3), positive=positive, threshold=threshold)


@pytest.mark.parametrize("name", ["f1", "recall"])
def test_the_best_threshold_comes_close_to_a_full_search(name, rng):
    chances, y = chances_and_labels(2000, 2, rng, rarest=0.03)
    scores = Scores.of(Prediction.of_probabilities(chances), y, Need.ALL_PROBABILITIES)
    found = best_threshold(find(name).for_targets(y, positive=1), scores, 1)
    precisions, recalls, _ = metrics.precision_recall_curve(y, chances[:, 1])
    most = (2 * precisions * recalls / (precisions + recalls + 1e-12)).max()
    assert metrics.f1_score(y, chances[:, 1] >= found) == pytest.approx(most, abs=0.01)
