"""Figs. 2, 3 and 4 of Ariosto et al.: students with every layer trained."""

from dataclasses import replace

import numpy as np

from gengap.arrays import Array
from gengap.experiments.findings.averages import (
    Parts,
    Results,
    Trend,
    over_bound,
    per_unit,
    spread,
    times_size,
)
from gengap.experiments.findings.panels import Group, against_size, against_width, by_teacher
from gengap.experiments.findings.shapes import Claim, Judge, Panel, Plot, Series

SECOND_STAGE = 10_000  # the size above which the paper finds the gap below its bound
LAYERS = {1: "1 hidden layer", 2: "2 hidden layers"}
NETWORKS = {"resnet18": ("ResNet18", 0), "densenet121": ("DenseNet121", 2), "vgg11": ("VGG11", 1)}


def plot_fig2(parts: Parts) -> Plot:
    def groups(part: str, teacher: str, colour: int, depth: int) -> list[Group]:
        biased = parts["biased"].where(teacher=teacher, depth=depth)
        plain = (teacher, colour, parts[part].where(teacher=teacher, depth=depth))
        return [plain, ("with biases", 4, biased)] if part == "sizes" and biased.rows else [plain]

    panels = [
        panel(f"({letter}) {layers}", groups(part, name, colour, depth))
        for name, colour, _ in by_teacher(parts["sizes"])
        for letter, part, panel in (("a", "sizes", against_size), ("b", "widths", against_width))
        for depth, layers in LAYERS.items()
    ]
    reading = (
        "A row for each teacher: (a) against P at N = 100, and (b) against N at one P. Points are means "
        "with one standard error. A gap that is not positive cannot be shown on these axes. Students have no "
        "biases, except where marked: without them they cannot represent the quadratic teacher."
    )
    return Plot("fig2", "Fig. 2: fully trained toy networks", panels, 4, reading)


def _exponents(curves: list[Trend]) -> Array:
    """A gap that is not positive somewhere has no exponent."""
    return np.array([curve.slope for curve in curves if len(curve.y) > 1 and (curve.y > 0).all()])


def _fitted(words: str, exponents: Array, pairs: int) -> str:
    if not len(exponents):
        return "There are too few points with a positive gap."
    left = f" Left out: {pairs - len(exponents)} of {pairs} pairs, whose gap is not positive everywhere."
    return f"{words} {spread(exponents, '.2f')}." + (left if len(exponents) < pairs else "")


def judge_fig2(parts: Parts) -> list[Claim]:
    sizes, widths = parts["sizes"], parts["widths"]
    scale = (
        f"{sizes.seeds} realisations, {sizes.extent('epochs')} epochs, P = {sizes.extent('size')}; "
        f"N = {widths.extent('width')} at P = {widths.extent('size')}"
    )
    judge = Judge("fig2", scale, sizes.seeds >= 50)
    pairs = sizes.split("teacher", "depth")
    late = np.concatenate([pair.along("size", over_bound).beyond(SECOND_STAGE).y for pair in pairs])
    last = np.array([pair.along("size", over_bound).y[-1] for pair in pairs])
    slopes = _exponents([pair.along("size", per_unit).beyond(SECOND_STAGE) for pair in pairs])
    wide = widths.split("teacher", "depth")
    shares = np.concatenate([pair.along("width", over_bound).y for pair in wide])
    growth = _exponents([pair.along("width", times_size) for pair in wide])
    errors = [pair.along("size", "train_error").y[-1] for pair in pairs]
    biased = parts["biased"].along("size", over_bound)
    plain = sizes.where(teacher="quadratic", depth=1).along("size", over_bound)
    return [
        judge(
            "Above P ≈ 10⁴ the gap of a trained network is below 2N/P.",
            (late < 1).all(),
            f"From 10⁴ on it reaches {late.max():.2f} times the bound. At the largest P, "
            f"{(last < 1).sum()} of {len(last)} pairs of teacher and student are below it.",
        ),
        judge(
            "Ours: with biases, one hidden layer gets below 2N/P on the quadratic teacher.",
            biased.y[-1] < 1,
            f"At P = {biased.x[-1]:,} its gap is {biased.y[-1]:.2g} times the bound, and {plain.y[-1]:.2g} "
            "times without biases.",
        ),
        judge(
            "In that second stage the gap falls as 1/P.",
            len(slopes) and (abs(slopes + 1) < 0.35).all(),
            _fitted("m is", slopes, len(pairs)),
        ),
        judge(
            "At every width the gap is below the bound.",
            (shares < 1).all(),
            f"It is below at {(shares < 1).sum()} of {len(shares)} points, and reaches "
            f"{shares.max():.2f} times the bound.",
        ),
        judge(
            "The gap grows at most linearly with N.",
            len(growth) and (growth < 1.15).all(),
            _fitted("It scales as N to the power", growth, len(wide)),
        ),
        judge(
            "Training errors are of order 10⁻⁶, or 10⁻³ with one hidden layer in both teacher and student.",
            np.median(errors) < 1e-5 and max(errors) < 1e-2,
            f"At the largest P they are {spread(errors, '.0e')}.",
        ),
    ]


