"""Calibrate the curve model, score it on data sets that it has not seen, and write its weights.

    python benchmarks/calibrate_curves.py CURVES.npz TASKS [--write]

TASKS comes from learner_tasks.py and learner_pilots.py. CURVES.npz holds error rates from LCDB 1.0
(Mohr, Viering, Loog and van Rijn 2022; MIT licence): `sizes`; `train_error` and `test_error` as
(curve, run, size), on one split with `test_rows`; `truth` as (curve, size), the mean over all splits;
and each curve's `data_set`. Every figure that is printed is for data sets held out whole.
"""

import argparse
import json
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import nnls

from gengap.curves import model
from gengap.metrics.intervals import wilson
from gengap.metrics.table import METRICS, Family

HIDDEN, STEPS, BATCH, DECAY, FOLDS = 12, 3000, 512, 6e-5, 4
PILOTS_SHARE = 1 / 3  # of the weight; LCDB has the rest
WIDENING = 1.1  # intervals that fit the data sets seen are too narrow for others
SAME_SOURCE = {
    **dict.fromkeys(["numerals", "look_alikes"], "letters"),
    **dict.fromkeys(["nouns", "parts_of_speech"], "verbs"),
    "rain": "humidity",
    "unions": "wages",
    "hotel_segments": "hotels",
    "continents": "lifespans",
    "ratings": "comedies",
    "winds": "storms",
    "weights": "rodents",
    "runs": "sluggers",
}
CREDIT = (
    "Calibrated by benchmarks/calibrate_curves.py on error rates from LCDB 1.0 (Mohr, Viering, Loog and van "
    "Rijn 2022; MIT licence), and on the public data sets that benchmarks/learner_tasks.py names."
)


@dataclass
class Case:
    source: str  # the data set
    kind: str  # the row of the table in which it is scored, if any
    cell: tuple  # cases that differ only in their pilot
    seen: model.Observed
    sizes: np.ndarray
    truth: np.ndarray
    weight: float


def lcdb_cases(path):
    """Each curve as it would be seen at each size: four sizes or fewer, with or without the extras."""
    curves, rng = dict(np.load(path)), np.random.default_rng(0)
    sizes = curves["sizes"].astype(float)
    for curve, truth in enumerate(curves["truth"].astype(float)):
        for last in range(2, 10):
            later = [at for at in range(last, min(last + 7, len(sizes))) if np.isfinite(truth[at])]
            usual = sizes[last] in (256, 1024, 4096)
            for runs in (1, 3) if usual else (int(rng.choice([1, 2, 3])),):
                count = 4 if usual else min(int(rng.choice([1, 2, 2, 3, 3, 4])), last + 1)
                shown = np.arange(last - count + 1, last + 1)
                if not usual and count in (2, 3) and last >= 2 * (count - 1) and rng.random() < 0.4:
                    shown = last - 2 * np.arange(count)[::-1]
                train, test = (
                    curves[key][curve, :runs, shown].mean(1) for key in ("train_error", "test_error")
                )
                if len(later) < 2 or not np.isfinite(train + test).all():
                    continue
                high = wilson(float(test[-1]), curves["test_rows"][curve], 0.9).high
                seen = model.Observed(
                    sizes[shown], test.astype(float), train, high, 0.9, Family.RATE, None, runs
                )
                # People ask about points of error rate, so a miss counts for more where the rate is high.
                weight = float(np.clip(test[-1] / 0.2, 0.05, 3) ** 0.6)
                about = f"lcdb {curves['data_set'][curve]}", "LCDB" if usual else "", (curve, last, runs)
                case = Case(*about, seen, sizes[later], truth[later], weight)
                if usual or rng.random() < 0.5:
                    yield case
                bare = replace(seen, train=None, high=high if usual or rng.random() < 0.3 else None)
                if usual or rng.random() < 0.5:
                    yield replace(case, seen=bare, kind=case.kind and "LCDB, no training scores")
                if usual and runs == 1:
                    bare = replace(seen, train=train if rng.random() < 0.5 else None, high=None)
                    yield replace(case, seen=bare, kind="LCDB, no test rows")


