"""Which runs of a table lie on one curve."""

from collections.abc import Container, Iterable

import numpy as np

from gengap.arrays import Array
from gengap.columns.kinds import ColumnReader
from gengap.errors import option
from gengap.intake.run_columns import meaning
from gengap.notes import decide, warn

# Runs of one size that differ in such a column are of different learners. A "score" in text is a setting.
PARTING = ("setting", "score", "parameters", "rows", "tokens")
PROGRESS = ("epochs", "steps")
HARMLESS = ("repeat", "state", "other")


def _joined(columns: Iterable[Array]) -> Array:
    return np.array([", ".join(map(str, cells)) for cells in zip(*columns, strict=True)])


def curves_in(
    reader: ColumnReader, sizes: Array, scored: Array, chosen: str | None, besides: Container[str | None]
) -> tuple[Array, Array]:
    """The name of each row's curve, and whether the row is only an earlier epoch or step of its run."""
    columns = reader.table.columns
    roles = {name: meaning(name).role for name in columns if name not in besides}
    cells = {name: np.array([str(cell) for cell in columns[name].to_pylist()]) for name in columns}

    def count(*values: Array) -> int:
        return len(set(_joined(values)[scored]))

    def crosses(name: str, places: Array) -> bool:
        """Whether its values each come at several places, and some place has several of them."""
        pairs = count(cells[name], places)
        return count(cells[name]) <= pairs / 2 and pairs > count(places)

    learners = [name for name in roles if roles[name] == "learner"]
    learners = [name for name in learners if 1 < count(cells[name]) < count(cells[name], sizes)]
    settings = [name for name in roles if roles[name] in PARTING and crosses(name, sizes)]
    curves = np.full(len(sizes), "")
    labels: list[Array] = []
    for name in [chosen] if chosen else learners + settings:
        if count(curves, cells[name]) > count(curves):
            labels.append(cells[name] if name in learners else np.char.add(f"{name}=", cells[name]))
            curves = _joined(labels)

    places = _joined([curves, sizes])
    crossing = [name for name in roles if crosses(name, places)]
    runs = _joined([places, *(cells[name] for name in crossing if roles[name] == "repeat")])
    superseded = np.zeros(len(sizes), bool)
    for name in crossing:
        if roles[name] in PROGRESS:
            superseded |= _before_the_last(np.where(scored, reader.read(name, "number").values, np.nan), runs)
            decide("last-epoch", "Of each run, only the last {column!r} counts.", column=name)
        elif roles[name] not in HARMLESS:
            wording = (
                "The runs differ in {column!r} ({values:4}), and are averaged as repeats. If those are "
                "different learners, give {remedy}."
            )
            remedy = option("curve_column", name)
            warn("mixed-runs", wording, column=name, values=sorted(set(cells[name])), remedy=remedy)
    return curves, superseded


def _before_the_last(progress: Array, runs: Array) -> Array:
    places = np.unique(runs, return_inverse=True)[1]
    last = np.full(len(runs), -np.inf)
    np.fmax.at(last, places, progress)
    return progress < last[places]
