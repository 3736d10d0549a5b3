"""Which test rows are fresh, independent draws?"""

import numpy as np

from gengap.arrays import Array
from gengap.certificates.draws import Draws
from gengap.certificates.near_copies import near_copies
from gengap.errors import option
from gengap.notes import decide, recording
from gengap.rows.base import Rows
from gengap.samples import copies
from gengap.samples.samples import Samples

MOST_SEEN = 0.5  # with more of its rows in the training set, a test set is no test set


def _in_shared_groups(train: Samples, test: Samples) -> Array:
    if train.groups is None or test.groups is None:
        return np.zeros(len(test), bool)
    return np.isin(test.groups, train.groups)


def repeats(same: Array | None, groups: Array | None, rows: int) -> Array:
    """All but the first of each set of copies. Groups already hold copies together."""
    if same is None or (groups is not None and len(np.unique(groups)) < rows):
        return np.zeros(rows, bool)
    repeated = np.ones(rows, bool)
    repeated[np.unique(same, return_index=True)[1]] = False
    return repeated


def _copies(samples: Samples, equal_rows: str | None) -> tuple[copies.Fingerprints, Array | None]:
    """By the raw inputs, since a model's features of one row can differ from batch to batch."""
    prints = copies.fingerprints(samples.raw or samples.inputs, samples.targets)
    with recording():  # which the intake has noted already
        return prints, copies.find_copies(prints, samples.inputs, samples.name, equal_rows)


def _numbers(data: Samples) -> Rows:
    return data.inputs if data.raw is None or not data.raw.is_numeric else data.raw


def draws_of(test: Samples, train: Samples | None, equal_rows: str | None) -> Draws | str:
    """Or why the rows cannot be taken as draws."""
    name = test.name
    own, same = _copies(test, equal_rows)
    seen = np.zeros(len(test), bool)
    if train is not None:
        if train.groups is not None and test.groups is None:
            return (
                f"The training rows are in groups, but the new ones are not. {name} does not say which rows "
                f"belong together. Give it the same column or array, and name that in {option('groups')}."
            )
        known, alike = _copies(train, equal_rows)
        if copies.leaked_rows(known, own, alike is not None):
            seen = np.isin(own.rows, known.rows)
        seen |= near_copies(_numbers(test), _numbers(train))
        seen |= _in_shared_groups(train, test)
    if seen.mean() > MOST_SEEN:
        return f"{name}: {seen.sum():,} rows, or their groups, are also in the training set."
    groups = None
    if test.groups is not None:
        groups = np.unique(test.groups, return_inverse=True)[1]
    suspect = seen | repeats(same, groups, len(test))
    if suspect.any():
        decide(
            "suspect-rows",
            "{name}: {rows:,} row(s) repeat another, or share a row or a group with the training set. The "
            "bounds on future rows count them only where they tell against the model.",
            name=name,
            rows=int(suspect.sum()),
        )
    draws = Draws.of(suspect, groups)
    if draws.groups is None or same is None:
        return draws
    return Draws(suspect, copies.merge_clusters(draws.groups, same))
