"""An analysis in words and tables: first the answer, and the theory later."""

from dataclasses import replace

from gengap.gap.analyze import Analysis
from gengap.report import certificate, forecast, forecast_charts, measured, network, theory, unseen
from gengap.report.document import Document, Section
from gengap.report.scores import Scale, capital, subject
from gengap.report.wording import number


def describe(result: Analysis) -> Document:
    who = subject(result.learner, result.forecast.model)
    scale = Scale.of(result.measured.metric, result.measured.positive)
    split = result.network
    own = split.own if split else None
    detail = f"The unseen rows number {result.measured.test_rows:,}."
    scores = Section(
        capital(who), "measured", table=measured.score_table(result.measured, result.level), details=[detail]
    )
    if split and own:
        answer = network.answer(result, split, own)
        chart = network.own_chart(own.measured)
        ahead = forecast.sections(
            result.forecast, "That last layer alone with more labels, the features frozen"
        )
        first = [network.own_section(result, own), scores, *ahead]
    else:
        tested = result.measured.method == "test set"
        scored = who if tested else forecast.held_out_subject(result.forecast)
        answer = measured.sentences(scored, result.measured, result.level, result.split)
        answer.append(forecast.headline(result.forecast, beside_test_set=tested))
        answer += unseen.choice(result.trial, scale)
        test_score = result.measured.test_score if tested else None
        chart = forecast_charts.outlook(result.forecast, "Training rows", test_score)
        first = [scores, *forecast.sections(result.forecast)]
    later = [
        *unseen.sections(
            result.split, result.trial, scale, result.measured.test_score, result.measured.test_score_interval
        ),
        *([network.split_section(result, split)] if split else []),
        *theory.sections(result),
        *forecast.ridge_sections(result.forecast),
        *_bounds(result),
    ]
    return Document(
        "Generalization gap", answer, _about(result), [*first, *later], result.warnings, result.notes, chart
    )


def _about(result: Analysis) -> str:
    outputs = (
        f"{len(result.classes):,} classes" if result.classes else f"{result.outputs:,} numeric output(s)"
    )
    target = f" in {result.target!r}" if result.target else ""
    source = f" from {result.forecast.model}" if result.forecast.model else ""
    about = f"{result.data}: {result.rows:,} rows, {result.features:,} features{source}, {outputs}{target}."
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
