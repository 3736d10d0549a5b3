"""One set has clearly more wrong labels than the other.

Rows held out of a noisy training set are noisy too, so against a clean test set the step is negative.
"""

from dataclasses import replace

import numpy as np

from gengap.arrays import Array
from gengap.gap.advice.action import Advice
from gengap.gap.causes import cause, views
from gengap.gap.causes.changed_classes import class_shares
from gengap.gap.causes.finding import Finding, Kind
from gengap.gap.causes.losses import STEPS_TESTED, Loss, Scored, Source
from gengap.gap.causes.state import Repair, State
from gengap.gap.label_errors import (
    FEWEST_LABELS,
    LabelErrors,
    confident,
    disagreements,
    label_errors,
    suspects,
)
from gengap.learners.base import Fit
from gengap.learners.ridge import RidgeLearner
from gengap.metrics.table import ERROR
from gengap.samples.splits import RandomSplit

LEAST_EXCESS = 0.03  # share of the labels; fewer could be the fault of folds that train on fewer rows


def _probe(state: State) -> Fit:
    """A linear layer on inputs that were never fitted to the labels, as a network may have learnt those."""
    train = replace(views.neutral(state.train), given=None, split=RandomSplit())
    settings = replace(state.settings, metric=ERROR, with_curve=False, with_ranks=False, unlabelled=None)
    return state.subject.once(("probe", state.train), lambda: RidgeLearner().fit(train, settings))


def _with_training_repairs(state: State) -> State:
    """The state with only the repairs that refit, so that every training row counts once."""
    return State(state.subject, tuple(repair for repair in state.repairs if repair.training))


def _judged_training_rows(state: State) -> Scored:
    """Predictions for the training rows by fits that never saw their labels."""
    subject = state.subject
    if not subject.fitted_features and subject.validation is None:
        return state.held
    fit = _probe(state) if subject.fitted_features else state.fit
    return Scored(state.metric, fit.held_out, Source.of(state.train))


def _suspected(state: State) -> Scored:
    state = _with_training_repairs(state)

    def find() -> Scored:
        return suspects(_judged_training_rows(state), state.train, state.fit)

    return state.subject.once(("suspects", state.repairs), find)


def training_label_errors(state: State) -> LabelErrors | None:
    """Estimate the wrong training labels, after dropping any leak, which would agree with them all."""
    if not state.train.targets.classes:
        return None
    state = _with_training_repairs(state)
    return label_errors(_judged_training_rows(state), _suspected(state), state.train, state.settings.level)


def _judged_pair(state: State) -> tuple[Scored, Scored]:
    """Predictions for the held-out and the test rows, by one model that saw neither's labels."""
    if not state.saw_held:
        return state.held, state.tested
    scores = _probe(state).score(views.neutral(state.test))
    return _judged_training_rows(state), replace(state.tested, scores=scores).select(state.tested.rows)


def _wrong_share(scored: Scored, class_weights: Array) -> Loss:
    sure = confident(scored)
    sure = sure.weighted(class_weights[sure.scores.truth])
    weights = sure.scores.relative_weights()
    share = np.average(disagreements(sure.scores), weights=weights)
    return sure.mean_of(share + weights * (disagreements(sure.scores) - share))


def _shares(state: State) -> tuple[Loss, Loss] | None:
    """The estimated shares of wrong labels among the held-out and the test rows."""
    if not state.train.targets.classes or min(len(state.held), len(state.tested)) < FEWEST_LABELS:
        return None
    held, tested = _judged_pair(state)
    # A label contradicts a prediction more often where its class is commoner, so the shares are made equal.
    classes = state.train.targets.outputs
    old, new = (class_shares(one, classes) for one in (held, tested))
    common = np.sqrt(old * new) + 1e-9
    return _wrong_share(held, common / (old + 1e-9)), _wrong_share(tested, common / (new + 1e-9))


def _is_clear_excess(excess: Loss, added_error: Loss) -> bool:
    """Whether one set has clearly more wrong labels. The test is milder if its error is clearly higher."""
    tests = 1 if added_error.is_clear(0) else STEPS_TESTED
    return excess.is_clear(0, tests) and excess.value >= LEAST_EXCESS


def _added_error(state: State) -> Loss:
    """The test set's squared error less that of the held-out rows."""
    held, tested = _judged_pair(state)
    return tested.squared_error() - held.squared_error()


def _finding(old: Loss, new: Loss, whose: str, rows: Array) -> Finding:
    shares = f"{old.value:.0%} of the training labels and {new.value:.0%} of the test labels"
    finding = f"{shares} contradict confident predictions"
    facts = {"finding": finding, "share": abs(old.value - new.value), "rows": rows[: cause.SHOWN_ROWS]}
    return Finding(f"the {whose} set has more wrong labels ({finding})", facts | {"rows_of": whose})


def checking_labels(state: State) -> tuple[Advice, Repair, Array]:
    """The advice to check the training labels, the refit without the suspects, and their places."""
    rows = _suspected(state).rows
    kept = np.setdiff1d(np.arange(len(state.train)), rows)
    text = f"Check the {len(rows):,} training labels that look wrong, or train without those rows."
    shown = state.train.source_rows(rows[: cause.SHOWN_ROWS])
    advice = Advice("check_labels", text, rows=tuple(shown.tolist()))
    return advice, Repair(training=lambda samples: samples.select(kept)), rows


def in_training(state: State) -> Finding | None:
    shares = _shares(state)
    if shares is None or not _is_clear_excess(shares[0] - shares[1], -_added_error(state)):
        return None
    advice, remedy, rows = checking_labels(state)
    found = replace(_finding(*shares, "training", rows), advice=advice, remedy=remedy)
    if not state.saw_held:
        return found
    # What is left is then the network's own overfitting, so this step is only that of the suspects.
    return replace(found, repair=Repair(held_weights=1.0 - np.isin(np.arange(len(state.train)), rows)))


def in_test_set(state: State) -> Finding | None:
    """Find wrong test labels. It runs after `changed_relation`, which takes errors that can be learnt."""
    shares = _shares(state)
    if shares is None or not _is_clear_excess(shares[1] - shares[0], _added_error(state)):
        return None
    if not state.distance.is_clear(state.scale):
        return None
    rows = suspects(_judged_pair(state)[1], state.test, state.fit).rows
    text = f"Check the {len(rows):,} test labels that look wrong, since they understate the score."
    found = replace(_finding(*shares, "test", rows), advice=Advice("check_labels", text))
    if not state.saw_held:
        return found
    # What is left holds the network's own overfitting too, so this step is only that of the excess suspects.
    excess = rows[: round((shares[1].value - shares[0].value) * len(state.tested))]
    return replace(found, repair=Repair(test_weights=1.0 - np.isin(np.arange(len(state.test)), excess)))


IN_TRAINING = Kind(
    "wrong_labels", "wrong labels", in_training, if_negative="makes held-out rows look worse by"
)
IN_TEST_SET = replace(IN_TRAINING, find=in_test_set)
