"""The best few actions for one diagnosis: first the repairs of its causes, and then other changes."""

from gengap.forecasting.forecast import Forecast
from gengap.gap.advice import changes
from gengap.gap.advice.action import Advice
from gengap.gap.advice.more_labels import more_labels
from gengap.gap.advice.repairs import Ranked, advice_for_causes
from gengap.gap.advice.trials import Trials
from gengap.gap.causes import cause
from gengap.gap.causes.diagnosis import Diagnosis
from gengap.gap.causes.new_rows import NewRows
from gengap.gap.causes.registry import kind_of
from gengap.gap.causes.state import State
from gengap.gap.causes.wrong_labels import checking_labels
from gengap.gap.label_errors import LabelErrors
from gengap.notes import recording

MOST_ACTIONS = 3
WORTH_CHECKING = 0.01  # share of wrong labels; a few surprising labels are natural
TRIED_ROWS, TRIED_CELLS = 500_000, 2e7  # a refit on more is no longer a small part of the work


def _is_cheap(state: State) -> bool:
    inputs = state.train.inputs
    is_small = len(inputs) <= TRIED_ROWS and (inputs.is_sparse or len(inputs) * inputs.width <= TRIED_CELLS)
    return is_small and not state.fit.validation.cut_short


def _trials(diagnosis: Diagnosis) -> Trials:
    """Choose the rows on which to try changes: the test set, the validation rows, or else the folds.

    The test set first gets the repairs that need no refit.
    """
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
    """Try the changes that repair no cause. A training function may take hours, so it gets the fewest."""
    given, fit = diagnosis.given, diagnosis.given.fit
    shifts = [step for step in diagnosis.steps if kind_of(step.name).is_shift]
    unrepaired = [step for step in shifts if not (step.finding.repair and step.finding.repair.test)]
    wanted = list(changes.dropping(fit, map(diagnosis.cause_of, unrepaired)))
    if not fit.learner.is_costly:
        was_chosen = given.subject.validated.fit.trial is not None
        wanted += changes.other_models(fit, diagnosis.causes, given.held_loss.value, was_chosen)
        wanted += changes.recent_rows(fit)
    return trials.confirmed(wanted)


def _doubtful_labels(given: State, errors: LabelErrors | None, trials: Trials | None) -> list[Advice]:
    """Advise a check of labels that are wrong in every set alike, and so are no cause of the gap."""
    are_many = errors is not None and not errors.is_upper_limit and errors.share >= WORTH_CHECKING
    if given.train.targets.classes and not are_many:
        return []
    advice, _, rows = checking_labels(given)
    if not len(rows):
        return []
    if trials is None or not trials.is_possible or given.fit.learner.is_costly:
        return [advice]
    return [trials.measure(changes.without_suspects(given.fit, advice, rows), must_gain=False) or advice]


def _for_unlabelled_rows(new: NewRows) -> list[Advice]:
    text = f"Label {new.labels_needed:,} of the new rows, drawn at random, to measure the score on them."
    return [*new._repairs, Advice("label_new_rows", text)]


def _does_harm(advice: Advice) -> bool:
    """Removing a fault is right even where the score falls. Other advice is only as good as its gain."""
    removes_a_fault = advice.cause is not None and advice.action != "label_new_rows"
    return (advice.high or 0) < 0 and not removes_a_fault


def _best_first(ranked: list[Ranked]) -> list[Advice]:
    return [advice for _, advice in sorted(ranked, key=lambda pair: -pair[0])]


@recording()
def advise(
    diagnosis: Diagnosis, ahead: Forecast, errors: LabelErrors | None, new: NewRows | None
) -> tuple[Advice, ...]:
    """Return up to three actions, the best first.

    Repairs of causes come first, by the size of their cause. Other changes follow by their gain, unless an
    input has to go: every model would then be judged with that input. Labelling some of the `new` rows
    comes first if their inputs have moved, and otherwise last.
    """
    given, causes = diagnosis.given, diagnosis.causes
    may_refit = _is_cheap(given) and bool(given.settings.clock.left)
    for_causes = advice_for_causes(diagnosis, may_refit)
    repairs = [(rank, advice) for rank, advice in for_causes if advice.cause]
    others = [(rank, advice) for rank, advice in for_causes if not advice.cause]

    has_leak = cause.LEAKING_COLUMN in causes or any(one.training for one in diagnosis.repaired.repairs)
    if not has_leak:
        trials = _trials(diagnosis) if may_refit else None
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
    ordered = [advice for advice in ordered if not _does_harm(advice)]
    first_of_each = {advice.action: advice for advice in reversed(ordered)}
    return tuple(advice for advice in ordered if advice is first_of_each[advice.action])[:MOST_ACTIONS]
