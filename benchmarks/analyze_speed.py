"""Speed of the analysis on real features, beside scikit-learn and a bare matrix product.

    python benchmarks/analyze_speed.py FEATURES.npz [ridge] [logistic] [refits] [moments]

The file holds X and y: at least 20,000 rows of a backbone's features, and their classes.
"""

import sys
import warnings
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeCV
from sklearn.metrics import accuracy_score
from sklearn.model_selection import learning_curve
from timing import seconds, side_by_side

import gengap
from gengap.learners.own import estimator


def show(job, ours, peer, theirs):
    print(f"{job}: {ours:.2f} s, {peer} {theirs:.2f} s: {theirs / ours:.2f} times as fast", flush=True)


def ridge(x, y):
    peer = RidgeCV(np.logspace(-3, 5, 17))
    sizes = np.geomspace(250, 16_000, 8).round().astype(int)
    hot = np.eye(y.max() + 1)[y]
    theirs = seconds(lambda: learning_curve(peer, x, hot, train_sizes=sizes, cv=5), 2)
    show(
        "analyze",
        seconds(lambda: gengap.analyze((x, y), learner="ridge"), 5),
        "learning_curve(RidgeCV)",
        theirs,
    )
    pilot = seconds(lambda: gengap.forecast(x[:1000], y[:1000], learner="ridge"), 3)
    print(f"forecast from 1,000 rows: {pilot:.2f} s")


def logistic(x, y):
    x, y = x[:5000], y[:5000]
    ours = seconds(lambda: gengap.analyze((x, y), learner="logistic"), 3)
    for steps in (100, 1000):  # its default, which stops short of the optimum; and enough
        peer = LogisticRegressionCV(Cs=np.logspace(-4, 2, 7), cv=5, max_iter=steps)
        show(
            "analyze, logistic",
            ours,
            f"LogisticRegressionCV(max_iter={steps})",
            seconds(partial(peer.fit, x, y)),
        )


def _both_scores(model, x, y):
    """What gengap takes of each refit: its accuracy, and the error of its probabilities."""
    model.predict_proba(x)
    return accuracy_score(y, model.predict(x))


def _count_refits(x, y, learner):
    """The rows that each of a forecast's refits trains on."""
    sizes = []
    train = estimator.EstimatorTrainer.train
    estimator.EstimatorTrainer.train = lambda self, rows: sizes.append(len(rows)) or train(self, rows)
    gengap.forecast(x, y, learner=learner)
    estimator.EstimatorTrainer.train = train
    return np.array(sizes)


def refits(x, y):
    """The peer's time for each size is its mean over five folds, and is weighted by gengap's refits of it."""
    learners = RandomForestClassifier(50, random_state=0), LogisticRegression(C=0.05, max_iter=60)
    for rows in (1000, 5000):
        for learner in learners:
            pilot = x[:rows], y[:rows]
            sizes = _count_refits(*pilot, learner)
            ours = seconds(lambda: gengap.forecast(*pilot, learner=learner), 2)  # noqa: B023
            folds = 10 if rows <= 2000 else 5
            theirs = 0.0
            for size, count in zip(*np.unique(sizes, return_counts=True), strict=True):
                work = {"train_sizes": [size], "cv": folds, "scoring": _both_scores, "shuffle": True}
                theirs += count / folds * seconds(lambda: learning_curve(clone(learner), *pilot, **work))  # noqa: B023
            job = f"forecast, {type(learner).__name__}, {rows:,} rows, {len(sizes)} refits"
            show(job, ours, "learning_curve", theirs)


def moments(x, y):
    hot = np.eye(y.max() + 1)[y]
    for job, moved in [("moments", x), ("moments, offset by 1e8", x + 1e8)]:
        ours, bare = side_by_side(lambda: gengap.Moments.from_data(moved, hot), lambda: x.T @ x, 15)  # noqa: B023
        show(job, ours, "X.T @ X", bare)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    data = np.load(sys.argv[1])
    for name in sys.argv[2:] or ["ridge", "logistic", "refits", "moments"]:
        globals()[name](data["X"][:20_000].astype(np.float64), data["y"][:20_000].astype(int))
