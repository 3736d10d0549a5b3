"""Which test rows are fresh, independent draws?"""

import numpy as np

from gengap.arrays import Array
from gengap.certificates.draws import Draws
from gengap.certificates.near_copies import near_copies
from gengap.errors import option
from gengap.notes import Notes
from gengap.rows.base import Rows
from gengap.rows.raw import ObjectRows
from gengap.samples import copies
from gengap.samples.dataset import Dataset
from gengap.samples.labels import class_name, spelling
from gengap.samples.problem import Problem

MOST_SEEN = 0.5  # with more of its rows in the training set, a test set is no test set


def _group_names(groups: Array) -> Array:
    names, places = np.unique(groups, return_inverse=True)
    return np.array([spelling(class_name(name)) for name in names.tolist()], object)[places]


def _in_shared_groups(train: Dataset, test: Dataset) -> Array:
    if train.groups is None or test.groups is None:
        return np.zeros(len(test), bool)
    known = set(_group_names(train.groups))
    return np.array([name in known for name in _group_names(test.groups)])


def repeats(same: Array | None, groups: Array | None, rows: int) -> Array:
    """All but the first of each set of copies. Groups already hold copies together."""
    if same is None or (groups is not None and len(np.unique(groups)) < rows):
        return np.zeros(rows, bool)
    repeated = np.ones(rows, bool)
    repeated[np.unique(same, return_index=True)[1]] = False
    return repeated


def _copies(problem: Problem, equal_rows: str | None) -> tuple[copies.Fingerprints, Array | None]:
    """By the raw inputs, since a model's features of one row can differ from batch to batch."""
    data = problem.data
    prints = copies.fingerprints(data.raw or data.inputs, problem.targets)
    return prints, copies.find_copies(prints, data, equal_rows, Notes())


def _numbers(data: Dataset) -> Rows:
    return data.inputs if data.raw is None or isinstance(data.raw, ObjectRows) else data.raw


def draws_of(test: Problem, train: Problem | None, equal_rows: str | None, notes: Notes) -> Draws | str:
    """Or why the rows cannot be taken as draws."""
    name = test.data.name
    own, same = _copies(test, equal_rows)
    seen = np.zeros(len(test), bool)
    if train is not None:
        if train.data.groups is not None and test.data.groups is None:
            return (
                f"The training rows are in groups, but the new ones are not. {name} does not say which rows "
                f"belong together. Give it the same column or array, and name that in {option('groups')}."
            )
        known, alike = _copies(train, equal_rows)
        if copies.leaked_rows(known, own, alike is not None):
            seen = np.isin(own.rows, known.rows)
        seen |= near_copies(_numbers(test.data), _numbers(train.data))
        seen |= _in_shared_groups(train.data, test.data)
    if seen.mean() > MOST_SEEN:
        return f"{name}: {seen.sum():,} rows, or their groups, are also in the training set."
    groups = None
    if test.data.groups is not None:
        groups = np.unique(_group_names(test.data.groups), return_inverse=True)[1]
    suspect = seen | repeats(same, groups, len(test))
    if suspect.any():
        notes.add(
            f"{name}: {suspect.sum():,} row(s) repeat another, or share a row or a group with the training "
            "set. The bounds on future rows count them only where they tell against the model."
        )
    draws = Draws.of(suspect, groups)
    if draws.groups is None or same is None:
        return draws
    return Draws(suspect, copies.merge_clusters(draws.groups, same))
