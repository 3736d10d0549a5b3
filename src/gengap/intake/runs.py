"""Measured runs of any learner, from arrays or from a table of them."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gengap.arrays import Array, as_numbers
from gengap.columns.kinds import ColumnReader
from gengap.errors import InputError, listing, option
from gengap.formats.names import match_name, words
from gengap.formats.options import ReadOptions
from gengap.formats.tables import TEXT, Table
from gengap.intake.opening import open_table
from gengap.intake.run_columns import LOG_UNITS, RUN_METRICS, UNITS, meaning, names_a_loss
from gengap.intake.run_curves import RunSettings, continued
from gengap.intake.run_rows import as_log, finished_runs, widened, written_sizes
from gengap.notes import decide

NO_SPLITS = ("job type", "job_type", "tags")  # a tracker's, whose "train" and "eval" mark no split
NAME = "The list of runs"
MOST_RUNS = 500  # a longer table is taken to hold samples
LOSSES = ("log_loss", "squared_error", "absolute_error")  # what a column that is called "loss" may hold
TRAINERS_COLUMNS = {"train_runtime", "total_flos", "train/train_runtime", "train/total_flos"}


@dataclass(frozen=True)
class Runs:
    """One entry a run, as the user gave it. A missing score is NaN."""

    name: str
    sizes: Array
    scores: Array
    train_scores: Array | None
    curves: Array  # the name of each run's curve; "" where there is only one
    test_rows: Any
    metric: str | None
    unit: str = "rows"  # what the sizes count
    percent: bool | None = None  # where the table says so
    epochs: dict[float, float] = field(default_factory=dict)  # at each step, where a log has both


class Columns(NamedTuple):
    """The names that the user gave."""

    size: str | None
    score: str | None
    train_score: str | None
    curve: str | None


def from_arrays(sizes: Any, scores: Any, train_scores: Any, test_rows: Any, metric: str | None) -> Runs:
    """Scores of shape (sizes, repeats), as scikit-learn's `learning_curve` gives them, are laid flat."""
    counts = np.atleast_1d(as_numbers(sizes, "sizes")).astype(float)
    tested = np.atleast_1d(as_numbers(scores, "scores")).astype(float)
    trained = None if train_scores is None else as_numbers(train_scores, "train_scores").astype(float)
    if counts.ndim > 1 or tested.ndim > 2 or len(tested) != len(counts):
        raise InputError(
            f"The sizes have shape {counts.shape} and the scores {tested.shape}. Each size needs one score, "
            "or one row of them."
        )
    if trained is not None and trained.shape != tested.shape:
        raise InputError(f"The training scores have shape {trained.shape}, but the scores {tested.shape}.")
    counts = np.repeat(counts, tested.size // max(len(counts), 1))
    trained = None if trained is None else trained.ravel()
    return Runs(NAME, counts, tested.ravel(), trained, np.full(len(counts), ""), test_rows, metric)


class _RunTable:
    """Finds and reads the columns of a table of runs."""

    def __init__(self, table: Table, options: ReadOptions):
        self.table = table
        self.reader = ColumnReader(table, options)
        self.meanings = {name: meaning(name) for name in table.columns}
        self.numeric = [
            name
            for name, cells in table.columns.items()
            if cells.type != TEXT or self.reader.is_numeric(name)
        ]
        self.scores = [name for name in self.numeric if self.meanings[name].role == "score"]

    def only(self, found: list[str], what: str, setting: str) -> str:
        if len(found) == 1:
            return found[0]
        doubt = (
            f"could be any of {listing(found)}"
            if found
            else f"is none of {listing(self.meanings, 20)} by name"
        )
        raise InputError(
            f"In {self.table.name}, the column of {what} {doubt}. Name it with {option(setting)}."
        )

    def read(self, name: str) -> Array:
        column = self.reader.read(name)
        values = column.values if column.kind == "vector" else self.reader.read(name, "number").values
        return 100 * values if self.reader.units.get(name) == "%" else values

    def size_column(self) -> str:
        """The column of sizes. Training rows win over other units, and a constant column is passed over."""
        found = [name for name, one in self.meanings.items() if one.role in UNITS and one.side != "unseen"]
        found = [name for name in found if len(self.table.columns[name].drop_null().unique()) > 1] or found
        if any(self.meanings[name].role == "steps" for name in found):  # which count epochs more finely
            found = [name for name in found if self.meanings[name].role != "epochs"]
            found = [name for name in found if name != "num_input_tokens_seen"]  # which a Trainer may add
        rows = [name for name in found if self.meanings[name].role == "rows"]
        marked = [name for name in rows if self.meanings[name].side]
        return self.only(marked or rows or found, "sizes", "size_column")

    def _in_metric(self, found: list[str], metric: str) -> list[str]:
        """The columns that name this metric; failing that, those that name no other."""
        wanted = meaning(metric)
        unseen = [name for name, one in self.meanings.items() if one.side != "train"]
        named = [name for name in found if wanted.metric and self.meanings[name].metric == wanted.metric]
        named = named or [name for name in unseen if self.meanings[name].core == wanted.core]
        vague = (None, "loss") if wanted.metric in LOSSES else (None,)
        rises = wanted.metric and RUN_METRICS[wanted.metric].rises
        unnamed = [name for name in found if self.meanings[name].metric in vague]
        suited = named or [name for name in unnamed if not (rises and names_a_loss(name))]
        if found and not suited:
            raise InputError(
                f"The metric is {metric}, but the only scores in {self.table.name} are in {listing(found)}. "
                f"If one of those is meant, give {option('score_column')}."
            )
        return suited

    def score_column(self, size: str, metric: str | None) -> str:
        """The column of held-out scores. Beside `eval_loss`, a bare `loss` is the training loss."""
        found = self.scores or [name for name in self.meanings if name != size and len(self.meanings) == 2]
        found = [name for name in found if self.meanings[name].side != "train"]
        found = found if metric is None else self._in_metric(found, metric)
        found = [name for name in found if self.meanings[name].side] or found
        if self.meanings[size].role in LOG_UNITS and metric is None:
            parts = [
                name for name, one in self.meanings.items() if (one.role, one.side) == ("part", "unseen")
            ]
            has_loss = any(self.meanings[name].metric == "loss" for name in found)
            found = found if has_loss else found + parts
        if len(found) > 1 and self.meanings[size].role in LOG_UNITS:
            return self._watched(found)
        return self.only(found, "scores on unseen rows", "score_column")

    def _watched(self, found: list[str]) -> str:
        """Choose among a log's score columns: one that is logged throughout, and the loss if possible."""
        found = [name for name in found if np.isfinite(self.read(name)).sum() > 1] or found
        losses = [name for name in found if self.meanings[name].metric in ("loss", "log_loss")]
        losses = [name for name in losses if "test" not in words(name)] or losses
        chosen = self.only(losses or found, "scores on unseen rows", "score_column")
        if others := [name for name in found if name != chosen]:
            wording = "The log also has {others:4}, which may turn elsewhere; {other} chooses one."
            decide("other-scores", wording, others=others, other=option("score_column"))
        return chosen

    def train_column(self, size: str, score: str) -> str | None:
        """The training counterpart of the score column, such as `train_acc` for `val_acc`."""
        unseen = self.meanings[score]
        found = {name: one for name, one in self.meanings.items() if name != score and one.side != "unseen"}
        found = {name: one for name, one in found.items() if one.side or unseen.side}
        is_log = self.meanings[size].role in LOG_UNITS
        if TRAINERS_COLUMNS & {*self.meanings} or ("eval_loss" in self.meanings and not is_log):
            for name in [name for name in found if name.endswith("train_loss") and unseen.metric == "loss"]:
                wording = "{column!r} is not used: the Hugging Face Trainer makes it the mean over all steps."
                decide("trainers-loss", wording, column=name)
                del found[name]
        alike = [name for name in found if found[name].core == unseen.core and name in self.numeric] or [
            name
            for name in self.scores
            if name in found
            and found[name].metric == (unseen.metric or "")
            and _digits(name) == _digits(score)
        ]
        alike = [name for name in alike if found[name].side] or alike
        return self.only(alike, "training scores", "train_column") if alike else None

    def epochs(self, steps: Array, scored: Array) -> dict[float, float]:
        found = [name for name in self.numeric if self.meanings[name].role == "epochs"]
        return dict(zip(steps[scored], self.read(found[0])[scored].tolist(), strict=True)) if found else {}

    def test_rows(self) -> int | None:
        found = [name for name, one in self.meanings.items() if (one.role, one.side) == ("rows", "unseen")]
        if len(found) != 1 or not np.nanmin(counts := self.read(found[0])) >= 2:
            return None
        rows = int(np.nanmedian(counts))
        decide(
            "test-rows", "The number of test rows, {rows:,}, is from {column!r}.", rows=rows, column=found[0]
        )
        return rows


def _digits(name: str) -> list[str]:
    return re.findall(r"\d+", name)


def from_table(source: Any, given: Columns, test_rows: Any, metric: str | None, options: ReadOptions) -> Runs:
    table = as_log(widened(finished_runs(open_table(source, NAME, options, besides=NO_SPLITS))))
    found = _RunTable(table, options)
    size, score, train, curve = (name and match_name(name, [*table.columns], table.name) for name in given)
    size = size or found.size_column()
    score = score or found.score_column(size, metric)
    train = train or found.train_column(size, score)
    wording = "Sizes are in {size!r}, and scores in {score!r}" + (
        "; training scores in {train!r}." if train else "."
    )
    decide("run-columns", wording, size=size, score=score, train=train)
    scores = found.read(score)
    mark = options.get("decimal")
    sizes = written_sizes(table, size, mark or found.reader.conventions.get("decimal"), bool(mark))
    sizes = found.read(size) if sizes is None else sizes
    role = found.meanings[size].role
    is_one_run = not any(one.role in ("repeat", "learner") for one in found.meanings.values()) and not curve
    if role in LOG_UNITS and is_one_run and scores.ndim == 1:
        counted = continued(sizes, scores, size)
        scores = np.where(np.isnan(counted) & ~np.isnan(sizes), np.nan, scores)
        sizes = counted
    flat = from_arrays(sizes, scores, found.read(train) if train else None, None, None)
    scored = np.isfinite(scores.reshape(len(sizes), -1)).sum(1) > 0
    settings = RunSettings(found.reader, sizes, scored, {size, score, train, *found.scores})
    curves = settings.curves(curve)
    repeats = len(flat.sizes) // len(sizes)
    kept = np.repeat(~settings.superseded(curves), repeats)
    percent = found.reader.units.get(score) == "%" or "%" in score or bool(words(score) & {"percent", "pct"})
    return Runs(
        name=table.name,
        sizes=flat.sizes[kept],
        scores=flat.scores[kept],
        train_scores=None if flat.train_scores is None else flat.train_scores[kept],
        curves=np.repeat(curves, repeats)[kept],
        test_rows=found.test_rows() if test_rows is None else test_rows,
        metric=metric or found.meanings[score].metric,
        unit=role if role in UNITS else "rows",
        percent=percent or None,
        epochs=found.epochs(sizes, scored) if role == "steps" else {},
    )


def check_not_runs(table: Table) -> None:
    found = [meaning(name) for name in table.columns] if len(table) <= MOST_RUNS else []
    scored = any(
        one.role == "score" and (one.side == "unseen" or (one.metric and not one.side)) for one in found
    )
    if scored and any(one.role == "rows" and one.side != "unseen" for one in found):
        raise InputError(
            f"{table.name} looks like a table of training runs, with the columns "
            f"{listing(table.columns, 6)}. To continue their curve, use gengap extrapolate. If these are "
            f"rows to learn from, give {option('task', 'regression')} or {option('learner')}."
        )
