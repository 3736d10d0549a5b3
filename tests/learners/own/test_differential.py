"""Pipelines, scorers, metrics, splitters and meta-estimators get scikit-learn's own scores."""

import inspect
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn import (
    calibration,
    compose,
    ensemble,
    feature_selection,
    metrics,
    multiclass,
    semi_supervised,
    svm,
)
from sklearn import model_selection as selection
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from gengap import InputError, forecast
from gengap.intake import Request, take_in
from gengap.learners.base import Settings
from gengap.learners.choice import open_learner

ROWS = 120
KINDS = [[" a", "a", "A"], ["5%", "10%", "1,000"], ["Yes", "No", "yes"], ["007", "7", "x"]]
LABELS = [[False, True], [1, 2], ["late", "on time"], [-1.0, 1.0], ["x", "y", "z"], None]
FILES = [None, "csv", "parquet"]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def table(rng, labels):
    kind = rng.integers(3, size=ROWS)
    size = rng.normal(size=ROWS)
    signal = kind + size + rng.normal(size=ROWS)
    frame = pd.DataFrame(
        {
            "id": rng.permutation(ROWS),
            "kind": np.array(pick(rng, KINDS))[kind],
            "size": np.where(rng.random(ROWS) < 0.1, np.nan, 20 + 5 * size),
            "rooms": rng.integers(1, 5, ROWS),
            "y": signal if labels is None else np.array(labels)[pd.qcut(signal, len(labels), labels=False)],
            "w": rng.uniform(0.5, 3, ROWS),
        }
    )
    return frame.astype({"kind": pick(rng, [object, "category"])}).set_index(rng.permutation(ROWS))


def pipeline(rng, has_classes):
    coders = [
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        OrdinalEncoder(),
        FunctionTransformer(lambda x: x.astype(str).map(len)),
    ]
    scalers = [StandardScaler(copy=False), MinMaxScaler(copy=False), FunctionTransformer(np.sqrt)]
    numbers = make_pipeline(SimpleImputer(copy=False), pick(rng, scalers))
    columns = pick(rng, [["size", "rooms"], ["size", "id"], [2, 3]])
    lasts = [
        LogisticRegression(max_iter=999),
        GaussianNB(),
        DecisionTreeClassifier(max_depth=3, random_state=1),
    ]
    lasts = lasts if has_classes else [Ridge(), DecisionTreeRegressor(max_depth=3, random_state=1)]
    steps = make_column_transformer((pick(rng, coders), ["kind"]), (numbers, columns))
    return make_pipeline(steps, pick(rng, lasts))


def plain_score(learner, frame, folds, metric, is_weighted):
    x, y, w = frame.drop(columns=["y", "w"]), frame.y, frame.w if is_weighted else None
    scores = []
    for train, test in folds.split(x):
        weights = {f"{learner.steps[-1][0]}__sample_weight": w.iloc[train]} if is_weighted else {}
        model = clone(learner).fit(x.iloc[train], y.iloc[train], **weights)
        weights = {"sample_weight": w.iloc[test]} if is_weighted else {}
        scores.append(metrics.get_scorer(metric)(model, x.iloc[test], y.iloc[test], **weights))
    return np.mean(scores)


@pytest.mark.parametrize("seed", range(12))
def test_scores_equal_scikit_learns(seed, tmp_path):
    rng = np.random.default_rng(seed)
    labels = LABELS[seed % len(LABELS)]
    source = frame = table(rng, labels)
    if suffix := pick(rng, FILES):
        source = tmp_path / f"rows.{suffix}"
        getattr(frame, f"to_{suffix}")(source, index=False)
        frame = getattr(pd, f"read_{suffix}")(source)
    learner = pipeline(rng, labels is not None)
    metric = pick(rng, ["accuracy", "neg_log_loss"]) if labels else "neg_mean_absolute_error"
    is_weighted = rng.random() < 0.5
    folds = KFold(3, shuffle=True, random_state=seed)
    weights = {"sample_weight" if is_weighted else "ignore": "w"}
    ours = forecast(source, target="y", learner=learner, metric=metric, split=folds, **weights)
    assert ours.pilot_score == pytest.approx(plain_score(learner, frame, folds, metric, is_weighted))


