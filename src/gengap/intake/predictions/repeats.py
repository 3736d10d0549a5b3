"""Rows of predictions that are no fresh trials of one model: repeated samples, epochs and folds."""

import re
from dataclasses import replace
from functools import reduce
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gengap.arrays import Array
from gengap.columns.identifiers import names_groups
from gengap.errors import listing, option
from gengap.formats import cells
from gengap.formats.names import LABEL_WORDS, words
from gengap.formats.tables import TEXT, Table
from gengap.intake.predictions.given import Given, coded
from gengap.notes import decide
from gengap.samples.copies import merge_clusters

EPOCH_WORDS = {"epoch", "epochs", "checkpoint", "ckpt"}
STEP_WORDS = {*EPOCH_WORDS, "step", "iteration", "iter", "round"}
FOLD_WORDS = {"fold", "folds", "kfold", "cv", "resample"}
RUN_WORDS = {
    *STEP_WORDS,
    "repeat",
    "repetition",
    "rep",
    "seed",
    "run",
    "trial",
    "model",
    "version",
    "estimator",
}
SAMPLE_WORDS = {
    "id",
    "uuid",
    "guid",
    "key",
    "file",
    "filename",
    "path",
    "image",
    "sample",
    "name",
    "row",
    "idx",
    "index",
}
NO_OWNERS = {*LABEL_WORDS, *FOLD_WORDS, *RUN_WORDS, "pred", "predicted", "batch", "split"}
FOLD_NAME = re.compile(r"(?i)(fold|resample|bootstrap|repeat)[ _-]?\d+.*")
FEWEST_SAMPLES = 10  # in one pass over a test set
COMPARED_PASSES = 10
EVEN_SHARE = 0.5  # of a column's values, that are in equally many rows
BY_CHANCE = 1e-4  # that a column's repeated values all have one label each, for it to name samples
SHORTEST_PASS = 30  # rows whose labels, repeated in their order, are taken for the same samples


def names_samples(name: str) -> bool:
    return bool(words(name) & SAMPLE_WORDS and not words(name) & NO_OWNERS)


def _codes(array: pa.Array) -> Array:
    """From 0, in order of appearance. Each empty cell has its own."""
    if array.type == TEXT:
        array = pc.utf8_lower(cells.blank(array, cells.MISSING_TEXT))
    found = array.dictionary_encode()
    codes = found.indices.fill_null(-1).to_numpy().astype(np.int64)
    codes[codes < 0] = len(found.dictionary) + np.arange(array.null_count)
    return codes


def _row_codes(values: Array) -> Array:
    if values.ndim > 1:
        return np.unique(values, axis=0, return_inverse=True)[1].ravel()
    return _codes(pa.array(values))


