"""How often each 90% interval covers the truth, for ridge and logistic on awkward kinds of simulated data.

    python benchmarks/interval_coverage.py [--draws 100] [--calibration] [KIND ...]

The constants of the intervals were set on the kinds of `--calibration`, and never on the others.
"This fit" is the held-out interval against the same fit's loss on 20,000 new rows; the interval for this
fit's gap is the same one, shifted. A forecast is set against the mean loss of fits on 4 and 16 times the
rows. The loss is the squared error, or 1 less the accuracy; with rare positives, 1 less the AUC. The last
column has each warning that came in at least 2% of the draws.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

import gengap
from gengap.gap.advice import ranking
from gengap.intake import Request, take_in
from gengap.learners.base import Settings
from gengap.learners.choice import open_learner
from gengap.runner.pool import Pool

NEW_ROWS, FACTORS = 20_000, np.array([4, 16])


def labelled(x, logits, rng):
    return x, (rng.random(len(x)) < special.expit(logits)).astype(int), None


def plain(rows, rng, features=10, strength=3.0, offset=0.0):
    x = rng.normal(size=(rows, features))
    return labelled(x, strength * x.sum(1) / np.sqrt(features) + offset, rng)


def decaying(rows, rng, features=1000):
    x = rng.normal(size=(rows, features)) / np.arange(1, features + 1) ** 0.5
    return labelled(x, 1.5 * x.sum(1), rng)


def many_classes(rows, rng):
    y = rng.integers(100, size=rows)
    return np.random.default_rng(0).normal(size=(100, 48))[y] * 0.6 + rng.normal(size=(rows, 48)), y, None


def noisy(rows, rng):
    x, y, _ = plain(rows, rng, strength=8)
    return x, np.where(rng.random(rows) < 0.2, 1 - y, y), None


def grouped(rows, rng, declared=True):
    own = np.arange(rows) // 5
    x = rng.normal(size=(own[-1] + 1, 20))[own] + 0.3 * rng.normal(size=(rows, 20))
    x, y, _ = labelled(x, 0.7 * x.sum(1) + 2 * rng.normal(size=own[-1] + 1)[own], rng)
    return x, y, own if declared else None


def one_hot(rows, rng):
    shares = 1 / np.arange(1, 21)
    x = np.eye(20)[rng.choice(20, (rows, 4), p=shares / shares.sum())].reshape(rows, -1)
    return labelled(x, x @ np.random.default_rng(0).normal(0, 1.3, 80), rng)


def discrete(rows, rng):
    ill = rng.random(rows) < 0.35
    high = rng.integers(1, 8, (rows, 9)) * (rng.random((rows, 9)) < 0.5)
    low = rng.integers(1, 4, (rows, 9)) * (rng.random((rows, 9)) < 0.12)
    return np.where(ill[:, None], high, low) * 1.0, ill * 1, None


def mixed_units(rows, rng):
    x, y, _ = plain(rows, rng)
    return x * np.geomspace(1e-2, 1e4, 10), y, None


def sparse_text(rows, rng, words=1500):
    """Twelve words a text, by Zipf's law. Only a tenth of the words lean to a class."""
    fixed = np.random.default_rng(0)
    leanings = fixed.normal(0, 1.5, words) * (fixed.random(words) < 0.1)
    y, x = rng.integers(2, size=rows), np.zeros((rows, words), np.float32)
    for label in (0, 1):
        shares = np.exp(leanings * (label - 0.5)) / np.arange(5, words + 5)
        own = np.flatnonzero(y == label)
        x[own[:, None], rng.choice(words, (len(own), 12), p=shares / shares.sum())] = 1
    return x, y, None


def drifting(rows, rng):
    x, time = rng.normal(size=(rows, 10)), np.linspace(-1, 1, rows)
    return labelled(x, 2 * x[:, 0] + 3 * time * x[:, 1], rng)


def numbers(rows, rng, features=80):
    x = rng.normal(size=(rows, features))
    return x, x.sum(1) / np.sqrt(features) + rng.normal(size=rows) / 2, None


def correlated(rows, rng, features=15):
    shared = rng.normal(size=(rows, 3))[:, np.arange(features) % 3]
    return 0.8 * shared + 0.6 * rng.normal(size=(rows, features))


def bent(rows, rng, offset=0.0):
    x = correlated(rows, rng)
    return labelled(x, 1.5 * x[:, 0] + x[:, 1] * x[:, 2] - x[:, 4] + offset, rng)


def uneven_classes(rows, rng):
    shares = 1 / np.arange(2, 14)
    y = rng.choice(12, rows, p=shares / shares.sum())
    return np.random.default_rng(1).normal(size=(12, 15))[y] * 0.5 + correlated(rows, rng), y, None


def heavy_tails(rows, rng):
    x = correlated(rows, rng)
    return x, x[:, :4].sum(1) + rng.standard_t(5, rows), None


def counts(rows, rng, features=150):
    x = correlated(rows, rng, features)
    return x, rng.poisson(np.exp(3 + x[:, ::7].mean(1) / 2)) + rng.random(rows), None


