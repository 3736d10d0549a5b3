import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from support import blobs

from gengap import analyze, forecast
from gengap.learners.own.outputs import prediction_of, reading_of
from gengap.metrics.scores import Need
from gengap.samples.targets import encode_targets

X, Y = blobs(240, 4, 3)
TRAIN, TEST = (X[:120], Y[:120]), (X[120:], Y[120:])
LINE = LogisticRegression().fit(X, Y)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(-50, 50) | st.just(1 / 3), st.sampled_from([Need.NOTHING, Need.PROBABILITIES]))
def test_a_constant_added_to_logits_changes_nothing(offset, need):
    (targets,) = encode_targets([Y], "classification")
    logits = LINE.decision_function(X) + offset
    found = prediction_of(logits, reading_of(logits, Y, targets, need), targets)
    assert found.values == pytest.approx(LINE.predict_proba(X))


def test_least_squares_scores_are_read_as_they_are_unless_the_option_says_otherwise():
    def train(x, y):
        return LinearRegression().fit(x, np.eye(3)[y])

    scores = train(*TRAIN).predict(TEST[0])
    found = analyze(TRAIN, TEST, learner=train, time_budget=0)
    assert found.measured.test_error == pytest.approx(((scores - np.eye(3)[TEST[1]]) ** 2).sum(1).mean())
    assert any("look like scores" in note for note in found.notes)
    stated = analyze(TRAIN, TEST, learner=train, outputs="logits", time_budget=0)
    softmax = np.exp(scores) / np.exp(scores).sum(1, keepdims=True)
    assert stated.measured.cross_entropy.test == pytest.approx(log_loss(TEST[1], softmax))


@pytest.mark.parametrize("labels", [[1, 2, 3], ["ant", "bee", "cat"]])
def test_codes_from_zero_are_the_classes_in_order(labels):
    def train(x, y):
        return lambda rows: LINE.predict_proba(rows).argmax(1)

    y = np.array(labels)[Y]
    found = analyze((X[:120], y[:120]), (X[120:], y[120:]), learner=train, time_budget=0)
    assert found.measured.test_score == pytest.approx(LINE.score(*TEST))


def test_every_run_is_read_as_the_largest_is():
    def train(x, y):
        """The smallest run's logits could pass for probabilities."""
        return lambda rows: LINE.decision_function(rows) if len(y) > 30 else LINE.predict_proba(rows)

    read, stated = (
        forecast(X, Y, learner=train, metric="log_loss", outputs=kind).measured for kind in (None, "logits")
    )
    assert read.score == pytest.approx(stated.score)
