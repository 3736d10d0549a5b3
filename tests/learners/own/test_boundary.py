import subprocess
import sys
import threading
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    KFold,
    TunedThresholdClassifierCV,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier
from support import blobs, codes

from gengap import InputError, analyze, certify, forecast
from gengap.learners.own.clones import seeded
from gengap.learners.own.routing import names_for
from gengap.learners.training import contained

X, Y = blobs(200, 4, 2)
TRAIN, TEST = (X[:100], Y[:100]), (X[100:], Y[100:])
FRAME = pd.DataFrame(X, columns=list("abcd"), index=np.arange(200)[::-1])


def first_call(*data, **options):
    """What a training function is handed."""
    calls = []

    def train(x, y):
        calls.append((x, y))
        return lambda rows: np.asarray(y)[np.zeros(len(rows), int)]

    forecast(*data, learner=train, time_budget=0, **options)
    return calls[0]


@pytest.mark.parametrize(
    "column",
    [Y > 0, np.arange(200), X[:, 0].astype(np.float32), pd.Categorical.from_codes(Y, ["slow", "fast"])],
    ids=["truth", "whole", "single", "category"],
)
def test_a_frames_target_arrives_as_its_own_series(column):
    frame = FRAME.assign(y=column)
    x, y = first_call(frame, target="y", split="random")
    pd.testing.assert_series_equal(y, frame.y[x.index])


def test_an_archives_arrays_keep_their_types(tmp_path):
    np.savez(tmp_path / "rows", X=X.astype(np.float32), y=X[:, :1].astype(np.float32))
    x, y = first_call(tmp_path / "rows.npz")
    assert (x.dtype, y.dtype, y.shape[1:]) == (np.float32, np.float32, (1,))


