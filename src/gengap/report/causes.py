"""The causes of a gap, in words and tables."""

from collections.abc import Sequence

from gengap.errors import listing
from gengap.gap.analyze import Analysis
from gengap.gap.causes import cause
from gengap.gap.causes.cause import Cause, size_of
from gengap.gap.causes.new_rows import NewRows
from gengap.gap.causes.registry import kind_of
from gengap.report.document import Grid, Section, Shortenable
from gengap.report.scores import SLIGHT, Scale
from gengap.report.wording import capital, span

MINOR = 0.5  # of the main cause; a smaller one is on the first screen only if it has a repair
MORE_CAUSES = 2  # on the first screen, besides the main one


def scale_of(result: Analysis) -> Scale:
    return Scale.of(result.measured.metric, result.measured.positive)


def _size(name: str, found: Cause, scale: Scale) -> str:
    """Write a clause such as ", which costs 3.0 points (2.0 to 4.0)", unless the cost is 0 or unknown."""
    if not found.value or found.low is None or found.high is None:
        return ""
    if found.value > 0 or found.high >= 0:
        verb = "costs" if found.measured else "would cost"
        return f", which {verb} {scale.gap(found.value, found.low, found.high)}"
    verb = kind_of(name).if_negative if found.measured else "would gain"
    return f", which {verb} {scale.gap(-found.value, -found.high, -found.low)}"


def _sentence(name: str, result: Analysis, lead: str) -> str:
    """Give one cause's size and reason, after the words that `lead` up to its title."""
    found, scale = result.causes[name], scale_of(result)
    title = capital(f"{lead} {kind_of(name).title}".strip())
    size, without = _size(name, found, scale), ""
    is_masked = any(one.cause == name and one.together for one in result.advice)  # by another fault
    if is_masked and (found.value or 0) < 0:
        size = ""  # two faults that partly cancel flatter nothing
    if found.score_without is not None and not is_masked:
        without = f"; {kind_of(name).without} {scale(found.score_without)}"
    text = f"{title}{size}: {found.reason}{without}."
    if name == result.main_cause:
        return text
    where = f", in {listing(found.columns, cause.NAMED_COLUMNS)}" if found.columns else ""
    return Shortenable(text, f"{title}{where}.")


def _only_overfitting(result: Analysis) -> str:
    found, measured, scale = result.causes[cause.OVERFITTING], result.measured, scale_of(result)
    assert found.value is not None and found.low is not None and found.high is not None
    scores = measured.train_score, measured.test_score
    own = scale.overfitting(*scores, found.value, found.low, found.high)
    if sum(one.measured for one in result.causes.values()) == 1:
        return f"{own}."
    others = "" if result.split.shuffled else ", and no other cause is clear"
    rows = "unseen rows like them" if measured.method == "test set" else "rows held out at random"
    rest = measured.score_gap - found.value
    if rest > SLIGHT * abs(scale.metric.score(measured.test_score)) and not result.split.shuffled:
        return f"{own} to {rows}. No clear cause explains the other {scale.amount(rest)}."
    return f"{own} to {rows}{others}."


def _lead(result: Analysis, main: Cause) -> str:
    if not main.measured:
        return "The new rows have"
    if not main.value and main.score_without is not None:
        return "That is too good, because of"
    is_smaller = (result.causes[cause.OVERFITTING].value or 0) > abs(main.value or 0)
    trained = scale_of(result)(result.measured.train_score)
    start = "Overfitting aside, the" if is_smaller else "The"
    return f"On its own training rows it has {trained}. {start} main cause is"


def sentences(result: Analysis) -> list[str]:
    """Say why there is a gap, and what is known of any new rows without labels."""
    unlabelled = [_unlabelled_sentence(result.new_rows, result)] if result.new_rows else []
    return [*_largest_causes(result), *unlabelled]


def _largest_causes(result: Analysis) -> list[str]:
    main, causes = result.main_cause, result.causes
    if main is None or main == cause.OVERFITTING:
        return [_only_overfitting(result)]
    others = [name for name, found in causes.items() if found.clear and name not in (main, cause.OVERFITTING)]
    advised = {advice.cause for advice in result.advice}
    least = MINOR * size_of(causes[main])
    others = [name for name in others if name in advised or size_of(causes[name]) >= least]
    others.sort(key=lambda name: -size_of(causes[name]))
    return [
        _sentence(main, result, _lead(result, causes[main])),
        *(_sentence(name, result, "Another cause is") for name in others[:MORE_CAUSES]),
    ]


def row_numbers(rows: Sequence[int]) -> str:
    return ", ".join(str(row + 1) for row in rows)