def pilot_cases(folder):
    """Each pilot as `forecast` sees it; and some as a bare table of runs would show it."""
    rng = np.random.default_rng(0)
    for path in sorted((folder / "pilots").glob("*.json")):
        name, learner, rows, _ = path.stem.split(".")
        truths = json.loads((folder / f"{name}.{learner}.truth.json").read_text())
        found = json.loads(path.read_text())
        for metric, known in found.items():
            sizes, train, test, _, high = np.array(known["points"]).T
            later = [size for size in truths if int(size) >= int(rows)]
            family = METRICS[metric].family
            seen = model.Observed(
                sizes, test, train, high[-1], 0.9, family, known["baseline"], model.MANY_RUNS
            )
            truth = np.array([truths[size][metric] for size in later])
            about = SAME_SOURCE.get(name, name), metric, (name, learner, metric, rows)
            case = Case(*about, seen, np.array(later, float), truth, 6 / len(found) ** 0.5)
            yield case
            if rng.random() < 0.5:
                bare = replace(
                    seen,
                    train=train if rng.random() < 0.5 else None,
                    high=high[-1] if rng.random() < 0.5 else None,
                    baseline=None,
                    runs=int(rng.choice([1, 3, 6])),
                )
                yield replace(case, seen=bare, kind="", weight=case.weight / 3)


class Design:
    """All the cases as tensors, with one column for each size that a case asks about."""

    def __init__(self, cases):
        self.names = [*model.traits(cases[0].seen), "bias"]
        self.traits = tensor([[*model.traits(case.seen).values(), 1] for case in cases])
        self.noise = tensor([[case.seen.noise] for case in cases])
        self.offset = tensor([[model.line_offset(case.seen)] for case in cases])
        factors, changes, weights = np.ones((3, len(cases), 7))
        for row, case in enumerate(cases):
            count = len(case.sizes)
            factors[row, :count] = np.maximum(case.sizes / case.seen.sizes[-1], 1)
            changes[row, :count] = np.log(np.maximum(case.truth, 1e-4)) - case.seen.logs[-1]
            weights[row] = (np.arange(7) < count) / count
        own = tensor([not case.source.startswith("lcdb") for case in cases]).bool()
        self.chances = tensor([case.weight for case in cases])
        self.chances[own] *= PILOTS_SHARE / self.chances[own].sum()
        self.chances[~own] *= (1 - PILOTS_SHARE) / self.chances[~own].sum()
        self.factors, self.changes, self.weights = map(tensor, (factors, changes, weights))

    def loss(self, first, second, rows):
        """Pinball losses of the median and of both ends of the 90% interval."""
        hidden = torch.tanh(self.traits[rows] @ first)
        outputs = (hidden @ second[:-1] + second[-1]).T[:, :, None]
        given = model.constants(outputs, self.noise[rows], self.offset[rows], torch)
        centre, below, above = model.ahead(given, self.factors[rows], torch)
        reach = model.CALIBRATED_QUANTILE
        total = 0
        for share, guess in [(0.5, centre), (0.05, centre - reach * below), (0.95, centre + reach * above)]:
            miss = self.changes[rows] - guess
            total = total + torch.maximum(share * miss, (share - 1) * miss)
        return (total * self.weights[rows]).sum(1).mean()

    def calibrate(self, rows):
        generator = torch.Generator().manual_seed(0)
        first = (0.1 * torch.randn(len(self.names), HIDDEN, generator=generator)).requires_grad_()
        second = (0.1 * torch.randn(HIDDEN + 1, len(model.OUTPUTS), generator=generator)).requires_grad_()
        optimiser = torch.optim.Adam([first, second], 0.03)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
        drawn = torch.multinomial(self.chances[rows], STEPS * BATCH, True, generator=generator)
        for batch in rows[drawn].view(STEPS, BATCH):
            optimiser.zero_grad()
            (self.loss(first, second, batch) + DECAY * ((first**2).sum() + (second**2).sum())).backward()
            optimiser.step()
            schedule.step()
        return {
            "credit": CREDIT,
            "widening": WIDENING,
            "hidden": dict(zip(self.names, first.detach().double().numpy().round(3).tolist(), strict=True)),
            "outputs": dict(
                zip(model.OUTPUTS, second.detach().double().numpy().T.round(3).tolist(), strict=True)
            ),
        }


