"""Random Pipelines on random frames and files get plain scikit-learn's scores on the same folds."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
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

from gengap import forecast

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