def _by_network(results: Results) -> list[Group]:
    return [(*NETWORKS[name], results.where(student=name)) for name in results.levels("student")]


def plot_fig3(parts: Parts) -> Plot:
    panel = against_size("MNIST as regression", _by_network(parts["sizes"]))
    reading = (
        "Means over first weights and training rows, with one standard error. N is 512, 1,024 and 4,096. "
        "A gap that is not positive cannot be shown on these axes."
    )
    return Plot("fig3", "Fig. 3: convolutional networks", [replace(panel, crowded=True)], 1, reading)


def judge_fig3(parts: Parts) -> list[Claim]:
    results = parts["sizes"]
    scale = (
        f"{results.seeds} realisation(s), {results.extent('epochs')} epochs, P = {results.extent('size')}, "
        f"{results.extent('test_size')} test rows"
    )
    judge = Judge("fig3", scale, results.rows[0]["epochs"] >= 100)
    groups = {name: group for name, _, group in _by_network(results)}
    highest = max(group.along("size", over_bound).y.max() for group in groups.values())
    slopes = {name: group.along("size", per_unit).slope for name, group in groups.items()}
    errors = [group.along("size", "train_error").y[-1] for group in groups.values()]
    power = results.rows[0]["target_power"]
    return [
        judge(
            "ResNet18, DenseNet121 and VGG11 keep the gap below 2N/P on MNIST.",
            highest < 1,
            f"It is at most {highest:.2g} times the bound, which here is "
            f"{spread(results.column('bound'), '.3g')}.",
        ),
        judge(
            "Their gap falls faster than 1/P.",
            all(slope < -1 for slope in slopes.values()),
            "m: " + ", ".join(f"{name} {m:.2f}".replace("nan", "n/a") for name, m in slopes.items()) + ".",
        ),
        judge(
            "Their training errors are of order 10⁻⁴.",
            max(errors) < 1e-3,
            f"At the largest P they are {spread(errors, '.0e')}.",
        ),
        Judge("fig3", "The whole training set", True)(
            "T is 28.5 for MNIST (Eq. B2).",
            abs(power - 28.5) < 0.05,
            f"It is {power:.4f}: the classes are not quite balanced.",
        ),
    ]


def plot_fig4(parts: Parts) -> Plot:
    panels = []
    for depth, layers in LAYERS.items():
        for row in parts["curves"].where(depth=depth).rows:
            curves = {name: np.array(curve) for name, curve in row["curves"].items()}
            series = [
                Series(name, curves["epoch"], curves[f"{name}_error"], None, "line", colour)
                for name, colour in (("train", 0), ("test", 4))
            ]
            panels.append(
                Panel(f"{row['teacher'].capitalize()} teacher, {layers}", "Epoch", "Error / T", series)
            )
    return Plot("fig4", "Fig. 4: training curves", panels, 3, "One realisation of each pair, at N = 100.")


def judge_fig4(parts: Parts) -> list[Claim]:
    results, changes = parts["curves"], []
    for row in results.rows:
        epochs, errors = (np.array(row["curves"][name]) for name in ("epoch", "test_error"))
        earlier = errors[(epochs > 0.6 * epochs[-1]) & (epochs < 0.8 * epochs[-1])]
        changes.append(abs(np.median(errors[epochs >= 0.8 * epochs[-1]]) / np.median(earlier) - 1))
    scale = f"1 realisation, {results.extent('epochs')} epochs, P = {results.extent('size')}"
    judge = Judge("fig4", scale, results.rows[0]["size"] >= 40_000)
    evidence = (
        f"From the fourth fifth of training to the last, its median changes by {spread(changes, '.0%')}."
    )
    return [judge("The test error always reaches a plateau.", max(changes) < 0.15, evidence)]
