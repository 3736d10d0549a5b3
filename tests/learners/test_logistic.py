import numpy as np
import pytest
from scipy import special
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from support import blobs, linear

from gengap import InputError, analyze
from gengap.learners.logistic import softmax


def scikit_learns(x, y, ridge):
    return LogisticRegression(C=1 / ridge, solver="newton-cholesky", tol=1e-12, max_iter=200).fit(x, y)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("features", "ridge"), [(8, 0.01), (8, 30), (150, 2)])
def test_it_equals_scikit_learn_at_the_same_penalty(classes, features, ridge):
    x, y = blobs(300, features, classes)
    x = x * np.geomspace(0.3, 10, features) + 5
    fit = scikit_learns(x[:100], y[:100], ridge)
    result = analyze(
        (x[:100], y[:100]), (x[100:], y[100:]), learner="logistic", metric="log_loss", ridge=ridge
    )
    chances = fit.predict_proba(x[100:])
    assert result.measured.test_score == pytest.approx(log_loss(y[100:], chances), rel=1e-4)
    assert result.measured.test_error == pytest.approx(
        ((chances - np.eye(classes)[y[100:]]) ** 2).sum(1).mean(), rel=1e-4
    )
    assert result.measured.accuracy == fit.score(x[100:], y[100:]) and result.ridge_method == "given"


@pytest.mark.parametrize("units", [1e-4, 1, np.r_[1e-2, 1e-2, 1e-2, np.full(5, 1e3), np.full(32, 1e-2)]])
def test_the_penalty_is_nearly_as_good_as_one_chosen_on_the_test_set(units):
    x, y = blobs(4300, 40)
    x = x * units
    result = analyze((x[:300], y[:300]), (x[300:], y[300:]), learner="logistic", metric="log_loss")
    ridges = result.ridge * np.logspace(-2, 3, 21)
    losses = [
        log_loss(y[300:], scikit_learns(x[:300], y[:300], ridge).predict_proba(x[300:])) for ridge in ridges
    ]
    assert result.measured.test_score < 1.05 * min(losses) < 0.6


@pytest.mark.parametrize(("classes", "true_model"), [(2, True), (2, False), (3, True), (3, False)])
def test_equation_10_for_cross_entropy_matches_simulated_gaps(classes, true_model, rng):
    weights = rng.normal(size=(4, classes)) / 2

    def sample(rows):
        x = rng.normal(size=(rows, 4))
        x = x if true_model else x * rng.choice([0.5, 3], (rows, 1), p=[0.8, 0.2])
        logits = (x if true_model else 3 * np.sin(x)) @ weights
        return x, (special.softmax(logits, axis=1).cumsum(1) < rng.random((rows, 1))).sum(1)

    # Taking off the best model's gap, whose mean is zero, leaves far less noise.
    test, gaps = sample(40_000), []
    best = scikit_learns(*test, 1e-3)

    def loss(fit, x, y):
        return -fit.predict_log_proba(x)[np.arange(len(y)), y].mean()

    for _ in range(150):
        train = sample(800)
        fit = scikit_learns(*train, 1.0)
        gaps.append(loss(fit, *test) - loss(best, *test) + loss(best, *train) - loss(fit, *train))
    theories = [analyze(sample(800), learner="logistic", ridge=1.0).theory for _ in range(4)]
    assert np.mean([t.asymptotic_gap.value for t in theories]) == pytest.approx(np.mean(gaps), rel=0.2)
    assert all(t.asymptotic_gap.assumptions_met and t.loss == "log_loss" for t in theories)
    if true_model:
        assert theories[0].asymptotic_gap.value == pytest.approx(5 * (classes - 1) / 800, rel=0.15)


def test_the_theory_is_marked_unmet_where_the_classes_are_separated():
    x, y = load_digits(return_X_y=True)
    estimate = analyze((x[:900], y[:900]), learner="logistic", split="random").theory.asymptotic_gap
    assert estimate.unmet == ("N × classes ≪ P", "a training loss far from zero") and not estimate.agrees
    x, y = blobs(3000, 2, 2)
    estimate = analyze((x + 3 * np.eye(2)[y], y), learner="logistic").theory.asymptotic_gap
    assert estimate.unmet == ("a training loss far from zero",)


def test_no_penalty_on_separated_classes_comes_to_an_end():
    design, labels = np.c_[[-2.0, -1, 1, 2], np.ones(4)], np.array([0, 0, 1, 1])
    weights = softmax.fit_weights(design, labels, np.zeros(2), 1e-14)
    assert (
        np.isfinite(weights).all()
        and (np.exp(softmax.log_probabilities(design @ weights)).max(1) > 0.999).all()
    )


def test_it_takes_a_models_features():
    x, y = blobs(200)
    direct, through = (
        analyze((np.tanh(x), y), learner="logistic"),
        analyze((x, y), model=np.tanh, learner="logistic"),
    )
    assert direct.measured == through.measured and direct.spectrum is None
    assert "on the frozen features of tanh" in " ".join(str(through).split())


def test_numbers_are_refused():
    with pytest.raises(InputError, match=r'logistic is for classification.*task="classification"'):
        analyze(linear(), learner="logistic")
