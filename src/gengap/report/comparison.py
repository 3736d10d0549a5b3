"""A comparison in words, a table and a chart."""

import numpy as np

from gengap.curves.curve import LARGEST_SIZE
from gengap.forecasting.compare import Comparison
from gengap.report import unseen
from gengap.report.axes import GREY, Axes
from gengap.report.document import Chart, Document, Grid, Section, Shortenable
from gengap.report.forecast_charts import several
from gengap.report.scores import Scale, subject
from gengap.report.wording import capital, joined


def _today(result: Comparison, scale: Scale) -> list[str]:
    forecasts = {one.name: one.forecast for one in result.ranking}
    first, *others = result.today
    scores = [f"{scale(forecasts[name].pilot_score)} for {name}" for name in others]
    lead = "is clearly best" if result.clear_today else "leads, but not clearly,"
    start = (
        f"Today, on {result.split.unseen}, {first} {lead} with {scale.named(forecasts[first].pilot_score)}"
    )
    said: list[str] = [Shortenable(f"{start}, against {joined(scores)}.", f"{start}.")]
    said += unseen.sentences(result.split, scale)
    return said + [text for name in result.today for text in scale.tuned(forecasts[name].tuned, name)]


def _answer(result: Comparison, scale: Scale) -> list[str]:
    best, *others = result.ranking
    ahead = best.forecast
    around = scale.span(ahead.score_low[0], ahead.score_high[0])
    reach = f"{scale.named(ahead.score[0])} ({result.level:.0%} interval {around})"
    budget = f"With {result.budget:,} labelled rows"
    baseline = f"against {scale(ahead.baseline_score)} for {scale.metric.baseline_title}"
    runner_up = min(others, key=lambda one: one.excess_low)
    lead = scale.gap(runner_up.behind, runner_up.behind_low, runner_up.behind_high)
    if result.too_close:
        close = joined([best.name, *(one.name for one in others if not one.clearly_worse)])
        return [
            f"{budget}, it is too close to call between {close}.",
            f"The likeliest to be best is {best.name}, with {reach}, {baseline}.",
            f"Its lead over {runner_up.name} is {lead}, so it may be no lead at all.",
        ]
    return [
        f"{budget}, {best.name} should be best, with {reach}, {baseline}.",
        f"It is clearly ahead of the rest: its lead over {runner_up.name} is {lead}.",
    ]


def describe(result: Comparison) -> Document:
    best = result.ranking[0]
    scale = Scale.of(result.metric, best.forecast.positive)
    rows = []
    for one in result.ranking:
        ahead = one.forecast
        at_budget = scale.with_span(ahead.score[0], ahead.score_low[0], ahead.score_high[0])
        behind = "" if one is best else scale.gap(one.behind, one.behind_low, one.behind_high)
        rows.append([one.name, scale(ahead.pilot_score), at_budget, behind])
    table = Grid(
        ["", f"{capital(scale.metric.title)} now", f"At {result.budget:,} rows", "Behind the best"], rows
    )
    text = [f"Intervals are {result.level:.0%}."]
    text += [
        f"By the estimates, {c.after} overtakes {c.before} at about {c.size:,} rows."
        for c in result.crossings
    ]
    learners = {one.name: subject(one.forecast.learner, one.forecast.model) for one in result.ranking}
    if len(set(learners.values())) == 1:
        who = f"Each is {learners[best.name]}."
    else:
        named = [f"{name} is {learner}" for name, learner in learners.items() if name != learner]
        who = "; ".join(named) + "." * bool(named)
    about = f"{len(rows)} candidates on the same {result.rows:,} labelled rows. {who}".strip()
    ranking = Section("Ranking", "estimated", text, table)
    answer = [*_today(result, scale), *_answer(result, scale)]
    return Document(
        "Candidates compared", answer, about, [ranking], chart=_chart(result, scale), main=ranking
    )


def _chart(result: Comparison, scale: Scale) -> Chart:
    least = max(min(result.rows / 4, result.budget), 2)
    sizes = np.geomspace(least, min(2 * max(result.budget, result.rows), LARGEST_SIZE), 100).round()

    def mark_budget(axes: Axes) -> None:
        axes.axvline(result.budget, color=GREY, linestyle=":", label=" Budget")

    curves = [(one.name, one.forecast.at(sizes)) for one in result.ranking]
    panel = several(curves, scale, "Labelled rows", mark_budget)
    reading = (
        f"{capital(scale.direction)}. Dots are measured, and lines forecast. Bands may overlap even when the "
        "ranking is clear, because much of their width is noise that all the candidates share."
    )
    return Chart([panel], reading, wide=True)
