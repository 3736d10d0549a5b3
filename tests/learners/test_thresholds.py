import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from support import blobs

from gengap import analyze, compare, forecast

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 2))
Y = (X[:, 0] + RNG.logistic(size=3000) > 3) * 1
TRAIN, TEST = (X[:1500], Y[:1500]), (X[1500:], Y[1500:])
CHANCES = LogisticRegression().fit(*TRAIN).predict_proba(TEST[0])[:, 1]


def words(result):
    return " ".join(str(result).split())


def test_the_threshold_sets_the_decision():
    result = analyze(TRAIN, TEST, learner=LogisticRegression(), metric="recall", threshold=0.2, time_budget=0)
    assert result.measured.test_score == pytest.approx(metrics.recall_score(TEST[1], CHANCES >= 0.2))
    assert result.measured.accuracy == pytest.approx(metrics.accuracy_score(TEST[1], CHANCES >= 0.2))
    assert "at a threshold of 0.2" in words(result)


def test_ridges_forecast_of_accuracy_follows_the_threshold():
    result = forecast(*TRAIN, learner="ridge", threshold=0.05, sizes=[1500])
    assert result.score_low[0] < result.pilot_score < result.score_high[0] < 0.7


def test_a_threshold_from_the_folds_is_scored_on_the_test_set():
    result = analyze(TRAIN, TEST, learner=LogisticRegression(), metric="f1")
    tuned = result.measured.tuned
    assert tuned.score == pytest.approx(metrics.f1_score(TEST[1], tuned.threshold <= CHANCES))
    assert "The threshold holds it back" in words(result)


@pytest.mark.parametrize("learner", ["ridge", "logistic"])
def test_a_forecast_gives_the_tuned_recall(learner):
    result = forecast(*TRAIN, learner=learner, metric="recall")
    assert result.pilot_score < 0.1 < 0.3 < result.tuned.score


def test_nothing_is_said_where_the_threshold_is_right():
    assert forecast(*blobs(400, 4, 2), learner="ridge", metric="f1").tuned is None


def test_nor_where_there_is_nothing_to_learn():
    assert forecast(X[1500:], Y[:1500], learner="ridge", metric="recall").tuned is None


def cost(y, predicted):
    assert y.dtype == bool
    return np.mean(5 * (y & ~predicted) + (~y & predicted))


@pytest.mark.parametrize(
    ("metric", "title"),
    [
        (cost, "cost()"),
        ("recall_at_precision_0.9", "90% precision"),
    ],
)
def test_every_report_speaks_in_the_users_metric(metric, title, tmp_path):
    x, y = blobs(80, 2, 2)
    frame = pd.DataFrame(x).assign(y=y > 0)
    analysis = analyze(frame, learner="ridge", metric=metric)
    analysis.to_html(tmp_path / "page.html")
    assert title in words(analysis)
    assert pickle.loads(pickle.dumps(analysis.measured.metric)).written.title.endswith(title)
    assert title in words(
        compare(frame, learners=["ridge", LogisticRegression()], metric=metric, time_budget=0)
    )


def test_a_command_takes_a_metric_from_a_file_a_threshold_and_weights(run):
    Path("own.py").write_text(
        "from sklearn.linear_model import LogisticRegression as line\n"
        "from sklearn.metrics import fbeta_score, make_scorer\nf2 = make_scorer(fbeta_score, beta=2)\n"
    )
    w = 1 + np.arange(300) % 3
    frame = pd.DataFrame(X[:300]).add_prefix("x").assign(w=w, y=Y[:300])
    frame[:150].to_csv("train.csv", index=False)
    frame[150:].to_csv("test.csv", index=False)
    line = "analyze train.csv --test test.csv --learner own.py:line --metric own.py:f2 --threshold 0.1"
    printed = json.loads(run(*line.split(), "--sample-weight", "w", "--time-budget", 0, "--json").stdout)
    chances = LogisticRegression().fit(X[:150], Y[:150], w[:150]).predict_proba(X[150:300])[:, 1]
    theirs = metrics.fbeta_score(Y[150:300], chances >= 0.1, beta=2, sample_weight=w[150:])
    assert printed["measured"]["test_score"] == pytest.approx(theirs)
