"""What each model answered, from its chosen classes, its scores, or both."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from gengap import limits
from gengap.arrays import Array
from gengap.errors import InputError, listing, option
from gengap.formats.names import words
from gengap.intake.predictions import scores
from gengap.intake.predictions.given import Columns, Given
from gengap.metrics.scores import Threshold
from gengap.notes import decide, decisions, recording
from gengap.samples.labels import match, place_of, spelling
from gengap.samples.task import FEW_CLASSES, is_one_hot

T = TypeVar("T")
AFFIRMATIVE = ("1", "yes", "y", "positive", "pos")
CHANCE_WORDS = {"prob", "probs", "proba", "probas", "probability", "probabilities"}
CLEARLY = 3  # standard errors


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    labels: Array  # each as the user has it
    positive: int | None


@dataclass(frozen=True)
class Answers:
    chosen: Array  # each row's class (rows,), or its numbers (rows, outputs)
    ranks: Array | None = None  # (rows, classes)
    probabilities: Array | None = None  # (rows, classes)
    confidence: Array | None = None  # the probability of the chosen class, where only that is given


@dataclass(frozen=True)
class Output:
    """A column or a matrix, with the class of each of its columns if their names say so."""

    values: Array
    classes: Sequence[str] = ()


def _outputs(columns: Columns, classes: Sequence[str]) -> dict[str, Output]:
    """With the columns of one model's scores joined."""
    numbers = [name for name, values in columns.items() if values.dtype != object and values.ndim == 1]
    found = scores.families(numbers, classes)
    if not found and len(numbers) == len(classes) == len(columns) > 1:
        found = [scores.Family("*", {str(place): name for place, name in enumerate(numbers)})]
    joined = {}
    left = dict(columns)
    for family in found:
        members = family.columns.values()
        values = np.column_stack([columns[name] for name in members])
        if all(name in left for name in members) and scores.are_of_one_model(values):
            title = family.pattern if family.pattern != "*" else f"{next(iter(members))}, …"
            joined[title] = Output(values, list(family.columns))
            left = {name: values for name, values in left.items() if name not in members}
    return {name: Output(values) for name, values in left.items()} | joined


def _is_chosen(values: Array, truth: Array, classes: int) -> bool:
    """Whether these are classes, and not scores."""
    if values.ndim > 1 or values.dtype.kind != "f":
        return values.ndim == 1 and (
            values.dtype == object or classes > 2 or len(np.unique(values)) <= FEW_CLASSES
        )
    fractions = values[values % 1 != 0]
    if len(fractions):
        return truth.dtype != object and bool(np.isin(fractions, truth).all())
    return classes > 2 or len(np.unique(values)) <= FEW_CLASSES


def _column_classes(name: str, output: Output, true: Sequence[str]) -> Array:
    """The class of each column of a matrix."""
    width = output.values.shape[1]
    known = {scores.folded(one): one for one in true}
    named = [one if one in true else known.get(scores.folded(one), one) for one in output.classes]
    if set(true) <= set(named):
        return np.array(named, object)
    numbers = [str(place) for place in range(width)]
    if output.values.dtype == object or not (set(true) <= set(numbers) or len(true) == width):
        raise InputError(
            f"{name!r} has {width} columns for {len(true)} classes. Give the chosen class instead, or name "
            "each column by its class."
        )
    order = numbers if set(true) <= set(numbers) else list(true)
    if output.classes and set(output.classes) == set(numbers):
        order = [order[int(place)] for place in output.classes]
    decide("score-order", "The scores of {name!r} are for the classes {order}.", name=name, order=order)
    return np.array(order, object)


def _check_written_alike(name: str, chosen: Array, truth: Array, names: Sequence[str]) -> None:
    unknown = 1 - np.isin(chosen, truth).mean()
    unused = 1 - np.isin(truth, chosen).mean()
    if np.ptp(truth) and (unknown > 0.5 or min(unknown, unused) > 0.1):  # as with −1 for 0
        theirs, ours = (listing([names[code] for code in np.unique(codes)], 5) for codes in (chosen, truth))
        raise InputError(
            f"Many of the predictions in {name!r}, {theirs}, are none of the true labels, {ours}. Write them "
            "alike."
        )


def _affirmative(names: Sequence[str]) -> int | None:
    return next((place for place, name in enumerate(names) if spelling(name).lower() in AFFIRMATIVE), None)


def _named_place(positive: Any, names: Sequence[str]) -> int | None:
    place = None if positive is None else place_of(positive, names)
    if positive is not None and place is None:
        raise InputError(f"The positive class {str(positive)!r} is not among the classes, {listing(names)}.")
    return place


