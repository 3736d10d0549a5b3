import json
import pickle
import time
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from scipy import sparse
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, GroupKFold, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from support import blobs, codes, linear

from gengap import InputError, analyze, compare, forecast
from gengap.learners.own.estimator import EstimatorTrainer

X, Y = blobs(400, 4, 2)


def messy(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    town, size = rng.choice(["Ayr", "Oban", "Perth"], rows), rng.normal(size=rows)
    late = (town == "Oban") * 2 + size + rng.normal(size=rows) > 1.5
    return pd.DataFrame(
        {
            "town": pd.Series(town).mask(rng.random(rows) < 0.1),
            "size": np.where(rng.random(rows) < 0.1, np.nan, size),
            "rooms": rng.integers(1, 5, rows),
            "outcome": np.where(late, "late", "on time"),
        }
    )


def pipeline():
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["town"]), (SimpleImputer(), ["size"])
    )
    return make_pipeline(columns, LogisticRegression(class_weight={"late": 2, "on time": 1}))


class Spy(ClassifierMixin, BaseEstimator):
    seen: ClassVar[list] = []

    def __init__(self, fewest=0):
        self.fewest = fewest

    def fit(self, x, y):
        if len(y) < self.fewest:
            raise RuntimeError(f"I need {self.fewest} rows")
        self.seen.append((x, y))
        self.classes_ = np.unique(y)
        return self

    def predict(self, x):
        return np.full(x.shape[0], self.classes_[0])


@pytest.fixture
def seen():
    Spy.seen.clear()
    return Spy.seen


def test_a_frame_arrives_untouched(seen):
    frame = messy(60).assign(
        id=np.arange(60), note=[f" Free text {i} " for i in range(60)], ward=np.arange(60) // 2, spare=1.0
    )
    frame = frame.astype({"rooms": "category"}).rename(columns={"size": 7}).set_index(np.arange(60)[::-1])
    analyze(frame, learner=Spy(), target="outcome", groups="ward", ignore="spare")
    x, y = seen[0]
    pd.testing.assert_frame_equal(x, frame.drop(columns=["outcome", "ward", "spare"]))
    assert list(y) == list(frame.outcome)


def test_a_row_with_no_values_keeps_its_place(seen):
    frame = pd.DataFrame({"a": np.where(np.arange(400) % 9, X[:, 0], np.nan)})
    assert analyze((frame, Y), learner=Spy()).rows == analyze((frame, Y), learner="boosting").rows == 400


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_file_arrives_as_pandas_would_read_it_less_its_index(seen, tmp_path, suffix):
    frame = messy(60).assign(
        note=[f"Free text {i}" for i in range(60)], paid=np.arange(60) % 3 > 0, pets="yes"
    )
    path = tmp_path / f"rows.{suffix}"
    if suffix == "csv":
        frame.to_csv(path)
    else:
        frame = frame.assign(zip="007").astype({"town": "category"})
        frame.assign(customer_id=np.arange(60) * 7).to_parquet(path)
    result = analyze(path, learner=Spy(), target="outcome")
    pd.testing.assert_frame_equal(seen[0][0], frame.drop(columns="outcome"))
    assert any("index or an identifier" in note for note in result.notes)


def test_a_sparse_matrix_stays_sparse(seen):
    wide = sparse.random_array((20_000, 10**6), density=3e-6, format="csr", rng=0)
    assert forecast(wide, np.arange(20_000) % 2, learner=Spy()).features == 10**6
    assert all(sparse.issparse(x) and x.shape[1] == 10**6 for x, _ in seen)


def test_texts_reach_a_pipeline(rng, run):
    texts = [f"{['dull', 'fine'][label]} film number {i}" for i, label in enumerate(Y[:80])]
    learner = make_pipeline(TfidfVectorizer(), LogisticRegression(C=100))
    pd.DataFrame({"review": texts, "label": Y[:80]}).to_csv("reviews.csv", index=False)
    for result in (
        forecast(texts, Y[:80], learner=learner),
        forecast(pd.Series(texts), Y[:80], learner=learner),
        forecast("reviews.csv", learner=learner, text="review"),
    ):
        assert result.pilot_score == 1 and result.learner == "LogisticRegression"


