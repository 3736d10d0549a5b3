"""The causes of a gap, in words and tables."""

from collections.abc import Callable, Sequence

from gengap.errors import listing
from gengap.gap.analyze import Analysis
from gengap.gap.causes import cause
from gengap.gap.causes.cause import Cause
from gengap.gap.causes.new_rows import NewRows
from gengap.report.document import Grid, Section
from gengap.report.scores import Scale, capital
from gengap.report.wording import span

TITLES = {
    cause.OVERFITTING: "overfitting",
    cause.RELATED_ROWS: "related rows",
    cause.TIME: "change over time",
    cause.LEAKING_COLUMN: "a leaking column",
    cause.SHARED_ROWS: "test rows seen in training",
    cause.UNSEEN_INPUTS: "inputs unlike any in training",
    cause.CHANGED_INPUTS: "another mix of rows",
    cause.CHANGED_RELATION: "other labels for the same inputs",
}
SLIGHT = 0.2  # a step under this share of the loss on unseen rows is a little overfitting
NAMED = 3  # columns in a sentence


def scale_of(result: Analysis) -> Scale:
    return Scale.of(result.measured.metric, result.measured.positive)


def _named(found: Cause) -> str:
    return listing(found.columns[:NAMED])


def _size(found: Cause, scale: Scale) -> str:
    """As in "costs 3.0 points (2.0 to 4.0)"."""
    assert found.value is not None and found.low is not None and found.high is not None
    if found.value >= 0:
        return (
            f"{'costs' if found.measured else 'would cost'} {scale.gap(found.value, found.low, found.high)}"
        )
    verb = "flatters the score by" if found.measured else "would gain"
    return f"{verb} {scale.gap(-found.value, -found.high, -found.low)}"


def _held_out_at_random(result: Analysis, scale: Scale) -> str:
    trained = scale.metric.score(result.measured.train_score)
    return scale(scale.metric.score(trained + (result.causes[cause.OVERFITTING].value or 0)))


def _related(found: Cause, result: Analysis, scale: Scale) -> str:
    shuffled = f"shuffled folds show {_held_out_at_random(result, scale)}"
    if found.finding:
        return f"{found.share:.0%} of the training rows {found.finding}, so {shuffled}"
    if result.split.kind == "splitter":
        return f"the folds that were given keep alike rows apart from training, while {shuffled}"
    by = f"with the same {_named(found)}" if found.columns else "of one group"
    by = "that are close in the file" if result.split.kind == "blocks" else by
    return f"rows {by} are alike, so {shuffled}"


def _time(found: Cause, result: Analysis, scale: Scale) -> str:
    by = f", by {_named(found)}," if found.columns else ""
    how = "harder" if (found.value or 0) > 0 else "easier"
    return f"later rows{by} are {how} than shuffled folds, which show {_held_out_at_random(result, scale)}"


def _leak(found: Cause, result: Analysis, scale: Scale) -> str:
    verb, them = ("give", "them") if len(found.columns) > 1 else ("gives", "it")
    without = (
        ""
        if found.score_without is None
        else f", and without {them} the score is {scale(found.score_without)}"
    )
    return f"{_named(found)} {verb} the label away ({found.finding}){without}"


def _shared(found: Cause, result: Analysis, scale: Scale) -> str:
    what = (
        f"have a {_named(found)} that training has too"
        if found.columns
        else "are copies or near-copies of training rows"
    )
    return f"{found.share:.0%} of the test rows {what}" if found.share else f"test rows {what}"


def _unseen(found: Cause, result: Analysis, scale: Scale) -> str:
    rows = "test" if found.measured else "new"
    return f"{found.share:.0%} of the {rows} rows lie outside what it was trained on{_where(found)}"


def _where(found: Cause) -> str:
    if found.finding:
        return f" ({found.finding})"
    return f", in {_named(found)}" if found.columns else ""


def _mix(found: Cause, result: Analysis, scale: Scale) -> str:
    how = "harder" if (found.value or 0) > 0 else "easier"
    return f"the {'test set' if found.measured else 'new set'} has more of the {how} rows{_where(found)}"


def _relation(found: Cause, result: Analysis, scale: Scale) -> str:
    how = "worse" if (found.value or 0) > 0 else "better"
    where = f", {found.finding}" if found.finding else ""
    twins = f" ({listing(found.columns[1:NAMED])} would tell as much)" if len(found.columns) > 1 else ""
    return f"test rows are predicted {how} than training rows with the same inputs{where}{twins}"


def _overfitting(found: Cause, result: Analysis, scale: Scale) -> str:
    return "it fits details of its own rows that other rows do not share"


_REASONS: dict[str, Callable[[Cause, Analysis, Scale], str]] = {
    cause.OVERFITTING: _overfitting,
    cause.RELATED_ROWS: _related,
    cause.TIME: _time,
    cause.LEAKING_COLUMN: _leak,
    cause.SHARED_ROWS: _shared,
    cause.UNSEEN_INPUTS: _unseen,
    cause.CHANGED_INPUTS: _mix,
    cause.CHANGED_RELATION: _relation,
}


def reason(name: str, result: Analysis, lead: str) -> str:
    """`lead` names the cause."""
    found, scale = result.causes[name], scale_of(result)
    size = f", which {_size(found, scale)}" if found.value else ""
    return f"{lead}{size}: {_REASONS[name](found, result, scale)}."


