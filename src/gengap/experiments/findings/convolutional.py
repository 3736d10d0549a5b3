"""Fig. 3 of Ariosto et al.: convolutional networks on MNIST."""

from dataclasses import replace

import numpy as np

from gengap.experiments.findings.averages import Parts, Results, spread
from gengap.experiments.findings.bound import judge_bound, resolved_gap, shares_of_bound
from gengap.experiments.findings.panels import SIZE, Group, against_size
from gengap.experiments.findings.shapes import FLOOR, Panel, Plot
from gengap.experiments.findings.verdicts import Claim, Judge

NETWORKS = {"resnet18": ("ResNet18", 0), "densenet121": ("DenseNet121", 2), "vgg11": ("VGG11", 1)}
PAPER_SEEDS, PAPER_EPOCHS = 3, 100
SMALL = 0.1  # a training error under this share of the test error


def _by_network(results: Results) -> list[Group]:
    return [(*NETWORKS[name], results.where(student=name)) for name in results.levels("student")]


def _all_series(parts: Parts) -> list[Group]:
    noisy = [(f"{name}, noisy", 4, results) for name, _, results in _by_network(parts["noisy"])]
    return [*_by_network(parts["sizes"]), *noisy]


def _split_panel(title: str, results: Results) -> Panel:
    series = [
        results.along("size", "bound").series("2N/P", None, "line"),
        results.along("size", "test_error").series("test error", 3, "dotted"),
        results.along("size", "gap").series("gap", 1, "joined"),
        results.along("size", "last_layer_gap").series("last layer", 0, "joined"),
        results.along("size", "feature_gap").series("features", 4, "joined"),
    ]
    return Panel(title, SIZE, "Error / T", series, legend="above")


def plot(parts: Parts) -> Plot:
    groups = _all_series(parts)
    panels = [replace(against_size("MNIST as regression", groups), legend="above")]
    panels += [_split_panel(name, results) for name, _, results in groups]
    reading = (
        "First, the paper's figure, with N = 512, 1,024 and 4,096. Then each network's gap, beside gengap's "
        "split of the gap of its refitted last layer. A run can break 2N/P only where its test error is "
        f"above it. {FLOOR}"
    )
    return Plot("fig3", "Fig. 3: convolutional networks", panels, 3, reading)


def _judge(results: Results) -> Judge:
    scale = (
        f"{results.extent_of_seeds()} realisation(s), {results.extent('epochs')} epochs, "
        f"P = {results.extent('size')}, {results.extent('test_size')} test rows"
    )
    full = results.fewest_seeds >= PAPER_SEEDS and results.column("epochs").min() >= PAPER_EPOCHS
    return Judge("fig3", scale, full)


def _convergence(results: Results) -> str:
    ratios = shares_of_bound(results, "train_error") / shares_of_bound(results, "test_error")
    return (
        f"They are {spread(ratios, '.1%')} of the test errors, and under {SMALL:.0%} at "
        f"{(ratios < SMALL).sum()} of {len(ratios)} points."
    )


def _features_claim(parts: Parts) -> Claim:
    """Eq. 11 accounts for the last layer alone."""
    shares = {}
    for name, _, results in _all_series(parts):
        largest = results.where(size=max(results.levels("size")))
        shares[name] = largest.column("feature_gap").mean() / largest.column("refitted_gap").mean()
    known = np.isfinite(list(shares.values())).all()
    found = "; ".join(f"{name} {share:.0%}" for name, share in shares.items())
    return _judge(parts["sizes"] + parts["noisy"])(
        "Ours: most of each network's gap comes from its features, which Eq. 11 leaves out.",
        all(share > 0.5 for share in shares.values()),
        f"Their share at the largest P: {found}." if known else "Some runs have no split of their gap.",
        could_fail=known,
    )


def judge(parts: Parts) -> list[Claim]:
    clean, noisy = parts["sizes"], parts["noisy"]
    verdict = _judge(clean)
    slopes = {name: group.along("size", resolved_gap).slope for name, _, group in _by_network(clean)}
    errors = [np.median(group.along("size", "train_error").y) for *_, group in _by_network(clean)]
    power = clean.rows[0]["target_power"]
    random_share = noisy.rows[0]["label_noise"]
    return [
        judge_bound(verdict, "ResNet18, DenseNet121 and VGG11 keep the gap below 2N/P on MNIST.", clean),
        judge_bound(
            _judge(noisy),
            f"Eq. 11 holds for any teacher: here, ResNet18 with {random_share:.0%} of the labels random.",
            noisy,
        ),
        verdict(
            "On MNIST their gap falls faster than 1/P.",
            all(slope < -1 for slope in slopes.values()),
            "m: " + ", ".join(f"{name} {slope:.2f}" for name, slope in slopes.items()) + ".",
        ),
        verdict(
            "Their training errors are of order 10⁻⁴.",
            max(errors) < 1e-3,
            f"Each network's median is {spread(errors, '.0e')}. {_convergence(clean)}",
        ),
        _features_claim(parts),
        Judge("fig3", "The whole training set", True)(
            "T is 28.5 for MNIST (Eq. B2).",
            abs(power - 28.5) < 0.05,
            f"It is {power:.4f}: the classes are not quite balanced.",
        ),
    ]
