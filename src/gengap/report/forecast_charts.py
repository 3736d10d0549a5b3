"""The charts of a forecast."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.forecasting.backtest import Backtest
from gengap.forecasting.curves import ScoreCurve
from gengap.forecasting.extrapolate import Extrapolation
from gengap.forecasting.forecast import Forecast
from gengap.report.axes import BLUE, GREY, ORANGE, PALETTE, RED, Axes, error_bars, rows_axis
from gengap.report.document import Chart, Panel
from gengap.report.scores import Scale
from gengap.report.wording import capital, label

BESIDE: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
BASELINE_WITHIN = 1.5  # chart heights; a constant answer that is farther off would flatten the curve


def _sizes(result: Forecast, least: float) -> Array:
    most = max(result.sizes.max(), 2 * result.rows)
    return np.geomspace(max(min(least, result.sizes.min()), 2), most, 100).round()


def _recent(seen: ScoreCurve) -> Array:
    """Choose the points to draw. The smallest sizes of a long curve would squeeze the rest."""
    return seen.sizes >= seen.sizes[-1] / 40 if len(seen.sizes) > 5 else seen.sizes > 0


def _draw_forecast(axes: Axes, line: Forecast | Extrapolation, scale: Scale, colour: str, name: str) -> None:
    axes.plot(line.sizes, scale.factor * line.score, color=colour, label=name)
    band = scale.factor * line.score_low, scale.factor * line.score_high
    axes.fill_between(line.sizes, *band, color=colour, alpha=0.13, linewidth=0)


def _draw_targets(result: Forecast | Extrapolation, scale: Scale, axes: Axes) -> None:
    for need in result.needed:
        if need.metric == result.metric:
            axes.axhline(scale.factor * need.target, color="black", linestyle="--", lw=1, label="Target")


def _draw_baseline(axes: Axes, value: float, text: str) -> None:
    low, high = axes.get_ylim()
    name = f"Best constant answer, {text}"
    if max(low - value, value - high) <= BASELINE_WITHIN * (high - low):
        axes.axhline(value, color=GREY, linestyle=":", label=name)
    else:
        axes.plot([], [], " ", label=f"{name} (off the chart)")


def outlook(result: Forecast, rows_label: str, test_score: float | None = None) -> Chart:
    line = result.at(_sizes(result, result.measured.sizes[-1]))
    tested = None if test_score is None else (result.rows, test_score)
    return _learning_curve(
        Scale.of(result.metric), result.measured, line, rows_label, result.baseline_score, tested
    )


def several(
    curves: Sequence[tuple[str, Forecast | Extrapolation]], scale: Scale, rows_label: str, mark: Panel
) -> Panel:
    """Draw named forecasts side by side, each with its measured points. `mark` adds a target or a budget."""

    def panel(axes: Axes) -> None:
        for (name, one), colour in zip(curves, cycle(PALETTE)):
            shown = _recent(one.measured)
            axes.plot(one.measured.sizes[shown], scale.factor * one.measured.score[shown], "o", color=colour)
            _draw_forecast(axes, one, scale, colour, f" {label(name)}")  # a leading _ would hide it
        mark(axes)
        axes.set_ylabel(scale.label)
        rows_axis(axes, rows_label)
        axes.legend(**BESIDE)

    return panel


def runs(result: Extrapolation, scale: Scale, rows_label: str) -> Chart:
    def onward(one: Extrapolation) -> Extrapolation:
        last = one.measured.sizes[-1]
        return one.at(np.geomspace(max(last, 2), max(one.sizes.max(), 2 * last), 60).round())

    if not result.others:
        return _learning_curve(scale, result.measured, onward(result), rows_label)
    best = (replace(result, others=()), *result.others)[: len(PALETTE)]
    curves = [(str(one.name), onward(one)) for one in best]
    panel = several(curves, scale, rows_label, partial(_draw_targets, result, scale))
    reading = f"Dots are measured, and lines forecast, with {result.level:.0%} intervals."
    return Chart([panel], f"{capital(scale.direction)}. {reading}", wide=True)


def _learning_curve(
    scale: Scale,
    seen: ScoreCurve,
    line: Forecast | Extrapolation,
    rows_label: str,
    baseline: float | None = None,
    tested: tuple[int, float] | None = None,
) -> Chart:
    """Chart the measured scores and their forecast. `tested` is the rows and the score on a test set."""
    shown = _recent(seen)
    sizes, factor = seen.sizes[shown], scale.factor

    def panel(axes: Axes) -> None:
        if seen.train_score is not None:
            axes.plot(sizes, factor * seen.train_score[shown], "s--", color=BLUE, lw=1, label="Training rows")
        measured = (factor * values[shown] for values in (seen.score, seen.score_low, seen.score_high))
        error_bars(axes, sizes, *measured, color="black", zorder=4, label="Unseen rows, measured")
        if tested:
            rows, score = tested
            axes.plot(rows, factor * score, "*", color=ORANGE, markersize=11, zorder=5, label="Your test set")
        _draw_forecast(axes, line, scale, RED, f"Forecast, with its {line.level:.0%} interval")
        _draw_targets(line, scale, axes)
        if baseline is not None:
            _draw_baseline(axes, factor * baseline, scale(baseline))
        axes.set_ylabel(scale.label)
        rows_axis(axes, rows_label)
        axes.legend(**BESIDE)

    gap = "" if seen.train_score is None else " The squares and the dots lie apart by the gap."
    reading = (
        f"{capital(scale.direction)}.{gap} The band is where the result should lie; where it flattens, "
        f"better features or another learner will do more than further {rows_label.lower()}."
    )
    return Chart([panel], reading, wide=True)


def errors(result: Forecast) -> Chart:
    line = result.at(_sizes(result, result.rows / 2))

    def panel(axes: Axes) -> None:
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
    def panel(axes: Axes) -> None:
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
