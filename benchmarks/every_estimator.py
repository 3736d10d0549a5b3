"""Every classifier and regressor of scikit-learn, and three boosters, through gengap and through
`cross_val_score` on the same folds. Prints each one whose scores are not equal.

    python benchmarks/every_estimator.py
"""

import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils import all_estimators

import gengap
from gengap.errors import first_line

ROWS = 90
FOLDS = KFold(3, shuffle=True, random_state=0)
QUICK = {"n_estimators": 5, "random_state": 0}
FEW_STEPS = ("HistGradient", "MLP")


def _made(kind: type, inner: Any) -> Any:
    """With what it must be given, and few trees or steps."""
    names = kind._get_param_names()  # type: ignore[attr-defined]
    settings = {name: value for name, value in QUICK.items() if name in names}
    settings |= {"max_iter": 5} if kind.__name__.startswith(FEW_STEPS) else {}
    settings |= {"estimators": [("inner", inner)]} if "estimators" in names else {}
    settings |= {"estimator": inner} if kind.__name__.startswith("SelfTraining") else {}
    try:
        return kind(**settings)
    except TypeError:
        return kind(inner, **settings)


def estimators(task: str) -> Iterator[Any]:
    inner = LogisticRegression() if task == "classifier" else Ridge()
    for _, kind in all_estimators(task):
        yield _made(kind, inner)
    name = task.capitalize()
    yield getattr(lightgbm, f"LGBM{name}")(n_estimators=5, min_child_samples=5, n_jobs=1, verbose=-1)
    yield getattr(xgboost, f"XGB{name}")(n_estimators=5, n_jobs=1)
    yield getattr(catboost, f"CatBoost{name}")(iterations=5, verbose=0, allow_writing_files=False)


def verdict(estimator: Any, x: pd.DataFrame, y: pd.Series, metric: str) -> tuple[str, str]:
    try:
        theirs = cross_val_score(estimator, x, y, cv=FOLDS, scoring=metric, error_score="raise").mean()
    except Exception:
        theirs = np.nan
    try:
        ours = gengap.forecast(x, y, learner=estimator, metric=metric, split=FOLDS).pilot_score
    except gengap.InputError as error:
        return "both refuse" if np.isnan(theirs) else "only gengap refuses", first_line(error)
    if np.isnan(theirs):
        return "only scikit-learn refuses", f"{ours:.6g}"
    return "equal" if np.isclose(ours, theirs) else "unequal", f"{ours:.6g} against {theirs:.6g}"


def main() -> None:
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(0, 3, (ROWS, 3)), columns=list("abc"))
    amount = x.a + x.b + rng.exponential(size=ROWS)
    is_large = (amount > amount.median()) * 1
    cases = [
        ("classifier", is_large, "accuracy"),
        ("classifier", is_large, "roc_auc"),
        ("regressor", amount, "neg_mean_squared_error"),
    ]
    for task, y, metric in cases:
        counts: Counter[str] = Counter()
        for estimator in estimators(task):
            kind, detail = verdict(estimator, x, y, metric)
            counts[kind] += 1
            if kind != "equal":
                print(f"{type(estimator).__name__}, {metric}: {kind}: {detail}", flush=True)
        print(metric, dict(counts), flush=True)


if __name__ == "__main__":
    main()
