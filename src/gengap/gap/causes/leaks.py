"""Columns that give the label away in training, and not in the test set. The repair trains without them."""

from functools import partial

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, listing
from gengap.gap.advice.action import Advice
from gengap.gap.causes import cause
from gengap.gap.causes.finding import Finding, Kind
from gengap.gap.causes.losses import halves
from gengap.gap.causes.overlap import TREE_OUTPUTS, small_trees
from gengap.gap.causes.relevance import explained, outcomes_of
from gengap.gap.causes.state import Repair, Side, State
from gengap.gap.refitting import can_drop, without_columns

FEWEST_FOR_LEAK = 50  # rows; with fewer, a column can match the label by chance
GIVES_AWAY = 0.5  # share of the target's variance that one column explains in training
STANDS_OUT = 0.2  # that share is enough for a column that explains twice as much as any other
COLLAPSED = 1 / 3  # of its share in training, at most, is left in the test set
TELLING = 0.1  # share of the variance, which a column does not explain by chance


def dropping(state: State, columns: tuple[str, ...]) -> Repair | None:
    """The repair that retrains without these columns; None if the learner cannot."""
    if not can_drop(state.train, columns):
        return None
    edit = partial(without_columns, columns=columns, training=state.subject.validated.fit.samples)
    repair = Repair(training=edit, test=edit)
    try:
        return repair if np.isfinite(state.repaired(repair).unseen_loss.value) else None
    except InputError:
        return None


def gives_away(columns: tuple[str, ...], finding: str) -> tuple[str, Advice]:
    """The reason and the advice for any leak."""
    names = listing(columns[: cause.NAMED_COLUMNS])
    text = f"Train without {names}, unless known when a prediction is made."
    reason = f"{names} {'give' if len(columns) > 1 else 'gives'} the label away ({finding})"
    return reason, Advice("drop_columns", text, columns=columns)


def _is_new_relation(before: Array, after: Array) -> bool:
    """Whether the other columns' explained shares have also collapsed or leapt, as under concept shift."""
    have_faded = before.max() > TELLING and after.max() < COLLAPSED * before.max()
    return bool(have_faded or (after - before).max() > GIVES_AWAY)


def _helps_the_others(test: Side, outcomes: Array, lost: Array) -> float:
    """The share of the variance that these columns add to the others in the test set, for small trees."""
    table, parts = test.table, halves(test.scored.units)
    outcomes = outcomes[:, np.argsort(-outcomes.var(0), kind="stable")[:TREE_OUTPUTS]]
    errors = []
    for columns in np.delete(np.arange(len(table.features)), lost), slice(None):
        values, categorical = table.values[:, columns], table.categorical[columns]
        misses = [
            outcome[asked] - small_trees(values[known], outcome[known], values[asked], categorical)
            for outcome in outcomes.T
            for known, asked in (parts, parts[::-1])
            if len(known) and len(asked)
        ]
        errors.append(sum(one @ one for one in misses))
    return float((errors[0] - errors[1]) / (len(outcomes) * outcomes.var(0).sum() or 1))


def lost_columns(held: Side, test: Side) -> tuple[Array, str] | None:
    """The columns that predict well alone in training and say little within the test set, with the evidence.

    A column in other units, or with its effect reversed, says as much in the test set as it did. One whose
    range has narrowed says less, but then the target varies less too. One whose effect now depends on
    another column still helps that one.
    """
    outcomes = outcomes_of(np.concatenate([side.scored.scores.truth for side in (held, test)]))
    old, new = np.split(outcomes, [len(held)])
    before, after = explained(held.table, old).shares, explained(test.table, new).shares
    is_strong = (before >= GIVES_AWAY) | (before >= max(STANDS_OUT, 2 * np.sort(before)[-2]))
    is_left_open = (1 - after) * new.var(0).sum() >= (1 - before / 2) * old.var(0).sum()
    is_blank = np.array([len(np.unique(values)) == 1 for values in test.table.values.T])
    lost = np.flatnonzero(is_strong & (after <= COLLAPSED * before) & is_left_open)
    if not 0 < len(lost) < len(before):
        return None
    if not is_blank[lost].all() and (
        _is_new_relation(np.delete(before, lost), np.delete(after, lost))
        or _helps_the_others(test, new, lost) > COLLAPSED * before[lost].max()
    ):
        return None
    lost = lost[np.argsort(after[lost] - before[lost], kind="stable")]
    was, now = before[lost[0]], max(after[lost[0]], 0)
    return lost, f"alone it explains {was:.0%} of the target in training, and {now:.0%} in the test set"


def find(state: State) -> Finding | None:
    ignored = state.subject.validated.fit.samples.split.columns
    held, test = state.held_side.without(ignored), state.test_side.without(ignored)
    table = held.table
    if not table.has_columns or len(table.features) < 2 or min(len(held), len(test)) < FEWEST_FOR_LEAK:
        return None
    if (lost := lost_columns(held, test)) is None:
        return None
    columns = table.names(lost[0])
    if (repair := dropping(state, columns)) is None:
        return None
    without = state.repaired(repair)
    reliance = without.held_loss - state.held_loss
    if not reliance.is_clear(without.held_loss.value, tests=1):  # the model never used them
        return None
    reason, advice = gives_away(columns, lost[1])
    score = state.metric.score(without.tested_loss.value)
    return Finding(
        reason, {"columns": columns, "finding": lost[1], "score_without": score}, repair, advice=advice
    )


KIND = Kind(cause.LEAKING_COLUMN, "a leaking column", find, is_shift=True)
