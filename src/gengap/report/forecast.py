"""A forecast in words and tables."""

from functools import partial

import numpy as np

from gengap.forecasting.backtest import Backtest
from gengap.forecasting.forecast import Forecast
from gengap.forecasting.needed import LabelsNeeded
from gengap.report import forecast_charts as charts
from gengap.report import unseen
from gengap.report.document import Document, Grid, Section, Shortenable
from gengap.report.plan import Plan, money
from gengap.report.scores import Scale, subject
from gengap.report.wording import capital, number, rounded, yes_no


def describe(result: Forecast) -> Document:
    scale = Scale.of(result.metric, result.positive)
    score, around, trained = result.pilot_score, result.pilot_score_interval, result.pilot_train_score
    losses = scale.metric.score(score), *scale.metric.scores(around.low, around.high)
    gap = (loss - scale.metric.score(trained) for loss in losses)
    who = held_out_subject(result)
    now = [
        scale.quality(who, score, around, result.baseline_score, result.level, result.split.unseen),
        *unseen.sentences(result.split, scale),
        *scale.tuned(result.tuned),
        Shortenable(f"{scale.overfitting(trained, score, *gap)}."),
    ]
    answer = [headline(result), *now] if result.unclear else [*now, headline(result)]
    plans = [_plan(result, need) for need in result.needed]
    answer += [plan.sentence() for plan in plans[:1]]
    answer += unseen.choice(result.trial, scale)
    about = (
        f"{result.data}: a pilot of {result.rows:,} rows and {result.features:,} features ({result.task})."
    )
    later = [
        *sections(result),
        *(plan.section(result.sizes) for plan in plans),
        *unseen.sections(result.split, result.trial, scale, score, around),
        *ridge_sections(result),
    ]
    chart = charts.outlook(result, "Labelled rows")
    return Document("What more labels would buy", answer, about, later, chart=chart, main=later[0])


def held_out_subject(result: Forecast) -> str:
    """Name what the pilot's held-out figures were measured on."""
    who = subject(result.learner, result.model)
    if any(caution.code == "time-budget" for caution in result.warnings):
        return f"{who}, trained on only {result.measured.sizes[-1]:,} rows in the time given,"
    return who


def headline(result: Forecast, beside_test_set: bool = False) -> str:
    """Say what the largest size would score."""
    scale = Scale.of(result.metric)
    if result.unclear:
        return f"This pilot cannot tell what more labels would buy: {result.unclear}.{_shift(result, scale)}"
    at = int(result.sizes.argmax())
    reach = scale.with_span(result.score[at], result.score_low[at], result.score_high[at])
    frozen = "" if result.model is None else ", and the features still frozen,"
    more, now = f"{result.sizes[at]:,} labelled rows", f"{result.rows:,}"
    if result.groups is not None:
        more, now = f"{more} from {result.groups[at]:,} groups", f"{now} from {result.pilot_groups:,}"
    budget = f"With {more} in place of {now}{frozen or ','}"
    is_flat = scale.metric.score(result.score[at]) >= scale.metric.score(result.pilot_score)
    if is_flat and result.sizes[at] > result.rows and not beside_test_set:
        around = scale.span(result.score_low[at], result.score_high[at])
        return f"{budget} it should stay about as it is ({around}).{_shift(result, scale)}"
    start = (
        f"go from {scale(result.pilot_score)} on held-out training rows to" if beside_test_set else "reach"
    )
    return f"{budget} it should {start} about {reach}.{_shift(result, scale)}"


def _shift(result: Forecast, scale: Scale) -> str:
    if result.shift_cost is None:
        return ""
    cost = scale.amount(result.shift_cost)
    return f" A shift from the training rows costs it {cost}, and more rows like them will not mend that."


def _plan(result: Forecast, need: LabelsNeeded) -> Plan:
    target = {"score" if need.metric == result.metric else need.metric: need.target}
    who, scale = subject(result.learner, result.model), Scale.of(need.metric)
    chance_of = partial(result.chance_of, **target)
    return Plan(
        need, scale, who, result.rows, chance_of, result.cost_per_label, "labels", result.rows_per_group
    )