_rng = np.random.default_rng(0)
X = pd.DataFrame(_rng.uniform(0, 3, (90, 3)), columns=list("abc"))
AMOUNT = (X.a + X.b + _rng.exponential(size=90)).to_numpy()
TARGETS = {"numbers": AMOUNT, "two": 1 * (AMOUNT > 4.2), "three": np.digitize(AMOUNT, [3.2, 4.6])}
GROUPS = _rng.permutation(90) % 12
FOLDS = KFold(2, shuffle=True, random_state=0)
SEEDED = {"random_state": 0}


@pytest.fixture(params=["pandas", "polars"])
def frame(request):
    return X if request.param == "pandas" else pytest.importorskip("polars").from_pandas(X)


def ours(learner, x, y, metric, split=FOLDS, **options):
    """The held-out score, by the steps of `forecast`, less its learning curve and its intervals."""
    learner = open_learner(learner)
    request = Request(
        train=(x, y), options={"split": split, **options}, metric=metric, demands=learner.demands
    )
    intake = take_in(request)
    fit = learner.fit(intake.train, Settings(metric=intake.metric, with_curve=False))
    held = fit.held_out
    losses = [intake.metric.loss(held.select(held.folds == fold)) for fold in np.unique(held.folds)]
    return intake.metric.score(np.mean(losses))


def theirs(learner, x, y, scorer, split=FOLDS, **options):
    return selection.cross_val_score(
        learner, x, y, scoring=scorer, cv=split, error_score="raise", **options
    ).mean()


def comparable(name, scorer, frame):
    """Each learner and target on which scikit-learn gives a score. Some lack margins, or probabilities."""
    reads_scores = any(word in name for word in ("auc", "average", "top_k", "hinge"))
    classifiers = [LogisticRegression(), GaussianNB(), svm.LinearSVC()] if reads_scores else [GaussianNB()]
    tasks = ["numbers"] if is_for_numbers(name) else ["three"] if "top_k" in name else ["two", "three"]
    for task, learner in product(tasks, [Ridge()] if is_for_numbers(name) else classifiers):
        with suppress(ValueError, AttributeError):
            yield learner, TARGETS[task], theirs(learner, frame, TARGETS[task], scorer)


def is_for_numbers(name):
    return any(word in name for word in ("error", "deviance", "variance", "r2", "pinball", "tweedie"))


# The first has no finite best value, and the others are for lists of labels.
REFUSED = {
    "positive_likelihood_ratio",
    *(name for name in metrics.get_scorer_names() if name.endswith("_samples")),
}
NAMES = sorted(set(metrics.get_scorer_names()) - REFUSED)
NOT_SCORES = ("samples", "consensus", "silhouette", "calinski", "davies", "dcg", "label_ranking", "coverage")
FUNCTIONS = [
    name
    for name in metrics.__all__
    if name.endswith(("_score", "_loss", "_error", "_deviance", "_corrcoef"))
    and not any(word in name for word in NOT_SCORES)
]


def f2(y_true, y_pred):
    return metrics.fbeta_score(y_true, y_pred, beta=2)


def in_turn(names):
    """Each on one kind of frame, which the scorer never sees."""
    return [(name, ("pandas", "polars")[place % 2]) for place, name in enumerate(names)]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "frame"), in_turn(NAMES), indirect=["frame"])
def test_every_named_scorer(name, frame):
    cases = list(comparable(name, name, frame))
    assert cases
    for learner, y, expected in cases:
        assert ours(learner, frame, y, name) == pytest.approx(expected), learner


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "frame"), in_turn(FUNCTIONS), indirect=["frame"])
def test_every_metric_function(name, frame):
    function = f2 if name == "fbeta_score" else getattr(metrics, name)
    second = list(inspect.signature(function).parameters)[1]
    responses = {"y_score": ("decision_function", "predict_proba"), "pred_decision": "decision_function"}
    is_probabilistic = second == "y_proba" or "log_loss" in name
    response = "predict_proba" if is_probabilistic else responses.get(second, "predict")
    cases = list(comparable(name, metrics.make_scorer(function, response_method=response), frame))
    assert cases
    for learner, y, expected in cases:
        assert ours(learner, frame, y, function) == pytest.approx(expected), learner


class LatestGroups:
    """It reads the groups' own values, and trains on some rows twice."""

    def get_n_splits(self, X=None, y=None, groups=None):
        return 2

    def split(self, X, y=None, groups=None):
        for group in (10, 11):
            earlier = np.flatnonzero(groups < group)
            yield np.r_[earlier[::-1], earlier[:20]], np.flatnonzero(groups == group)


