"""The best few actions for one diagnosis: first the repairs of its causes, and then other changes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gengap.errors import InputError
from gengap.forecasting.forecast import Forecast
from gengap.gap.advice import changes
from gengap.gap.advice.action import Advice
from gengap.gap.advice.more_labels import more_labels
from gengap.gap.advice.trials import Trials
from gengap.gap.causes import cause
from gengap.gap.causes.diagnosis import Diagnosis, Step
from gengap.gap.causes.new_rows import NewRows
from gengap.gap.causes.registry import kind_of
from gengap.gap.causes.state import Repair, State
from gengap.gap.causes.wrong_labels import checking_labels
from gengap.gap.label_errors import LabelErrors
from gengap.metrics.intervals import wider
from gengap.metrics.paired import difference
from gengap.notes import recording

MOST_ACTIONS = 3
UNSURE_SHARE = 0.1  # of a cause's cost, which advice that only lessens it is taken to win back
WORTH_CHECKING = 0.01  # share of wrong labels; a few surprising labels are natural
REFIT_INFLATION = 1.2  # of an interval, since another run of the training would gain a little more or less
TRIED_ROWS, TRIED_CELLS = 500_000, 2e7  # a refit on more is no longer a small part of the work

Ranked = tuple[float, Advice]


def _is_cheap(state: State) -> bool:
    inputs = state.train.inputs
    is_small = len(inputs) <= TRIED_ROWS and (inputs.is_sparse or len(inputs) * inputs.width <= TRIED_CELLS)
    return is_small and not state.fit.validation.cut_short


def _with_gain(advice: Advice, remedy: Repair, given: State) -> Advice:
    """What the test score gains when this alone is done to the data as they were given."""
    after, level = given.repaired(remedy), given.settings.level
    if remedy.changes_predictions:
        before = given.repaired(Repair(test_weights=remedy.test_weights)).tested.scores
        level = wider(level, REFIT_INFLATION) if remedy.training else level
        changed = replace(after.tested.scores, clusters=before.clusters, weights=before.weights)
        found = difference(given.metric, changed, before, level)
        gain, low, high = found.value, found.low, found.high
    else:
        gain, low, high = (given.tested_loss - after.tested_loss).estimate(level)
    if not np.isfinite([gain, low, high]).all():
        return advice
    basis = "refit" if remedy.training else "rescored"
    return replace(advice, basis=basis, gain=gain, low=low, high=high, checked_rows=len(after.tested))  # type: ignore[arg-type]


def _of_step(diagnosis: Diagnosis, step: Step) -> Ranked:
    """Its rank is the size of its cause, unless its gain is larger, or it does harm until another is made."""
    finding, given = step.finding, diagnosis.given
    assert finding.advice is not None
    found = diagnosis.cause_of(step)
    is_about_new_labels = finding.advice.action == "label_new_rows"
    advice = replace(
        finding.advice,
        rows=finding.advice.rows or (() if is_about_new_labels else found.rows),
        cause=step.name if finding.is_sure else None,
    )
    remedy = finding.followed_advice
    needs_refit = remedy is not None and remedy.training is not None and remedy is not finding.repair
    if remedy is not None and (not needs_refit or (_is_cheap(given) and given.settings.clock.left)):
        with suppress(InputError):  # the learner cannot take so few rows
            advice = _with_gain(advice, remedy, given)
    if not finding.is_sure:
        return UNSURE_SHARE * cause.size_of(found), advice
    does_harm = remedy is not None and remedy.changes_predictions and (advice.high or 0) < 0
    return (0.0 if does_harm else max(cause.size_of(found), advice.gain or 0)), advice


def _trials(diagnosis: Diagnosis) -> Trials:
    """On the test set, once the repairs that need no refit are made; or else on the folds."""
    given = diagnosis.given
    remedies = [step.finding.followed_advice for step in diagnosis.steps if step.finding.clear]
    kept = tuple(one for one in remedies if one and one.training is None and one.predictions is None)
    state = State(given.subject, kept)
    if given.subject.test and len(state.tested) > len(given.test_side) / 10:
        return Trials.on_test_set(given.fit, state.test, state.tested)
    if given.subject.validation:
        return Trials.on_test_set(given.fit, given.held_samples, given.held)
    return Trials.on_folds(given.subject.held_fit, given.held)


def _other_changes(diagnosis: Diagnosis, trials: Trials) -> list[Advice]:
    """A training function may take hours, so it is run again only for a suspect column."""
    fit, causes = diagnosis.given.fit, diagnosis.causes
    unrepaired = [
        step
        for step in diagnosis.steps
        if step.finding.followed_advice is not step.finding.repair or not step.finding.repair
    ]
    shifts = {step.name: diagnosis.cause_of(step) for step in unrepaired if kind_of(step.name).is_shift}
    wanted = list(changes.dropping(fit, shifts))
    if not fit.learner.is_costly:
        was_chosen = diagnosis.given.subject.validated.trial is not None
        wanted += changes.other_models(fit, causes, diagnosis.given.held_loss.value, was_chosen)
        wanted += changes.recent_rows(fit)
    return trials.confirmed(wanted)


def _doubtful_labels(given: State, errors: LabelErrors | None, trials: Trials | None) -> Iterator[Advice]:
    """Labels that are wrong in every set alike are no cause of the gap, but are still worth checking."""
    if given.train.targets.classes and (
        errors is None or errors.is_upper_limit or errors.share < WORTH_CHECKING
    ):
        return
    advice, _, rows = checking_labels(given)
    if len(rows) and trials and trials.is_possible and not given.fit.learner.is_costly:
        yield (
            trials.measure(changes.without_suspects(given.fit, advice, rows), -np.finfo(float).max) or advice
        )
    elif len(rows):
        yield advice


def _for_unlabelled_rows(new: NewRows) -> list[Advice]:
    text = f"Label {new.labels_needed:,} of the new rows, drawn at random, to measure the score on them."
    return [*new._repairs, Advice("label_new_rows", text)]


def _best_first(ranked: list[Ranked]) -> list[Advice]:
    return [advice for _, advice in sorted(ranked, key=lambda pair: -pair[0])]


@recording()
def advise(
    diagnosis: Diagnosis, ahead: Forecast, errors: LabelErrors | None, new: NewRows | None
) -> tuple[Advice, ...]:
    given, causes = diagnosis.given, diagnosis.causes
    repairs: list[Ranked] = []
    others: list[Ranked] = []
    for step in diagnosis.steps:
        if step.finding.clear and step.finding.advice:
            (repairs if step.finding.is_sure else others).append(_of_step(diagnosis, step))

    has_leak = any(
        found.score_without is not None and kind_of(name).is_shift for name, found in causes.items()
    )
    if not has_leak:  # or else every model would be judged with a column that cannot stay
        trials = _trials(diagnosis) if _is_cheap(given) else None
        tried = _other_changes(diagnosis, trials) if trials else []
        main = cause.main_cause(causes | (new.causes if new and not given.subject.test else {}))
        if main is None or not kind_of(main).is_shift:
            tried += more_labels(given, ahead, trials is not None and not given.fit.learner.is_costly)
        if not any(advice.action == "check_labels" for _, advice in repairs):
            tried += _doubtful_labels(given, errors, trials)
        others += [(advice.gain or 0, advice) for advice in tried]

    ordered = [*_best_first(repairs), *_best_first(others)]
    if new is not None and not given.subject.test:
        rest = [advice for advice in ordered if advice.action != "label_new_rows"]
        ordered = [*_for_unlabelled_rows(new), *rest] if new.moved else [*rest, *_for_unlabelled_rows(new)]
    first_of_each = {advice.action: advice for advice in reversed(ordered)}
    return tuple(advice for advice in ordered if advice is first_of_each[advice.action])[:MOST_ACTIONS]
