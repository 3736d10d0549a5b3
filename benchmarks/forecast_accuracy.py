"""Score the forecast against refitting on more rows, beside a power law through the pilot's own curve.

    python benchmarks/forecast_accuracy.py TASKS/held-out [--pilots 40]

The folder comes from ridge_tasks.py. Refitted errors are kept beside each task.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import curve_fit

import gengap
from gengap.theory.holdout import RowBlock
from gengap.theory.ridge import RidgeSystem

PILOTS, FACTORS, UNLABELLED, TEST_ROWS = (250, 1000), (4, 16), 4000, 12_000


def one_hot(y):
    return np.eye(y.max() + 1)[y] if y.dtype.kind == "i" else y[:, None]


def refit(x, y, size):
    """Held-out squared error and accuracy at each of some ridges, averaged over training sets."""
    rng, targets, scores = np.random.default_rng(size), one_hot(y), []
    ridges = x.var(0).sum() * np.logspace(-4, 2.5, 20)
    for _ in range(int(np.clip(16_000 // size, 2, 12) if x.shape[1] < 2000 else 2)):
        train, test = np.split(rng.permutation(len(x))[: size + TEST_ROWS], [size])
        system = RidgeSystem.from_rows(x[train], targets[train])
        weights = np.hstack([system.weights(ridge) for ridge in ridges])
        guess = ((x[test] - system.feature_mean) @ weights).reshape(
            len(test), len(ridges), -1
        ) + system.target_mean
        scores.append(
            [((guess - targets[test, None]) ** 2).sum(2).mean(0), (guess.argmax(2) == y[test, None]).mean(0)]
        )
    return [ridges.tolist(), *np.mean(scores, 0).tolist()]


def truth(path, x, y, size):
    store = path.with_suffix(f".{size}.json")
    if not store.exists():
        store.write_text(json.dumps(refit(x, y, size)))
    return np.array(json.loads(store.read_text()))


def power_law(x, y):
    """Squared error and error rate at FACTORS: floor + scale·size^-power through leave-one-out values."""
    targets, splits, curve = one_hot(y), np.array([16, 8, 4, 2, 1]), []
    for count in splits:
        values = []
        for part in np.array_split(np.arange(len(x)), count):
            system = RidgeSystem.from_rows(x[part], targets[part])
            held = RowBlock(system, slice(None), x[part], targets[part]).held_out(
                system.shrinkage(system.ridge_grid())
            )
            best = held[:, (held**2).sum((0, 2)).argmin()]
            values.append([(best**2).sum(1).mean(), ((targets[part] - best).argmax(1) != y[part]).mean()])
        curve.append(np.mean(values, 0))

    def law(size, floor, scale, power):
        return np.log(floor + scale * size**-power)

    def extend(values):
        fitted = curve_fit(
            law, 1 / splits, np.log(values / values[-1]), [0.5] * 3, bounds=(0, [2, 9, 2]), max_nfev=5000
        )
        return values[-1] * np.exp(law(np.array(FACTORS, float), *fitted[0]))

    return [extend(values) for values in np.transpose(curve)]


def score_task(path, x, y, pilots):
    """{figure: one value for each (pilot size, factor)}."""
    figures, classes = defaultdict(list), y.dtype.kind == "i"
    task = "classification" if classes else "regression"
    for rows in PILOTS:
        sizes = [rows * factor for factor in FACTORS if rows * factor <= 0.75 * len(x)]
        truths, trials = [truth(path, x, y, size) for size in sizes], defaultdict(list)
        error = np.array([t[1].min() for t in truths])
        accuracy = np.array([t[2, t[1].argmin()] for t in truths])
        for seed in range(pilots):
            order = np.random.default_rng([7, rows, seed]).permutation(len(x))
            pilot, extra = order[:rows], order[rows : rows + UNLABELLED]
            result = gengap.forecast(x[pilot], y[pilot], sizes=sizes, task=task)
            helped = gengap.forecast(x[pilot], y[pilot], sizes=sizes, task=task, unlabelled=x[extra])
            law_error, law_rate = (values[: len(sizes)] for values in power_law(x[pilot], y[pilot]))
            for name, guess in [
                ("gengap", result.test_error),
                ("power law", law_error),
                ("with unlabelled", helped.test_error),
            ]:
                trials[name].append(abs(guess / error - 1))
            trials["coverage"].append((result.low <= error) & (error <= result.high))
            trials["half-width"].append((result.high - result.low) / 2 / error)
            paid = [
                np.interp(np.log(ridge), np.log(t[0]), t[1])
                for ridge, t in zip(result.ridge, truths, strict=True)
            ]
            trials["ridge regret"].append(paid / error - 1)
            if classes:
                trials["accuracy"].append(abs(result.accuracy - accuracy))
                trials["accuracy, power law"].append(abs(1 - law_rate - accuracy))
                trials["accuracy coverage"].append(
                    (result.accuracy_low <= accuracy) & (accuracy <= result.accuracy_high)
                )
        for name, values in trials.items():
            figures[name] += list((np.mean if "coverage" in name else np.median)(values, axis=0))
    return figures


def load(path):
    with np.load(path) as arrays:
        return arrays["X"].astype(float), arrays["y"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--pilots", type=int, default=40)
    args = parser.parse_args()

    def show(name, figures):
        print(
            f"{name}:",
            ", ".join(f"{key} {np.mean(values):.1%}" for key, values in figures.items()),
            flush=True,
        )

    for folder in args.folders:
        overall = defaultdict(list)
        for path in sorted(folder.glob("*.npz")):
            show(path.stem, figures := score_task(path, *load(path), args.pilots))
            for name, values in figures.items():
                overall[name] += values
        show(folder.name, overall)
        print(f"ratio to the power law: {np.mean(overall['gengap']) / np.mean(overall['power law']):.2f}")


if __name__ == "__main__":
    main()
