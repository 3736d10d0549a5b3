"""The curves on which calibrate_curves.py calibrates: each is shown in part, and the rest is asked for."""

import json
import pickle
from dataclasses import dataclass, replace

import numpy as np
from learner_tasks import HELD_OUT, class_count
from scipy.optimize import nnls

from gengap.curves.observed import Observed
from gengap.learners.points import Point, observed
from gengap.metrics.intervals import wilson
from gengap.metrics.table import METRICS, Family

MOST_ASKED = 7
SEED_SCATTER = 0.2  # of the noise that a pilot's rows give its last point
SAME_SOURCE = {
    **dict.fromkeys(["numerals", "look_alikes"], "letters"),
    **dict.fromkeys(["nouns", "parts_of_speech"], "verbs"),
    "rain": "humidity",
    "unions": "wages",
    "hotel_segments": "hotels",
    "continents": "lifespans",
    **dict.fromkeys(["ratings", "genres"], "comedies"),
    "winds": "storms",
    "weights": "rodents",
    "runs": "sluggers",
}


@dataclass
class Case:
    source: str  # the data set, which is held out whole
    kind: str  # the line of the report in which it is scored, if any
    seen: Observed
    sizes: np.ndarray
    truth: np.ndarray
    scored: np.ndarray  # which of the sizes the report counts
    weight: float = 1.0
    law: np.ndarray | None = None  # the baseline's forecast, if that is not `power_law`
    is_late: bool = False  # whether it counts only in the last steps


def power_law(seen, sizes):
    """floor + scale·size^−power through the last 12 times of sizes, by least squares weighted by size."""
    near = seen.within(12)
    relative, powers = seen.sizes[near] / seen.sizes[-1], np.arange(1, 21) / 20
    weights = np.sqrt(relative)
    fits = [nnls(np.c_[weights, weights * relative**-power], weights * seen.test[near]) for power in powers]
    best = int(np.argmin([round(residual, 12) for _, residual in fits]))
    floor, scale = fits[best][0]
    return floor + scale * (sizes / seen.sizes[-1]) ** -powers[best]


def disguised(seen, rng):
    """As a bare table of runs might show it."""
    return replace(
        seen,
        train=seen.train if rng.random() < 0.4 else None,
        high=seen.high if rng.random() < 0.4 else None,
        family=seen.family if rng.random() < 0.7 else Family.MEAN,
        baseline=None,
        crowding=0.0,
        counts_rows=rng.random() < 0.85,
    )


def by_error_rate(rate):
    """People ask about points of error rate, so a miss in logs weighs more where the rate is high."""
    return float(np.clip(rate / 0.2, 0.05, 3) ** 0.8)


def few_points(path):
    """LCDB 1.0: up to four sizes, from one to three runs on one split. The truth is over all splits."""
    curves, rng = dict(np.load(path)), np.random.default_rng(0)
    sizes = curves["sizes"].astype(float)
    for curve, truth in enumerate(curves["truth"].astype(float)):
        for last in range(2, 10):
            later = [at for at in range(last, min(last + MOST_ASKED, len(sizes))) if np.isfinite(truth[at])]
            usual = sizes[last] in (256, 1024, 4096)
            for runs in (1, 3) if usual else (int(rng.choice([1, 2, 3])),):
                count = 4 if usual else min(int(rng.choice([2, 2, 3, 3, 4, 6])), last + 1)
                stride = 2 if count < 4 and last >= 2 * (count - 1) and rng.random() < 0.4 else 1
                shown = last - stride * np.arange(count)[::-1]
                train, test = (
                    curves[key][curve, :runs, shown].mean(1, float) for key in ("train_error", "test_error")
                )
                if len(later) < 2 or not np.isfinite(train + test).all():
                    continue
                high = wilson(test[-1], curves["test_rows"][curve], 0.9).high
                seen = Observed(sizes[shown], test, train, high, 0.9, Family.RATE, None, runs)
                weight = by_error_rate(test[-1])
                scored = np.isin(later, [last + 2, last + 4])
                case = Case(
                    f"openml {curves['data_set'][curve]}", "", seen, sizes[later], truth[later], scored
                )
                if not usual:
                    yield replace(
                        case, seen=disguised(seen, rng) if rng.random() < 0.7 else seen, weight=weight
                    )
                    continue
                yield replace(case, kind="Four sizes", weight=1.5 * weight)
                if rng.random() < 0.5:
                    bare = replace(seen, train=None)
                    yield replace(case, kind="Four sizes, no training scores", seen=bare, weight=weight)


