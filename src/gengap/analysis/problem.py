"""Features and targets ready to be fitted, with the rows that must be held out together."""

from dataclasses import dataclass, replace

import numpy as np

from gengap.analysis import checks, copies
from gengap.arrays import Array
from gengap.data.dataset import Dataset
from gengap.data.targets import Targets, Task, encode_targets
from gengap.errors import Caution, InputError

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

    def select(self, kept: Array) -> "Problem":
        """The rows at the increasing indices `kept`."""
        same, groups = (None if ids is None else _numbered(ids[kept]) for ids in (self.copies, self.groups))
        return Problem(self.data.select(kept), self.targets.select(kept), same, groups)

    def distinct(self) -> "Problem":
        """One row for each set of copies."""
        if self.copies is None:
            return self
        return replace(self.select(np.sort(np.unique(self.copies, return_index=True)[1])), copies=None)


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


def prepare(
    train: Dataset, test: Dataset | None, task: Task, notes: list[str], will_hold_out: bool = True
) -> tuple[Problem, Problem | None, list[Caution]]:
    """Encode the targets, find what must be held out together, and check the rows."""
    sets = [data for data in (train, test) if data is not None]
    targets = encode_targets([data.labels for data in sets if data.labels is not None], task, notes)
    prints = [copies.fingerprints(data.inputs, labels) for data, labels in zip(sets, targets, strict=True)]
    problems = []
    for data, labels, marks in zip(sets, targets, prints, strict=True):
        same, groups = copies.find_copies(marks), None if data.groups is None else _numbered(data.groups)
        if same is not None and groups is not None:
            groups = _numbered(copies.merge_clusters(groups, same))
        problems.append(Problem(data, labels, same, groups))
    first, units = problems[0], problems[0].units
    if will_hold_out and not first.can_hold_out:
        raise InputError(
            f"{train.name} has {len(first.distinct())} distinct row(s) in {units} group(s). "
            f"Holding rows out needs at least {FEWEST_ROWS} rows and 2 groups."
        )
    cautions = [
        *checks.of_copies(first.copies),
        *checks.of_targets(first.targets, units, train.file_of(0) is not None),
    ]
    if test is not None:
        cautions += checks.of_leakage(
            copies.leaked_rows(prints[0], prints[1], first.copies is not None), train, test
        )
    return first, problems[1] if test is not None else None, cautions
