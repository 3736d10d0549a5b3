"""Figs. 2 and 4 of Ariosto et al.: toy students with every layer trained."""

from dataclasses import replace

import numpy as np

from gengap.experiments.findings.averages import Parts, Results, spread
from gengap.experiments.findings.bound import judge_bound, resolved_gap
from gengap.experiments.findings.panels import Group, against_size, against_width, by_teacher
from gengap.experiments.findings.shapes import FLOOR, Panel, Plot, Series
from gengap.experiments.findings.verdicts import Claim, Judge

SECOND_STAGE = 10_000  # the size above which the paper finds the gap below its bound
PAPER_EPOCHS, PAPER_SIZE = 30_000, 40_000
LAYERS = {1: "1 hidden layer", 2: "2 hidden layers"}
KINDS = {True: "with biases", None: "without biases"}


def plot_fig2(parts: Parts) -> Plot:
    def groups(part: str, teacher: str, colour: int, depth: int) -> list[Group]:
        pair = parts[part].where(teacher=teacher, depth=depth)
        return [("biases", colour, pair.where(biases=True)), ("no biases", 4, pair.where(biases=None))]

    panels = [
        replace(panel(f"({letter}) {name}, {layers}", groups(part, name, colour, depth)), legend="above")
        for name, colour, _ in by_teacher(parts["sizes"])
        for letter, part, panel in (("a", "sizes", against_size), ("b", "widths", against_width))
        for depth, layers in LAYERS.items()
    ]
    reading = (
        "A row for each teacher: (a) against P at N = 100, and (b) against N at one P. Points are means "
        f"with one standard error. {FLOOR} The paper's theory has no biases, and it does not say whether "
        "its students had them."
    )
    return Plot("fig2", "Fig. 2: fully trained toy networks", panels, 4, reading)


def _judge(results: Results, paper_seeds: int) -> Judge:
    scale = (
        f"{results.extent_of_seeds()} realisation(s), {results.extent('epochs')} epochs, "
        f"P = {results.extent('size')}, N = {results.extent('width')}"
    )
    enough = [
        results.fewest_seeds >= paper_seeds,
        results.column("epochs").min() >= PAPER_EPOCHS,
        results.column("size").max() >= PAPER_SIZE,
    ]
    return Judge("fig2", scale, all(enough))


def _exponents(results: Results, axis: str) -> np.ndarray:
    return np.array([pair.along(axis, resolved_gap).slope for pair in results.split("teacher", "depth")])


def _size_claims(sizes: Results, kind: str) -> list[Claim]:
    judge = _judge(sizes, 50)
    late = Results(row for row in sizes.rows if row["size"] >= SECOND_STAGE)
    above = Results(row for row in late.rows if row["size"] > SECOND_STAGE)
    slopes = _exponents(late, "size")
    near = abs(slopes + 1) < 0.35
    pairs = sizes.split("teacher", "depth")
    errors = np.array([np.median(pair.along("size", "train_error").y) for pair in pairs])
    stated = [1e-3 if pair.where(teacher="hidden", depth=1).rows else 1e-6 for pair in pairs]
    small = errors < 10 * np.array(stated)
    return [
        judge_bound(judge, f"Above P ≈ 10⁴ the gap of a trained network {kind} is below 2N/P.", above),
        judge(
            f"From there on, the gap {kind} falls as 1/P.",
            near.all(),
            f"m is {spread(slopes, '.2f')}, and within 0.35 of −1 for {near.sum()} of {len(near)} pairs."
            if above.rows
            else "No run is that large.",
            could_fail=above.rows,
        ),
        judge(
            f"Training errors {kind} are of order 10⁻⁶, or 10⁻³ for one hidden layer on the hidden teacher.",
            small.all(),
            f"Each pair's median is {spread(errors, '.0e')}, and under ten times that for {small.sum()} of "
            f"{len(small)}.",
        ),
    ]


def _width_claims(widths: Results, kind: str) -> list[Claim]:
    judge = _judge(widths, 20)
    growth = _exponents(widths, "width")
    return [
        judge_bound(judge, f"At every width the gap {kind} is below 2N/P.", widths),
        judge(
            f"The gap {kind} grows at most linearly with N.",
            (growth < 1.15).all(),
            f"It scales as N to the power {spread(growth, '.2f')}.",
        ),
    ]


def judge_fig2(parts: Parts) -> list[Claim]:
    claims = []
    for biases, kind in KINDS.items():
        claims += _size_claims(parts["sizes"].where(biases=biases), kind)
        claims += _width_claims(parts["widths"].where(biases=biases), kind)
    return claims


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
    judge = Judge("fig4", scale, results.rows[0]["size"] >= PAPER_SIZE)
    evidence = (
        f"From the fourth fifth of training to the last, its median changes by {spread(changes, '.0%')}."
    )
    return [judge("The test error always reaches a plateau.", max(changes) < 0.15, evidence)]