def dense_curves(path):
    """LCDB 1.1: up to eight sizes to each doubling, as means over 25 splits."""
    curves = dict(np.load(path))
    for place, learner in np.ndindex(curves["mean"].shape[:2]):
        train, _, test = curves["mean"][place, learner].astype(float).T
        known = np.isfinite(train + test) & (test > 0)
        if known.sum() >= 32 and curves["learner"][learner] != "DummyClassifier":
            points = np.array([curves["sizes"], train, test])[:, known]
            yield f"openml {curves['data_set'][place]}", min(curves["rows"][place] / 10, 5000), points


def means(path, count=None):
    """With so many sizes that double, or with many sizes."""
    rng = np.random.default_rng(0)
    for source, test_rows, (sizes, train, test) in dense_curves(path):
        for last in rng.integers(24, len(sizes) - 6, 3 if count else 2):
            stride = 8 if count else rng.choice([1, 1, 2, 4])
            shown = np.arange(last, -1, -stride)[: count or rng.integers(24, 64) // stride + 1][::-1]
            later = np.array([at for at in last + np.array([2, 4, 8, 16, 24, 32, 48]) if at < len(sizes)])
            high = wilson(test[last], test_rows, 0.9).high
            runs = rng.choice([1, 1, 25])
            seen = Observed(sizes[shown], test[shown], train[shown], high, 0.9, Family.RATE, None, runs)
            seen = seen if count and rng.random() < 0.25 else disguised(seen, rng)
            # Where the test rows are counted, the forecast is for other rows, on which the level differs.
            level = 1 if seen.high is None else rng.lognormal(0, seen.noise)
            kind = "Four means" if count else "Many means" if stride == 1 else ""
            # Nobody asks about a long curve that has gone flat.
            weight = by_error_rate(test[last]) if count else float(np.clip(seen.slope / 0.05, 0.3, 1))
            scored = (later >= last + 8) & (seen.high is None)
            yield Case(source, kind, seen, sizes[later], level * test[later], scored, weight)


def streams(folder):
    """Networks in training, against the examples that they have seen."""
    rng = np.random.default_rng(0)
    for path in sorted((folder / "streams").glob("*.npz")):
        run = dict(np.load(path))
        sizes = run["sizes"].astype(float)
        for metric in ("error_rate", "log_loss"):
            for losses in np.repeat(run[metric].astype(float), 16, 0):
                last = rng.integers(len(sizes) // 2, len(sizes) - 8)
                stride = rng.choice([1, 1, 2, 3, 8])
                shown = np.arange(last, max(last - rng.integers(20, 70), 0), -stride)[::-1]
                later = np.array([at for at in last + np.array([2, 4, 8, 12, 17, 25, 34]) if at < len(sizes)])
                about = None, None, 0.9, METRICS[metric].family, None, 1
                seen = Observed(sizes[shown], losses[shown], *about, counts_rows=False)
                source = path.name.partition(".")[0]
                yield Case(
                    source, f"Networks, {metric}", seen, sizes[later], losses[later], later >= last + 8
                )


def wobble(places, rng):
    """Noise of about unit size. Part has heavy tails, and part lingers, as it does between checkpoints."""
    nearness = np.exp(-abs(places[:, None] - places) / np.exp(rng.uniform(-2, 0.5)))
    lingering = np.linalg.cholesky(nearness + 1e-9 * np.eye(len(places))) @ rng.normal(size=len(places))
    share = rng.uniform()
    return np.sqrt(share) * lingering + np.sqrt((1 - share) / 2) * rng.standard_t(4, len(places))


def simulated(count=4000):
    """Power laws with a floor, and with gentle breaks: smoother than any curve of the databases."""
    rng = np.random.default_rng(0)
    for number in range(count):
        points = int(np.exp(rng.uniform(np.log(4), np.log(200))))
        span = rng.uniform(1.5, 6)
        even = points > 20 and rng.random() < 0.5
        shown = np.linspace(np.exp(-span), 1, points) if even else np.geomspace(np.exp(-span), 1, points)
        factors = np.r_[shown, 1.2, 1.5, 2, 4, 8, 16, 64]
        power, floor = np.exp(rng.normal(np.log(0.45), 0.55)), 1 - rng.uniform(0.08, 1) ** 2
        logs = -power * np.log(factors)
        for _ in range(rng.integers(4)):
            bend = np.logaddexp(0, 2 * (np.log(factors) - rng.uniform(-4, 3))) / 2
            logs -= rng.normal(0, 0.25) * power * (bend - bend[points - 1])
        losses = np.exp(rng.uniform(-3.5, -1)) * (floor + (1 - floor) * np.exp(logs))
        scatter = np.exp(rng.uniform(np.log(1e-3), np.log(0.04))) * (1 - floor) ** 0.4
        losses *= np.exp(scatter * wobble(np.log(factors), rng))
        family = Family.RATE if losses.max() < 1 and rng.random() < 0.5 else Family.MEAN
        sizes = np.exp(rng.uniform(np.log(2e3), np.log(1e9))) * factors
        seen = Observed(sizes[:points], losses[:points], None, None, 0.9, family, None, 1)
        seen = replace(seen, counts_rows=rng.random() < 0.7)
        truth = losses[points:]
        if rng.random() < 0.25:
            noise = np.exp(rng.uniform(np.log(0.005), np.log(0.06)))
            seen = replace(seen, high=seen.test[-1] * np.exp(1.645 * noise))
            truth = truth * rng.lognormal(0, noise)
        yield Case(f"simulated {number}", "Simulated", seen, sizes[points:], truth, factors[points:] >= 2)


def measured(found, metric):
    """From a file of learner_pilots.py."""
    known = found[metric]
    runs = [points for points in known["points"] if len(points) == len(known["points"][0])]
    points = [Point(*mean) for mean in np.mean(runs, axis=0)]
    return replace(observed(points, METRICS[metric], known["baseline"], 0.9), crowding=known["crowding"])


def pilots(folder, held_out=False):
    """Each pilot as `forecast` sees it. A held-out one comes again, with its plain curve's power law."""
    for path in sorted((folder / "pilots").glob("*.json")):
        name, learner, rows, _ = path.stem.split(".")
        if (name in HELD_OUT) != held_out:
            continue
        truths = json.loads((folder / f"{name}.{learner}.truth.json").read_text())
        found = json.loads(path.read_text())
        later = np.array([int(size) for size in truths if int(size) >= int(rows)])
        scored = np.isin(later / int(rows), (4, 16))
        squared = measured(found, "squared_error" if "squared_error" in found else "accuracy")
        for metric, known in found.items():
            seen = replace(measured(found, metric), classes=class_count(folder, name), squared=squared)
            truth = np.array([truths[str(size)][metric] for size in later])
            source = SAME_SOURCE.get(name, name)
            case = Case(source, f"Pilots, {metric}", seen, later, truth, scored, len(found) ** -0.5)
            yield replace(case, kind=f"Held out, {metric}") if held_out else case
            if known["plain curve"]:
                sizes, test = np.transpose(known["plain curve"])
                law = power_law(replace(seen, sizes=sizes, test=test), later)
                yield replace(case, kind=f"Held out; plain curve, {metric}", law=law)


def jittered(case, rng):
    """The same pilot, with its points moved about as far as another seed would move them."""

    def moved(seen):
        factors = rng.lognormal(0, SEED_SCATTER * seen.noise, len(seen.test))
        return replace(seen, test=seen.test * factors, high=seen.high * factors[-1])

    return replace(case, seen=replace(moved(case.seen), squared=moved(case.seen.squared)))


def bare_pilots(folder):
    """The pilots as tables of runs would show them."""
    rng = np.random.default_rng(0)
    for case in pilots(folder):
        seen = replace(case.seen, squared=None)
        yield replace(case, seen=seen, kind="", is_late=True)
        if rng.random() < 0.5:
            bare = replace(disguised(seen, rng), runs=int(rng.choice([1, 3, 6])))
            yield replace(case, seen=bare, kind="", weight=case.weight / 3, is_late=True)


def ridge_pilots(folder):
    for path in sorted((folder / "ridge").glob("*.pickle")):
        name, form = path.stem.split(".")
        for metric, rows, seen, sizes, truth, law in pickle.loads(path.read_bytes()):
            width = "wide" if seen.expected.width > 1 / 2 else "narrow"
            kind = "Ridge, simulated" if form == "gaussian" else f"Ridge, {metric}, {width}"
            weight = (1 if metric == "squared_error" else 0.6) * (3 if form == "gaussian" else 1)
            yield Case(SAME_SOURCE.get(name, name), kind, seen, sizes, truth, sizes > rows, weight, law)