@pytest.mark.parametrize("metric", ["accuracy", "f1", "roc_auc", "average_precision", "log_loss"])
def test_a_fitted_pipeline_is_measured_as_it_is_and_never_changed(metric, tmp_path):
    frame = messy(600)
    x, y = frame.drop(columns="outcome"), frame.outcome
    fitted = pipeline().fit(x[:50], y[:50])  # not what its clone would learn from 300 rows
    before = pickle.dumps(fitted)
    frame[300:].iloc[:, ::-1].to_csv(tmp_path / "test.csv", index=False)
    result = analyze(frame[:300], tmp_path / "test.csv", fitted, metric=metric)
    late, chances, guess = (
        y[300:] == "late",
        fitted.predict_proba(x[300:])[:, 0],
        fitted.predict(x[300:]) == "late",
    )
    oracle = metrics.log_loss if metric == "log_loss" else getattr(metrics, f"{metric}_score")
    assert result.measured.test_score == pytest.approx(
        oracle(late, guess if metric in ("accuracy", "f1") else chances)
    )
    assert result.measured.train_accuracy == fitted.score(x[:300], y[:300]) and pickle.dumps(fitted) == before
    assert result.model == result.learner == "LogisticRegression"
    assert (result.theory, result.spectrum, result.ridge, result.network) == (None,) * 4
    assert result.forecast.score == pytest.approx(
        forecast(frame[:300], learner=pipeline(), metric=metric).score
    )


def test_a_fitted_model_may_know_classes_that_the_rows_lack():
    x, y = blobs(300, 4, 3)
    fitted = LogisticRegression().fit(x, y + 10)
    rows = y > 0
    measured = analyze((x[rows], y[rows] + 10), model=fitted, metric="log_loss").measured
    assert measured.train_accuracy == fitted.score(x[rows], y[rows] + 10)
    assert measured.train_score == pytest.approx(
        metrics.log_loss(y[rows], fitted.predict_proba(x[rows]), labels=[0, 1, 2])
    )


def test_classes_come_from_predict_and_ranks_from_margins():
    train, test = (X[:200], Y[:200]), (X[200:], Y[200:])
    wary = FixedThresholdClassifier(LogisticRegression(), threshold=0.97)
    assert analyze(train, test, learner=wary).measured.accuracy == wary.fit(*train).score(*test) < 0.85
    margins = LinearSVC(random_state=0).fit(*train).decision_function(test[0])
    result = analyze(train, test, learner=LinearSVC(), metric="roc_auc", positive=0)
    assert result.measured.test_score == pytest.approx(metrics.roc_auc_score(test[1], margins))


def test_boosting_equals_scikit_learns_on_categories_and_missing_values(tmp_path):
    frame = messy(800)
    frame[:400].to_csv(tmp_path / "train.csv", index=False)
    x, late = frame.drop(columns="outcome").astype({"town": "category"}), frame.outcome
    fit = HistGradientBoostingClassifier(categorical_features="from_dtype").fit(x[:400], late[:400])
    result = analyze(tmp_path / "train.csv", frame[400:], learner="boosting", metric="log_loss")
    assert result.measured.test_score == pytest.approx(
        metrics.log_loss(late[400:], fit.predict_proba(x[400:]))
    )


def test_boosting_takes_many_categories_marked_numbers_and_several_outputs(rng):
    shop = rng.integers(300, size=2400)
    frame = pd.DataFrame({"shop": pd.Categorical(shop), "empty": np.nan, "y": shop % 2})
    result = analyze(frame[:2000], frame[2000:], learner="boosting", time_budget=0)
    assert "Taken as categories: 'shop'." in result.notes and any(
        "254 commonest" in note for note in result.notes
    )
    x, y = linear(200)
    fit = HistGradientBoostingRegressor().fit(x[:100], y[:100])
    both = np.c_[y, -y]
    result = analyze(
        (x[:100], both[:100]), (x[100:], both[100:]), learner="boosting", metric="r2", time_budget=0
    )
    assert result.measured.test_score == pytest.approx(fit.score(x[100:], y[100:]))


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_other_libraries_wrappers_and_their_chatter(library, run):
    module = pytest.importorskip(library)
    call = (
        "LGBMClassifier(n_estimators=9, n_jobs=1)"
        if library == "lightgbm"
        else "XGBClassifier(n_estimators=9, n_jobs=1)"
    )
    Path("own.py").write_text(f"import {library}\nlearner = {library}.{call}")
    frame = messy().drop(columns="town").rename(columns={"size": "floor area"})
    frame.to_csv("rows.csv", index=False)
    printed = json.loads(run("forecast", "rows.csv", "--learner", "own.py:learner", "--json").stdout)
    assert printed["learner"] == call.split("(")[0] and printed["pilot_score"] > 0.6
    x, late = frame.drop(columns="outcome"), (frame.outcome == "late") * 1
    for inputs in x, x.to_numpy():
        fitted = eval(call, vars(module)).fit(inputs, late)
        assert analyze((x, late), model=fitted).measured.train_score == fitted.score(inputs, late)


