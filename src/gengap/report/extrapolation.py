"""An extrapolation of measured runs, in words, a table and a chart."""

import numpy as np

from gengap.errors import option
from gengap.forecasting.extrapolate import Extrapolation
from gengap.intake.run_columns import run_metric
from gengap.report import forecast_charts
from gengap.report.document import Document, Grid, Section
from gengap.report.forecast import needed_sentence
from gengap.report.scores import Scale, capital

WHO = "the learner of these runs"


def describe(result: Extrapolation) -> Document:
    scale = Scale(run_metric(result.metric, result.better), unit=100 if result.percent else 1)
    seen = result.measured
    at = int(result.sizes.argmax())
    training = (
        "" if seen.train_score is None else f", and {scale(seen.train_score[-1])} on its own training rows"
    )
    around = scale.span(result.score_low[at], result.score_high[at])
    answer = [
        f"With {seen.sizes[-1]:,} labelled rows, {WHO} has {scale.named(seen.score[-1])} on unseen "
        f"rows{training}.",
        f"With {result.sizes[at]:,} it should reach about {scale(result.score[at])} ({result.level:.0%} "
        f"interval {around}).",
        *(needed_sentence(need, scale, WHO, seen.sizes[-1]) for need in result.needed),
        f"To narrow that most, run {result.next_size:,} rows next: it should take about "
        f"{result.next_narrowing:.0%} off the interval.",
    ]
    about = f"{result.data}: {result.runs:,} runs at {len(seen.sizes):,} sizes."
    line = result.at(
        np.geomspace(max(seen.sizes[-1], 2), max(result.sizes.max(), 2 * seen.sizes[-1]), 60).round()
    )
    chart = forecast_charts.first_chart(scale, seen, line, "Labelled rows")
    sections = [_ahead(result, scale), _runs(result, scale)]
    return Document(
        "What more labels would buy", answer, about, sections, result.warnings, result.notes, chart
    )


def _ahead(result: Extrapolation, scale: Scale) -> Section:
    bands = zip(result.sizes, result.score, result.score_low, result.score_high, strict=True)
    rows = [[f"{size:,}", scale(score), scale.span(low, high)] for size, score, low, high in bands]
    text = []
    if result.measured.train_score is None:
        text.append("Each run's score on its own training rows would sharpen this.")
    if result.test_rows is None:
        text.append(f"So that the scores' noise need not be guessed, give {option('test_rows')}.")
    details = [
        "The forecast is for the same recipe, trained as fully on rows that are drawn like the present ones."
    ]
    table = Grid(["Rows", capital(scale.title), f"{result.level:.0%} interval"], rows)
    return Section("With more labels", "estimated", text, table, details)


def _runs(result: Extrapolation, scale: Scale) -> Section:
    seen = result.measured
    columns = {"Rows": [f"{size:,}" for size in seen.sizes], "Unseen rows": list(map(scale, seen.score))}
    if seen.train_score is not None:
        columns["Training rows"] = list(map(scale, seen.train_score))
    table = Grid(list(columns), list(zip(*columns.values(), strict=True)))
    return Section("The runs' means", "measured", table=table)
