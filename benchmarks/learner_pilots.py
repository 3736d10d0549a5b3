"""Measure the learning curves of pilots drawn from the tasks of learner_tasks.py, as `forecast` does.

    python benchmarks/learner_pilots.py TASKS [--pilots 1] [--workers 2]

Each pilot becomes TASKS/pilots/NAME.LEARNER.ROWS.NUMBER.json, with every metric. Finished ones are kept.
"""

import argparse
import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from learner_tasks import TASKS, estimator, load

from gengap.intake import Request, take_in
from gengap.learners.base import Settings
from gengap.learners.choice import open_learner
from gengap.metrics.table import METRICS
from gengap.runner.pool import Pool

PILOT_ROWS = (100, 250, 1000)
FEWEST_IN_CLASS = 3


def draw(y, rows, number):
    """The same rows for every learner. A pilot of two classes has a few of each."""
    rng = np.random.default_rng([rows, number])
    while True:
        chosen = rng.choice(len(y), rows, replace=False)
        if y.dtype.kind == "f" or np.sort(np.bincount(y[chosen], minlength=2))[-2] >= FEWEST_IN_CLASS:
            return chosen


def measure(folder, job):
    name, learner_name, rows, number = job
    x, y = load(folder, name)
    chosen = draw(y, rows, number)
    classes = y.dtype.kind == "i"
    learner = open_learner(learner_name if learner_name == "logistic" else estimator(learner_name, y))
    task = "classification" if classes else "regression"
    request = Request(
        train=(x[chosen], y[chosen]), task=task, demands=learner.demands, options={"split": "random"}
    )
    samples = replace(take_in(request).train, copies=None)  # the rows were drawn independently
    fit = learner.fit(samples, Settings(metric=METRICS["roc_auc" if classes else "absolute_error"]))
    truth = json.loads((folder / f"{name}.{learner_name}.truth.json").read_text())
    found = {}
    for metric_name in next(iter(truth.values())):
        metric = METRICS[metric_name]
        if classes and metric.one_sided and samples.targets.outputs == 2:
            metric = replace(metric, positive=1)
        found[metric_name] = {
            "points": fit.points(metric),
            "baseline": metric.baseline(samples.targets.values),
            "crowding": fit.validation.crowding,
        }
    path(folder, job).write_text(json.dumps(found))


def path(folder, job):
    return folder / "pilots" / f"{'.'.join(map(str, job))}.json"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--pilots", type=int, default=1)
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    (args.tasks / "pilots").mkdir(exist_ok=True)
    jobs = [
        (name, learner, rows, number)
        for number in range(args.pilots)
        for name, (_, learners) in TASKS.items()
        for learner in learners.split()
        for rows in PILOT_ROWS
    ]
    with Pool(args.workers) as pool:
        waiting = [job for job in jobs if not path(args.tasks, job).exists()]
        print(len(list(pool.map(partial(measure, args.tasks), waiting))), "pilots measured")


if __name__ == "__main__":
    main()