def test_missing_values_follow_the_option():
    frame = messy().drop(columns="town")
    with pytest.raises(InputError, match=r"LogisticRegression failed.*contains NaN"):
        forecast(frame, learner=LogisticRegression())
    with pytest.raises(InputError, match=r'missing="drop"'):
        forecast(frame, learner="logistic", missing="refuse")
    assert forecast(frame, learner="logistic").rows == len(frame)
    assert forecast(frame, learner=LogisticRegression(), missing="drop").rows == len(frame.dropna())
    filled = frame.fillna({"size": frame["size"].mean()})
    ours, theirs = (
        analyze(f, learner=LogisticRegression(), missing="mean").measured for f in (frame, filled)
    )
    assert ours.train_error == pytest.approx(theirs.train_error)


def test_refits_that_fail_on_small_subsets_are_left_out():
    result = forecast(X[:160], Y[:160], learner=KNeighborsClassifier(30))
    (note,) = (note for note in result.notes if note.startswith("Left out 8 of "))
    assert "n_neighbors" in note and result.measured.sizes.tolist() == [40, 80, 144]
    with pytest.raises(InputError, match=r"Spy failed .* RuntimeError: I need 999 rows"):
        forecast(X, Y, learner=Spy(999))


def test_subsets_are_drawn_only_while_they_disagree(monkeypatch, rng):
    sizes = []
    train = EstimatorTrainer.train
    monkeypatch.setattr(
        EstimatorTrainer, "train", lambda self, rows: sizes.append(len(rows)) or train(self, rows)
    )
    x = rng.normal(size=(800, 90))
    forecast(x, x[:, 0] + rng.normal(size=800), learner=LinearRegression())
    assert sizes.count(100) == 8  # next to the interpolation peak, where fits differ widely
    sizes.clear()
    forecast(x[:, :1], x[:, 0] + rng.normal(size=800), learner=LinearRegression())
    assert [sizes.count(size) for size in (100, 200, 720)] == [4, 4, 10]


def test_the_time_budget_is_kept(monkeypatch):
    """On a clock that moves only in training, by a second for every 100 rows."""
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    class Slow(DummyClassifier):
        def fit(self, x, y):
            now[0] += len(y) / 100
            return super().fit(x, y)

    result = forecast(X, Y, learner=Slow(), time_budget=20)
    assert 19 < now[0] <= 20 and len(result.measured.sizes) == 4 and "time-budget" not in codes(result)
    assert any(note.startswith("The time budget allowed") for note in result.notes)
    now[0] = 0
    result = forecast(X, Y, learner=Slow(), time_budget=2)
    assert now[0] <= 2 and "time-budget" in codes(result) and result.measured.sizes[-1] == 100
    now[0] = 0
    compare(X, Y, learners=[Slow(), Slow()], time_budget=20)
    assert 18 < now[0] <= 20


def test_workers_give_the_local_result_also_for_a_class_in_a_script(run):
    Path("own.py").write_text(
        "from sklearn.linear_model import LogisticRegression\nclass Own(LogisticRegression):\n    pass\n"
    )
    np.savez("rows.npz", X=X, y=Y)
    words = "forecast", "rows.npz", "--learner", "own.py:Own", "--json"
    local, spread = (json.loads(run(*words, *more).stdout) for more in ([], ["--workers", 2]))
    assert local["learner"] == "Own" and spread["score"] == pytest.approx(local["score"], rel=1e-9)


