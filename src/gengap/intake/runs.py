"""Measured runs of any learner, from arrays or from a table of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gengap.arrays import Array, as_numbers
from gengap.columns.kinds import ColumnReader
from gengap.errors import Caution, InputError, listing, option
from gengap.formats.names import match_name, words
from gengap.formats.options import ReadOptions
from gengap.formats.tables import Table
from gengap.formats.whole_tables import open_table
from gengap.intake import run_columns
from gengap.intake.run_rows import finished_runs, written_sizes
from gengap.notes import Notes

MOST_RUNS = 500  # a longer table is taken to hold samples
LEARNERS = {"model", "arch", "architecture", "backbone", "method", "learner"}
REPEATS = {"seed", "run", "fold", "split", "repeat", "rep", "trial", "replicate", "id", "index", "unnamed"}
OUTCOMES = {"time", "seconds", "runtime", "date", "duration", "state", "std", "cost"}


@dataclass(frozen=True)
class Runs:
    """One entry a run, as the user gave it. A missing score is NaN."""

    name: str
    sizes: Array
    scores: Array
    train_scores: Array | None
    test_rows: Any
    metric: str | None
    cautions: tuple[Caution, ...] = ()
    percent: bool | None = None  # where the table says so


@dataclass(frozen=True)
class Columns:
    """The names that the user gave."""

    size: str | None
    score: str | None
    train_score: str | None


def _numbers(value: Any, name: str) -> Array:
    return np.atleast_1d(as_numbers(value, name)).astype(np.float64)


def _one_a_run(name: str, sizes: Any, scores: Any, train_scores: Any) -> tuple[Array, Array, Array | None]:
    """Scores of shape (sizes, repeats), as scikit-learn's `learning_curve` gives them, are laid flat."""
    counts = _numbers(sizes, "sizes")
    tested = _numbers(scores, "scores")
    trained = None if train_scores is None else _numbers(train_scores, "train_scores")
    if counts.ndim > 1 or tested.ndim > 2 or len(tested) != len(counts):
        raise InputError(
            f"{name} has sizes of shape {counts.shape} and scores of shape {tested.shape}. Each size needs "
            "one score, or one row of them."
        )
    if trained is not None and trained.shape != tested.shape:
        raise InputError(
            f"The training scores have shape {trained.shape}, but the scores have {tested.shape}."
        )
    repeats = tested.size // max(len(counts), 1)
    return np.repeat(counts, repeats), tested.ravel(), None if trained is None else trained.ravel()


def from_arrays(sizes: Any, scores: Any, train_scores: Any, test_rows: Any, metric: str | None) -> Runs:
    name = "The list of runs"
    return Runs(name, *_one_a_run(name, sizes, scores, train_scores), test_rows, metric)


def _only(found: list[str], table: Table, what: str, setting: str) -> str:
    if len(found) != 1:
        doubt = (
            f"could be any of {listing(found)}"
            if found
            else f"is none of {listing(table.columns, 20)} by name"
        )
        raise InputError(f"In {table.name}, the column of {what} {doubt}. Name it with {option(setting)}.")
    return found[0]


def _score_column(table: Table, names: list[str], metric: str | None) -> str:
    found = run_columns.unseen_columns(names)
    if metric is not None:
        wanted = run_columns.metric_in(metric) or metric
        own = [
            name for name in names if words(metric) <= words(name) and not words(name) & {"train", "training"}
        ]
        named = [name for name in found if run_columns.metric_in(name) == wanted] or own
        vague = [name for name in found if run_columns.metric_in(name) in (None, "loss")]
        found = named or vague or found
    if not found and len(names) == 1 and run_columns.is_for_unseen_rows(names[0]):
        return names[0]
    return _only(found, table, "scores on unseen rows", "score_column")


def _mixtures(table: Table, used: set[str | None], sizes: Array) -> Iterator[Caution]:
    """A column that sorts the runs into several curves, such as the model's name or the epoch."""
    for name, array in table.columns.items():
        if (
            name in used
            or words(name) & (REPEATS | OUTCOMES)
            or run_columns.is_score(name)
            or len(array) != len(sizes)
        ):
            continue
        pairs = set(zip(map(str, array.to_pylist()), sizes.tolist(), strict=True))
        kinds = {kind for kind, _ in pairs}
        crosses = len(kinds) <= len(pairs) / 2 and len(pairs) > len(set(sizes))
        if len(kinds) > 1 and (crosses or words(name) <= LEARNERS):
            yield Caution(
                "mixed-runs",
                f"The runs differ in {name!r} ({listing(sorted(kinds), 4)}), and are averaged as one curve. "
                "If those are different learners or unfinished runs, keep only one kind.",
            )


def from_table(
    source: Any, given: Columns, test_rows: Any, metric: str | None, options: ReadOptions, notes: Notes
) -> Runs:
    table = open_table(source, "The list of runs", options)
    notes.add(*table.notes)
    table = finished_runs(table, notes)
    names = list(table.columns)
    reader = ColumnReader(table, options)

    def named(wanted: str | None) -> str | None:
        return None if wanted is None else match_name(wanted, names, table.name)

    def read(name: str) -> Array:
        try:
            column = reader.read(name)
            values = column.values if column.kind == "vector" else reader.read(name, "number").values
        except InputError as error:
            raise InputError(str(error).replace(", or leave the column out with --ignore", "")) from error
        return 100 * values if reader.units.get(name) == "%" else values

    size = named(given.size) or _only(run_columns.size_columns(names), table, "training rows", "size_column")
    others = [name for name in names if name != size]
    score = named(given.score) or _score_column(table, others, metric)
    train = named(given.train_score)
    if train is None and (found := run_columns.training_columns(others, score)):
        train = _only(found, table, "training scores", "train_column")
    notes.add(
        f"Sizes are in {size!r}, and scores in {score!r}"
        + (f"; training scores in {train!r}." if train else ".")
    )
    counted = run_columns.test_row_columns(others)
    if test_rows is None and len(counted) == 1 and np.nanmin(counts := read(counted[0])) >= 2:
        test_rows = int(np.nanmedian(counts))
        notes.add(f"The number of test rows, {test_rows:,}, is from {counted[0]!r}.")
    spelt = run_columns.metric_in(score)
    if metric and spelt not in (None, "loss", run_columns.metric_in(metric) or spelt) and not given.score:
        raise InputError(
            f"The metric is {metric}, but the only scores in {table.name} are in {score!r}. If those are "
            f"meant, give {option('score_column', score)}."
        )
    scores = read(score)
    given_mark = options.get("decimal")
    sizes = written_sizes(table, size, given_mark or reader.conventions.get("decimal"), bool(given_mark))
    sizes = read(size) if sizes is None else sizes
    sizes, scores, trained = _one_a_run(table.name, sizes, scores, read(train) if train else None)
    percent = reader.units.get(score) == "%" or "%" in score or bool(words(score) & {"percent", "pct"})
    cautions = tuple(_mixtures(table, {size, score, train, *counted}, sizes))
    return Runs(table.name, sizes, scores, trained, test_rows, metric or spelt, cautions, percent or None)


def check_not_runs(table: Table) -> None:
    if len(table) <= MOST_RUNS and run_columns.looks_like_runs(table.columns):
        raise InputError(
            f"{table.name} looks like a table of training runs, with the columns "
            f"{listing(table.columns, 6)}. To continue their curve, use gengap extrapolate. If these are "
            f"rows to learn from, give {option('task', 'regression')} or {option('learner')}."
        )
