"""Test rows that training has too, as copies or as rows of one group. The repair leaves them out."""

import numpy as np

from gengap.errors import listing
from gengap.gap.advice.action import Advice
from gengap.gap.causes import cause, distances, related_rows
from gengap.gap.causes.distances import Marked
from gengap.gap.causes.finding import Finding, Kind, examples
from gengap.gap.causes.inputs import ignored_columns
from gengap.gap.causes.state import Repair, State, tables_of
from gengap.gap.causes.table import SEARCHED_CELLS, SEARCHED_ROWS, affordable
from gengap.samples.points import spread_rows
from gengap.samples.splits import NearCopySplit

NEARLY_ALL = 0.9  # of the test rows


def _of_known_groups(state: State) -> Marked | None:
    """None unless rows of one group are clearly alike, since an idle identifier flatters no score."""
    train, test = state.train, state.test
    if train.split.groups(train) is None or train.groups is None or test.groups is None:
        return None
    related = related_rows.find(State(state.subject))
    if related is not None and not related.clear:
        return None
    names, first = np.unique(train.groups, return_index=True)
    groups = test.groups[state.test_side.rows]
    places = np.searchsorted(names, groups).clip(max=len(names) - 1)
    shared = names[places] == groups
    return Marked(shared, np.zeros(len(train), bool), first[places]) if shared.any() else None


def _copies(state: State) -> Marked | None:
    """A copy may have an identifier of its own, so a second search leaves the idle columns out."""
    train = state.train
    sets = train.clusters if isinstance(train.split, NearCopySplit) else train.copies
    rows = np.arange(len(train)) if sets is None else np.unique(sets, return_index=True)[1]
    rows = rows[spread_rows(len(rows), affordable(train, SEARCHED_CELLS, SEARCHED_ROWS))]
    points = tables_of(train, rows, state.fit)[1]
    for ignored in dict.fromkeys([(), ignored_columns(state)]):
        known, new = points.without(ignored), state.test_side.points.without(ignored)
        if found := distances.shared_rows(known.values, new.values, known.categorical):
            return Marked(found.new, np.isin(np.arange(len(train)), rows[found.own]), rows[found.nearest])
    return None


def find(state: State) -> Finding | None:
    groups = _of_known_groups(state)
    shared = groups or _copies(state)
    if shared is None:
        return None
    side = state.test_side
    columns = state.train.split.columns if groups else ()
    facts = examples(shared.new, side.rows, shared.nearest) | {"columns": columns}
    what = "are copies or near-copies of training rows"
    if groups:
        what = f"have a {listing(columns) if columns else 'group'} that training has too"
    # Held-out rows that are as close to others by nature go too, or the rest would not be comparable.
    has_own = shared.own.any() and state.subject.validation is None
    kept = side.weights(~shared.new)
    repair = Repair(test_weights=kept, held_weights=1.0 - shared.own if has_own else None)
    remedy: Repair | None = Repair(test_weights=kept)
    if groups and facts["share"] >= NEARLY_ALL and state.subject.validation is None:
        repair, remedy = Repair(shuffles=True), None  # such a test set is like shuffled folds
    return Finding(
        f"{facts['share']:.0%} of the test rows {what}",
        facts,
        repair,
        advice=Advice("remove_copies", f"Remove the test rows that {what}.", columns=columns),
        remedy=remedy,
    )


KIND = Kind(cause.SHARED_ROWS, "test rows seen in training", find)