def test_warnings_become_one_note():
    result = forecast(X, Y, learner=LogisticRegression(max_iter=1))
    assert sum("ConvergenceWarning" in note for note in result.notes) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"learner": "forest"}, "is not a learner. Give one of 'auto'"),
        ({"learner": LogisticRegression}, "Pass an instance"),
        ({"learner": StandardScaler()}, "no predict"),
        ({"learner": LinearSVC(), "metric": "log_loss"}, "no predict_proba"),
        ({"learner": LinearRegression(), "metric": "f1"}, "not for regression"),
        ({"learner": "boosting", "ridge": 1}, "boosting has none"),
        ({"learner": "boosting", "time_budget": -1}, "time_budget"),
        ({"learner": "boosting", "bounds": True, "test": (X, Y)}, "not for boosting"),
        ({"model": LogisticRegression()}, "not fitted"),
        ({"model": LogisticRegression().fit(X, Y), "learner": "boosting"}, "its own learner"),
        ({"model": LogisticRegression().fit(X, np.arange(400) % 3 + 5)}, "fitted to the classes"),
        ({"metric": "auc"}, "metric must be one of"),
        ({"metric": "f1", "positive": "maybe"}, "not among the classes"),
        ({"positive": 1}, "no positive class"),
        ({"metric": "roc_auc", "test": (X[Y == 0], Y[Y == 0])}, "both in and out"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(InputError, match=cause):
        analyze((X, Y), **arguments)


def test_a_search_gets_the_groups():
    search = GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=GroupKFold(2))
    assert forecast(X[:120], Y[:120], learner=search, groups=np.arange(120) // 3).pilot_score > 0.8


def test_a_frozen_step_that_has_seen_the_rows_is_refused():
    frozen = CalibratedClassifierCV(FrozenEstimator(KNeighborsClassifier(1).fit(X, Y)))
    with pytest.raises(InputError, match="frozen model"):
        forecast(X, Y, learner=frozen)


def test_a_shifted_test_set_is_pointed_out():
    train = X[:200], Y[:200]
    assert analyze(train, (X[200:, ::-1], Y[200:]), learner="logistic").main_cause == "changed_relation"
    assert analyze(train, (X[200:], Y[200:]), learner="logistic").main_cause != "changed_relation"


def test_test_labels_are_matched_by_spelling_or_refused():
    train = X[:200], np.array(["no", "yes"])[Y[:200]]

    def accuracy(*names):
        return analyze(train, (X[200:], np.array(names)[Y[200:]])).measured.test_score

    assert accuracy("No", "YES") == accuracy("no", "yes") > 0.85
    with pytest.raises(InputError, match="class"):
        accuracy("cat", "dog")


def test_one_names_true():
    assert forecast(X, Y > 0, metric="f1", positive=1).positive.lower() == "true"


def test_of_the_labels_one_and_two_the_first_is_positive():
    assert forecast(X, 1 + (X[:, 0] > 2), metric="f1", learner="ridge").positive == "1"


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_boosted_trees_get_text_as_categories_and_decimals_as_numbers(library):
    frame = messy(200).dropna().assign(size=lambda rows: rows["size"].round(2))
    trees = HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=5)
    x = frame.drop(columns="outcome").astype({"town": "category"})
    expected = metrics.log_loss(
        frame.outcome[100:], trees.fit(x[:100], frame.outcome[:100]).predict_proba(x[100:])
    )
    frame["size"] = [Decimal(str(size)) for size in frame["size"]]
    convert = {"pandas": pd.DataFrame, "polars": pytest.importorskip("polars").from_pandas}
    train, test = map(
        convert.get(library, partial(pa.Table.from_pandas, preserve_index=False)), (frame[:100], frame[100:])
    )
    found = analyze(train, test, learner=trees, metric="log_loss", time_budget=0).measured.test_score
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("learner", ["boosting", LogisticRegression()])
def test_refits_of_an_arrow_table_resume_until_a_library_changes(learner, tmp_path, monkeypatch):
    def resumes():
        table = pa.table({"a": X[:30, 0].tolist(), "b": X[:30, 1].tolist(), "y": Y[:30].tolist()})
        notes = forecast(table, learner=learner, split=KFold(2), out=tmp_path).notes
        return any("kept from an earlier run" in note for note in notes)

    assert [resumes(), resumes()] == [False, True]
    monkeypatch.setattr(sklearn, "__version__", "1.99")
    assert not resumes()


def test_an_estimators_error_shows_no_patient():
    frame = pd.DataFrame({"patient_id": [f"ZQX{row // 4}" for row in range(400)], "a": X[:, 0], "y": Y})
    with pytest.raises(InputError, match="a value of 'patient_id'") as refusal:
        forecast(frame, learner=LogisticRegression())
    assert "ZQX" not in str(refusal.value)
