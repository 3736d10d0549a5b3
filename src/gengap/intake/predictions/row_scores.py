"""Each row's own mark, score or loss, in place of a label and a prediction."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from gengap.arrays import Array
from gengap.errors import InputError, listing, option
from gengap.formats.names import words
from gengap.formats.options import as_list
from gengap.formats.tables import Table
from gengap.intake.predictions.answers import apart, one_model
from gengap.intake.predictions.given import Given, Wanted, are_names
from gengap.intake.predictions.scores import Answers
from gengap.metrics import find, terms
from gengap.metrics.metric import Family, Metric
from gengap.notes import decide

MARK_WORDS = {"acc", "accuracy", "correct", "match", "em", "passed", "solved"}
SCORE_WORDS = {*MARK_WORDS, "score", "reward", "rating", "grade", "f1", "bleu", "rouge", "iou", "dice"}
LOSS_WORDS = {
    *("loss", "error", "errors", "err", "nll", "perplexity", "wer", "cer", "mse", "mae", "brier"),
    *("wrong", "incorrect", "mistake", "misclassified", "fail", "failed", "hallucinated", "toxic"),
}
NEGATIONS = {"no", "not", "non", "free", "neg"}
DIRECTIONS = {"score": True, "loss": False}
MEANS = ("accuracy", "error_rate", "log_loss", "squared_error", "absolute_error")  # over rows
MARKS = {"right": 1, "correct": 1, "pass": 1, "wrong": 0, "incorrect": 0, "fail": 0}
# Fields of lm-evaluation-harness's logs that tell of the prompt or the answer, and not of the item.
HARNESS_FIELDS = ("arguments", "resps", "filtered_resps", "metrics", "prompt_hash", "target_hash")


def from_harness(table: Table, wanted: Wanted) -> tuple[Table, Wanted]:
    """A log of lm-evaluation-harness lists its metrics, and has a row for each item and filter.

    `exact_match,strict-match` names a metric under one filter, as in the harness's own results.
    """
    if not {"doc_id", "filtered_resps"} <= set(table.columns):
        return table, wanted
    named = as_list(wanted.predicted)
    if not named and "metrics" in table.columns:
        metric = table.columns["metrics"][0].as_py()[0]
        wording = "The rows' scores are in {name!r}, the log's first metric; {other} chooses another."
        decide("harness-metric", wording, name=metric, other=option("row_scores"))
        wanted = replace(wanted, predicted=metric, are_scores=True)
    if len(named) == 1 and "," in str(named[0]) and "filter" in table.columns:
        metric, _, chosen = named[0].partition(",")
        filters = table.columns["filter"].unique().to_pylist()
        if chosen not in filters:
            raise InputError(f"{table.name} has no filter {chosen!r}. It has {listing(filters)}.")
        table = table.only(pc.equal(table.columns["filter"], chosen))
        wanted = replace(wanted, predicted=metric)
    elif "filter" in table.columns and len(table.columns["filter"].unique()) > 1 and are_names(wanted.by):
        wanted = replace(wanted, by=wanted.by or "filter")
    kept = [name for name in table.columns if name.partition(".")[0] not in HARNESS_FIELDS]
    return replace(table, columns={name: table.columns[name] for name in kept}), wanted


def check_same_items(table: Table, other: Table, places: Array) -> None:
    """Refuse two harness logs whose items differ by hash. Their numbers start at 0 in every task."""
    hashes = [one.columns.get("doc_hash") for one in (table, other)]
    if hashes[0] is not None and hashes[1] is not None and not hashes[0].equals(hashes[1].take(places)):
        raise InputError(f"{table.name} and {other.name} differ in 'doc_hash', so they are not of one task.")


def check_no_marks(given: Given) -> None:
    for name, values in () if given.are_scores else (given.predicted | given.against).items():
        if words(name.rpartition(": ")[2]) & MARK_WORDS and set(values.ravel().tolist()) <= {0, 1}:
            raise InputError(
                f"{name!r} looks like marks of right and wrong, which are not set against the labels. Give "
                f"it as {option('row_scores')}, or rename it if it holds predictions."
            )


def _numbers(name: str, values: Array) -> Array:
    if values.dtype == object and {one.lower() for one in set(values.ravel())} <= MARKS.keys():
        values = np.array([MARKS[one.lower()] for one in values.ravel()])
    if values.dtype == object or values.ndim > 1:
        raise InputError(f"{name!r} must hold one number a row, or true and false.")
    return values.astype(float)


def _is_more_better(column: str, asked: Any, metric: Metric | None, are_marks: bool) -> bool:
    """Decide the direction by `metric="score"` or `"loss"`, then the column's name, then the metric."""
    if asked in DIRECTIONS:
        return DIRECTIONS[asked]
    if words(column) & (LOSS_WORDS | SCORE_WORDS):
        return bool(words(column) & LOSS_WORDS) == bool(words(column) & NEGATIONS)
    if metric is None and not are_marks:
        raise InputError(
            f"Is more of {column!r} better? Give {option('metric', 'score')} if so, or else "
            f"{option('metric', 'loss')}."
        )
    return metric is None or metric.rises


def read_row_scores(given: Given, asked: Any) -> tuple[Metric, dict[str, Answers], str | None]:
    """The metric that their mean is, each model's losses, and the model that the rest are set against."""
    against = apart(given.against, given.predicted)
    scores = {name: _numbers(name, values) for name, values in (given.predicted | against).items()}
    are_marks = all(np.isin(values, (0, 1)).all() for values in scores.values())
    metric = None if asked is None or asked in DIRECTIONS else find(asked)
    if metric and metric.name not in MEANS:
        raise InputError(
            f"With {option('row_scores')}, the metric is one of {listing([*DIRECTIONS, *MEANS])}."
        )
    column, first = next(iter(scores.items()))
    is_likelihood = column == "perplexity" and first.max() <= 0  # which the harness logs under that name
    rises = _is_more_better("score" if is_likelihood else column, asked, metric, are_marks)
    wording = "Each row has its own {what} in {columns:4}, of which {more} is better."
    what = "score" if rises else "loss"
    decide("row-scores", wording, columns=list(scores), what=what, more="more" if rises else "less")
    if are_marks and asked not in DIRECTIONS and (metric is None or metric.bounded):
        mistakes = {name: Answers(values != rises) for name, values in scores.items()}
        return metric or find("accuracy"), mistakes, one_model(against)
    name = metric.name if metric and metric.rises == rises else what
    mean = Metric(name, f"mean {name.replace('_', ' ')}", terms.error, lambda *_: np.inf, Family.MEAN)
    mean = replace(mean, rises=rises, best=0.0, least_loss=-np.inf)
    return mean, {name: Answers(mean.score(values)) for name, values in scores.items()}, one_model(against)
