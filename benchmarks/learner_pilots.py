"""Measure the learning curves of pilots drawn from the tasks of learner_tasks.py, as `forecast` does.

    python benchmarks/learner_pilots.py TASKS [--workers 2]

Each pilot becomes TASKS/pilots/NAME.LEARNER.ROWS.NUMBER.json, with every metric. Finished ones are kept.
Those of the held-out tasks also get the curve that scikit-learn's `learning_curve` would give.
"""

import argparse
import json
import warnings
import zlib
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from learner_tasks import HELD_OUT, TASKS, estimator, load, losses, tuned_logistic
from sklearn.base import clone
from sklearn.model_selection import check_cv, train_test_split

from gengap.forecasting.repeats import repeats_of
from gengap.intake import Request, take_in
from gengap.learners.base import Settings
from gengap.learners.choice import open_learner
from gengap.metrics.table import METRICS
from gengap.runner.pool import Pool

PILOTS = {100: 1, 250: 2, 1000: 2}  # how many there are of each size
HELD_OUT_PILOTS = {250: 2, 1000: 2}
CALIBRATION_REPEATS = 1  # more pilots teach the prior more than more repeats of each would
FEWEST_IN_CLASS = 3


def draw(y, rows, seed):
    """A pilot of two classes has a few of each."""
    rng = np.random.default_rng(seed)
    while True:
        chosen = rng.choice(len(y), rows, replace=False)
        if y.dtype.kind == "f" or np.sort(np.bincount(y[chosen], minlength=2))[-2] >= FEWEST_IN_CLASS:
            return chosen


def plain_curve(x, y, learner):
    """Five folds at four sizes, as (size, each metric's mean loss). A fold that lacks a class is left out."""
    if learner == "logistic":
        seen, unseen, seen_y, unseen_y = train_test_split(x, y, random_state=0)
        known = np.isin(unseen_y, seen_y)
        model = tuned_logistic(seen, seen_y, unseen[known], unseen_y[known])
    else:
        model = estimator(learner, y)
    rng = np.random.default_rng(0)
    folds = check_cv(5, y, classifier=y.dtype.kind == "i").split(x, y)
    folds = [(rng.permutation(train), test) for train, test in folds]
    for share in (0.25, 0.4, 0.63, 1):
        size = int(share * len(folds[0][0]))
        found = []
        for train, test in folds:
            train = train[:size]
            if y.dtype.kind == "f" or len(set(y[train])) == len(set(y[test])) == y.max() + 1:
                found.append(losses(clone(model).fit(x[train], y[train]), x[test], y[test]))
        if found:
            yield size, {metric: float(np.mean([one[metric] for one in found])) for metric in found[0]}


def measure(folder, job):
    warnings.simplefilter("ignore")
    name, learner_name, rows, _ = job
    x, y = load(folder, name)
    chosen = draw(y, rows, zlib.crc32(repr(job).encode()))
    x, y = x[chosen], y[chosen]
    classes = y.dtype.kind == "i"
    learner = open_learner(learner_name if learner_name == "logistic" else estimator(learner_name, y))
    task = "classification" if classes else "regression"
    request = Request(train=(x, y), task=task, demands=learner.demands, options={"split": "random"})
    samples = replace(take_in(request).train, copies=None)  # the rows were drawn independently
    lead = METRICS["accuracy" if classes else "absolute_error"]
    fit = learner.fit(samples, Settings(metric=lead, with_ranks=classes))
    fits = [fit, *islice(repeats_of(fit), None if name in HELD_OUT else CALIBRATION_REPEATS)]
    plain = list(plain_curve(x, y, learner_name)) if name in HELD_OUT else []
    truth = json.loads((folder / f"{name}.{learner_name}.truth.json").read_text())
    found = {}
    for metric_name in next(iter(truth.values())):
        metric = METRICS[metric_name]
        if classes and metric.one_sided and samples.targets.outputs == 2:
            metric = replace(metric, positive=1)
        found[metric_name] = {
            "points": [one.points(metric) for one in fits],
            "baseline": metric.baseline(samples.targets.values),
            "crowding": fit.validation.crowding,
            "plain curve": [(size, means[metric_name]) for size, means in plain],
        }
    path(folder, job).write_text(json.dumps(found))


def path(folder, job):
    return folder / "pilots" / f"{'.'.join(map(str, job))}.json"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    (args.tasks / "pilots").mkdir(exist_ok=True)
    jobs = [
        (name, learner, rows, number)
        for name, (_, learners) in TASKS.items()
        for learner in learners.split()
        for rows, count in (HELD_OUT_PILOTS if name in HELD_OUT else PILOTS).items()
        for number in range(count)
    ]
    with Pool(args.workers) as pool:
        waiting = [job for job in jobs if not path(args.tasks, job).exists()]
        print(len(list(pool.map(partial(measure, args.tasks), waiting))), "pilots measured")


if __name__ == "__main__":
    main()
