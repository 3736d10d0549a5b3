"""Figs. 1, 5 and 6 of Ariosto et al.: lazy students, and the trivial predictor."""

import numpy as np

from gengap.arrays import Array
from gengap.experiments.findings.averages import (
    Parts,
    Results,
    Row,
    Trend,
    over_bound,
    per_unit,
    spread,
    times_size,
)
from gengap.experiments.findings.bound import could_break
from gengap.experiments.findings.panels import against_size, against_width, by_teacher
from gengap.experiments.findings.shapes import Panel, Plot, Series
from gengap.experiments.findings.verdicts import Claim, Judge

PAPER_RATE = 0.0014  # γ of Fig. 1's caption
POINT = ("teacher", "dimension", "width", "size")


def _shortfall(results: Results) -> Trend:
    """2 − y₀ against D. y₀ is fitted to gap/T = y₀·a(1 − a/2)/(1 − a) with a = N/P, Eq. 10 at a finite a."""

    def shortfall(row: Row) -> float:
        a = row["width"] / row["size"]
        return 2 - 2 * over_bound(row) * (1 - a) / (1 - a / 2)

    return results.along("dimension", shortfall)


def _exact_shortfall(results: Results) -> Trend:
    return results.along("dimension", lambda row: 2 - 2 * row["residual"])


def _law(results: Results) -> Trend:
    return results.along("dimension", lambda row: row["width"] / row["dimension"] * np.pi / (np.pi - 1))


def _exponential(dimensions: Array) -> Array:
    return 2 * np.exp(-PAPER_RATE * dimensions)


def plot_fig1(parts: Parts) -> Plot:
    inset = parts["dimensions"]
    law = _law(inset).beyond(400)
    fine = np.geomspace(50, 3200, 50)
    series = [
        _shortfall(inset).series("simulated", 0),
        _exact_shortfall(inset).series("2 − 2εᵣ/T", 0, "line"),
        law.series("1.47 N/D", None, "dashed"),
        Series(f"2 exp(−{PAPER_RATE} D)", fine, _exponential(fine), None, "dotted", 1),
    ]
    panels = [
        against_size("(a) N = 400, D = 50", by_teacher(parts["sizes"])),
        Panel("Inset of (a): linear teacher", "Input dimension D", "2 − y₀", series),
        against_width("(b) D = 50", by_teacher(parts["widths"])),
    ]
    reading = (
        "Points are means with one standard error, coloured lines the leverage-corrected theory, and the "
        "black line the bound. In the inset, y₀ is the prefactor in gap/T = y₀N/P for large P: it nears 2 as "
        "1/D."
    )
    return Plot("fig1", "Fig. 1: lazy students", panels, 3, reading)


def theory_misses(results: Results) -> tuple[Array, Array]:
    """At each point with P ≥ 10N, simulation minus theory: as a share of it, and in standard errors."""

    def difference(row: Row) -> float:
        return row["steady_gap"] - row["corrected_gap"]

    large = Results(row for row in results.rows if row["size"] >= 10 * row["width"])
    points = [
        (point.along("size", difference), point.column("corrected_gap").mean())
        for point in large.split(*POINT)
    ]
    misses = np.array([[abs(miss.y[0]) / theory, abs(miss.y[0]) / miss.error[0]] for miss, theory in points])
    return misses[:, 0], misses[:, 1]


def _shared_claims(judge: Judge, results: Results, curves: Results) -> list[Claim]:
    points = [point.along("size", over_bound) for point in results.split(*POINT)]
    highest = max(points, key=lambda point: point.y[0])
    above = [point for point in points if point.y[0] - 3 * point.error[0] > 1]
    groups = curves.split("teacher", "dimension")
    slopes = [group.along("size", per_unit).beyond(10 * group.rows[0]["width"]).slope for group in groups]
    shares, errors = theory_misses(results)
    agree = (shares <= 0.05) | (errors <= 3)
    return [
        judge(
            "The gap of a lazy student is at most 2N/P (Eq. 11).",
            not above,
            f"{len(above)} of {len(points)} points are three standard errors above it. The highest is "
            f"{highest.y[0]:.2f} times the bound, at P = {highest.x[0]:,}.",
            could_fail=could_break(results),
        ),
        judge(
            "The gap falls as 1/P (Eq. B4, m ≈ −1).",
            all(abs(slope + 1) < 0.15 for slope in slopes),
            f"For P ≥ 10N, m is {spread(slopes, '.2f')}.",
        ),
        judge(
            "Ours: for P ≥ 10N the leverage-corrected theory is within 5% or three standard errors.",
            agree.all(),
            f"It is at {agree.sum()} of {len(agree)} points. The median miss is {np.median(shares):.1%}, and "
            f"the largest {shares.max():.1%}.",
        ),
    ]