def test_a_step_that_works_in_place_leaves_a_files_rows_alone(tmp_path):
    for name, (x, y) in {"train": TRAIN, "test": TEST}.items():
        np.savez(tmp_path / name, X=5 * x + 20, y=y)
    fitted = make_pipeline(StandardScaler(copy=False), LogisticRegression()).fit(5 * TRAIN[0] + 20, TRAIN[1])
    ours = analyze(tmp_path / "train.npz", tmp_path / "test.npz", fitted, metric="log_loss", time_budget=0)
    assert ours.measured.test_score == pytest.approx(
        log_loss(TEST[1], fitted.predict_proba(5 * TEST[0] + 20))
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_mlps_pipeline_gets_ordered_categories_and_runs_each_step_once():
    def coded(x):
        x["grade"] = x.grade.cat.codes
        return x

    x = FRAME.assign(grade=pd.Categorical.from_codes(Y ^ (X[:, 3] > 1), ["low", "high"], ordered=True))
    network = MLPClassifier((4,), solver="lbfgs", max_iter=20, random_state=0)
    fitted = make_pipeline(FunctionTransformer(coded), network).fit(x[:100].copy(), Y[:100])
    bound = certify(fitted, None, (x[100:], Y[100:]), time_budget=0).bounds["held_out_error_rate"]
    assert bound.measured == pytest.approx(1 - fitted.score(x[100:].copy(), Y[100:]))


@pytest.mark.parametrize(("columns", "width"), [(["id"], 5), ([0], 5), (["a"], 4)])
def test_an_identifier_reaches_a_pipeline_that_asks_for_it(tmp_path, columns, width):
    FRAME.rename_axis("id").assign(y=Y).to_csv(tmp_path / "rows.csv")
    learner = make_pipeline(make_column_transformer(("passthrough", columns)), GaussianNB())
    assert forecast(tmp_path / "rows.csv", learner=learner, time_budget=0).features == width


def test_a_kernel_is_cut_to_each_folds_training_rows():
    folds = KFold(3, shuffle=True, random_state=0)
    learner = make_pipeline(SVC(kernel="precomputed"))
    theirs = cross_val_score(learner, X @ X.T, Y, cv=folds).mean()
    assert forecast(X @ X.T, Y, learner=learner, split=folds).pilot_score == pytest.approx(theirs)
    with pytest.raises(InputError, match="square matrix"):
        forecast(X, Y, learner=learner)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_a_search_inside_a_pipeline(routing):
    learner = make_pipeline(StandardScaler(), GridSearchCV(GaussianNB(), {}, cv=GroupKFold(2)))
    with sklearn.config_context(enable_metadata_routing=routing):
        result = analyze(TRAIN, TEST, learner=learner, groups=np.arange(100) // 2, time_budget=0)
    assert result.measured.test_score > 0.8


def test_the_seed_reaches_splitters_and_the_estimators_of_a_grid():
    grid = {"step": [RandomForestClassifier()]}
    search = GridSearchCV(sklearn.pipeline.Pipeline([("step", GaussianNB())]), grid, cv=KFold(shuffle=True))
    copy = seeded(search, 7)
    assert (copy.cv.random_state, copy.param_grid["step"][0].random_state) == (7, 7)
    assert (search.cv.random_state, grid["step"][0].random_state) == (None, None)


class Committee(BaseEstimator):
    def __init__(self, member=None):
        self.member = member

    def fit(self, x, y):
        self.estimators_ = [clone(self.member).fit(x, y) for _ in range(3)]
        return self


@pytest.mark.parametrize(
    "ensemble",
    [VotingClassifier([(name, ExtraTreeClassifier()) for name in "abc"]), Committee(ExtraTreeClassifier())],
)
def test_the_members_of_an_ensemble_differ_and_follow_the_seed(ensemble):
    def cuts(seed):
        return [tree.tree_.threshold[0] for tree in seeded(ensemble, seed).fit(X, Y).estimators_]

    assert len(set(cuts(3))) == 3 and cuts(3) == cuts(3) != cuts(4)


def test_the_seed_governs_an_unseeded_splitter():
    def interval(seed, split):
        found = forecast(X, X[:, 0] ** 2, learner="ridge", metric="neg_max_error", split=split, seed=seed)
        return found.pilot_score, found.measured.score_low[-1]

    shuffled = KFold(2, shuffle=True)
    assert interval(1, shuffled) == interval(1, shuffled) != interval(2, shuffled)


def test_wrappers_pass_groups_on_and_a_forest_takes_weights_under_routing():
    search = GridSearchCV(Ridge(), {}, cv=GroupKFold(2))
    assert names_for(TransformedTargetRegressor(make_pipeline(search)), "groups") == ["gridsearchcv__groups"]
    with sklearn.config_context(enable_metadata_routing=True):
        assert names_for(RandomForestClassifier(), "sample_weight") == ["sample_weight"]


@pytest.mark.parametrize("is_tuned", [False, True])
def test_a_model_with_a_threshold_of_its_own_is_measured_at_it(is_tuned):
    tuned = TunedThresholdClassifierCV(GaussianNB(), cv=2, thresholds=4).fit(*TRAIN)
    fixed = FixedThresholdClassifier(FrozenEstimator(GaussianNB().fit(*TRAIN)), threshold=0.99)
    model = tuned if is_tuned else fixed
    assert analyze(TRAIN, TEST, model, time_budget=0).measured.test_score == pytest.approx(model.score(*TEST))


def test_overlapping_fits_capture_only_their_own_thread(capsys):
    before = sys.stdout, warnings.showwarning, list(warnings.filters)
    began, may_end, outcomes = threading.Event(), threading.Event(), []

    def fit():
        with contained() as outcome:
            began.set()
            may_end.wait(60)
            print("chatter")
            warnings.warn("slow", stacklevel=1)
        outcomes.append(outcome)

    thread = threading.Thread(target=fit)
    with contained() as first:
        thread.start()
        began.wait(60)
    print("the user's own line")
    may_end.set()
    thread.join()
    assert capsys.readouterr().out == "the user's own line\n"
    assert (first.warnings, outcomes[0].warnings) == ([], ["UserWarning: slow"])
    assert (sys.stdout, warnings.showwarning, warnings.filters) == before


def test_a_stack_has_the_probabilities_of_the_final_estimator_that_it_makes():
    stack = StackingClassifier([("bayes", GaussianNB())], cv=2)
    ours = analyze(TRAIN, TEST, learner=stack, metric="roc_auc", time_budget=0).measured.test_score
    assert ours == pytest.approx(roc_auc_score(TEST[1], stack.fit(*TRAIN).predict_proba(TEST[0])[:, 1]))


def test_margins_of_pairs_are_no_scores_of_classes():
    with pytest.raises(InputError, match="a score for each class"):
        forecast(*blobs(), learner=SVC(decision_function_shape="ovo"), metric="roc_auc")


@pytest.mark.parametrize("is_fitted", [False, True])
def test_one_hot_labels_give_the_estimators_own_accuracy(is_fitted):
    x, y = blobs(200, 4, 3)
    y = np.eye(3, dtype=int)[y]
    model = KNeighborsClassifier(4).fit(x[:100], y[:100])
    given = {"model" if is_fitted else "learner": model}
    ours = analyze((x[:100], y[:100]), (x[100:], y[100:]), task="classification", time_budget=0, **given)
    assert ours.measured.test_score == pytest.approx(model.score(x[100:], y[100:]))


def test_codes_are_not_taken_for_labels_that_count_from_one():
    fitted = GaussianNB().fit(*TRAIN)
    ours = analyze((X[:100], Y[:100] + 1), (X[100:], Y[100:] + 1), fitted, time_budget=0)
    assert ours.measured.test_score == pytest.approx(fitted.score(*TEST))


def test_a_fold_that_fails_is_not_passed_over():
    x = np.r_[X, [[99, 0, 0, 0]]]
    y = np.r_[Y, 0]
    learner = RadiusNeighborsClassifier(5)
    assert "failed-folds" in codes(forecast(x, y, learner=learner))
    with pytest.raises(InputError, match="No neighbors"):
        forecast(x, y, learner=learner, split=KFold(3))


class Rule:
    def predict(self, x):
        return (x[:, 1] > x[:, 0]) * 1


def frozen():
    return CalibratedClassifierCV(FrozenEstimator(GaussianNB().fit(X[:50], Y[:50]))).fit(X[50:100], Y[50:100])


@pytest.mark.parametrize(("make", "cause"), [(Rule, "cannot be cloned"), (frozen, "frozen model")])
def test_a_model_that_cannot_be_retrained_has_its_own_score_and_no_forecast(make, cause):
    model = make()
    own = (model.predict(TEST[0]) == TEST[1]).mean()
    assert certify(model, None, TEST).bounds["held_out_error_rate"].measured == pytest.approx(1 - own)
    result = analyze(TRAIN, TEST, model)
    assert result.measured.test_score == pytest.approx(own)
    assert result.forecast is None
    assert cause in " ".join(str(result).split())
    with pytest.raises(InputError, match=cause):
        analyze(TRAIN, model=model)


@pytest.mark.parametrize("weight", [1, 100])
def test_a_model_is_checked_against_its_clone(weight):
    fitted = GaussianNB().fit(X, Y, sample_weight=np.where(Y, weight, 1))
    assert ("unlike-its-clone" in codes(forecast(X, Y, model=fitted))) == (weight > 1)


SCRIPT = """
import os, sys, sklearn
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
os.chdir("work")
sklearn.set_config(transform_output="pandas")
def train(X, y):
    assert hasattr(StandardScaler().fit_transform(X), "columns") and os.path.exists("deeper")
    os.chdir("deeper")
    return GaussianNB().fit(X, y)
def leave(X, y):
    sys.exit(0)
"""


@pytest.fixture
def script(run):
    Path("work/deeper").mkdir(parents=True)
    Path("own.py").write_text(SCRIPT)
    np.savez("rows", X=X, y=Y)
    with sklearn.config_context():
        yield


def test_a_scripts_folder_and_configuration_hold_in_its_calls_alone(run, script):
    result = run("forecast", "rows.npz", "--learner", "own.py:train", "--out", "kept", "--report", "r.html")
    assert result.exit_code == 0, result.stderr
    assert Path("r.html").exists() and any(Path("kept").iterdir())


def test_an_exit_is_a_failure_that_names_the_function(run, script):
    result = run("forecast", "rows.npz", "--learner", "own.py:leave")
    assert (result.exit_code, "leave() failed" in result.stderr) == (2, True)


@pytest.mark.skipif(sys.platform == "win32", reason="it calls the C library")
def test_what_native_code_prints_stays_out_of_the_answer():
    code = (
        "import ctypes, os\nfrom gengap.cli.output import _output_kept_clear\n"
        "with _output_kept_clear():\n    print('a'); os.system('echo b'); ctypes.CDLL(None).printf(b'c')\n"
        "print('answer')"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "answer\n"