@dataclass(frozen=True)
class _Reader:
    names: tuple[str, ...]
    truth: Array
    asked: int | None  # the positive class, if the user named it

    def scored_class(self, name: str, values: Array) -> int:
        """Whose scores a single column holds. Unless something says so, the second's, as in scikit-learn."""
        if len(self.names) != 2:
            raise InputError(
                f"The true labels look like {len(self.names)} classes, but {name!r} like one column of "
                "scores or probabilities. Give a column for each class, or the classes that the model "
                f"chose; or {option('task', 'regression')} if both are quantities."
            )
        mentioned = [
            place for place, one in enumerate(self.names) if not one.isdigit() and words(one) <= words(name)
        ]
        longest = max(mentioned, key=lambda place: len(self.names[place]), default=None)
        place = next(
            (one for one in (longest, self.asked, _affirmative(self.names)) if one is not None), None
        )
        is_testable = place is None and np.ptp(values) and np.ptp(self.truth)
        if is_testable and np.corrcoef(values, self.truth)[0, 1] * np.sqrt(len(values)) < -CLEARLY:
            raise InputError(
                f"{name!r} is high for {self.names[0]!r}, and may be the score of either class. Say which "
                f"with {option('positive', self.names[0])}."
            )
        return 1 if place is None else place

    def of_scores(self, name: str, values: Array, places: Array | None) -> Answers:
        """`places` are the classes of a matrix's columns."""
        if places is None:
            place = self.scored_class(name, values)
            wording = "{name!r} is read as the score of the class {label!r}."
            decide("scored-class", wording, name=name, label=self.names[place], place=place)
            values, places = scores.as_two_columns(name, values, place), np.arange(2)
        chosen = places[values.argmax(1)]
        if is_one_hot(values):
            return Answers(chosen)
        chances = scores.as_probabilities(name, values)
        ranks = self._by_class(values, places, -np.inf)
        if len(self.names) == 2 and not scores.add_up(values):
            ranks = ranks - ranks[:, ::-1]
        return Answers(chosen, ranks, None if chances is None else self._by_class(chances, places, 0))

    def _by_class(self, values: Array, places: Array, absent: float) -> Array:
        if np.array_equal(places, np.arange(len(self.names))):
            return values
        ordered = np.full((len(values), len(self.names)), absent)
        ordered[:, places] = values
        return ordered

    def behind(self, chosen: Array, name: str, values: Array, places: Array | None) -> Answers | None:
        """The chosen classes with these scores, if the scores are what chose them."""
        if places is not None:
            answers = self.of_scores(name, values, places)
            rows = np.arange(len(chosen))
            is_top = answers.ranks is not None and (answers.ranks[rows, chosen] >= answers.ranks.max(1)).all()
            is_cut = (
                len(self.names) == 2 and answers.ranks is not None and _cuts(answers.ranks[:, 1], chosen == 1)
            )
            return replace(answers, chosen=chosen) if is_top or is_cut else None
        for place in range(2 if len(self.names) == 2 else 0):
            if _cuts(values, chosen == place):
                both = scores.as_two_columns(name, values, place)
                return replace(self.of_scores(name, both, np.arange(2)), chosen=chosen)
        could_be_top = values.min() >= 1 / len(self.names) - scores.ROUNDING and values.max() <= 1
        if could_be_top and words(name) & {*CHANCE_WORDS, "confidence", "conf"}:
            if len(self.names) > 2:
                return Answers(chosen, confidence=values)
            both = scores.as_two_columns(name, np.where(chosen == 1, values, 1 - values), 1)
            return Answers(chosen, both, both)
        return None


def _cuts(values: Array, above: Array) -> bool:
    """Whether some threshold on the values gives these rows."""
    if values.max() <= 1 and np.array_equal(values > 0.5, above):
        return True
    return bool(above.any() and not above.all() and values[above].min() >= values[~above].max())


def _at_threshold(name: str, answers: Answers, positive: int | None, threshold: float) -> Answers:
    values = answers.ranks if answers.probabilities is None else answers.probabilities
    if values is None:
        return answers
    if positive is None:
        raise InputError(
            f"With several classes, {option('threshold')} needs its class, {option('positive')}."
        )
    if answers.probabilities is not None and not 0 <= threshold <= 1:
        raise InputError(
            f"For {name!r}, {option('threshold')} is a probability from 0 to 1, not {threshold!r}."
        )
    return replace(answers, chosen=Threshold(positive, threshold).choose(values))


def _true_labels(given: Given) -> Array:
    if given.truth.ndim == 1:
        return given.truth
    if not is_one_hot(given.truth):
        raise InputError(
            "The true labels are multi-label, with several labels a row or none. Audit each label's column "
            f"on its own, or give {option('task', 'regression')} if they are quantities."
        )
    return given.truth.argmax(1)


def _class_names(truth: Array, has_scores: bool) -> tuple[str, ...]:
    """Of the true labels. A score is for one of two classes, even where only one of 0 and 1 has come up."""
    with recording():
        names = match([truth])[0]
    if len(names) > limits.CLASSES:
        raise InputError(f"The labels have {len(names):,} classes, and the limit is {limits.CLASSES:,}.")
    if has_scores and len(names) == 1 and spelling(names[0]) in ("0", "1"):
        return ("False", "True") if truth.dtype == bool else ("0", "1")
    return names


