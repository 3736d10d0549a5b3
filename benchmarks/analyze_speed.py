"""Speed of the analysis on real features, beside scikit-learn and a bare matrix product.

    python benchmarks/analyze_speed.py FEATURES.npz [ridge] [logistic] [moments]

The file holds X and y: at least 20,000 rows of a backbone's features, and their classes.
"""

import sys
import warnings
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.model_selection import learning_curve
from timing import seconds, side_by_side

import gengap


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
    peer = LogisticRegressionCV(Cs=np.logspace(-4, 2, 7), cv=5, max_iter=1000)  # 100 steps stop short
    show("analyze, logistic", ours, "LogisticRegressionCV", seconds(partial(peer.fit, x, y)))


def moments(x, y):
    hot = np.eye(y.max() + 1)[y]
    for job, moved in [("moments", x), ("moments, offset by 1e8", x + 1e8)]:
        ours, bare = side_by_side(lambda: gengap.Moments.from_data(moved, hot), lambda: x.T @ x, 15)  # noqa: B023
        show(job, ours, "X.T @ X", bare)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    data = np.load(sys.argv[1])
    for name in sys.argv[2:] or ["ridge", "logistic", "moments"]:
        globals()[name](data["X"][:20_000].astype(np.float64), data["y"][:20_000].astype(int))
