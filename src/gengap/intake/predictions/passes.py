"""Tables that hold several passes over the samples: epochs, folds, seeds or models."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.arrays import Array
from gengap.errors import InputError, option
from gengap.formats.names import words
from gengap.formats.tables import TEXT, Table
from gengap.notes import decide

EPOCH_WORDS = {"epoch", "epochs", "checkpoint", "ckpt"}
STEP_WORDS = {"step", "iteration", "iter"}  # of training, or of each sample's own course
FOLD_WORDS = {"fold", "folds", "kfold", "cv", "resample"}
RUN_WORDS = {"repeat", "repetition", "rep", "seed", "run", "trial", "model", "version", "estimator", "filter"}
FOLD_NAME = re.compile(r"(?i)(fold|resample|bootstrap|repeat)[ _-]?\d+.*")
FEWEST_SAMPLES = 10  # in one pass
SHORTEST_SEQUENCE = 30  # of labels or measurements, for its return to show the same samples again


def codes_of(values: pa.Array) -> Array:
    """Number the distinct values from 0, in order of appearance."""
    return values.dictionary_encode(null_encoding="encode").indices.to_numpy().astype(np.int64)


def _plain(columns: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    return {name: columns[name] for name in sorted(columns) if not columns[name].type.num_fields}


def _holds_same_samples(parts: Array, labels: Array, columns: dict[str, pa.Array]) -> bool:
    """Whether the parts repeat the same samples, judged by equal labels or by a recurring identifier."""
    first, second, third = (np.flatnonzero(parts == part) for part in range(3))
    if len(first) < FEWEST_SAMPLES or not len(second):
        return False
    whole = (second, third) if parts.max() > 2 else (second,)  # the last part may be cut short
    if labels.any() and all(np.array_equal(np.sort(labels[first]), np.sort(labels[rows])) for rows in whole):
        return True
    for names in map(codes_of, columns.values()):
        samples = names + len(names) * labels
        is_met_again = np.isin(names[second], names[first])
        keeps_labels = np.isin(samples[second][is_met_again], samples[first]).all()
        if len(np.unique(names[first])) == len(first) and is_met_again.mean() > 0.5 and keeps_labels:
            return True
    return False


def last_epoch(table: Table, label: str | None, names: Sequence[str]) -> Table:
    """Keep only the last epoch, if the table logs the same samples after each one."""
    columns = _plain({name: table.columns[name] for name in names})
    for name in sorted(columns, key=lambda name: not words(name) & EPOCH_WORDS):
        is_log = words(name) & EPOCH_WORDS or (words(name) & STEP_WORDS and words(name) & {"global", "train"})
        if not is_log and not words(name) <= STEP_WORDS:
            continue
        parts = codes_of(columns[name])
        is_plain = label and not table.columns[label].type.num_fields
        labels = codes_of(table.columns[str(label)]) if is_plain else np.zeros_like(parts)
        if not _holds_same_samples(parts, labels, columns):
            continue
        if not is_log:
            raise InputError(
                f"In {table.name}, each {name!r} holds the same samples. If those are steps of training, "
                f"call the column 'epoch', and the last counts. If every row counts, give "
                f"{option('ignore', name)}."
            )
        shown = columns[name].take(np.unique(parts, return_index=True)[1]).cast(TEXT).fill_null("")
        numbers = [re.findall(r"\d+(?:\.\d+)?", one) for one in shown.to_pylist()]
        if not all(numbers):
            raise InputError(
                f"In {table.name}, each {name!r} holds the same samples, and not all are numbered, so the "
                "last is unknown. Keep the rows of one."
            )
        last = int(np.argmax([float(one[-1]) for one in numbers]))
        wording = "Each {column!r} holds the same samples, so only the last counts: {last}."
        decide("last-epoch", wording, column=name, last=shown[last].as_py())
        return table.only(parts == last)
    return table


def several_fits(others: Mapping[str, pa.Array], labels: Array) -> Iterator[tuple[str, Array]]:
    """The columns which show that the predictions are not one model's, and each row's part."""
    columns = _plain(others)
    for name, values in columns.items():
        shown = values[:1000].drop_null().unique().cast(TEXT, safe=False).to_pylist() or [""]
        is_split = name.lower() == "split" and all(map(str.isdigit, shown))
        are_folds = words(name) & FOLD_WORDS or is_split or all(map(FOLD_NAME.fullmatch, shown))
        if not (are_folds or words(name) & (EPOCH_WORDS | RUN_WORDS)):
            continue
        parts = codes_of(values)
        are_epochs = words(name) & EPOCH_WORDS and np.bincount(parts).min() >= FEWEST_SAMPLES
        if parts.any() and (are_folds or are_epochs or _holds_same_samples(parts, labels, columns)):
            yield name, parts


def _saved_again(values: pa.Array) -> Array | None:
    """Value codes, if a column of floats repeats each of its many values by a common multiple."""
    if pc.sum(pc.equal(values, values[0])).as_py() in (None, 1) or "." not in str(values[:20].to_pylist()):
        return None
    counts = np.bincount(codes := codes_of(values))
    return codes if len(counts) >= SHORTEST_SEQUENCE and np.gcd.reduce(counts) > 1 else None


def same_samples(
    others: Mapping[str, pa.Array], labels: Array, answers: Array, passes: Sequence[Array]
) -> Array | None:
    """Each row's sample, where the table plainly holds them several times though no column names them.

    `labels` are numbered in their order, and `answers` are one number a row.
    """
    rows = len(labels)
    repeated = map(_saved_again, [pa.array(answers), *_plain(others).values()])
    for codes in repeated:
        if codes is not None and len(np.unique(codes + rows * labels)) == codes.max() + 1:
            return codes
    lengths = np.flatnonzero(rows % np.arange(1, rows // 2 + 1) == 0) + 1
    length = next((one for one in lengths if np.array_equal(labels[one:], labels[:-one])), 0)
    steps = np.diff(labels[:length])
    if length >= SHORTEST_SEQUENCE and min((steps > 0).sum(), (steps < 0).sum()) >= SHORTEST_SEQUENCE / 6:
        return np.arange(rows) % length  # one irregular sequence of labels, over and over
    for parts in passes:  # with equal labels. Their most alike rows are paired, which is safest
        order = np.lexsort((answers, labels, parts))
        length = int(np.sum(parts == 0))
        could_repeat = labels.any() and rows % length == 0
        if could_repeat and np.array_equal(labels[order[length:]], labels[order[:-length]]):
            return np.argsort(order) % length
    return None
