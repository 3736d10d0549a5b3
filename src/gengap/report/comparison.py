"""A comparison in words, a table and a chart."""

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from gengap.forecasting.compare import Comparison
from gengap.report.axes import GREY, PALETTE, literal, rows_axis
from gengap.report.document import Chart, Document, Grid, Section
from gengap.report.wording import number, percent, span

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def describe(result: Comparison) -> Document:
    best, *others = result.ranking
    close = [other.name for other in others if not other.clearly_worse]
    verdict = (
        f"This pilot cannot separate it from {', '.join(close)}."
        if close
        else "It is clearly ahead of the rest."
    )
    answer = (
        f"With {result.budget:,} labelled rows, {best.name} should be best, with a squared error of about "
        f"{number(best.forecast.test_error[0])}. {verdict}"
    )
    header = [
        "Features",
        "Error now",
        f"At {result.budget:,}",
        f"Above the best ({result.level:.0%} interval)",
    ]
    rows = []
    for one in result.ranking:
        excess = (
            "" if one is best else f"{percent(one.excess)} ({span(one.excess_low, one.excess_high, percent)})"
        )
        accuracy = [] if one.forecast.accuracy is None else [percent(one.forecast.accuracy[0])]
        rows.append(
            [
                one.name,
                number(one.forecast.pilot_error),
                number(one.forecast.test_error[0]),
                excess,
                *accuracy,
            ]
        )
    text = [f"{c.after} overtakes {c.before} at about {c.size:,} rows." for c in result.crossings] or [
        "No curves cross."
    ]
    table = Grid(header if best.forecast.accuracy is None else [*header, "Accuracy"], rows)
    about = f"{len(rows)} feature sets for the same {result.rows:,} labelled rows."
    section = Section("Ranking", "estimated", text, table, chart=_chart(result))
    return Document("Feature sets compared", [answer], about, [section], result.warnings, result.notes)


def _chart(result: Comparison) -> Chart:
    def panel(axes: "Axes") -> None:
        least = max(min(result.rows / 4, result.budget), 2)
        sizes = np.geomspace(least, min(2 * max(result.budget, result.rows), 1e15), 100).round()
        for one, colour in zip(result.ranking, cycle(PALETTE)):
            line = one.forecast.at(sizes)
            axes.fill_between(sizes, line.low, line.high, color=colour, alpha=0.12, linewidth=0)
            axes.plot(sizes, line.test_error, color=colour, label=" " + literal(one.name[-40:]))
            axes.plot(result.rows, one.forecast.pilot_error, "o", color=colour)
        axes.axvline(result.budget, color=GREY, linestyle=":", label=" Budget")
        axes.set_ylabel("Test error")
        rows_axis(axes, "Labelled rows")
        axes.legend()

    return Chart(
        [panel],
        "Dots are measured and lines are forecast; the lowest line at the budget wins. Bands may overlap "
        "even when the ranking is clear, because much of their width is noise that all the sets share.",
    )
