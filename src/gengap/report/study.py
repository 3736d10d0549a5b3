"""A study's figures and verdicts."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gengap.experiments.findings.shapes import Panel, Plot, Series
from gengap.experiments.findings.verdicts import VERDICTS, Claim
from gengap.experiments.study import REPORT, DryRun, Study
from gengap.report.axes import PALETTE, Axes, positive
from gengap.report.document import Chart, Document, Grid, Section
from gengap.report.wording import duration

_FORMATS = {"points": "o", "joined": "o-", "line": "-", "dashed": "--", "dotted": ":"}
_LEGENDS: dict[str, dict[str, Any]] = {
    "corner": {"loc": "best"},
    "above": {"loc": "upper center", "ncols": 2},
    "below": {"loc": "upper left", "bbox_to_anchor": (0, -0.18), "borderaxespad": 0},
}


def _draw_series(axes: Axes, series: Series, log_y: bool) -> None:
    turn, shade = divmod(series.colour or 0, len(PALETTE))
    colour = "black" if series.colour is None else PALETTE[shade]
    form = _FORMATS[series.style].replace("o", "s" if turn else "o")
    x, y = series.x, positive(series.y) if log_y else series.y
    if len(x) == 1 and series.error is None:  # a line through one point would not show
        x, y = x * np.array([0.9, 1.1]), y.repeat(2)
    errors = None if series.error is None else np.nan_to_num(series.error)
    axes.errorbar(x, y, errors, fmt=form, color=colour, label=series.label or None, capsize=2, elinewidth=1)
    if log_y and series.error is not None:
        hidden = x[series.y <= 0]
        floor = np.full(len(hidden), 0.025)
        axes.plot(hidden, floor, "v", color=colour, fillstyle="none", transform=axes.get_xaxis_transform())


def _tidy_log(axes: Axes, name: str) -> None:
    """Matplotlib labels every minor tick of a short log axis, and the labels collide."""
    from matplotlib import ticker

    axis = getattr(axes, f"{name}axis")
    low, high = axis.get_view_interval()
    if high < 60 * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 3) if high > 12 * low else (1, 2, 5)))
        axis.set_major_formatter(ticker.FuncFormatter(lambda x, _: f"{x:,.0f}" if 1 <= x < 1e7 else f"{x:g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def _draw(panel: Panel, axes: Axes) -> None:
    shown = np.concatenate([[np.nan], *(positive(series.y) for series in panel.series)])
    log_y = panel.log_y and bool(np.isfinite(shown).any())
    for series in panel.series:
        _draw_series(axes, series, log_y)
    if panel.log_x and any(len(series.x) for series in panel.series):
        axes.set_xscale("log")
        _tidy_log(axes, "x")
    if log_y:
        low, high = np.nanmin(shown), np.nanmax(shown)
        margin = max(high / low, 2) ** 0.08 * 1.2
        axes.set(yscale="log", ylim=(low / margin, high * margin ** (3.5 if panel.legend == "above" else 1)))
        _tidy_log(axes, "y")
    axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
    if any(series.label for series in panel.series):
        axes.legend(**_LEGENDS[panel.legend])


def _chart(plot: Plot) -> Chart:
    panels = [partial(_draw, panel) for panel in plot.panels]
    below = [panel for panel in plot.panels if panel.legend == "below"]
    lines = [sum(bool(series.label) for series in panel.series) for panel in below]
    return Chart(panels, plot.reading, plot.columns, heights=[2.8 + 0.18 * max(lines)] if lines else ())


def _what(result: Study | DryRun) -> str:
    return f"{', '.join(result.figures)} at the {result.preset} preset" if result.preset else "Your sweep"


def _tally(whose: str, claims: list[Claim]) -> list[str]:
    counts = Counter(claim.verdict for claim in claims)
    verdicts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict])
    return [f"Of {whose} {len(claims)} claim(s): {verdicts}."] if claims else []


def describe(result: Study) -> Document:
    answer = _tally("the papers'", [claim for claim in result.claims if not claim.ours])
    answer += _tally("our own", [claim for claim in result.claims if claim.ours])
    if not result.claims:
        answer.append(f"{result.runs - result.failed:,} of {result.runs:,} runs finished.")
    elif any(claim.verdict not in ("reproduced", "contradicted") for claim in result.claims):
        answer.append(
            "Below the paper's scale a claim is only consistent or inconsistent. It is not tested by runs "
            "that could not have failed."
        )
    answer.append(f"The figures, tables and {REPORT} are in {result.out}.")
    about = (
        f"{_what(result)}: {result.runs:,} runs, of which {result.resumed:,} were already done and "
        f"{result.failed:,} failed, in {duration(result.seconds)}."
    )
    plots, sections = {plot.name: plot for plot in result._plots}, []
    for figure in result.figures:
        claims, plot = [claim for claim in result.claims if claim.figure == figure], plots.get(figure)
        rows = [[claim.statement, claim.verdict, claim.evidence] for claim in claims]
        sections.append(
            Section(
                plot.title if plot else figure,
                "measured",
                [f"Scale: {scale}." for scale in dict.fromkeys(claim.scale for claim in claims)],
                Grid(["Claim", "Verdict", "Evidence"], rows) if rows else None,
                chart=_chart(plot) if plot else None,
                page_only=not rows,
            )
        )
    rows = [[claim.figure, claim.verdict, claim.statement] for claim in result.claims]
    rows.sort(key=lambda row: row[1] not in ("contradicted", "inconsistent"))
    main = Section("Claims", "measured", table=Grid(["Figure", "Verdict", "Claim"], rows)) if rows else None
    return Document("Reproduction" if result.preset else "Sweep", answer, about, sections, main=main)


def describe_dry_run(result: DryRun) -> Document:
    answer = (
        f"{result.runs:,} runs, of which {result.resumed:,} are done. The rest should take about "
        f"{duration(result.estimated_seconds)} on {result.workers} worker(s)."
    )
    return Document("Dry run", [answer], f"{_what(result)}, estimated from short timed trials.", [])


def publish(result: Study) -> None:
    """Write each figure as PNG and PDF, and the report, into the study's folder."""
    from gengap.report import figures

    for plot in result._plots:
        figures.save(_chart(plot), [Path(result.out) / f"{plot.name}.{suffix}" for suffix in ("png", "pdf")])
    result.to_html(Path(result.out) / REPORT)
