"""Which runs of a table lie on one curve. Repeats are averaged, and runs that differ otherwise parted."""

from collections.abc import Container, Iterable

import numpy as np

from gengap.arrays import Array, numbered
from gengap.columns.kinds import ColumnReader
from gengap.errors import option
from gengap.intake.run_columns import meaning
from gengap.notes import decide, warn

PROGRESS = ("epochs", "steps")
NEVER_PARTING = ("repeat", "state", "other", *PROGRESS)
LOGGED_ROWS = 3  # a run, from which steps that always increase are a log, and not repeats that stopped early


def _joined(columns: Iterable[Array]) -> Array:
    return np.array([", ".join(map(str, cells)) for cells in zip(*columns, strict=True)])


class RunSettings:
    """The columns that hold neither sizes nor scores. Only the rows that are `scored` count."""

    def __init__(self, reader: ColumnReader, sizes: Array, scored: Array, besides: Container[str | None]):
        self.reader = reader
        self.sizes = sizes
        self.scored = scored
        columns = reader.table.columns
        self.cells = {name: np.array([str(cell) for cell in columns[name].to_pylist()]) for name in columns}
        self.roles = {name: self._role(name) for name in columns if name not in besides}

    def _role(self, name: str) -> str | None:
        """A column's role. A numbered split is a fold, and a named one is a separate test set."""
        role = meaning(name).role
        if role == "split":
            return "repeat" if all(cell[-1:].isdigit() for cell in self.cells[name]) else "setting"
        return role

    def _count(self, *values: Array) -> int:
        return len(set(_joined(values)[self.scored]))

    def _crosses(self, name: str, places: Array) -> bool:
        """Whether its values each come at several places, and some place has several of them."""
        pairs = self._count(self.cells[name], places)
        return self._count(self.cells[name]) <= pairs / 2 and pairs > self._count(places)

    def _may_count_repeats(self, name: str) -> bool:
        """Whether a column of unknown role counts 0, 1, 2 or 1, 2, 3, as seeds do."""
        values = set(self.cells[name][self.scored])
        runs = ({str(start + step) for step in range(len(values))} for start in (0, 1))
        return self.roles[name] is None and values in runs

    def _parting(self) -> list[str]:
        """The columns that separate curves: those naming a learner, then those that cross the sizes."""
        learners = [
            name
            for name, role in self.roles.items()
            if role == "learner"
            and 1 < self._count(self.cells[name]) < self._count(self.cells[name], self.sizes)
        ]
        others = [name for name, role in self.roles.items() if role not in NEVER_PARTING]
        others = [name for name in others if self._crosses(name, self.sizes)]
        return learners + [name for name in others if not self._may_count_repeats(name)]

    def curves(self, chosen: str | None) -> Array:
        """The name of each row's curve."""
        curves = np.full(len(self.sizes), "")
        labels: list[Array] = []
        for name in [chosen] if chosen else self._parting():
            cells = self.cells[name]
            if self._count(curves, cells) > self._count(curves):
                labels.append(cells if self.roles.get(name) == "learner" else np.char.add(f"{name}=", cells))
                curves = _joined(labels)
        places = _joined([curves, self.sizes])
        for name, role in self.roles.items():
            if role not in NEVER_PARTING and self._crosses(name, places):
                wording = (
                    "The runs differ in {column!r} ({values:4}), and are averaged as repeats. If those are "
                    "different learners, give {remedy}."
                )
                values = sorted(set(self.cells[name]))
                warn("mixed-runs", wording, column=name, values=values, remedy=option("curve_column", name))
        return curves

    def superseded(self, curves: Array) -> Array:
        """Whether each row is only an earlier epoch or step of its run."""
        repeats = [self.cells[name] for name, role in self.roles.items() if role == "repeat"]
        repeats = [cells for cells in repeats if self._count(cells) < self.scored.sum()]
        places = _joined([curves, self.sizes])
        runs = numbered(_joined([places, *repeats]))
        earlier = np.zeros(len(runs), bool)
        for name in [name for name, role in self.roles.items() if role in PROGRESS]:
            progress = np.where(self.scored, self.reader.read(name, "number").values, np.nan)
            last = np.full(len(runs), -np.inf)
            np.fmax.at(last, runs, progress)
            is_log = self._crosses(name, places) or _increases(progress[self.scored], runs[self.scored])
            if is_log and (progress < last[runs]).any():
                earlier |= progress < last[runs]
                decide("last-epoch", "Of each run, only the last {column!r} counts.", column=name)
        return earlier


def _increases(progress: Array, runs: Array) -> bool:
    order = np.argsort(runs, kind="stable")
    steps = np.diff(progress[order])[np.diff(runs[order]) == 0]
    return len(runs) >= LOGGED_ROWS * len(set(runs)) and bool((steps > 0).all())


def continued(progress: Array, scores: Array, name: str) -> Array:
    """A log's counter, run on wherever training was resumed. It is NaN on lines that are no part of the run.

    Where the counter goes back and the score goes on from where it was, training went on: anew from the
    counter's start, or from a checkpoint. If the score starts afresh too, that is another run.
    """
    progress = progress.copy()
    rows = np.flatnonzero(np.isfinite(scores))
    restarts = np.flatnonzero(np.diff(progress[rows]) < 0) + 1
    for restart in restarts if len(rows) >= LOGGED_ROWS * (len(restarts) + 1) else ():
        first, before, after = rows[0], rows[restart - 1], rows[restart]
        if abs(scores[after] - scores[before]) < abs(scores[after] - scores[first]) / 2:
            if progress[after] <= progress[first]:
                progress[after:] += progress[before] + progress[rows[1]] - progress[first] - progress[after]
            progress[:after][progress[:after] >= progress[after]] = np.nan
            wording = "{column!r} goes back at row {row:,}, where the run was resumed. It is counted on."
            decide("resumed-log", wording, column=name, row=after + 1)
    strides = np.diff(progress[rows])
    if len(strides) >= LOGGED_ROWS and strides[-1] == 1 and strides[:-1].min() > 2:
        progress[rows[-1]] = np.nan  # Lightning's `validate`, after the run, and often of its best weights
    return progress