def _is_measured(array: pa.Array) -> bool:
    if pa.types.is_nested(array.type) or pa.types.is_binary(array.type):
        return True
    first = array[:200].drop_null().cast(TEXT).to_pylist()
    return any(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?", cell) for cell in first)


def _discrete(given: Given) -> dict[str, Array]:
    """The codes of each column of names or whole numbers that has several values, and repeats some."""
    found = {name: _codes(array) for name, array in given.others.items() if not _is_measured(array)}
    return {name: codes for name, codes in found.items() if 0 < codes.max() < len(codes) - 1}


def _follows(values: Array, codes: Array) -> bool:
    """Whether the rows of each code have one value."""
    some = np.empty(codes.max() + 1, np.int64)
    some[codes] = np.arange(len(codes))
    return bool((values == values[some[codes]]).all())


def _is_cut_into_classes(array: pa.Array, codes: Array, labels: Array) -> bool:
    """As minutes of delay are into late and on time. Numbered samples would each repeat about as often."""
    firsts = np.unique(codes, return_index=True)[1]
    numbers = cells.parse_numbers(array.take(firsts).cast(TEXT), ".")
    known = np.flatnonzero(np.isfinite(numbers))
    in_order = labels[firsts[known[np.argsort(numbers[known])]]]
    is_even = np.bincount(np.bincount(codes)).max() >= EVEN_SHARE * len(firsts)
    has_few_cuts = np.count_nonzero(np.diff(in_order)) <= min(labels.max(), len(known) / 4)
    return bool(len(known) >= FEWEST_SAMPLES and has_few_cuts and not is_even)


def _sample_columns(given: Given, columns: dict[str, Array], labels: Array) -> dict[str, Array]:
    """Those whose repeated values keep their label. Chance is ruled out by the counts, or by the name."""
    shares = np.bincount(labels) / len(labels)
    is_quantity = given.truth.dtype.kind == "f" and (given.truth % 1).any()
    found = {}
    for name, codes in columns.items():
        count = codes.max() + 1
        if name in given.slices or count < FEWEST_SAMPLES or not _follows(labels, codes):
            continue
        is_unlikely = (shares @ shares) ** (len(codes) - count) < BY_CHANCE
        is_unlikely = is_unlikely and not _is_cut_into_classes(given.others[name], codes, labels)
        recodes_classes = not is_quantity and _follows(codes, labels)
        if (is_unlikely or names_samples(name)) and not recodes_classes:
            found[name] = codes
    return found


def _multiplied(given: Given, labels: Array) -> dict[str, Array]:
    """A measurement or a probability names its sample too, if the whole table was saved several times."""
    measured = {name: array for name, array in given.others.items() if _is_measured(array)}
    answers = {name: pa.array(values) for name, values in given.predicted.items() if values.ndim == 1}
    for name, array in (*islice(measured.items(), 1), *islice(answers.items(), 1)):
        if not pa.types.is_nested(array.type):
            counts = np.bincount(codes := _codes(array))
            is_varied = len(counts) >= SHORTEST_PASS and not _follows(codes, labels)
            if is_varied and np.gcd.reduce(counts) > 1 and _follows(labels, codes):
                return {name: codes}
    return {}


def _holds_passes(parts: Array, labels: Array, samples: dict[str, Array]) -> bool:
    """Whether the parts of a column hold the same samples: by their names, or else by their labels."""
    whole = int(np.clip(parts.max(), 2, COMPARED_PASSES))  # the last may be cut short
    first, *later = (np.flatnonzero(parts == part) for part in range(whole))
    if len(first) < FEWEST_SAMPLES:
        return False
    if samples:
        return any(np.isin(codes[later[0]], codes[first]).mean() > 0.5 for codes in samples.values())
    return all(np.array_equal(np.sort(labels[first]), np.sort(labels[rows])) for rows in later)


def _last_part(array: pa.Array, parts: Array) -> int:
    """By the last number in its name, so that `checkpoint-1000` follows `checkpoint-500`."""
    names = array.take(np.unique(parts, return_index=True)[1]).cast(TEXT).fill_null("").to_pylist()
    numbers = [float((re.findall(r"\d+(?:\.\d+)?", name) or [-1])[-1]) for name in names]
    return len(names) - 1 - int(np.argmax(numbers[::-1]))


def last_epoch(given: Given) -> Given:
    """Where the same samples were logged after every epoch."""
    if not any(words(name) & STEP_WORDS for name in given.others):
        return given
    columns = _discrete(given)
    labels = _row_codes(given.truth)
    samples = _sample_columns(given, columns, labels)
    for name, parts in columns.items():
        if words(name) & STEP_WORDS and name not in given.slices and _holds_passes(parts, labels, samples):
            rows = np.flatnonzero(parts == _last_part(given.others[name], parts))
            last = given.others[name][int(rows[0])].as_py()
            wording = (
                "Each {column!r} holds the same samples, so only the last counts: {last}, with {rows:,} rows."
            )
            decide("last-epoch", wording, column=name, last=last, rows=len(rows))
            return given.take(rows)
    return given


def _several_models(
    given: Given, columns: dict[str, Array], labels: Array, samples: dict[str, Array]
) -> str | None:
    """The column that shows the predictions to come from several fits."""
    for name, parts in columns.items():
        values = given.others[name][:1000].drop_null().unique().cast(TEXT).to_pylist()
        are_splits = name.lower() == "split" and all(map(str.isdigit, values))
        are_folds = are_splits or all(map(FOLD_NAME.fullmatch, values))
        are_epochs = words(name) & EPOCH_WORDS and np.bincount(parts).min() >= FEWEST_SAMPLES
        are_runs = words(name) & RUN_WORDS and _holds_passes(parts, labels, samples)
        if words(name) & FOLD_WORDS or are_folds or are_epochs or are_runs:
            return name
    return None


def _places_in_pass(given: Given, parts: Array, labels: Array) -> Array:
    """With no names to pair the passes' rows by, those that are most alike are paired, which is safest."""
    answers = next(iter(given.predicted.values()))
    alike = _row_codes(answers) if answers.dtype == object else answers.reshape(len(parts), -1)[:, 0]
    order = np.lexsort((alike, labels, parts))
    places = np.empty(len(parts), np.int64)
    places[order] = np.arange(len(parts)) - np.searchsorted(parts[order], parts[order])
    return places


def _repeated_order(labels: Array) -> Array | None:
    """Each row's place, where the labels are one irregular sequence over and over."""
    rows = len(labels)
    lengths = np.flatnonzero(rows % np.arange(1, rows // 2 + 1) == 0) + 1
    length = next((one for one in lengths if np.array_equal(labels[one:], labels[:-one])), 0)
    steps = np.diff(labels[:length])
    is_irregular = length >= SHORTEST_PASS and min((steps > 0).sum(), (steps < 0).sum()) >= SHORTEST_PASS / 6
    return np.arange(rows) % length if is_irregular else None


def _units(
    given: Given, columns: dict[str, Array], labels: Array, samples: dict[str, Array]
) -> dict[str, Array]:
    """Each way in which rows belong together, by the name of what shows it."""
    named = {name: coded(values, "groups")[1] for name, values in given.groups.items()}
    table = Table(given.name, given.others)
    owners = [
        name for name in columns if not named and name not in given.slices and not words(name) & NO_OWNERS
    ]
    found = samples | {name: columns[name] for name in owners if names_groups(name, table)}
    found = found or ({} if named else _multiplied(given, labels))
    if found:
        first = next(iter(found))
        undo = option("ignore", first) if first in given.others else option("groups")
        wording = (
            "Rows with the same {columns} are not independent, so they count as one; {other} undoes that."
        )
        decide("repeated-samples", wording, columns=list(found), other=undo)
    for name, parts in () if found or named else columns.items():
        if words(name) & RUN_WORDS and _holds_passes(parts, labels, {}):
            return {name: _places_in_pass(given, parts, labels)}
    order = given.truth if given.truth.dtype.kind == "f" else labels
    if not (found or named) and given.truth.ndim == 1 and (places := _repeated_order(order)) is not None:
        wording = (
            "The labels repeat every {rows:,} rows, which are taken for the same samples; {other} undoes "
            "that."
        )
        decide("repeated-samples", wording, rows=int(places.max()) + 1, other=option("groups"))
        return {"place": places}
    return named | found


def counted_once(given: Given) -> Given:
    """With each row's independent unit, and with the reason if no bound can hold."""
    columns = _discrete(given)
    labels = _row_codes(given.truth)
    samples = _sample_columns(given, columns, labels)
    withheld = None
    if column := _several_models(given, columns, labels, samples):
        withheld = (
            f"By {column!r}, these predictions come from several fits, as in cross-validation, and are no "
            "one model's independent trials. Audit one model on rows that it never saw, or give "
            f"{option('ignore', column)} if these are."
        )
    ways = _units(given, columns, labels, samples)
    if not ways:
        return replace(given, withheld=withheld)
    units = reduce(merge_clusters, ways.values())
    coarsest = min(ways.values(), key=np.max)
    if 2 * (units.max() + 1) < coarsest.max() + 1:
        units = coarsest
        withheld = withheld or (
            f"{listing(ways)} cross each other, and so link most rows. If only one of them will be new in "
            f"the data to come, name it alone in {option('groups')}."
        )
    given = replace(given, units=units, withheld=withheld)
    held = [given.truth, *given.predicted.values(), *given.against.values(), *given.slices.values()]
    if given.groups or given.weights is not None or not all(_follows(values, units) for values in held):
        return given
    return replace(given.take(np.sort(np.unique(units, return_index=True)[1])), units=None)
