"""What every learner must do. A new built-in one is tested as soon as it is in the table."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import blobs, codes

from gengap import analyze, compare, forecast
from gengap.learners.boosting import BoostingTrainer
from gengap.learners.choice import BUILT_IN, title_of
from gengap.metrics.table import METRICS


def train(x, y):
    return (LogisticRegression() if len(set(y)) > 1 else DummyClassifier()).fit(x, y)


LEARNERS = {
    **{name: name for name in BUILT_IN if name != "auto"},
    "ExtraTreesClassifier": ExtraTreesClassifier(9),
    "KNeighborsClassifier": make_pipeline(StandardScaler(), KNeighborsClassifier(3)),
    "train()": train,
}
pytestmark = pytest.mark.parametrize("name", LEARNERS)
X, Y = blobs(3200, 5, 2)


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    """A quarter of the rounds, in longer steps."""
    usual = BoostingTrainer._estimator
    monkeypatch.setattr(
        BoostingTrainer, "_estimator", lambda *given: usual(*given).set_params(max_iter=25, learning_rate=0.3)
    )


def test_held_out_scores_agree_with_a_test_set(name):
    alone = analyze((X[:200], Y[:200]), learner=LEARNERS[name], level=0.995)
    tested = analyze((X[:200], Y[:200]), (X[200:], Y[200:]), learner=LEARNERS[name], bounds=False)
    assert alone.learner == tested.learner == name and alone.measured.metric == "accuracy"
    assert (
        alone.measured.test_score_interval.low
        < tested.measured.test_score
        < alone.measured.test_score_interval.high
    )
    assert alone.measured.train_score == tested.measured.train_score > 0.9
    assert tested.measured.baseline_score == pytest.approx(max(Y[200:].mean(), 1 - Y[200:].mean()))
    assert json.loads(json.dumps(alone.to_dict(), allow_nan=False))["learner"] == name


@pytest.mark.parametrize("metric", [metric.name for metric in METRICS.values() if metric.for_classes])
def test_every_metric_has_a_forecast_and_its_inverse(name, metric):
    result = forecast(X[:120], Y[:120], sizes=[240, 1000, 10**9], learner=LEARNERS[name], metric=metric)
    assert (result.score_low <= result.score).all() and (result.score <= result.score_high).all()
    gains = np.diff(result.score) * (1 if METRICS[metric].rises else -1)
    assert (gains > 0).all() and result.metric == metric
    need = result.labels_needed(score=result.score[1])
    assert (
        need.estimate == pytest.approx(1000, rel=0.03)
        and need.low < 1000 < need.high
        and need.metric == metric
    )
    assert result.at([1000]).score[0] == pytest.approx(result.score[1])


def test_the_forecast_covers_retraining(name):
    truth = analyze(
        (X[:1200], Y[:1200]), (X[1200:], Y[1200:]), learner=LEARNERS[name], time_budget=0, bounds=False
    )
    results = [
        forecast(X[rows], Y[rows], sizes=[1200], learner=LEARNERS[name])
        for rows in np.split(np.arange(750), 5)
    ]
    assert sum(r.score_low[0] <= truth.measured.test_score <= r.score_high[0] for r in results) >= 4


@pytest.mark.parametrize("how", ["groups", "copies"])
def test_rows_that_belong_together_are_held_out_together(name, how, rng):
    """The labels are random, so only a leak could beat a coin."""
    x, y, own = rng.normal(size=(60, 80)), np.arange(60) % 2, rng.permutation(np.arange(240) % 60)
    jitter, groups = (0.01, own) if how == "groups" else (0, None)
    result = analyze(
        (x[own] + jitter * rng.normal(size=(240, 80)), y[own]), learner=LEARNERS[name], groups=groups
    )
    assert result.measured.test_score < 0.7 and result.forecast.pilot_score < 0.7
    assert ("duplicates" in codes(result)) == (how == "copies")


def test_no_signal_has_an_auc_of_a_half_and_cannot_beat_the_baseline(name, rng):
    y = (np.arange(150) < 13) * 1
    aucs = [
        forecast(rng.normal(size=(150, 4)), y, learner=LEARNERS[name], metric="roc_auc").pilot_score
        for _ in range(5)
    ]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.11)


def test_the_seed_decides_everything_and_the_global_state_is_left_alone(name):
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    first, again = (
        forecast(X[:80], Y[:80], learner=LEARNERS[name], metric="log_loss", seed=3) for _ in range(2)
    )
    assert first.to_dict() == again.to_dict() and (np.random.get_state()[1] == state).all()  # noqa: NPY002


@pytest.mark.parametrize("labels", [np.r_[2, Y[1:40]], np.r_[1, np.zeros(39, int)], np.zeros(40, int), Y[:8]])
def test_awkward_labels_get_a_warning_and_no_nan(name, labels):
    result = analyze((X[: len(labels)], labels), learner=LEARNERS[name], task="classification")
    assert "few-rows" in codes(result)
    assert np.isfinite(
        [result.measured.test_score, *result.forecast.score_low, *result.forecast.score_high]
    ).all()
    assert "nan" not in result.details().lower().split()


def test_the_first_screen_is_plain(name, tmp_path):
    result = forecast(X[:240], Y[:240], learner=LEARNERS[name], target_score=0.9999)
    opening = " ".join(str(result).split("\n\n")[0].split())
    assert opening.lower().startswith(title_of(name).lower()) and "best constant answer" in opening
    assert (
        len(opening.split(". ")) == 4 and "Eq." not in opening and title_of(name) in opening.split(". ")[-1]
    )
    result.to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.index('class="answer"') < page.index("<svg") < page.index("<h2>")


def test_it_is_compared_row_by_row(name, rng):
    sets = {"noise": rng.normal(size=(150, 5)), "signal": X[:150], "the same": X[:150].copy()}
    result = compare(sets, Y[:150], learner=LEARNERS[name], metric="accuracy")
    assert [one.clearly_worse for one in result.ranking] == [False, False, True] and result.too_close
    assert result.ranking[2].name == "noise"
    assert 0.2 < result.ranking[2].behind < result.ranking[2].behind_high < 1


def test_the_command_gives_what_python_gives(name, run):
    frame = pd.DataFrame(X[:90]).add_prefix("x").assign(label=np.array(["no", "yes"])[Y[:90]])
    frame.to_csv("pilot.csv", index=False)
    Path("own.py").write_text(
        "from learners.test_every_learner import LEARNERS, train\nglobals().update(LEARNERS)"
    )
    learner = name if name in BUILT_IN else f"own.py:{name.removesuffix('()')}"
    printed = json.loads(
        run("forecast", "pilot.csv", "--learner", learner, "--metric", "f1", "--json").stdout
    )
    assert (printed["learner"], printed["positive"]) == (name, "yes")
    assert printed["score"] == pytest.approx(forecast(frame, learner=LEARNERS[name], metric="f1").score)