SPLITTERS = [
    KFold(3),
    selection.StratifiedKFold(3, shuffle=True, **SEEDED),
    selection.RepeatedKFold(n_splits=2, n_repeats=2, **SEEDED),
    selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, **SEEDED),
    selection.ShuffleSplit(3, **SEEDED),
    selection.StratifiedShuffleSplit(2, **SEEDED),
    selection.GroupKFold(3),
    selection.StratifiedGroupKFold(3),
    selection.GroupShuffleSplit(3, **SEEDED),
    selection.LeaveOneGroupOut(),
    selection.TimeSeriesSplit(3, gap=2, max_train_size=40),
    selection.PredefinedSplit(np.repeat([-1, 0, 1], [40, 10, 40])),
    LatestGroups(),
    3,
]
FOREST = ensemble.RandomForestClassifier(2, **SEEDED)  # whose draws depend on the order of the rows


@pytest.mark.filterwarnings("ignore:The groups parameter")
@pytest.mark.parametrize("split", SPLITTERS, ids=lambda one: type(one).__name__)
def test_every_splitter(split, frame):
    expected = theirs(FOREST, frame, TARGETS["two"], "accuracy", split, groups=GROUPS)
    assert ours(FOREST, frame, TARGETS["two"], "accuracy", split, groups=GROUPS) == pytest.approx(expected)


@pytest.mark.parametrize(
    "split", [selection.LeaveOneOut(), selection.LeavePOut(2), selection.LeavePGroupsOut(2)]
)
def test_splitters_with_many_small_folds(split):
    x, y, groups = X[:8], AMOUNT[:8], {"groups": np.arange(8) // 2} if "Groups" in repr(split) else {}
    found = forecast(x, y, learner=Ridge(), metric="neg_max_error", split=split, **groups).pilot_score
    assert found == pytest.approx(theirs(Ridge(), x, y, "neg_max_error", split, **groups))


LINEAR, TREE = LogisticRegression(), DecisionTreeClassifier(max_depth=2, **SEEDED)
MEMBERS = [("linear", LINEAR), ("tree", TREE)]
REGRESSORS = [("ridge", Ridge()), ("tree", DecisionTreeRegressor(max_depth=2, **SEEDED))]
META_ESTIMATORS = [
    ("two", selection.GridSearchCV(LINEAR, {"C": [0.01, 1]}, cv=2)),
    ("three", selection.RandomizedSearchCV(LINEAR, {"C": [0.01, 1, 9]}, n_iter=2, cv=2, **SEEDED)),
    ("two", selection.FixedThresholdClassifier(LINEAR, threshold=0.2)),
    ("two", selection.TunedThresholdClassifierCV(LINEAR, cv=2, thresholds=5, **SEEDED)),
    ("two", calibration.CalibratedClassifierCV(svm.LinearSVC(), cv=2)),
    ("three", ensemble.VotingClassifier(MEMBERS)),
    ("three", ensemble.StackingClassifier(MEMBERS, cv=2)),
    ("two", ensemble.BaggingClassifier(TREE, 2, **SEEDED)),
    ("three", ensemble.AdaBoostClassifier(TREE, n_estimators=2, **SEEDED)),
    ("three", multiclass.OneVsRestClassifier(LINEAR)),
    ("three", multiclass.OneVsOneClassifier(LINEAR)),
    ("three", multiclass.OutputCodeClassifier(LINEAR, **SEEDED)),
    ("two", feature_selection.RFE(LINEAR, n_features_to_select=2)),
    ("two", feature_selection.RFECV(LINEAR, cv=2)),
    ("two", semi_supervised.SelfTrainingClassifier(LINEAR)),
    ("numbers", compose.TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp)),
    ("numbers", ensemble.VotingRegressor(REGRESSORS)),
    ("numbers", ensemble.StackingRegressor(REGRESSORS, cv=2)),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("task", "learner"), META_ESTIMATORS, ids=lambda one: type(one).__name__)
def test_every_meta_estimator(task, learner, frame):
    y = TARGETS[task]
    for metric in ["r2"] if task == "numbers" else ["balanced_accuracy", "average_precision"]:
        try:
            expected = theirs(learner, frame, y, metric)
        except AttributeError:  # it gives no scores
            with pytest.raises(InputError, match="a score for each class"):
                ours(learner, frame, y, metric)
        else:
            assert ours(learner, frame, y, metric) == pytest.approx(expected)