def judge_fig1(parts: Parts) -> list[Claim]:
    sizes, inset, widths = parts["sizes"], parts["dimensions"], parts["widths"]
    scale = (
        f"{sizes.seeds} realisations at P = {sizes.extent('size')} and D = {inset.extent('dimension')}; "
        f"{widths.seeds} at N = {widths.extent('width')}"
    )
    judge = Judge("fig1", scale, sizes.seeds >= 50)
    gaps = {name: results.along("size", over_bound).y for name, _, results in by_teacher(sizes)}
    growth = {name: results.along("width", times_size).slope for name, _, results in by_teacher(widths)}
    trained = {name: results.column("train_error").mean() for name, _, results in by_teacher(sizes)}
    exact, largest = _exact_shortfall(inset), max(inset.levels("dimension"))
    return [
        *_shared_claims(judge, sizes + widths + inset, sizes),
        judge(
            "The linear teacher has the lowest gap.",
            (gaps["linear"] < np.minimum(gaps["quadratic"], gaps["hidden"])).all(),
            "At the largest P, as shares of the bound: "
            + ", ".join(f"{name} {gap[-1]:.2f}" for name, gap in gaps.items())
            + ".",
        ),
        judge(
            "Against N, the gap is almost constant for the linear teacher and about linear for the "
            "quadratic.",
            abs(growth["linear"]) < 0.35 and abs(growth["quadratic"] - 1) < 0.35,
            f"It scales as N to the power {growth['linear']:.2f} and {growth['quadratic']:.2f}.",
        ),
        judge(
            "Training errors are of order 0.1, and smallest for the linear teacher.",
            min(trained, key=trained.__getitem__) == "linear" and all(0.01 < e < 1 for e in trained.values()),
            "Means: " + ", ".join(f"{name} {error:.2g}" for name, error in trained.items()) + ".",
        ),
        Judge("fig1", scale, True)(  # ε_R is exact, and hardly varies between realisations
            f"y₀ nears 2 exponentially in D, at the rate {PAPER_RATE}.",
            exact.y[-1] < 3 * _exponential(exact.x[-1]),
            f"At D = {largest:,}, 2 − y₀ is {exact.y[-1]:.3f}. The exponential gives "
            f"{_exponential(exact.x[-1]):.1g}, and 1.47 N/D gives {_law(inset).y[-1]:.3f}.",
        ),
    ]


def plot_fig5(parts: Parts) -> Plot:
    panels = []
    for name, colour, results in by_teacher(parts["sizes"]):
        estimate = results.along("size", lambda row: row["train_error"] * row["target_power"])
        exact = results.along("size", "target_power").series("exact", None, "dashed")
        series = [estimate.series("Eq. B3", colour, "joined"), exact]
        panels.append(Panel(f"{name.capitalize()} teacher", "Rows sampled", "T", series, log_y=False))
    reading = "The mean of y² over a growing sample, for one teacher of each kind, beside its closed form."
    return Plot("fig5", "Fig. 5: the trivial predictor", panels, 3, reading)


def judge_fig5(parts: Parts) -> list[Claim]:
    results = parts["sizes"]
    judge = Judge("fig5", f"1 realisation at {results.extent('size')} rows", True)
    miss = abs(results.where(size=max(results.levels("size"))).column("train_error") - 1).max()
    return [
        judge("The estimate of T has settled by 10⁶ rows.", miss < 0.01, f"It is within {miss:.2%} of T."),
        judge(
            "T cannot be computed analytically for the synthetic teachers.",
            miss >= 0.01,
            f"Each has a closed form, which the sample matches within {miss:.2%}.",
        ),
    ]


def plot_fig6(parts: Parts) -> Plot:
    panels = []
    for name, _, results in by_teacher(parts["sizes"]):
        dimensions = enumerate(results.levels("dimension"))
        groups = [(f"D = {size:,}", colour, results.where(dimension=size)) for colour, size in dimensions]
        panels.append(against_size(f"{name.capitalize()} teacher, N = 400", groups))
    reading = "As Fig. 1a, for larger inputs. Coloured lines are the leverage-corrected theory."
    return Plot("fig6", "Fig. 6: lazy students in more dimensions", panels, 3, reading)


def judge_fig6(parts: Parts) -> list[Claim]:
    results = parts["sizes"]
    scale = f"{results.seeds} realisations at P = {results.extent('size')}, D = {results.extent('dimension')}"
    judge = Judge("fig6", scale, results.seeds >= 50)
    last = results.where(size=max(results.levels("size")))
    curves = {name: group.along("dimension", over_bound) for name, _, group in by_teacher(last)}
    return [
        *_shared_claims(judge, results, results),
        judge(
            "A larger D pushes the gap closer to the bound.",
            all((np.diff(c.y) > -3 * c.error[1:]).all() and c.y[-1] > c.y[0] for c in curves.values()),
            "From the least D to the greatest, as shares of the bound: "
            + ", ".join(f"{name} {c.y[0]:.2f} to {c.y[-1]:.2f}" for name, c in curves.items())
            + ".",
        ),
    ]
