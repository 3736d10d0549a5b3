"""The best few actions for one diagnosis."""

from collections.abc import Iterator, Mapping

import numpy as np

from gengap.errors import listing
from gengap.forecasting.forecast import Forecast
from gengap.gap.advice import changes, labels
from gengap.gap.advice.action import Advice
from gengap.gap.advice.more_labels import more_labels
from gengap.gap.advice.trials import Trials
from gengap.gap.causes import cause
from gengap.gap.causes.cause import Cause
from gengap.gap.causes.diagnosis import Diagnosis
from gengap.gap.causes.new_rows import NewRows
from gengap.notes import recording

MOST_ACTIONS = 3
VAGUE_SHARE = 0.1  # of a step; an action that wins back less comes after labelling the new kind of rows
TRIED_ROWS, TRIED_CELLS = 500_000, 2e7  # a refit on more is no longer a small part of the work

Ranked = tuple[float, Advice]  # by its gain; an untried remedy, by the size of the step that it removes


def _is_cheap(found: Diagnosis) -> bool:
    fit = found.fit
    inputs = fit.samples.inputs
    is_small = len(inputs) <= TRIED_ROWS and (inputs.is_sparse or len(inputs) * inputs.width <= TRIED_CELLS)
    return is_small and not fit.validation.cut_short


def _trials(found: Diagnosis) -> Trials:
    if not found.test or not found.tested:
        return Trials.on_folds(found.fit, found.held)
    tested = found.tested
    if found.shared is not None:
        tested = found.test_side.scored.select(~found.shared.new)
    has_rows = len(tested) > len(found.test_side.table) / 10
    return (
        Trials.on_test_set(found.fit, found.test, tested)
        if has_rows
        else Trials.on_folds(found.fit, found.held)
    )


def _with_new_rows(found: Diagnosis, trials: Trials) -> Advice | None:
    round_, rows = trials.choosing[0]
    if round_.train is not None or not trials.is_possible:
        return None
    return trials.measure(changes.on_new_rows(found.fit, round_.scored.select(round_.own.rows[rows])))


def _tried(found: Diagnosis, causes: Mapping[str, Cause], was_chosen: bool) -> list[Advice]:
    """A training function may take hours, so it is run again only for a suspect column."""
    fit = found.fit
    trials = _trials(found)
    wanted = list(changes.dropping(fit, causes))
    if fit.learner.is_costly:
        return trials.confirmed(wanted)
    if cause.LEAKING_COLUMN not in causes:  # every model is then judged by a column that cannot stay
        wanted += [
            *changes.other_models(fit, causes, found.held.loss().value, was_chosen),
            *changes.recent_rows(fit),
        ]
    advice = trials.confirmed(wanted)
    relation = causes.get(cause.CHANGED_RELATION)
    if relation and _is_harmful(relation) and not relation.of_target and fit.settings.clock.left:
        advice += filter(None, [_with_new_rows(found, trials)])
    return advice


def _is_harmful(found: Cause | None) -> bool:
    return found is not None and found.clear and (found.value is None or found.value > 0)


def _untried(name: str, found: Cause) -> Advice | None:
    names = listing(found.columns[:3])
    if name == cause.LEAKING_COLUMN:
        text = f"Train without {names}, unless known when a prediction is made."
        return Advice("drop_columns", text, columns=found.columns)
    if name == cause.SHARED_ROWS:
        what = (
            f"of groups that training has, by {names}"
            if found.columns
            else "that are copies of training rows"
        )
        return Advice(
            "remove_copies", f"Remove the test rows {what}.", columns=found.columns, rows=found.rows
        )
    if name == cause.RELATED_ROWS and found.rows:
        text = "Split the rows before any are copied, augmented or oversampled, and test only on originals."
        return Advice("remove_copies", text, rows=found.rows)
    if name == cause.UNSEEN_INPUTS and found.columns and (_is_harmful(found) or found.is_widespread):
        text = f"Check the units, range and coding of {names} in the new rows."
        return Advice("check_columns", text, columns=found.columns, rows=found.rows)
    if not _is_harmful(found):
        return None
    if found.of_target:
        return Advice("check_columns", "Check the units of the target in both sets.", columns=found.columns)
    if name == cause.TIME:
        return Advice("label_new_rows", "Label the latest rows as they come, and retrain often.")
    if name in (cause.UNSEEN_INPUTS, cause.CHANGED_INPUTS, cause.CHANGED_RELATION):
        return Advice(
            "label_new_rows", "Label rows of the new kind, and train on them too.", columns=found.columns
        )
    return None


def _to_look_at(causes: Mapping[str, Cause]) -> Iterator[Ranked]:
    for name, found in causes.items():
        if (found.clear or name == cause.UNSEEN_INPUTS) and (advice := _untried(name, found)):
            is_vague = advice.action == "label_new_rows" and name != cause.CHANGED_RELATION
            stake = abs(found.value or np.inf) if found.clear else max(found.high or 0.0, 0.0)
            yield (VAGUE_SHARE if is_vague else 1) * stake, advice


def _doubtful_labels(found: Diagnosis) -> Iterator[Ranked]:
    side = found.held_side
    places = labels.doubtful_rows(side)
    if len(places):
        rows = found.fit.samples.source_rows(side.scored.rows[places[: cause.SHOWN_ROWS]])
        text = f"Check the {len(places) / len(side.table):.1%} of training labels that look wrong."
        yield 0.0, Advice("check_labels", text, rows=tuple(rows.tolist()))


def advise(
    found: Diagnosis, causes: Mapping[str, Cause], ahead: Forecast, new: NewRows | None, was_chosen: bool
) -> tuple[Advice, ...]:
    """`was_chosen` says that a trial chose the learner."""
    main = cause.main_cause(causes)
    with recording():
        tried = _tried(found, causes, was_chosen) if _is_cheap(found) else []
        if main not in cause.SHIFTS:
            tried += more_labels(found, ahead, _is_cheap(found) and not found.fit.learner.is_costly)
    ranked: list[Ranked] = [(advice.gain or 0, advice) for advice in tried]
    dropping = max((one.gain or 0 for one in tried if one.action == "drop_columns"), default=0)
    for stake, advice in _to_look_at(causes):
        if advice.action == "check_columns":  # a mended column is worth at least as much as none
            stake = max(stake, np.nextafter(dropping, np.inf))
        same = [place for place, (_, one) in enumerate(ranked) if one.action == advice.action]
        if same:
            ranked[same[0]] = max(stake, ranked[same[0]][0]), ranked[same[0]][1]
        else:
            ranked.append((stake, advice))
    if new is not None and not found.test:
        ranked = [pair for pair in ranked if pair[1].action != "label_new_rows"]
        text = f"Label {new.labels_needed:,} of the new rows, drawn at random, to measure the score on them."
        ranked.append((np.finfo(float).max if new.moved else 0.0, Advice("label_new_rows", text)))
    if cause.LEAKING_COLUMN not in causes:
        ranked += _doubtful_labels(found)
    return tuple(advice for _, advice in sorted(ranked, key=lambda pair: -pair[0])[:MOST_ACTIONS])
