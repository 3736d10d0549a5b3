"""A forecast in words, tables and charts."""

import math
from typing import TYPE_CHECKING

import numpy as np

from gengap.forecasting.backtest import Backtest
from gengap.forecasting.forecast import Forecast
from gengap.forecasting.needed import LabelsNeeded
from gengap.report.axes import BLUE, GREEN, GREY, ORANGE, RED, error_bars, rows_axis
from gengap.report.document import Chart, Document, Grid, Section
from gengap.report.wording import number, percent, span, yes_no

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def describe(result: Forecast) -> Document:
    about = (
        f"{result.data}: a pilot of {result.rows:,} rows and {result.features:,} features ({result.task})."
    )
    answer = [*map(_needed, result.needed), headline(result)]
    if answer[-1].startswith("This pilot cannot tell"):
        answer.reverse()
    return Document(
        "What more labels would buy", answer, about, sections(result), result.warnings, result.notes
    )


def headline(result: Forecast) -> str:
    if doubt := next((caution for caution in result.warnings if caution.code == "cannot-tell"), None):
        return doubt.message
    at = int(result.sizes.argmax())
    sentence = (
        f"With {result.sizes[at]:,} labelled rows, squared error should go from {number(result.pilot_error)} "
        f"to about {number(result.test_error[at])} ({result.level:.0%} interval "
        f"{span(result.low[at], result.high[at])})"
    )
    if result.accuracy is not None and result.accuracy_low is not None and result.accuracy_high is not None:
        reach = span(result.accuracy_low[at], result.accuracy_high[at], percent)
        sentence += (
            f", and accuracy from {percent(result.pilot_accuracy)} to {percent(result.accuracy[at])} "
            f"({reach})"
        )
    return sentence + "."


def _rounded(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"


def _needed(need: LabelsNeeded) -> str:
    form, what = (percent, "An accuracy") if need.metric == "accuracy" else (number, "A squared error")
    floor = f"{form(need.floor)} ({span(need.floor_low, need.floor_high, form)})"
    if not need.reachable:
        hope = f" At best it could take {_rounded(need.low)} labels." if math.isfinite(need.low) else ""
        surely = "probably " if hope else ""
        return (
            f"{what} of {form(need.target)} is {surely}not reachable with these features: unlimited labels "
            f"give about {floor}.{hope}"
        )
    reach = span(need.low, need.high, _rounded)
    if math.isinf(need.high):
        reach = (
            f"at least {_rounded(need.low)}, and it may be out of reach: unlimited labels give about {floor}"
        )
    return (
        f"{what} of {form(need.target)} needs about {_rounded(need.estimate)} labelled rows in all; the "
        f"range is {reach}."
    )


def sections(result: Forecast) -> list[Section]:
    marks = ["*" if size >= result.tail_from else "" for size in result.sizes]
    columns = {
        "Rows": [f"{size:,}{mark}" for size, mark in zip(result.sizes, marks, strict=True)],
        "Test error": [
            f"{number(e)} ({span(a, b)})"
            for e, a, b in zip(result.test_error, result.low, result.high, strict=True)
        ],
        "Gap": list(map(number, result.gap)),
    }
    if result.accuracy is not None and result.accuracy_low is not None and result.accuracy_high is not None:
        bands = zip(result.accuracy, result.accuracy_low, result.accuracy_high, strict=True)
        columns["Accuracy, %"] = [f"{100 * e:.1f} ({100 * a:.1f} to {100 * b:.1f})" for e, a, b in bands]
    columns["Best ridge"] = [number(ridge, 2) for ridge in result.ridge]
    at = int(result.sizes.argmax())
    text = [
        f"Intervals are {result.level:.0%}. At {result.sizes[at]:,} rows, any ridge (scikit-learn's alpha) "
        f"from {number(result.ridge_low[at], 2)} to {number(result.ridge_high[at], 2)} should be within 1% "
        "of the best."
    ]
    if any(marks):
        text.append(
            f"* From about {_rounded(result.tail_from)} rows, the forecast rests on an assumed tail of the "
            "spectrum."
        )
    details = [
        "The forecast is for a ridge last layer on these features, and for new rows drawn like the present "
        "ones."
    ]
    table = Grid(list(columns), list(zip(*columns.values(), strict=True)))
    main = Section("With more labels", "estimated", text, table, details, _chart(result))
    return [main, _backtest(result.backtest)] if result.backtest else [main]


def _chart(result: Forecast) -> Chart:
    sizes = np.geomspace(
        max(min(result.rows / 2, result.sizes.min()), 2), max(result.sizes.max(), 2 * result.rows), 100
    ).round()
    line = result.at(sizes)

    def panel(axes: "Axes", metric: str, colour: str, scale: float, pilot: float) -> None:
        estimate, low, high = scale * np.array(
            [line.accuracy, line.accuracy_low, line.accuracy_high]
            if metric == "accuracy"
            else [line.test_error, line.low, line.high]
        )
        axes.fill_between(
            sizes, low, high, color=colour, alpha=0.15, linewidth=0, label=f"{result.level:.0%} interval"
        )
        axes.plot(sizes, estimate, color=colour, label="Forecast")
        axes.plot(result.rows, scale * pilot, "o", color="black", label="Measured now")
        if result.tail_from < sizes[-1]:
            axes.axvline(result.tail_from, color=GREY, linestyle=":", label="Assumed tail begins")
        for need in result.needed:
            if need.metric == metric:
                axes.axhline(scale * need.target, color=ORANGE, linestyle="--", label="Target")
        rows_axis(axes, "Labelled rows")

    def errors(axes: "Axes") -> None:
        panel(axes, "squared_error", RED, 1, result.pilot_error)
        axes.plot(sizes, line.train_error, color=BLUE, label="Train error")
        axes.set(ylabel="Mean squared error", ylim=(0, None))
        axes.legend()

    def accuracies(axes: "Axes") -> None:
        panel(axes, "accuracy", GREEN, 100, result.pilot_accuracy or 0)
        axes.set_ylabel("Test accuracy, %")
        axes.legend()

    return Chart(
        [errors] if result.accuracy is None else [errors, accuracies],
        "The dot is what your rows give now, and the band is where the test result should lie with other "
        "numbers of labels. Where the line flattens, better features will help more than more labels.",
    )


def _backtest(test: Backtest) -> Section:
    def panel(axes: "Axes") -> None:
        error_bars(
            axes,
            test.sizes,
            test.test_error,
            test.low,
            test.high,
            color=RED,
            fmt="o-",
            label=f"Forecast from {test.pilot_rows:,} rows",
        )
        axes.plot(test.sizes, test.measured, "D", color="black", zorder=5, label="Measured by refitting")
        axes.set(ylabel="Test error", xlim=(test.pilot_rows * 0.9, test.sizes[-1] * 1.3))
        rows_axis(axes)
        axes.legend()

    found = zip(test.sizes, test.test_error, test.low, test.high, test.measured, test.covered, strict=True)
    rows = [
        [f"{n:,}", f"{number(e)} ({span(a, b)})", number(m), yes_no(bool(c))] for n, e, a, b, m, c in found
    ]
    reading = (
        "The bars were forecast from a small part of your rows, and the diamonds measured on more of them. "
        "Diamonds inside the bars suggest that the forecast suits your data."
    )
    table = Grid(["Rows", "Forecast", "Measured", "Inside"], rows)
    return Section(
        f"Backtest from {test.pilot_rows:,} rows",
        "measured and estimated",
        table=table,
        chart=Chart([panel], reading),
    )