def _table(result: Forecast, scale: Scale) -> Grid:
    """Tabulate the pilot, and then each size."""
    around = result.pilot_score_interval
    columns = {"Rows": [f"{result.measured.sizes[-1]:,} (measured)", *(f"{size:,}" for size in result.sizes)]}
    if result.groups is not None:
        measured = result.at(np.maximum(result.measured.sizes[-1:], 2)).groups
        columns["Groups"] = [f"{count:,}" for count in np.r_[measured, result.groups]]
    columns[capital(scale.title)] = [scale(score) for score in (result.pilot_score, *result.score)]
    spans = map(scale.span, (around.low, *result.score_low), (around.high, *result.score_high))
    columns[f"{result.level:.0%} interval"] = list(spans)
    if result.cost is not None:
        columns["Cost"] = ["", *map(money, result.cost)]
    return Grid.of_columns(columns)


def sections(result: Forecast, title: str = "With more labels", with_baseline: bool = True) -> list[Section]:
    scale = Scale.of(result.metric, result.positive)
    around = result.pilot_score_interval
    baseline = (
        f"On the training rows, {scale.metric.baseline_title} has {scale.named(result.baseline_score)}."
    )
    text = [
        *([baseline] if with_baseline else []),
        *(_plan(result, need).sentence() for need in result.needed[1:]),
    ]
    start = result.at([max(result.measured.sizes[-1], 2)]).score[0]
    if abs(start - result.pilot_score) > (around.high - around.low) / 8:
        text.append(
            f"The forecast starts from {scale(start)}, which allows for the noise in the last measurement."
        )
    if result.unclear:
        text.append("The pilot is too weak for these figures to be planned with.")
    who = subject(result.learner, result.model)
    if result.groups is not None:
        text.append("The forecast is for rows of new groups. More rows of the present ones may buy less.")
    footnotes = [f"The forecast is for {who}, trained afresh on rows that are drawn like the present ones."]
    main = Section(title, "estimated", text, _table(result, scale), footnotes)
    return [main, _backtest(result, result.backtest)] if result.backtest else [main]


def ridge_sections(result: Forecast) -> list[Section]:
    """Give what the mean-field theory adds for a ridge layer."""
    if result.gap is None or result.ridge is None or result.ridge_low is None or result.ridge_high is None:
        return []
    errors = Scale.of("squared_error")
    rows = [
        [
            f"{size:,}{'*' if size >= result.tail_from else ''}",
            errors.with_span(result.test_error[at], result.low[at], result.high[at]),
            number(result.gap[at]),
            number(result.ridge[at], 2),
        ]
        for at, size in enumerate(result.sizes)
    ]
    at = int(result.sizes.argmax())
    text = [
        f"At {result.sizes[at]:,} rows, any ridge (scikit-learn's alpha) from "
        f"{number(result.ridge_low[at], 2)} to {number(result.ridge_high[at], 2)} should be within 1% of the "
        "least error."
    ]
    if result.sizes[at] >= result.tail_from:
        text.append(
            f"* From about {rounded(result.tail_from)} rows, this rests on an assumed tail of the spectrum."
        )
    table = Grid(["Rows", "Squared error", "Gap", "Best ridge"], rows)
    return [Section("The theory's forecast for ridge", "estimated", text, table, chart=charts.errors(result))]


def _backtest(result: Forecast, test: Backtest) -> Section:
    scale = Scale.of(result.metric)
    rows = [
        [
            f"{size:,}",
            scale.with_span(test.score[at], test.score_low[at], test.score_high[at]),
            scale(test.measured_score[at]),
            yes_no(bool(test.score_covered[at])),
        ]
        for at, size in enumerate(test.sizes)
    ]
    table = Grid(["Rows", f"Forecast {scale.title}", "Measured", "Inside"], rows)
    title = f"Backtest from {test.pilot_rows:,} rows"
    return Section(title, "measured and estimated", [test.verdict], table, chart=charts.backtest(test, scale))
