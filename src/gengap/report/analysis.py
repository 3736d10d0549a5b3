"""An analysis in words and tables: first the answer, and the theory later."""

from dataclasses import replace

from gengap.forecasting.forecast import Forecast
from gengap.gap.analyze import Analysis
from gengap.gap.causes.cause import OVERFITTING, RELATED_ROWS, TIME
from gengap.report import advice, causes, certificate, forecast, measured, network, theory, unseen, waterfall
from gengap.report.document import MOST_ROWS, Document, Section, Shortenable, paragraph
from gengap.report.forecast_charts import outlook
from gengap.report.scores import subject
from gengap.report.wording import capital, counted, number

TITLE = "Generalization gap"


def describe(result: Analysis) -> Document:
    ahead = result.forecast
    if ahead is None:
        return _scores_alone(result)
    own = result.network.own if result.network else None
    explained = replace(result, measured=own.measured) if own else result  # whose gap the causes are of
    steps = causes.sections(explained)
    why = [*steps, *causes.unlabelled_sections(explained), *causes.label_sections(explained)]
    why += advice.sections(explained)
    if own:
        answer = network.answer(explained)
        scores = network.own_section(result, own)
        title = "That last layer alone with more labels, the features frozen"
        later = [_scores(result), *forecast.sections(ahead, title, with_baseline=False)]
    else:
        answer = _answer(result, ahead)
        scores = _scores(result)
        later = _outlook(result, ahead)

    unseen_score = result.measured.test_score, result.measured.test_score_interval
    splits = unseen.sections(result.split, result.trial, causes.scale_of(result), *unseen_score)
    if result.causes[result.main_cause or OVERFITTING].value == 0:
        main = scores  # a leak that flatters every score alike has no cost to show
    elif 0 < len(result.split.periods) <= MOST_ROWS and result.main_cause in (None, OVERFITTING):
        main = splits[0]  # period by period
    elif steps:
        main = steps[0]
    else:
        main = scores if own or ahead.unclear or result.new_rows else later[0]  # the forecast

    later += splits
    explanations = [*network.split_sections(result), *theory.sections(result)]
    later += [replace(section, under="Inside the overfitting step") for section in explanations]
    sections = [scores, *why, *later, *forecast.ridge_sections(ahead), *_bounds(result)]
    answer += network.what_is_unsettled(result)
    return Document(TITLE, answer, _about(result), sections, chart=waterfall.chart(explained), main=main)


def _scores_alone(result: Analysis) -> Document:
    """Describe a model that cannot be trained again."""
    answer = measured.sentences(result.learner, result.measured, result.level, result.split)
    answer.append(f"There is no forecast, and the gap is not split into causes. {result.no_forecast}")
    scores = _scores(result)
    sections = [scores, *_bounds(result)]
    return Document(TITLE, answer, _about(result), sections, chart=waterfall.chart(result), main=scores)


def _backbone(result: Analysis) -> str | None:
    return result.forecast.model if result.forecast else None


def _is_tested(result: Analysis) -> bool:
    return result.measured.method == "test set"


def _answer(result: Analysis, ahead: Forecast) -> list[str]:
    """Say how good it is, on which rows; why; and what to do next."""
    who = subject(result.learner, ahead.model) if _is_tested(result) else forecast.held_out_subject(ahead)
    tells_of_shuffled = result.main_cause in (RELATED_ROWS, TIME)
    split = replace(result.split, shuffled=None) if tells_of_shuffled else result.split
    said = measured.sentences(who, result.measured, result.level, split)
    return [*said, *causes.sentences(result), *advice.sentences(result)]


def _scores(result: Analysis) -> Section:
    who = subject(result.learner, _backbone(result))
    table = measured.score_table(result.measured, result.level)
    footnote = f"The unseen rows number {result.measured.test_rows:,}."
    return Section(capital(who), "measured", table=table, footnotes=[footnote])


def _outlook(result: Analysis, ahead: Forecast) -> list[Section]:
    title = "With more rows like the training rows" if _is_tested(result) else "With more labels"
    if result.network and result.network.feature_overfit and not result.network.validated:
        title = "With more rows like the test rows"  # from which the forecast was then made
    main, *backtest = forecast.sections(ahead, title, with_baseline=False)
    chart = outlook(ahead, "Training rows", result.measured.test_score if _is_tested(result) else None)
    text = [forecast.headline(ahead, beside_test_set=_is_tested(result)), *main.text]
    return [replace(main, text=text, chart=chart), *backtest]


def _about(result: Analysis) -> str:
    """Describe the data, and in the details how the learner and its penalty were chosen."""
    outputs = (
        f"{len(result.classes):,} classes" if result.classes else counted(result.outputs, "numeric output")
    )
    target = f" in {result.target!r}" if result.target else ""
    source = f" from {_backbone(result)}" if _backbone(result) else ""
    features = f"{result.features:,} features{source}, " if result.features > 1 else ""
    said = [f"{result.data}: {result.rows:,} rows, {features}{outputs}{target}."]
    if result.trial and result.trial.is_used:
        said += unseen.choice(result.trial, causes.scale_of(result))
    if result.ridge is not None:
        how = "as given" if result.ridge_method == "given" else f"chosen by {result.ridge_method}"
        said.append(Shortenable(f"The penalty is {number(result.ridge)}, {how}."))
    return paragraph(said)[0]


def _bounds(result: Analysis) -> list[Section]:
    """Give a few lines to the terminal, and everything to the page."""
    if result.certificate is None:
        return [Section("Bounds", "certified", [f"None. {result.no_certificate}"])]
    summary = Section("What can be guaranteed", "certified", certificate.headlines(result.certificate))
    return [summary, *(replace(one, page_only=True) for one in certificate.sections(result.certificate))]