def _evidence(found: Cause) -> list[str]:
    if not found.rows:
        return []
    whose = capital(found.rows_of)
    if not found.training_rows:
        return [f"{whose} rows that show it, counted from 1: {row_numbers(found.rows)}."]
    pairs = ", ".join(
        f"{row + 1} ({near + 1})" for row, near in zip(found.rows, found.training_rows, strict=True)
    )
    return [f"{whose} rows that show it, counted from 1, each with the training row most like it: {pairs}."]


def _row(name: str, found: Cause, scale: Scale) -> list[str]:
    columns = ", ".join(found.columns[: cause.NAMED_COLUMNS]) if found.clear else ""
    doubt = " (weak)" if (found.low or 0) > 0 else " (not clear)"
    title = capital(kind_of(name).title) + ("" if found.clear else doubt)
    if found.value is None or found.low is None or found.high is None:
        return [title, "unknown", "", columns]
    return [title, scale.difference(found.value), span(found.low, found.high, scale.difference), columns]


def _table(causes: dict[str, Cause], result: Analysis) -> Grid:
    scale = scale_of(result)
    cost = "Cost, in points" if scale.metric.percent else "Cost"
    header = ["Step", cost, f"{result.level:.0%} interval", "Columns"]
    rows = [_row(name, found, scale) for name, found in causes.items()]
    width = len(header) if any(row[-1] for row in rows) else len(header) - 1
    return Grid(header[:width], [row[:width] for row in rows])


def sections(result: Analysis) -> list[Section]:
    measured = {name: found for name, found in result.causes.items() if found.measured}
    if len(measured) == 1:
        return []
    footnotes = []
    for name, found in measured.items():
        if found.clear:
            footnotes.append(" ".join([_sentence(name, result, ""), *_evidence(found)]))
    footnotes.append("The steps add up to the gap. A cost below 0 makes the score better.")
    footnotes.append(
        "A weak step's interval is above 0, but it is too small or too unsure to count as a cause."
    )
    return [
        Section("Where the gap comes from", "measured", table=_table(measured, result), footnotes=footnotes)
    ]


def _unlabelled_sentence(new: NewRows, result: Analysis) -> str:
    reach = scale_of(result).amount(new.labels_reach)
    has_moved = bool(new.moved) or any(found.clear for found in new.causes.values())
    start = (
        "Their score is not known"
        if has_moved
        else "The new rows look like the training rows, but their score is not known"
    )
    if has_moved and (result.main_cause is None or result.causes[result.main_cause].measured):
        where = f" in {listing(new.moved[: cause.NAMED_COLUMNS])}" if new.moved else ""
        start = f"The new rows differ{where}, and their score is not known"
    why = f"{start}, since a changed relation cannot be seen without labels"
    remedy = f"about {new.labels_needed:,} fresh labels would measure it to within {reach}"
    return Shortenable(f"{why}; {remedy}.", f"{start}.")


def unlabelled_sections(result: Analysis) -> list[Section]:
    if (new := result.new_rows) is None:
        return []
    text = [f"Columns that moved: {listing(new.moved)}." if new.moved else "No column has clearly moved."]
    footnotes = []
    for found in new.causes.values():
        if found.clear:
            footnotes.append(" ".join([f"{capital(found.reason)}.", *_evidence(found)]))
    footnotes.append(
        "A cost here is that of the inputs alone, from held-out training rows weighed to match them."
    )
    table = _table(new.causes, result) if new.causes else None
    return [Section(f"The {new.rows:,} new rows with no labels", "estimated", text, table, footnotes)]


def label_sections(result: Analysis) -> list[Section]:
    """Give the share of wrong labels and the suspects. A terminal has them only where a check is advised."""
    errors = result.label_errors
    if errors is None or not errors.rows:
        return []
    if errors.is_upper_limit:
        text = (
            f"Up to about {errors.share:.1%} of the training labels may be wrong, or {errors.high:.1%} if "
            "mistakes favour one class. That is an upper limit, "
            "since hard rows cannot be told from wrong ones here."
        )
    else:
        around = f"{errors.low:.1%} to {errors.high:.1%}"
        text = f"About {errors.share:.1%} of the training labels look wrong ({around})."
    pairs = zip(errors.rows[: cause.SHOWN_ROWS], errors.predicted, strict=False)
    suspects = ", ".join(f"{row + 1} ({name!r})" for row, name in pairs)
    footnotes = [
        f"The likeliest rows, counted from 1, each with the class that it seems to be: {suspects}.",
        "The share is that of the labels which contradict the most confident held-out predictions.",
    ]
    is_advised = any(advice.action == "check_labels" for advice in result.advice)
    return [Section("Wrong labels", "estimated", [text], footnotes=footnotes, page_only=not is_advised)]