def uneven_groups(rows, rng):
    own = np.cumsum(rng.random(rows) < 1 / 6)
    own -= own[0]
    x = correlated(own[-1] + 1, rng)[own] + 0.5 * rng.normal(size=(rows, 15))
    x, y, _ = labelled(x, x[:, 0] - x[:, 1] + 1.5 * rng.normal(size=own[-1] + 1)[own], rng)
    return x, y, own


@dataclass(frozen=True)
class Kind:
    draw: object
    rows: int = 200
    metric: str | None = None
    future: object = None  # how new rows are drawn, if not like the pilot
    learners: tuple = ("ridge", "logistic")


CALIBRATION = {
    "plain": Kind(plain),
    "2% positives": Kind(partial(plain, strength=1.5, offset=-4.9), 800, "roc_auc"),
    "100 classes": Kind(many_classes, 800),
    "label noise": Kind(noisy),
    "N ≈ P": Kind(partial(plain, features=100, strength=6), 120),
    "N ≈ P, numbers": Kind(numbers, 100, learners=("ridge",)),
    "N ≫ P": Kind(decaying, 100),
    "groups": Kind(grouped, 300),
    "one-hot columns": Kind(one_hot),
    "discrete rows": Kind(discrete, 400),
    "mixed units": Kind(mixed_units),
    "sparse text": Kind(sparse_text, 150),
}
FRESH = {
    "a bent boundary": Kind(bent, 250),
    "5% positives": Kind(partial(bent, offset=-4.3), 600, "roc_auc"),
    "12 uneven classes": Kind(uneven_classes, 400),
    "heavy tails": Kind(heavy_tails, 200, learners=("ridge",)),
    "counts, N ≈ P": Kind(counts, 160, learners=("ridge",)),
    "uneven groups": Kind(uneven_groups, 360),
    "undeclared groups": Kind(partial(grouped, declared=False), 300),
    "drift": Kind(
        drifting, 300, future=lambda rows, rng: [part[rows * 9 :] for part in drifting(10 * rows, rng)[:2]]
    ),
}
KINDS = CALIBRATION | FRESH


def losses(name, learner, sample, new, ridge=None):
    """Of one fit, on new rows: the squared error, and the metric."""
    x, y, groups = sample
    chosen = open_learner(learner)
    options = {"groups": groups, "copies": "separate"}
    task = "regression" if y.dtype.kind == "f" else "classification"
    request = Request(train=(x, y), test=new, task=task, metric=KINDS[name].metric, options=options)
    rows = take_in(request)
    fit = (chosen if ridge is None else chosen.with_ridge(ridge)).fit(
        rows.train, Settings(metric=rows.metric)
    )
    scores = fit.score(rows.test)
    return scores.losses.mean(), rows.metric.score(rows.metric.terms(scores).mean())


def cell(draws, job):
    ranking.TRIED_ROWS = 0  # advice plays no part here, and its trials would take most of the time
    name, learner = job
    kind, rng = KINDS[name], np.random.default_rng(0)
    new = tuple((kind.future or kind.draw)(NEW_ROWS, rng)[:2])
    truths = [
        np.mean([losses(name, learner, kind.draw(size, rng), new) for _ in range(repeats)], axis=0)
        for size, repeats in zip(kind.rows * FACTORS, (8, 3), strict=True)
    ]
    errors, scores = np.transpose(truths)
    covered, warned = [], Counter()
    for seed in range(draws):
        x, y, groups = kind.draw(kind.rows, rng)
        result = gengap.analyze((x, y), learner=learner, metric=kind.metric, groups=groups, seed=seed)
        error, score = losses(name, learner, (x, y, groups), new, result.ridge)
        now, ahead = result.measured, result.forecast.at(kind.rows * FACTORS)
        covered.append(
            [
                now.test_error_interval.low <= error <= now.test_error_interval.high,
                now.test_score_interval.low <= score <= now.test_score_interval.high,
                *((ahead.low <= errors) & (errors <= ahead.high)),
                *((ahead.score_low <= scores) & (scores <= ahead.score_high)),
            ]
        )
        warned.update({caution.code for caution in result.warnings if not caution.harmless})
    shares = " | ".join(f"{share:.0%}" for share in np.mean(covered, axis=0))
    usual = ", ".join(
        f"`{code}` {count / draws:.0%}" for code, count in warned.most_common() if count >= 0.02 * draws
    )
    return f"| {name} | {learner} | {shares} | {usual} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="*")
    parser.add_argument("--calibration", action="store_true")
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--learner", choices=["ridge", "logistic"])
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    names = args.kinds or (CALIBRATION if args.calibration else FRESH)
    jobs = [(name, one) for name in names for one in KINDS[name].learners if args.learner in (None, one)]
    print(
        "| Data | Learner | This fit: error | score | Forecast error: 4× | 16× | Forecast score: 4× | 16× "
        "| Warnings |"
    )
    print("|---" * 9 + "|")
    with Pool(args.workers) as pool:
        for line in pool.map(partial(cell, args.draws), jobs):
            print(line, flush=True)


if __name__ == "__main__":
    main()