def _only_overfitting(result: Analysis, scale: Scale) -> str:
    found, measured = result.causes[cause.OVERFITTING], result.measured
    assert found.value is not None and found.low is not None and found.high is not None
    loss = abs(scale.metric.score(measured.test_score))
    if found.clear:
        verdict = "It overfits" if found.value > SLIGHT * loss else "It overfits a little"
    elif found.high <= 2 * SLIGHT * loss or not loss:
        verdict = "It overfits little, if at all"
    else:
        verdict = "It is not clear whether it overfits"
    own = f"{verdict}: on its own training rows it has {scale(measured.train_score)}"
    gap = scale.gap(found.value, found.low, found.high)
    if sum(one.measured for one in result.causes.values()) == 1:
        return f"{own}, a gap of {gap}."
    others = "" if result.split.shuffled else ", and no other cause is clear"
    return f"{own}, a gap of {gap} to rows held out at random{others}."


def _unclear_shift(result: Analysis, scale: Scale) -> list[str]:
    """A column in other units is a fault worth knowing of, even where its cost is lost in the noise."""
    found = result.causes.get(cause.UNSEEN_INPUTS)
    if found is None or not found.is_widespread:
        return []
    return [f"Also, {_unseen(found, result, scale)}; these rows cannot show what that costs."]


def sentences(result: Analysis) -> list[str]:
    """The main cause; and with it shared rows or a leak, which make the headline itself too good."""
    main, scale = result.main_cause, scale_of(result)
    if main in (None, cause.OVERFITTING):
        return [_only_overfitting(result, scale), *_unclear_shift(result, scale)]
    assert main is not None
    start = f"On its own training rows it has {scale(result.measured.train_score)}. The main cause is"
    if (result.causes[cause.OVERFITTING].value or 0) > abs(result.causes[main].value or 0):
        start = start.replace("The main cause is", "Overfitting aside, the main cause is")
    if not result.causes[main].measured:
        start = "The new rows have"
    elif not result.causes[main].value:
        start = "That is too good, because of"
    voiding = [
        name for name in (cause.LEAKING_COLUMN, cause.SHARED_ROWS) if name != main and _is_clear(result, name)
    ]
    others = [
        reason(name, result, f"There {'are' if name == cause.SHARED_ROWS else 'is'} also {TITLES[name]}")
        for name in voiding
    ]
    return [reason(main, result, f"{start} {TITLES[main]}"), *others[:1]]


def _is_clear(result: Analysis, name: str) -> bool:
    return name in result.causes and result.causes[name].clear


def row_numbers(rows: Sequence[int]) -> str:
    return ", ".join(str(row + 1) for row in rows)


def _evidence(name: str, found: Cause) -> list[str]:
    if not found.rows:
        return []
    whose = "Training" if name == cause.RELATED_ROWS else "Test" if found.measured else "New"
    if not found.training_rows:
        return [f"{whose} rows that show it, counted from 1: {row_numbers(found.rows)}."]
    pairs = ", ".join(
        f"{row + 1} ({near + 1})" for row, near in zip(found.rows, found.training_rows, strict=True)
    )
    return [f"{whose} rows that show it, counted from 1, each with the training row most like it: {pairs}."]


def _row(name: str, found: Cause, scale: Scale) -> list[str]:
    columns = ", ".join(found.columns[:NAMED]) if found.clear else ""
    title = capital(TITLES[name]) + ("" if found.clear else " (not clear)")
    if found.value is None or found.low is None or found.high is None:
        return [title, "unknown", "", columns]
    return [title, scale.difference(found.value), span(found.low, found.high, scale.difference), columns]


def _table(causes: dict[str, Cause], result: Analysis) -> Grid:
    scale = scale_of(result)
    header = [
        "Step",
        "Cost, in points" if scale.metric.percent else "Cost",
        f"{result.level:.0%} interval",
        "Columns",
    ]
    return Grid(header, [_row(name, found, scale) for name, found in causes.items()])


def sections(result: Analysis) -> list[Section]:
    measured = {name: found for name, found in result.causes.items() if found.measured}
    if len(measured) == 1:
        return []
    details = []
    for name, found in measured.items():
        if found.clear:
            details.append(" ".join([reason(name, result, capital(TITLES[name])), *_evidence(name, found)]))
    details.append("The steps add up to the gap. A cost below 0 makes the score better.")
    return [Section("Where the gap comes from", "measured", table=_table(measured, result), details=details)]


def unlabelled_sentence(new: NewRows, result: Analysis) -> str:
    scale = scale_of(result)
    reach = scale.difference(new.labels_reach) + (" points" if scale.metric.percent else "")
    has_moved = bool(new.moved) or any(found.clear for found in new.causes.values())
    start = (
        "Their score is not known"
        if has_moved
        else "The new rows look like the training rows, but their score is not known"
    )
    if has_moved and (result.main_cause is None or result.causes[result.main_cause].measured):
        where = f" in {listing(new.moved[:NAMED])}" if new.moved else ""
        start = f"The new rows differ{where}, and their score is not known"
    return (
        f"{start}, since a changed relation cannot be seen without labels; about {new.labels_needed:,} fresh "
        f"labels would measure it to within {reach}."
    )


def unlabelled_sections(result: Analysis) -> list[Section]:
    if (new := result.new_rows) is None:
        return []
    scale = scale_of(result)
    text = [f"Columns that moved: {listing(new.moved)}." if new.moved else "No column has clearly moved."]
    details = []
    for name, found in new.causes.items():
        if found.clear:
            details.append(
                " ".join([f"{capital(_REASONS[name](found, result, scale))}.", *_evidence(name, found)])
            )
    details.append(
        "A cost here is that of the inputs alone, from held-out training rows weighed to match them."
    )
    table = _table(new.causes, result) if new.causes else None
    return [Section(f"The {new.rows:,} new rows with no labels", "estimated", text, table, details)]
