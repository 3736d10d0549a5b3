"""Calibrate the prior of learning curves, score it on data sets that it has not seen, and write its weights.

    python benchmarks/calibrate_curves.py CURVES.npz DENSE_CURVES.npz TASKS [--network NAME] [--write]

TASKS comes from learner_tasks.py, learner_pilots.py, ridge_pilots.py and training_curves.py.

CURVES.npz holds error rates from LCDB 1.0 (Mohr, Viering, Loog and van Rijn 2022; MIT licence): `sizes`;
`train_error` and `test_error` as (curve, run, size), on one split with `test_rows`; `truth` as (curve,
size), the mean over all splits; and each curve's `data_set`.

DENSE_CURVES.npz holds those of LCDB 1.1 (Yan, Mohr and Viering 2025; CC BY 4.0): `sizes`; `mean` as (data
set, learner, size, train / validation / test); each `data_set` with its `rows`; and each `learner`.

Every figure that is printed is for data sets held out whole.
"""

import argparse
import json
import re
import zlib
from pathlib import Path

import curve_cases
import numpy as np
import torch

from gengap.curves import curve, posterior, prior

FOLDS = 4
BATCH = 160
PILOTS = ("Pilots", "Held out", "Ridge")
QUANTILES = (0.05, 0.2, 0.5, 0.8, 0.95)
# Hidden units, steps, and the penalty on the weights. Ridge has few tasks, and the theory to lean on.
# The pilots' network starts from the first, and is penalised for leaving it: from scratch it does worse.
NETWORKS = {"alone": (24, 2500, 8e-5), "pilot": (24, 250, 4e-3), "with a theory": (4, 400, 3e-3)}
RATE, PILOT_RATE = 0.03, 0.01
STEADINESS_WEIGHT = 10  # takes a third off the largest moves, and adds 1% to the mean miss
# The pilots are of so few data sets that the first network would learn them by heart, so they only adjust it.
LATE_STEPS, LATE_RATE = 60, 0.003
CREDIT = (
    "Calibrated by benchmarks/calibrate_curves.py on error rates from LCDB 1.0 (Mohr, Viering, Loog and van "
    "Rijn 2022; MIT licence) and LCDB 1.1 (Yan, Mohr and Viering 2025; CC BY 4.0), on simulated curves, and "
    "on the public data sets that benchmarks/learner_tasks.py names."
)


def stacked(arrays):
    """One tensor, with the last axis padded to the longest."""
    whole = np.zeros((len(arrays), *arrays[0].shape[:-1], max(one.shape[-1] for one in arrays)))
    for row, one in zip(whole, arrays, strict=True):
        row[..., : one.shape[-1]] = one
    return torch.tensor(whole)


