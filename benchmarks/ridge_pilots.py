"""Measure ridge's pilots, and what refitting on more rows gives, on the data sets of learner_tasks.py.

    python benchmarks/ridge_pilots.py TASKS [--pilots 4]

A table counts twice: as it is, and lifted to random ReLU features, of which a pilot sees only a part. Each
task becomes TASKS/ridge/NAME.FORM.pickle, for calibrate_curves.py. Finished ones are kept.
"""

import argparse
import pickle
import warnings
import zlib
from pathlib import Path

import numpy as np
from learner_pilots import PILOT_ROWS, draw
from learner_tasks import HELD_OUT, TASKS, common, letters, load
from public_data import fortunes, glosses, shuffled
from scipy.optimize import curve_fit
from sklearn.feature_extraction.text import TfidfVectorizer

import gengap
from gengap.theory.holdout import RowBlock
from gengap.theory.ridge import RidgeSystem

FACTORS = (1, 4, 16)
TEST_ROWS = 4000
LIFTED = 256
WORDS = 1000


def lift(x):
    rng = np.random.default_rng(1)
    x = (x - x.mean(0)) / np.sqrt(x.var(0).sum())
    return np.maximum(x @ rng.normal(size=(x.shape[1], LIFTED)) + rng.normal(0, 0.5, LIFTED), 0)


def word_counts(pairs, rows=8000):
    texts, labels = zip(*(pairs[i] for i in shuffled(len(pairs))[:rows]), strict=True)
    return common((TfidfVectorizer(max_features=WORDS).fit_transform(texts).toarray(), np.array(labels)))


def gaussian(power, alignment, noise, features=400):
    """Features whose variances fall as a power of their rank, and a linear target."""
    rng = np.random.default_rng(0)
    variances = np.arange(1.0, features + 1) ** -power
    x = rng.normal(size=(24_000, features)) * np.sqrt(variances)
    signal = x @ variances**alignment
    return x, signal / signal.std() + noise * rng.normal(size=len(x))


def clouds(classes, features, spread):
    """Many classes, each a Gaussian cloud, which the public tables lack."""
    rng = np.random.default_rng(classes)
    y = rng.integers(classes, size=22_000)
    return spread * rng.normal(size=(classes, features))[y] + rng.normal(size=(len(y), features)), y


def tasks(folder):
    """Each task's name and form, and how to build it."""
    for name in (name for name in TASKS if name not in HELD_OUT):
        yield name, "plain", lambda name=name: load(folder, name)
        yield name, "lifted", lambda name=name: (lift(load(folder, name)[0]), load(folder, name)[1])
    yield "nouns", "words", lambda: word_counts(glosses("noun"))
    yield "verbs", "words", lambda: word_counts(glosses("verb"))
    yield "sayings", "words", lambda: word_counts(fortunes())
    yield "letters", "many", lambda: letters("ABCDEFGHJKLMNPQRSTUVWXYZabdefghmnqrt23456789", 8, 0.1)
    for number, made in enumerate(
        [(0.5, 0, 0.5), (1, 0.2, 0.3), (1.5, -0.2, 0.3), (0, 0, 0.7, 60), (1, 0, 1, 8)]
    ):
        yield f"simulated{number}", "gaussian", lambda made=made: gaussian(*made)
    for made in [(12, 60, 0.35), (25, 20, 0.9), (30, 80, 0.4), (45, 30, 0.8), (70, 64, 0.45), (90, 48, 0.7)]:
        yield f"clouds{made[0]}", "gaussian", lambda made=made: clouds(*made)


def one_hot(y):
    return np.eye(y.max() + 1)[y] if y.dtype.kind == "i" else y[:, None]


def refit(x, y, size):
    """The squared error and the error rate on other rows at the best ridge, averaged over training sets."""
    rng, targets, scores = np.random.default_rng(size), one_hot(y), []
    ridges = x.var(0).sum() * np.logspace(-4, 2.5, 14)
    for _ in range(int(np.clip(6000 // size, 1, 8))):
        train, test = np.split(rng.permutation(len(x))[: size + TEST_ROWS], [size])
        system = RidgeSystem.from_rows(x[train], targets[train])
        weights = np.hstack([system.weights(ridge) for ridge in ridges])
        guess = ((x[test] - system.feature_mean) @ weights).reshape(len(test), len(ridges), -1)
        guess += system.target_mean
        errors = ((guess - targets[test, None]) ** 2).sum(2).mean(0)
        scores.append([errors, (guess.argmax(2) != y[test, None]).mean(0)])
    means = np.mean(scores, 0)
    return means[:, means[0].argmin()]


def power_law(x, y):
    """Squared error and error rate at FACTORS: floor + scale·size^-power through leave-one-out values."""
    targets, splits, curve = one_hot(y), np.array([16, 8, 4, 2, 1]), []
    for count in splits:
        values = []
        for part in np.array_split(np.arange(len(x)), count):
            system = RidgeSystem.from_rows(x[part], targets[part])
            block = RowBlock(system, slice(None), x[part], targets[part])
            held = block.held_out(system.shrinkage(system.ridge_grid()))
            best = held[:, (held**2).sum((0, 2)).argmin()]
            values.append([(best**2).sum(1).mean(), ((targets[part] - best).argmax(1) != y[part]).mean()])
        curve.append(np.maximum(np.mean(values, 0), 1e-6))

    def law(size, floor, scale, power):
        return np.log(floor + scale * size**-power)

    def extend(values):
        logs = np.log(values / values[-1])
        fitted, _ = curve_fit(law, 1 / splits, logs, [0.5] * 3, bounds=(0, [2, 9, 2]), max_nfev=5000)
        return values[-1] * np.exp(law(np.array(FACTORS, float), *fitted))

    return [extend(values) for values in np.transpose(curve)[: 1 + (y.dtype.kind == "i")]]


def measure(x, y, pilots, seed):
    """One record for each pilot and metric."""
    task = "classification" if y.dtype.kind == "i" else "regression"
    truths = {}
    for rows in PILOT_ROWS:
        sizes = [rows * factor for factor in FACTORS if rows * factor <= 0.75 * len(x)]
        truths |= {size: refit(x, y, size) for size in sizes if size not in truths}
        for number in range(pilots if rows < max(PILOT_ROWS) else pilots // 2):
            chosen = draw(y, rows, seed + number)
            curves = gengap.forecast(x[chosen], y[chosen], task=task, learner="ridge", split="random")._curves
            true = np.transpose([truths[size] for size in sizes])
            laws = power_law(x[chosen], y[chosen])
            for metric, curve, truth, law in zip(
                ["squared_error", "error_rate"], [curves.errors, curves.rates], true, laws, strict=False
            ):
                yield metric, rows, curve.seen, np.array(sizes, float), truth, law[: len(sizes)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--pilots", type=int, default=4)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    (args.tasks / "ridge").mkdir(exist_ok=True)
    for name, form, build in tasks(args.tasks):
        path = args.tasks / "ridge" / f"{name}.{form}.pickle"
        if not path.exists():
            x, y = build()
            records = list(measure(x.astype(float), y, args.pilots, zlib.crc32(path.name.encode())))
            path.write_bytes(pickle.dumps(records))
            print(name, form, flush=True)


if __name__ == "__main__":
    main()
