"""An analysis in words and tables: first the answer, and the theory later."""

from dataclasses import replace

from gengap.forecasting.forecast import Forecast
from gengap.gap.analyze import Analysis
from gengap.gap.causes.cause import OVERFITTING, RELATED_ROWS, TIME
from gengap.report import (
    advice,
    causes,
    certificate,
    forecast,
    forecast_charts,
    measured,
    network,
    theory,
    unseen,
    waterfall,
)
from gengap.report.document import Document, Section
from gengap.report.scores import capital, subject
from gengap.report.wording import number

FIRST_SENTENCES = 4  # the forecast is added to fewer
OVERFITTING_TITLE = "Inside the overfitting step"


def describe(result: Analysis) -> Document:
    ahead = result.forecast
    if ahead is None:
        return _as_it_is(result)
    scale = causes.scale_of(result)
    split = result.network
    own = split.own if split else None
    unseen_score = result.measured.test_score, result.measured.test_score_interval
    told = replace(result, measured=own.measured) if own else result  # whose gap the causes are of
    why = [*causes.sections(told), *causes.unlabelled_sections(told), *causes.label_sections(told)]
    why += advice.sections(told)
    chart = waterfall.chart(told)
    if own:
        answer = network.answer(told)
        title = "That last layer alone with more labels, the features frozen"
        first = [network.own_section(result, own), *why, _scores(result)]
        first += forecast.sections(ahead, title, with_baseline=False)
    else:
        answer = [*_answer(result, ahead), *network.what_is_unsettled(result)]
        first = [_scores(result), *why, *_outlook(result, ahead)]
    explanations = [*([network.split_section(result, split)] if split else []), *theory.sections(result)]
    later = [
        *unseen.sections(result.split, result.trial, scale, *unseen_score),
        *(replace(section, under=OVERFITTING_TITLE) for section in explanations),
        *forecast.ridge_sections(ahead),
        *_bounds(result),
    ]
    return Document(
        "Generalization gap", answer, _about(result), [*first, *later], result.warnings, result.notes, chart
    )


def _as_it_is(result: Analysis) -> Document:
    found = result.measured
    answer = [
        *measured.sentences(result.learner, found, result.level, result.split),
        f"There is no forecast, and the gap is not split into causes. {result.no_forecast}",
    ]
    sections = [_scores(result), *_bounds(result)]
    return Document("Generalization gap", answer, _about(result), sections, result.warnings, result.notes)


def _backbone(result: Analysis) -> str | None:
    return result.forecast.model if result.forecast else None


def _is_tested(result: Analysis) -> bool:
    return result.measured.method == "test set"


def _answer(result: Analysis, ahead: Forecast) -> list[str]:
    """How good, on which rows; why; and what next."""
    who = subject(result.learner, _backbone(result))
    who = who if _is_tested(result) else forecast.held_out_subject(ahead)
    tells_of_shuffled = result.main_cause in (RELATED_ROWS, TIME)
    split = replace(result.split, shuffled=None) if tells_of_shuffled else result.split
    said = [*measured.sentences(who, result.measured, result.level, split), *causes.sentences(result)]
    if result.new_rows:
        said.append(causes.unlabelled_sentence(result.new_rows, result))
    said.append(advice.sentence(result))
    if result.trial and not result.trial.is_used:
        said += unseen.choice(result.trial, causes.scale_of(result))
    # The forecast is for more of the same rows, which mend no other cause.
    is_told = result.advice and result.advice[0].basis == "forecast"
    if result.main_cause in (None, OVERFITTING) and not is_told and len(said) < FIRST_SENTENCES:
        said.append(forecast.headline(ahead, beside_test_set=_is_tested(result)))
    return said


def _scores(result: Analysis) -> Section:
    who = subject(result.learner, _backbone(result))
    table = measured.score_table(result.measured, result.level)
    detail = f"The unseen rows number {result.measured.test_rows:,}."
    return Section(capital(who), "measured", table=table, details=[detail])


def _outlook(result: Analysis, ahead: Forecast) -> list[Section]:
    title = "With more rows like the training rows" if _is_tested(result) else "With more labels"
    if result.network and result.network.feature_overfit and not result.network.validated:
        title = "With more rows like the test rows"  # from which the forecast was then made
    main, *backtest = forecast.sections(ahead, title, with_baseline=False)
    test_score = result.measured.test_score if _is_tested(result) else None
    return [
        replace(main, chart=forecast_charts.outlook(ahead, "Training rows", test_score)),
        *backtest,
    ]


def _about(result: Analysis) -> str:
    outputs = (
        f"{len(result.classes):,} classes" if result.classes else f"{result.outputs:,} numeric output(s)"
    )
    target = f" in {result.target!r}" if result.target else ""
    source = f" from {_backbone(result)}" if _backbone(result) else ""
    features = f"{result.features:,} features{source}, " if result.features > 1 else ""
    about = f"{result.data}: {result.rows:,} rows, {features}{outputs}{target}."
    if result.trial and result.trial.is_used:
        about = " ".join([about, *unseen.choice(result.trial, causes.scale_of(result))])
    if result.ridge is None:
        return about
    how = "as given" if result.ridge_method == "given" else f"chosen by {result.ridge_method}"
    return f"{about} The penalty is {number(result.ridge)}, {how}."


def _bounds(result: Analysis) -> list[Section]:
    """A line in the terminal, and everything on the page."""
    if result.certificate is None:
        return [Section("Bounds", "certified", [f"None. {result.no_certificate}"])]
    summary = Section("What can be guaranteed", "certified", certificate.headlines(result.certificate))
    return [
        summary,
        *(replace(section, page_only=True) for section in certificate.sections(result.certificate)),
    ]