class Design:
    """All the cases as tensors. `parts` are lists of cases, each with its share of the weight."""

    def __init__(self, parts):
        self.cases = cases = [case for part, _ in parts for case in part]
        weights = [np.array([case.weight for case in part], float) for part, _ in parts]
        shares = [own * share / own.sum() for own, (_, share) in zip(weights, parts, strict=True)]
        self.chances = torch.tensor(np.concatenate(shares))
        self.folds = torch.tensor([zlib.crc32(case.source.encode()) % FOLDS for case in cases])
        self.late = torch.tensor([case.is_late for case in cases])
        self.names = [*prior.traits(cases[0].seen), "bias"]
        self.traits = torch.tensor(np.array([[*prior.traits(case.seen).values()] for case in cases]))
        points = [posterior.evidence_of(case.seen) for case in cases]
        self.points = [stacked(field) for field in zip(*points, strict=True)]
        horizons = [posterior.horizon_of(case.seen, case.sizes) for case in cases]
        self.horizons = [stacked(field) for field in zip(*horizons, strict=True)]
        self.changes = stacked([np.log(np.maximum(case.truth, 1e-4)) - case.seen.logs[-1] for case in cases])
        self.asked = stacked([np.full(len(case.sizes), 1 / len(case.sizes)) for case in cases])

    def belief(self, layers, rows):
        usual = prior.respond(self.traits[rows], *layers, torch)
        points = posterior.Evidence(*(field[rows] for field in self.points))
        horizon = posterior.Horizon(*(field[rows] for field in self.horizons))
        return posterior.predict(usual, points, posterior.update(usual, points, torch), horizon, torch)

    def loss(self, layers, rows):
        """Pinball losses of the quantiles. Narrow forecasts weigh more, or vague ones would decide all."""
        centre, below, above = self.belief(layers, rows)
        total = 0
        for share in QUANTILES:
            miss = self.changes[rows] - centre - curve.deviations(share) * (below if share < 0.5 else above)
            total = total + torch.maximum(share * miss, (share - 1) * miss)
        return (total * self.asked[rows] / (below + above).detach() ** 0.6).sum(1).mean()

    def calibrate(self, rows, hidden, steps, penalty):
        generator = torch.Generator().manual_seed(0)
        shapes = (len(self.names), hidden), (hidden + 1, len(prior.RANGES))
        layers = [0.1 * torch.randn(shape, generator=generator, dtype=torch.float64) for shape in shapes]
        layers = self.descend(layers, rows[~self.late[rows]], steps, RATE, penalty, generator)
        if self.late.any():
            layers = self.descend(layers, rows, LATE_STEPS, LATE_RATE, penalty, generator)
        return layers

    def descend(self, layers, rows, steps, rate, penalty, generator, centres=(0, 0)):
        optimiser = torch.optim.Adam([layer.requires_grad_() for layer in layers], rate)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
        drawn = torch.multinomial(self.chances[rows], steps * BATCH, True, generator=generator)
        for batch in rows[drawn].view(steps, BATCH):
            optimiser.zero_grad()
            size = sum(
                ((layer - centre)[:-1] ** 2).sum() for layer, centre in zip(layers, centres, strict=True)
            )
            (self.loss(layers, batch) + penalty * size).backward()
            torch.nn.utils.clip_grad_norm_(layers, 1.0)
            optimiser.step()
            schedule.step()
        return [layer.detach().round(decimals=3) for layer in layers]

    def scores(self, layers, rows):
        """For each size that the report counts: its line, and the figures that `report` reads."""
        rows = torch.tensor([row for row in rows.tolist() if self.cases[row].kind])
        for part in rows.split(1000):
            for row, *belief in zip(part, *(one.numpy() for one in self.belief(layers, part)), strict=True):
                case = self.cases[row]
                law = curve_cases.power_law(case.seen, case.sizes) if case.law is None else case.law
                for at in np.flatnonzero(case.scored & (case.truth > 0)):
                    centre, below, above = (one[at] for one in belief)
                    guess, truth = np.exp(case.seen.logs[-1] + centre), case.truth[at]
                    distance = np.log(truth / guess) / (below if truth < guess else above)
                    misses = (miss_of(case.kind, one, truth) for one in (guess, law[at]))
                    yield case.kind, (*misses, distance, curve.deviations(0.95) * (below + above) / 2)

    def network(self, layers):
        hidden = dict(zip(self.names, layers[0].tolist(), strict=True))
        return {
            "hidden": hidden,
            "outputs": dict(zip(prior.Prior._fields, layers[1].T.tolist(), strict=True)),
        }


