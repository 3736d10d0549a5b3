"""Test rows that training has too, as copies or as rows of one group. The repair leaves them out."""

from dataclasses import replace

import numpy as np

from gengap.errors import listing
from gengap.gap.advice.action import Advice
from gengap.gap.causes import cause, related_rows
from gengap.gap.causes.finding import Finding, Kind, examples
from gengap.gap.causes.inputs import ignored_columns
from gengap.gap.causes.state import Repair, State
from gengap.learners.base import Settings, beside_rows
from gengap.samples.near_copies import Shared, find_shared
from gengap.samples.samples import Samples

NEARLY_ALL = 0.9  # of the test rows; such a test set is like shuffled folds, and leaves no rows to compare


def _of_known_groups(state: State) -> Shared | None:
    """The test rows whose group is in training too; None unless sharing a group clearly helps."""
    train, test = state.train, state.test
    if train.split.groups(train) is None or train.groups is None or test.groups is None:
        return None
    names, first = np.unique(train.groups, return_index=True)
    places = np.searchsorted(names, test.groups).clip(max=len(names) - 1)
    shared = names[places] == test.groups
    related = related_rows.find(State(state.subject))
    if not shared.any() or (related is not None and not related.clear):
        return None
    return Shared(shared, first[places], np.zeros(len(train), bool), clear=True)


def _are_copies(found: Shared | None) -> bool:
    """Whether more test rows match training rows than would by chance, as with discrete columns."""
    return found is not None and found.clear and bool(found.new.mean() > found.own.mean())


def copies_between(known: Samples, new: Samples, settings: Settings) -> Shared | None:
    """`find_shared`, run where the rows are."""
    return beside_rows(lambda rows, _: find_shared(rows, new), known, settings)


def _copies(state: State) -> Shared | None:
    """The test rows that copy training rows. Identifiers can hide copies, so a second search omits them."""
    sets = state.train, state.test
    found = copies_between(*sets, state.settings)
    if state.train.media is not None and state.repairs:  # a mask on one side hides mirrored copies
        given = State(state.subject)
        both = filter(_are_copies, [found, find_shared(given.train, given.test)])
        return max(both, key=lambda one: one.new.sum() if one else 0, default=None)
    columns = set(state.train.columns) if state.train.media is None and state.train.raw is None else set()
    if not _are_copies(found) and set() < (ignored := columns & set(ignored_columns(state))) < columns:
        train, test = (replace(samples, given=None).without(ignored) for samples in sets)
        found = copies_between(train, test, state.settings)
    return found if _are_copies(found) else None


def find(state: State) -> Finding | None:
    groups = _of_known_groups(state)
    shared = groups or _copies(state)
    if shared is None:
        return None
    columns = state.train.split.columns if groups else ()
    facts = examples(shared.new, np.arange(len(state.test)), shared.nearest) | {"columns": columns}
    what = "are copies or near-copies of training rows"
    if groups:
        what = f"have a {listing(columns) if columns else 'group'} that training has too"
    reason = f"{facts['share']:.0%} of the test rows {what}"
    advice = Advice("remove_copies", f"Remove the test rows that {what}.", columns=columns)
    holds_out_training_rows = state.subject.validation is None
    if groups and shared.new.mean() >= NEARLY_ALL and holds_out_training_rows:
        return Finding(reason, facts, Repair(shuffles=True), advice=advice)
    remedy = Repair(test_weights=1.0 - shared.new)
    # Held-out rows that are as close to others by nature go too, or the rest would not be comparable.
    natural = 1.0 - shared.own if holds_out_training_rows and shared.own.any() else None
    return Finding(reason, facts, replace(remedy, held_weights=natural), advice=advice, remedy=remedy)


KIND = Kind(cause.SHARED_ROWS, "test rows seen in training", find)
