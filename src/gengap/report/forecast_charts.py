"""The charts of a forecast."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gengap.arrays import Array
from gengap.forecasting.backtest import Backtest
from gengap.forecasting.curves import ScoreCurve
from gengap.forecasting.extrapolate import Extrapolation
from gengap.forecasting.forecast import Forecast
from gengap.report.axes import BLUE, GREY, ORANGE, PALETTE, RED, error_bars, rows_axis
from gengap.report.document import Chart
from gengap.report.scores import Scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BASELINE_WITHIN = 1.5  # chart heights; a constant answer that is farther off would flatten the curve


def _sizes(result: Forecast, least: float) -> Array:
    most = max(result.sizes.max(), 2 * result.rows)
    return np.geomspace(max(min(least, result.sizes.min()), 2), most, 100).round()


def _baseline(axes: "Axes", value: float, text: str) -> None:
    low, high = axes.get_ylim()
    label = f"Best constant answer, {text}"
    if max(low - value, value - high) <= BASELINE_WITHIN * (high - low):
        axes.axhline(value, color=GREY, linestyle=":", label=label)
    else:
        axes.plot([], [], " ", label=f"{label} (off the chart)")


def outlook(result: Forecast, rows_label: str, test_score: float | None = None) -> Chart:
    line = result.at(_sizes(result, result.measured.sizes[-1]))
    tested = None if test_score is None else (result.rows, test_score)
    return first_chart(
        Scale.of(result.metric), result.measured, line, rows_label, result.baseline_score, tested
    )


def runs(result: Extrapolation, scale: Scale, rows_label: str) -> Chart:
    def onward(one: Extrapolation) -> Extrapolation:
        last = one.measured.sizes[-1]
        return one.at(np.geomspace(max(last, 2), max(one.sizes.max(), 2 * last), 60).round())

    if not result.others:
        return first_chart(scale, result.measured, onward(result), rows_label)
    curves = [onward(one) for one in (replace(result, others=()), *result.others)][: len(PALETTE)]

    def panel(axes: "Axes") -> None:
        for one, colour in zip(curves, PALETTE, strict=False):
            axes.plot(one.measured.sizes, scale.factor * one.measured.score, "o", color=colour, markersize=4)
            axes.plot(one.sizes, scale.factor * one.score, color=colour, label=f" {one.name}")
            band = scale.factor * one.score_low, scale.factor * one.score_high
            axes.fill_between(one.sizes, *band, color=colour, alpha=0.1, linewidth=0)
        for need in result.needed:
            axes.axhline(scale.factor * need.target, color="black", linestyle="--", label=" Target")
        axes.set_ylabel(scale.label)
        rows_axis(axes, rows_label)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))

    better = "Higher" if scale.metric.rises else "Lower"
    reading = f"{better} is better. Dots are measured, and lines forecast, with {result.level:.0%} intervals."
    return Chart([panel], reading, wide=True)


def first_chart(
    scale: Scale,
    seen: ScoreCurve,
    line: Forecast | Extrapolation,
    rows_label: str,
    baseline: float | None = None,
    tested: tuple[int, float] | None = None,
) -> Chart:
    """The chart of the first screen."""
    shown = seen.sizes >= seen.sizes[-1] / 40 if len(seen.sizes) > 5 else seen.sizes > 0
    sizes = seen.sizes[shown]
    factor = scale.factor

    def panel(axes: "Axes") -> None:
        if seen.train_score is not None:
            axes.plot(
                sizes, factor * seen.train_score[shown], "s--", color=BLUE, linewidth=1, label="Training rows"
            )
        measured = (factor * values[shown] for values in (seen.score, seen.score_low, seen.score_high))
        error_bars(axes, sizes, *measured, color="black", zorder=4, label="Unseen rows, measured")
        if tested:
            axes.plot(
                tested[0],
                factor * tested[1],
                "*",
                color=ORANGE,
                markersize=11,
                zorder=5,
                label="Your test set",
            )
        axes.plot(line.sizes, factor * line.score, color=RED, label="Unseen rows, forecast")
        band = factor * line.score_low, factor * line.score_high
        axes.fill_between(
            line.sizes, *band, color=RED, alpha=0.15, linewidth=0, label=f"{line.level:.0%} interval"
        )
        for need in line.needed:
            if need.metric == line.metric:
                axes.axhline(factor * need.target, color=ORANGE, linestyle="--", label="Target")
        if baseline is not None:
            _baseline(axes, factor * baseline, scale(baseline))
        axes.set_ylabel(scale.label)
        rows_axis(axes, rows_label)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))

    gap = (
        ""
        if seen.train_score is None
        else " The distance between the squares and the dots is the overfitting."
    )
    better = "Higher" if scale.metric.rises else "Lower"
    return Chart(
        [panel],
        f"{better} is better.{gap} The band is where the result should lie; where it flattens, better "
        f"features or another learner will do more than further {rows_label.lower()}.",
        wide=True,
    )


def errors(result: Forecast) -> Chart:
    line = result.at(_sizes(result, result.rows / 2))

    def panel(axes: "Axes") -> None:
        assert line.train_error is not None
        axes.fill_between(line.sizes, line.low, line.high, color=RED, alpha=0.15, linewidth=0)
        axes.plot(line.sizes, line.test_error, color=RED, label="Test error")
        axes.plot(line.sizes, line.train_error, color=BLUE, label="Train error")
        axes.plot(result.rows, result.pilot_error, "o", color="black", label="Measured now")
        if result.tail_from < line.sizes[-1]:
            axes.axvline(result.tail_from, color=GREY, linestyle=":", label="Assumed tail begins")
        axes.set(ylabel="Mean squared error", ylim=(0, None))
        rows_axis(axes, "Labelled rows")
        axes.legend()

    return Chart(
        [panel], "The two errors close in on the least that any linear layer on these features can have."
    )


def backtest(test: Backtest, scale: Scale) -> Chart:
    def panel(axes: "Axes") -> None:
        band = (scale.factor * values for values in (test.score, test.score_low, test.score_high))
        error_bars(
            axes, test.sizes, *band, color=RED, fmt="o-", label=f"Forecast from {test.pilot_rows:,} rows"
        )
        measured = scale.factor * test.measured_score
        axes.plot(test.sizes, measured, "D", color="black", zorder=5, label="Measured by refitting")
        axes.set(
            ylabel=scale.label, xlim=(test.pilot_rows * 0.9, max(test.sizes, default=test.pilot_rows) * 1.3)
        )
        rows_axis(axes)
        axes.legend()

    return Chart(
        [panel],
        "The bars were forecast from a small part of your rows, and the diamonds measured on more of them. "
        "Diamonds inside the bars suggest that the forecast suits your data.",
    )
