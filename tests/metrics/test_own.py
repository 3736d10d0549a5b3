from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression

from gengap import InputError
from gengap.metrics import find
from gengap.metrics.intervals import standard_error
from gengap.metrics.scores import Prediction, Scores

X = np.random.default_rng(0).normal(size=(240, 2))
SIGNAL = X[:, 0] + np.random.default_rng(1).normal(size=240)
TWO = (SIGNAL > 0.5).astype(int)
THREE = np.digitize(SIGNAL, [-0.5, 0.8])
AMOUNTS = 10 + SIGNAL
WEIGHTS = 1.0 + np.arange(240) % 4


def scored(given, y, labels=None, weights=None, positive=1):
    """Our metric and scores, and the model that scikit-learn's scorer takes."""
    if y.dtype == float:
        model = LinearRegression().fit(X, y)
        prediction, truth = Prediction(model.predict(X)[:, None]), y[:, None]
    else:
        model = LogisticRegression().fit(X, y)
        prediction, truth = Prediction.of_probabilities(model.predict_proba(X)), y
    metric = find(given).for_targets(truth, labels, positive)
    return metric, replace(Scores.of(prediction, truth, metric.need), weights=weights), model


@pytest.mark.parametrize(
    ("given", "y"),
    [
        ("matthews_corrcoef", TWO),
        ("neg_brier_score", TWO),
        (metrics.make_scorer(metrics.fbeta_score, beta=2), TWO),
        (metrics.make_scorer(lambda y, guess: np.mean(y == guess)), THREE),
        (metrics.get_scorer("roc_auc"), TWO),
    ],
)
def test_weights_reach_a_scorer_or_are_given_as_repeated_rows(given, y):
    metric, scores, model = scored(given, y, weights=WEIGHTS)
    rows = np.repeat(np.arange(240), WEIGHTS.astype(int))
    theirs = metrics.get_scorer(given)(model, X[rows], y[rows])
    assert metric.score(metric.terms(scores).mean()) == pytest.approx(theirs)


@pytest.mark.parametrize("labels", [np.array(["stay", "leave"], object), np.array([False, True])])
def test_a_function_gets_the_labels_in_their_own_type(labels):
    def cost(y, guess):
        assert y.dtype == guess.dtype == labels.dtype
        return np.mean(5 * ((y == labels[1]) & (guess == labels[0])) + (y != guess))

    metric, scores, model = scored(cost, TWO, labels)
    assert not metric.rises
    assert metric.loss(scores) == pytest.approx(cost(labels[TWO], labels[model.predict(X)]))


def test_the_baseline_of_a_function_is_its_best_constant():
    metric, scores, _ = scored(lambda y, guess: np.mean(9 * (y > guess) + (y < guess)), TWO)
    assert metric.baseline(scores.truth) == pytest.approx(np.mean(TWO == 0))


def test_a_function_that_names_probabilities_gets_them():
    metric, scores, model = scored(lambda y, y_prob: np.mean((y - y_prob) ** 2), TWO)
    assert metric.loss(scores) == pytest.approx(metrics.brier_score_loss(TWO, model.predict_proba(X)[:, 1]))


def test_probabilities_that_have_a_default_or_a_logarithm():
    def entropy(y, y_proba=None, scale=1):
        return -scale * np.mean(y * np.log(y_proba) + (1 - y) * np.log(1 - y_proba))

    metric, scores, model = scored(entropy, TWO)
    assert metric.loss(scores) == pytest.approx(metrics.log_loss(TWO, model.predict_proba(X)))


@pytest.mark.parametrize("y", [TWO, THREE])
def test_margins_are_the_log_odds_where_a_model_has_only_probabilities(y):
    metric, scores, model = scored(metrics.hinge_loss, y)
    assert metric.loss(scores) == pytest.approx(metrics.hinge_loss(y, model.decision_function(X)), rel=1e-3)


def test_a_function_that_thresholds_at_a_half_is_not_in_doubt():
    metric, scores, model = scored(lambda y, p: np.mean(y == (p > 0.5)), TWO)
    assert 1 - metric.loss(scores) == pytest.approx(model.score(X, TWO))


def test_a_named_scorer_is_about_the_positive_class():
    metric, scores, model = scored("jaccard", TWO, positive=0)
    assert 1 - metric.loss(scores) == pytest.approx(metrics.jaccard_score(TWO, model.predict(X), pos_label=0))


def test_a_profit_can_beat_the_best_of_the_whole_data_set():
    metric, scores, _ = scored(lambda y, y_class: np.mean(y_class * (10 * y - 1)), TWO)
    hits = scores.select((TWO == 1) & scores.correct)
    assert metric.score(metric.mean(metric.terms(hits))) == pytest.approx(9)


@pytest.mark.parametrize("clusters", [None, np.argsort(np.argsort(SIGNAL)) // 6])
@pytest.mark.parametrize(
    ("name", "function", "y"),
    [
        ("accuracy", lambda y, guess: np.mean(y == guess), THREE),
        ("absolute_error", lambda y, guess: np.abs(y - guess).mean(), AMOUNTS),
    ],
)
def test_resampling_agrees_with_the_formula(name, function, y, clusters):
    found = []
    for given in (name, function):
        metric, scores, _ = scored(given, y)
        around = metric.interval(replace(scores, clusters=clusters), 0.9)
        error = standard_error(metric.terms(replace(scores, clusters=clusters)), clusters)
        found.append((around.high - around.low, error))
    assert found[1] == pytest.approx(found[0], rel=0.25)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("f2", "must be one of"),
        ("positive_likelihood_ratio", "finite best value"),
        ("f1_samples", "fails on these labels"),
        ("neg_mean_squared_log_error", "not for classification"),
        (lambda y, guess: (y != guess).sum(), "is a total"),
        (lambda y, p: metrics.roc_auc_score(y, p), "y_class or y_proba"),
        (lambda y, y_pred: np.mean((y - y_pred) ** 2), "y_class or y_proba"),
        (lambda y, p: np.mean(y == (p > 0.3)), "y_class or y_proba"),
        (lambda y, guess: y == guess, "one number"),
        (lambda model, rows, y: rows[:, 0].mean(), "predictions alone"),
    ],
)
def test_refusals(given, cause):
    with pytest.raises(InputError, match=cause):
        scored(given, TWO)
