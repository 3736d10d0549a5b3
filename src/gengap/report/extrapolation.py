"""An extrapolation of measured runs, in words, tables and charts."""

from functools import partial

import numpy as np

from gengap.errors import option
from gengap.forecasting.extrapolate import Extrapolation
from gengap.forecasting.needed import LabelsNeeded
from gengap.intake.run_columns import run_metric
from gengap.report import forecast_charts, turn
from gengap.report.document import MOST_ROWS, Document, Grid, Section
from gengap.report.plan import Plan, money, odds
from gengap.report.scores import Scale
from gengap.report.wording import capital

MOST_LISTED = 12  # sizes in the table of runs


def describe(result: Extrapolation) -> Document:
    scale = Scale(run_metric(result.metric, result.better), unit=100 if result.percent else 1)
    if result.turn is not None:
        return _describe_turn(result, scale)
    plans = [_plan(result, need, scale) for need in result.needed]
    answer = [
        _now(result, scale),
        _later(result, scale),
        *_ranking(result, scale),
        *(plan.sentence() for plan in plans),
        *(_next_run(result) if all(need.can_tell for need in result.needed) else ()),
    ]
    sections = [
        *_curves(result, scale),
        _forecast(result, scale),
        *(plan.section(result.sizes) for plan in plans),
        _runs(result, scale),
    ]
    runs = sum(one.runs for one in (result, *result.others))
    shape = (
        f"on {len(result.others) + 1} curves" if result.others else f"at {len(result.measured.sizes):,} sizes"
    )
    about = f"{result.data}: {runs:,} runs {shape}."
    chart = forecast_charts.runs(result, scale, capital(_unit(result)))
    title = f"What more {_plural(result)} would buy"
    return Document(title, answer, about, sections, chart=chart, main=sections[0])


def _describe_turn(result: Extrapolation, scale: Scale) -> Document:
    answer = [*turn.sentences(result, scale), *_ranking(result, scale)]
    about = f"{result.data}: {len(result.measured.sizes):,} evaluations."
    curves, chart = _curves(result, scale), turn.chart(result, scale)
    main = curves[0] if curves else _runs(result, scale, most=MOST_ROWS - 1)  # and the best
    return Document(
        "When to stop training", answer, about, [*curves, _runs(result, scale)], chart=chart, main=main
    )


def _unit(result: Extrapolation) -> str:
    return "labelled rows" if result.unit == "rows" else result.unit


def _plural(result: Extrapolation) -> str:
    return "labels" if result.unit == "rows" else result.unit


def _who(result: Extrapolation) -> str:
    return repr(result.name) if result.name else "the learner of these runs"


def _plan(result: Extrapolation, need: LabelsNeeded, scale: Scale) -> Plan:
    rows, chance_of = int(result.measured.sizes[-1]), partial(result.chance_of, score=need.target)
    return Plan(need, scale, _who(result), rows, chance_of, result.cost_per_label, _plural(result))


def _now(result: Extrapolation, scale: Scale) -> str:
    seen = result.measured
    trained = seen.train_score
    training = "" if trained is None else f", and {scale(trained[-1])} on its own training rows"
    return (
        f"With {seen.sizes[-1]:,} {_unit(result)}, {_who(result)} has {scale.named(seen.score[-1])} on "
        f"unseen rows{training}."
    )


def _later(result: Extrapolation, scale: Scale) -> str:
    at = int(result.sizes.argmax())
    around = scale.span(result.score_low[at], result.score_high[at])
    return (
        f"With {result.sizes[at]:,} it should reach about {scale(result.score[at])} ({result.level:.0%} "
        f"interval {around})."
    )


def _ranking(result: Extrapolation, scale: Scale) -> list[str]:
    at = int(result.sizes.argmax())
    for other in result.others[:1]:
        if other.turn is not None:
            return [f"Next comes {_who(other)}, with {_outlook(other, scale)}."]
        chance = other.chance_better
        better = "" if chance is None else f"; the chance that it does better there is {odds(chance)}"
        where = f" with {result.sizes[at]:,} {result.unit}" if chance is None else ""
        return [f"Next comes {_who(other)}, at about {scale(other.score[at])}{where}{better}."]
    return []


def _outlook(result: Extrapolation, scale: Scale) -> str:
    if result.turn is not None:
        return f"{scale(result.turn.score)} at {turn.place(result)}, and worse after that"
    at = int(result.sizes.argmax())
    return scale.with_span(result.score[at], result.score_low[at], result.score_high[at])


def _next_run(result: Extrapolation) -> list[str]:
    if result.next_narrowing < 0.01:
        return []
    return [
        f"To narrow the interval most, run {result.next_size:,} {result.unit} next: that should take about "
        f"{result.next_narrowing:.0%} off it."
    ]


def _curves(result: Extrapolation, scale: Scale) -> list[Section]:
    if not result.others:
        return []
    at = int(result.sizes.argmax())
    rows = [
        [
            one.name or "",
            f"{scale(one.measured.score[-1])} at {one.measured.sizes[-1]:,}",
            _outlook(one, scale),
            "" if one.chance_better is None else odds(one.chance_better),
        ]
        for one in (result, *result.others)
    ]
    header = ["Curve", "Measured", f"At {result.sizes[at]:,}", "Chance to beat the first"]
    return [Section("The curves compared", "measured and estimated", table=Grid(header, rows))]


def _forecast(result: Extrapolation, scale: Scale) -> Section:
    columns = {
        capital(result.unit): [f"{size:,}" for size in result.sizes],
        capital(scale.title): list(map(scale, result.score)),
        f"{result.level:.0%} interval": list(map(scale.span, result.score_low, result.score_high)),
    }
    if result.cost is not None:
        columns["Cost"] = list(map(money, result.cost))
    text = []
    if result.measured.train_score is None and result.unit == "rows":
        text.append("Each run's score on its own training rows would sharpen this.")
    if result.test_rows is None:
        text.append(f"So that the scores' noise need not be guessed, give {option('test_rows')}.")
    footnotes = ["The forecast is for the same recipe, on rows that are drawn like the present ones."]
    table = Grid.of_columns(columns)
    return Section(f"With more {_plural(result)}", "estimated", text, table, footnotes)


def _runs(result: Extrapolation, scale: Scale, most: int = MOST_LISTED) -> Section:
    seen = result.measured
    listed = np.unique(np.linspace(0, len(seen.sizes) - 1, most).round().astype(int))
    listed = np.union1d(listed, np.flatnonzero(seen.sizes == result.best_at))
    columns = {
        capital(result.unit): [f"{size:,}" for size in seen.sizes[listed]],
        "Unseen rows": list(map(scale, seen.score[listed])),
    }
    if seen.train_score is not None:
        columns["Training rows"] = list(map(scale, seen.train_score[listed]))
    text = [f"{len(listed)} of the {len(seen.sizes):,} sizes are listed."] * (len(listed) < len(seen.sizes))
    table = Grid.of_columns(columns)
    return Section("The runs' means" if result.turn is None else "The log", "measured", text, table)