class PilotDesign(Design):
    """Fine-tunes another `network`, and penalises a forecast that moves when its points are jittered."""

    def __init__(self, parts, network):
        super().__init__(parts)
        self.start = network
        rng = np.random.default_rng(0)
        self.twins = Design([([curve_cases.jittered(case, rng) for case in self.cases], 1)])

    def loss(self, layers, rows):
        own, twin = (design.belief(layers, rows) for design in (self, self.twins))
        moved = (own.centre - self.changes[rows]) - (twin.centre - self.twins.changes[rows])
        unsteadiness = moved**2 * self.asked[rows] / (own.below + own.above).detach() ** 1.6
        return super().loss(layers, rows) + STEADINESS_WEIGHT * unsteadiness.sum(1).mean()

    def calibrate(self, rows, hidden, steps, penalty):
        """Traits that the other network lacks start at 0."""
        first = [self.start["hidden"].get(name, [0.0] * hidden) for name in self.names]
        second = np.transpose([self.start["outputs"][name] for name in prior.Prior._fields]).tolist()
        start = [torch.tensor(layer, dtype=torch.float64) for layer in (first, second)]
        layers = [layer.clone() for layer in start]
        return self.descend(layers, rows, steps, PILOT_RATE, penalty, torch.Generator().manual_seed(0), start)


def miss_of(kind, guess, truth):
    """In points of error rate for four sizes, relative to the truth for pilots, and otherwise in logs."""
    if kind.startswith("Four"):
        return abs(guess - truth)
    return abs(guess / truth - 1) if kind.startswith(PILOTS) else abs(np.log(max(guess, 1e-4) / truth))


def report(scores):
    lines = {}
    for kind, figures in scores:
        for line in {kind, kind.rpartition(",")[0] if kind.startswith(PILOTS) else kind}:
            lines.setdefault(line, []).append(figures)
    print("Forecasts; mean and median miss, each beside the power law's; coverage; half-width in logs; tails")
    for line, figures in sorted(lines.items()):
        ours, law, distances, widths = np.transpose(figures)
        misses = [(average(ours), average(law)) for average in (np.mean, np.median)]
        text = "".join(f"{own:8.2%}{other:8.2%} ({own / other:.2f})" for own, other in misses)
        covered = np.mean(abs(distances) < curve.deviations(0.95))
        tails = "".join(f"{np.mean(side * distances > curve.deviations(0.8)):5.0%}" for side in (-1, 1))
        print(f"{line:42}{len(ours):6}{text}{covered:7.1%}{np.median(widths):7.3f}{tails}")


def parts_of(name, args):
    if name == "with a theory":
        return [(list(curve_cases.ridge_pilots(args.tasks)), 1)]
    if name == "pilot":
        return [(list(curve_cases.pilots(args.tasks)), 1)]
    return [
        (list(curve_cases.few_points(args.curves)), 0.46),
        (list(curve_cases.means(args.dense_curves, 4)), 0.09),
        (list(curve_cases.means(args.dense_curves)), 0.1),
        (list(curve_cases.streams(args.tasks)), 0.07),
        (list(curve_cases.simulated()), 0.09),
        (list(curve_cases.bare_pilots(args.tasks)), 0.19),
    ]


def write(weights, path):
    text = json.dumps({**weights, "credit": CREDIT}, indent=1)
    path.write_text(re.sub(r"\[\s+([^]]*?)\s+\]", lambda row: f"[{' '.join(row[1].split())}]", text) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("curves", "dense_curves", "tasks"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--network", choices=NETWORKS, help="rebuild only this one")
    parser.add_argument("--write", action="store_true", help="replace the weights in the package")
    args = parser.parse_args()
    torch.set_num_threads(1)
    weights = dict(prior.shipped_weights())
    for name in [args.network] if args.network else NETWORKS:
        parts = parts_of(name, args)
        design = PilotDesign(parts, weights["alone"]) if name == "pilot" else Design(parts)
        every = torch.arange(len(design.cases))
        scores = []
        for fold in range(FOLDS):
            layers = design.calibrate(every[design.folds != fold], *NETWORKS[name])
            scores += design.scores(layers, every[design.folds == fold])
        layers = design.calibrate(every, *NETWORKS[name])
        if name == "pilot":
            unseen = Design([(list(curve_cases.pilots(args.tasks, held_out=True)), 1)])
            scores += unseen.scores(layers, torch.arange(len(unseen.cases)))
        report(scores)
        weights[name] = design.network(layers)
    if args.write:
        write(weights, Path(prior.__file__).with_suffix(".json"))


if __name__ == "__main__":
    main()