def _own_labels(names: Sequence[str], truth: Array) -> Array:
    if truth.dtype == bool:
        return np.array([spelling(name) == "1" for name in names])
    if truth.dtype != object and all(re.fullmatch(r"-?\d{1,18}", name) for name in names):
        return np.array(names).astype(np.int64)
    return np.array(names, object)


def usual_positive(names: Sequence[str], truth: Array, scored: Sequence[int] = ()) -> int | None:
    """Of two classes: the one that says yes, the one with a column of scores, or the rarer."""
    if len(names) != 2:
        return None
    return next(one for one in (_affirmative(names), *scored, int(truth.mean() <= 0.5)) if one is not None)


def _positive(reader: _Reader) -> int | None:
    scored = [one.facts["place"] for one in decisions().of("scored-class")]
    place = usual_positive(reader.names, reader.truth, scored)
    if reader.asked is not None or place is None:
        return reader.asked
    wording = "The positive class is {label!r}; {other} chooses the other."
    decide("positive", wording, label=reader.names[place], other=option("positive"))
    return place


def _one_model(against: Collection[str]) -> str | None:
    if len(against) > 1:
        raise InputError(f"{option('against')} takes one model, but {listing(against)} look like several.")
    return next(iter(against), None)


def _apart(outputs: dict[str, T], taken: Collection[str]) -> dict[str, T]:
    return {f"{name} (against)" if name in taken else name: one for name, one in outputs.items()}


def _likeliest(model: str, names: Collection[str]) -> list[str]:
    return sorted(names, key=lambda name: -len(words(name) & words(model)))


def read_classes(
    given: Given, positive: Any, threshold: float | None
) -> tuple[Classes, Array, dict[str, Answers], str | None]:
    """The classes, each row's true one, each model's answers, and the model that the rest are set against."""
    labels = _true_labels(given)
    true = _class_names(labels, any(not _is_chosen(one, labels, 2) for one in given.predicted.values()))
    own = _outputs(given.predicted, true)
    against = _apart(_outputs(given.against, true), own)
    outputs = _outputs(given.spare, true) | own | against
    hard = [name for name in (*own, *against) if _is_chosen(outputs[name].values, labels, len(true))]
    matrices = {
        name: _column_classes(name, one, true) for name, one in outputs.items() if one.values.ndim > 1
    }
    sets = {name: outputs[name].values for name in hard} | matrices
    names, (truth, *codes) = match([labels, *sets.values(), *_absent_classes(labels, true)])
    places = dict(zip(sets, codes, strict=False))
    reader = _Reader(names, truth, _named_place(positive, names))
    models = {}
    free = [name for name in outputs if name not in hard]
    for name in hard:
        _check_written_alike(name, places[name], truth, names)
        models[name] = Answers(places[name])
        for other in _likeliest(
            name, [one for one in free if one not in (own if name in against else against)]
        ):
            if found := reader.behind(places[name], other, outputs[other].values, places.get(other)):
                decide("scores-behind", "{other!r} holds the scores behind {name!r}.", other=other, name=name)
                models[name] = found
                free.remove(other)
                break
    for name in free:
        if name in own or name in against:
            models[name] = reader.of_scores(name, outputs[name].values, places.get(name))
        else:
            wording = (
                "{name!r} did not choose the classes of {models:4}, so it is not used; {other} can name it."
            )
            decide("unused-scores", wording, name=name, models=hard or list(own), other=option("predicted"))
    classes = Classes(names, _own_labels(names, labels), _positive(reader))
    if threshold is not None:
        if all(one.ranks is None for one in models.values()):
            raise InputError(
                f"{option('threshold')} needs probabilities or scores, and not only chosen classes."
            )
        models = {name: _at_threshold(name, one, classes.positive, threshold) for name, one in models.items()}
    return classes, truth, models, _one_model([name for name in against if name in models])


def _absent_classes(labels: Array, true: Sequence[str]) -> list[Array]:
    return [np.array([False, True]).astype(labels.dtype)] if len(true) == 2 and _is_constant(labels) else []


def _is_constant(labels: Array) -> bool:
    return labels.dtype != object and bool((labels == labels[0]).all())


def read_numbers(given: Given) -> tuple[Array, dict[str, Answers], str | None]:
    against = _apart(given.against, given.predicted)
    truth = given.truth
    models = {}
    for name, values in (given.predicted | against).items():
        if object in (truth.dtype, values.dtype) or truth.shape != values.shape:
            raise InputError(f"For numbers, the true labels and {name!r} must be numbers of one shape.")
        models[name] = Answers(values.astype(float).reshape(len(values), -1))
    return truth.astype(float).reshape(len(truth), -1), models, _one_model(against)
