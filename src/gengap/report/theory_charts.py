"""The charts that set the theory beside the measurements."""

from itertools import cycle

import numpy as np

from gengap.gap.analyze import Analysis
from gengap.gap.mean_field import MeanField
from gengap.learners.findings import Spectrum, Theory, TheoryCurve
from gengap.report.axes import BLUE, GREEN, GREY, ORANGE, PALETTE, RED, Axes, error_bars, positive, rows_axis
from gengap.report.document import Chart


def learning_curve(result: Analysis, theory: TheoryCurve, facts: Theory) -> Chart:
    assert result.curve
    measured = result.curve.measured

    def errors(axes: Axes) -> None:
        points = measured.sizes, measured.test_error, measured.low, measured.high
        error_bars(axes, *points, color=RED, label="Test, measured")
        axes.plot(measured.sizes, measured.train_error, "s", color=BLUE, label="Train, measured")
        axes.plot(theory.sizes, positive(theory.test_error), color=RED, alpha=0.6, label="Test, theory")
        axes.plot(theory.sizes, theory.train_error, color=BLUE, alpha=0.6, label="Train, theory")
        if result.measured.method == "test set":
            tested = result.measured.test_error
            axes.plot(facts.rows, tested, "*", color="black", markersize=8, zorder=5, label="Your test set")
        if measured.test_error.max() > 20 * measured.test_error.min() > 0:
            axes.set_yscale("log")
            axes.set_ylim(measured.test_error.min() / 100, measured.test_error.max() * 10)
        elif measured.test_error.any():
            axes.set_ylim(0, 1.25 * max(measured.test_error.max(), result.measured.test_error))
        rows_axis(axes)
        axes.set_ylabel("Mean squared error")
        axes.legend()

    def gaps(axes: Axes) -> None:
        gap, falling = measured.test_error - measured.train_error, facts.rows / theory.sizes
        axes.plot(measured.sizes, positive(gap), "o", color=GREEN, label="Measured")
        expected = positive(theory.test_error - theory.train_error)
        axes.plot(theory.sizes, expected, color=GREEN, alpha=0.6, label="Theory, Eq. 7")
        for estimate, style, colour, label in [
            (facts.asymptotic_gap, "--", ORANGE, "Eq. 10: 2ε·N/P"),
            (facts.asymptotic_bound, ":", GREY, "Eq. 11: 2TN/P"),
        ]:
            if estimate.value:
                axes.plot(theory.sizes, estimate.value * falling, style, color=colour, label=label)
        axes.set_yscale("log" if (gap > 0).any() else "linear")
        rows_axis(axes)
        axes.set_ylabel("Gap: test − train")
        axes.legend()

    return Chart(
        [errors, gaps],
        "Points are refits on random subsets of your training rows, and lines are the theory: where they "
        "coincide, the theory describes your data. The distance between test and train on the left is the "
        "gap on the right, which falls as 1/P once the rows far outnumber the features.",
    )


def mean_field(result: MeanField) -> Chart:
    """Chart both errors against the rows, or at one size against the ridge. A grid has two lines a ridge."""
    sizes, ridges = np.ravel(result.sizes), np.ravel(result.ridge)
    by_rows = np.ptp(sizes) > 0 or len(sizes) == 1
    x = sizes if by_rows else ridges
    curves = {"": np.full(len(x), True)}
    if len(set(x)) < len(x):
        curves = {f", ridge {ridge:g}": ridges == ridge for ridge in np.unique(ridges)}

    def panel(axes: Axes) -> None:
        for (name, chosen), colour in zip(curves.items(), cycle(PALETTE)):
            points = np.flatnonzero(chosen)[x[chosen].argsort()]
            axes.plot(x[points], result.test_error.flat[points], ".-", color=colour, label=f"Test{name}")
            axes.plot(x[points], result.train_error.flat[points], ".--", color=colour, label=f"Train{name}")
        axes.set(xlabel="Ridge", ylabel="Mean squared error", xscale="log" if x.min() > 0 else "linear")
        if by_rows:
            rows_axis(axes)
        axes.legend()

    return Chart([panel], "The lines are the theory's averages over training sets, and no guarantee.")


def spectrum(modes: Spectrum, ridge: float) -> Chart:
    """Chart the eigenvalues, and the target's share in each mode. `ridge` is λ over the rows."""
    order = np.arange(1, len(modes.eigenvalues) + 1)
    marker = "o" if len(order) < 40 else ""

    def eigenvalues(axes: Axes) -> None:
        axes.plot(order, modes.eigenvalues, color=BLUE, marker=marker)
        if modes.eigenvalues[-1] / 100 < ridge:
            axes.axhline(ridge, linestyle="--", color=GREY, label="Ridge / rows")
            axes.legend()
        axes.set(yscale="log", ylabel="Variance of the mode")
        rows_axis(axes, "Mode, largest first")

    def shares(axes: Axes) -> None:
        axes.plot(order, 100 * np.cumsum(modes.target_share), color=RED, marker=marker, label="These rows")
        if modes.chance_share is not None:
            axes.plot(order, 100 * modes.chance_share * order, "--", color=GREY, label="Noise alone")
        axes.set(ylim=(0, 102), ylabel="Target variance explained, %")
        rows_axis(axes, "Modes used")
        axes.legend()

    return Chart(
        [eigenvalues, shares],
        "On the left, the features' principal directions: those above the ridge are learnt, and those below "
        "it are ignored. On the right, how much of the target the first modes explain: a curve that rises "
        "early needs few labels, and one that rises late needs many.",
    )
