"""Features and targets ready to be fitted, with the rows that must be held out together."""

from dataclasses import dataclass, replace

import numpy as np

from gengap.arrays import Array
from gengap.errors import Caution, InputError
from gengap.intake import checks
from gengap.notes import Notes
from gengap.rows.passes import Workers
from gengap.samples import copies, order
from gengap.samples.dataset import Dataset
from gengap.samples.targets import Targets, Task, encode_targets

FEWEST_ROWS = 4


@dataclass(frozen=True)
class Problem:
    """`copies` and `groups` number the rows from 0; rows with one number belong together."""

    data: Dataset
    targets: Targets
    copies: Array | None = None
    groups: Array | None = None

    def __len__(self) -> int:
        return len(self.data)

    @property
    def task(self) -> str:
        return "classification" if self.targets.classes else "regression"

    @property
    def clusters(self) -> Array | None:
        """The independent units. Groups already keep copies together."""
        return self.copies if self.groups is None else self.groups

    @property
    def units(self) -> int:
        return len(self) if self.clusters is None else int(self.clusters.max()) + 1

    @property
    def can_hold_out(self) -> bool:
        return len(self.distinct()) >= FEWEST_ROWS and self.units >= 2

    def check_can_hold_out(self) -> None:
        if not self.can_hold_out:
            raise InputError(
                f"{self.data.name} has {len(self.distinct())} distinct row(s) in {self.units} group(s). "
                f"Holding rows out needs at least {FEWEST_ROWS} rows and 2 groups."
            )

    def select(self, kept: Array) -> "Problem":
        """The rows at the increasing indices `kept`."""
        same = None if self.copies is None else _numbered(self.copies[kept])
        groups = None if self.groups is None else _numbered(self.groups[kept])
        return Problem(self.data.select(kept), self.targets.select(kept), same, groups)

    def portable(self) -> "Problem":
        """With only what a learner needs, to be sent to a worker."""
        inputs = self.data.inputs.portable(np.arange(len(self)))
        return replace(self, data=Dataset(self.data.name, inputs, categorical=self.data.categorical))

    def distinct(self) -> "Problem":
        """One row for each set of copies."""
        if self.copies is None:
            return self
        _, firsts = np.unique(self.copies, return_index=True)
        return replace(self.select(np.sort(firsts)), copies=None)


def _numbered(labels: Array) -> Array:
    return np.unique(labels, return_inverse=True)[1]


def draw_rows(rows: int, clusters: Array | None, size: int, rng: np.random.Generator) -> Array:
    """About `size` random rows in whole clusters, in increasing order. Some cluster is always left."""
    if clusters is None:
        return np.sort(rng.choice(rows, size, replace=False))
    ranks = rng.permutation(clusters.max() + 1)[clusters]
    totals = np.cumsum(np.bincount(ranks))
    candidates = np.flatnonzero((totals > 0) & (totals < rows))
    return np.flatnonzero(ranks <= candidates[np.abs(totals[candidates] - size).argmin()])


def _problem(data: Dataset, targets: Targets, same: Array | None) -> Problem:
    groups = None if data.groups is None else _numbered(data.groups)
    if same is not None and groups is not None:
        groups = _numbered(copies.merge_clusters(groups, same))
    return Problem(data, targets, same, groups)


def prepare(
    train: Dataset,
    test: Dataset | None,
    task: Task,
    equal_rows: str | None,
    notes: Notes,
    workers: Workers | None = None,
) -> tuple[Problem, Problem | None, tuple[Caution, ...]]:
    """Encode the targets, find what must be held out together, and check the rows."""
    labels = [data.labels for data in (train, test) if data is not None and data.labels is not None]
    targets = encode_targets(labels, task)
    train_prints = copies.fingerprints(train.inputs, targets[0], workers)
    first = _problem(train, targets[0], copies.find_copies(train_prints, train, equal_rows, notes, workers))
    from_folders = train.file_of(0) is not None
    cautions = (*checks.of_copies(first.copies), *checks.of_targets(first.targets, first.units, from_folders))
    if first.groups is None and not from_folders and not checks.is_sorted(first.targets):
        distinct = first.distinct()
        cautions += tuple(order.cautions(distinct.data, distinct.targets, workers))
    if test is None:
        return first, None, cautions
    test_prints = copies.fingerprints(test.inputs, targets[1], workers)
    leaked = copies.leaked_rows(train_prints, test_prints, first.copies is not None)
    second = _problem(test, targets[1], copies.find_copies(test_prints, test, equal_rows, notes, workers))
    return first, second, (*cautions, *checks.of_leakage(leaked, train, test))