def tensor(values):
    return torch.tensor(np.asarray(values), dtype=torch.float32)


def power_law(seen, sizes):
    """floor + scale·size^−power, with no negative constant, by least squares weighted by size."""
    relative, powers = seen.sizes / seen.sizes[-1], np.arange(1, 21) / 20
    weights = np.sqrt(relative)
    fits = [nnls(np.c_[weights, weights * relative**-power], weights * seen.test) for power in powers]
    best = int(np.argmin([round(residual, 12) for _, residual in fits]))
    floor, scale = fits[best][0]
    return floor + scale * (sizes / seen.sizes[-1]) ** -powers[best]


def score(case, weights, cells):
    """At about 4 and 16 times the rows. LCDB's misses are in points, and the pilots' relative."""
    asked = np.isin(
        (case.sizes / float(case.cell[-1] if case.kind in METRICS else case.seen.sizes[-1])), (4, 16)
    )
    sizes, truth = case.sizes[asked], case.truth[asked]
    band = model.ModelledCurve(case.seen, 1000, 1000, weights).band(sizes)
    unit = np.maximum(truth, 1e-4) if case.kind in METRICS else 1
    columns = abs(band.estimate - truth) / unit, abs(power_law(case.seen, sizes) - truth) / unit
    for size, *figures in zip(
        sizes, *columns, band.covers(truth), (band.high - band.low) / 2 / unit, strict=True
    ):
        cells[case.kind, case.cell, size].append(figures)


def report(cells):
    kinds, tasks = defaultdict(list), defaultdict(list)
    for (kind, cell, _), figures in cells.items():
        summary = np.median(figures, axis=0)
        summary[2] = np.mean(figures, axis=0)[2]
        kinds[kind].append(summary)
        if kind in METRICS:
            kinds["All pilots"].append(summary)
            kinds[f"Pilots of {cell[-1]}"].append(summary)
            tasks[cell[:3]].append(summary[2])
    print("Mean and median miss, each beside the power law's; coverage; median half-width")
    for kind, rows in sorted(kinds.items()):
        means, medians = np.mean(rows, axis=0), np.median(rows, axis=0)
        misses = "".join(f"{ours:9.2%}{law:8.2%} ({ours / law:.2f})" for ours, law, *_ in (means, medians))
        print(f"{kind:26}{misses}{means[2]:8.1%}{medians[3]:8.1%}")
    under = np.mean([np.mean(covered) < 0.7 for covered in tasks.values()])
    print(
        f"{under:.0%} of {len(tasks)} tasks (data set, learner and metric) are covered under 70% of the time."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("curves", type=Path)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the weights in the package")
    args = parser.parse_args()
    torch.set_num_threads(1)
    cases = [*lcdb_cases(args.curves), *pilot_cases(args.tasks)]
    design = Design(cases)
    folds = np.unique([case.source for case in cases], return_inverse=True)[1] % FOLDS
    cells = defaultdict(list)
    for fold in range(FOLDS):
        weights = design.calibrate(torch.from_numpy(np.flatnonzero(folds != fold)))
        for case, own in zip(cases, folds, strict=True):
            if own == fold and case.kind:
                score(case, weights, cells)
    report(cells)
    if args.write:
        text = json.dumps(design.calibrate(torch.arange(len(cases))), indent=1)
        text = re.sub(r"\[\s+([^]]*?)\s+\]", lambda row: f"[{' '.join(row[1].split())}]", text)
        Path(model.__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
