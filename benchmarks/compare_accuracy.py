"""Score `compare` against retraining, from pilots of 250 rows at a budget of 4,000.

    python benchmarks/compare_accuracy.py TASKS

TASKS comes from learner_tasks.py. On each data set it compares ridge layers on three feature sets
(the columns, half of them, and random ReLU features of them), and the data set's own learners.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from learner_pilots import draw
from learner_tasks import TASKS, estimator, load
from ridge_pilots import refit

import gengap
from gengap.metrics.table import METRICS

PILOT, BUDGET = 250, 4000
CLOSE = 0.1  # a true excess below this makes a close call


def record(records, result, losses):
    best, *others = result.ranking
    for other in others:
        excess = losses[other.name] / losses[best.name] - 1
        covered = other.excess_low <= excess <= other.excess_high
        records.append((abs(np.log1p(excess)), excess > 0, covered, other.clearly_worse))


def feature_sets(x):
    rng = np.random.default_rng(0)
    x = (x - x.mean(0)) / np.sqrt(x.var(0).sum())
    lifted = np.maximum(x @ rng.normal(size=(x.shape[1], 256)) + rng.normal(0, 0.5, 256), 0)
    return {"columns": x, "half": x[:, ::2], "lifted": lifted}


def score_sets(sets, y, pilots, records):
    losses = {name: refit(x, y, BUDGET)[0] for name, x in sets.items()}
    task = "classification" if y.dtype.kind == "i" else "regression"
    for number in range(pilots):
        rows = draw(y, PILOT, number)
        pilot = {name: x[rows] for name, x in sets.items()}
        record(records, gengap.compare(pilot, y[rows], budget=BUDGET, task=task), losses)


def score_learners(folder, name, pilots, records):
    x, y = load(folder, name)
    names = TASKS[name][1].split()
    truths = {
        one: json.loads((folder / f"{name}.{one}.truth.json").read_text())[str(BUDGET)] for one in names
    }
    metrics = [metric for metric in METRICS if all(metric in known for known in truths.values())]
    learners = {one: one if one == "logistic" else estimator(one, y) for one in names}
    for number in range(pilots):
        rows = draw(y, PILOT, 100 + number)
        metric = metrics[(len(records) + number) % len(metrics)]
        result = gengap.compare(x[rows], y[rows], learners=learners, metric=metric, budget=BUDGET)
        record(records, result, {one: known[metric] for one, known in truths.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", type=Path)
    args = parser.parse_args()
    found = defaultdict(list)
    for name in TASKS:
        x, y = load(args.tasks, name)
        score_sets(feature_sets(x.astype(float)), y, 8, found["Feature sets"])
        score_learners(args.tasks, name, 2, found["Learners"])
    print(f"{'':28}{'Pairs':>6}{'Right':>7}{'Covered':>9}{'Too close':>11}{'Clear but wrong':>17}")
    for kind, records in found.items():
        apart, right, covered, clear = np.array(records).T
        for title, kept in [("close", apart < CLOSE), ("others", apart >= CLOSE)]:
            if kept.any():
                shares = [values[kept].mean() for values in (right, covered, 1 - clear, clear * (1 - right))]
                print(
                    f"{f'{kind}, {title}':28}{kept.sum():6}"
                    + "{:7.0%}{:9.0%}{:11.0%}{:17.1%}".format(*shares)
                )


if __name__ == "__main__":
    main()
