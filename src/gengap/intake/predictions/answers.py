"""What each model answered, from its chosen classes, its scores, or both."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from gengap.arrays import Array
from gengap.errors import InputError, listing, option
from gengap.formats.names import words
from gengap.intake.predictions import classes
from gengap.intake.predictions.classes import Classes
from gengap.intake.predictions.given import Given
from gengap.intake.predictions.outputs import Output, column_classes, is_chosen, outputs_of
from gengap.intake.predictions.scores import Answers, ScoreReader, at_threshold
from gengap.notes import decide, decisions
from gengap.samples.labels import match
from gengap.samples.positive import named_place, usual_positive

T = TypeVar("T")
Models = dict[str, Answers]


def one_model(against: Collection[str]) -> str | None:
    if len(against) > 1:
        raise InputError(f"{option('against')} takes one model, but {listing(against)} look like several.")
    return next(iter(against), None)


def apart(outputs: dict[str, T], taken: Collection[str]) -> dict[str, T]:
    return {f"{name} (against)" if name in taken else name: one for name, one in outputs.items()}


def _likeliest(model: str, names: Collection[str]) -> list[str]:
    return sorted(names, key=lambda name: -len(words(name) & words(model)))


@dataclass
class _Outputs:
    """Matches columns of scores to models' predicted classes. `free` lists those not yet matched."""

    reader: ScoreReader
    outputs: Mapping[str, Output]
    places: Mapping[str, Array]  # of each chosen class, or of each column of scores, among the classes
    free: list[str]

    def of_scores(self, name: str) -> Answers:
        return self.reader.of_scores(name, self.outputs[name].values, self.places.get(name))

    def of_chosen(self, name: str, others: Collection[str]) -> Answers:
        """A model's predicted classes, with the scores behind them if any. `others` are another model's."""
        chosen = self.places[name]
        classes.check_written_alike(name, chosen, self.reader.truth, self.reader.names)
        for other in _likeliest(name, [one for one in self.free if one not in others]):
            if found := self.reader.behind(chosen, other, self.outputs[other].values, self.places.get(other)):
                decide("scores-behind", "{other!r} holds the scores behind {name!r}.", other=other, name=name)
                self.free.remove(other)
                return found
        return Answers(chosen)


def _with_threshold(models: Models, positive: int | None, threshold: float | None) -> Models:
    if threshold is None:
        return models
    if all(one.ranks is None for one in models.values()):
        raise InputError(f"{option('threshold')} needs probabilities or scores, and not only chosen classes.")
    return {name: at_threshold(name, one, positive, threshold) for name, one in models.items()}


def read_classes(
    given: Given, positive: Any, threshold: float | None
) -> tuple[Classes, Array, Models, str | None]:
    """The classes, each row's true one, each model's answers, and the model that the rest are set against."""
    labels = classes.one_a_row(given.truth)
    known = classes.known_labels(
        labels, not all(is_chosen(one, labels, 2) for one in given.predicted.values())
    )
    true = classes.class_names(known)
    own = outputs_of(given.predicted, true)
    against = apart(outputs_of(given.against, true), own)
    outputs = outputs_of(given.spare, true) | own | against
    chosen = {
        name: one.values for name, one in (own | against).items() if is_chosen(one.values, labels, len(true))
    }
    matrices = {name: column_classes(name, one, true) for name, one in outputs.items() if one.values.ndim > 1}
    names, (truth, _, *codes) = match([labels, known[:2], *chosen.values(), *matrices.values()])

    reader = ScoreReader(names, truth, named_place(positive, names))
    places = dict(zip([*chosen, *matrices], codes, strict=True))
    pool = _Outputs(reader, outputs, places, [name for name in outputs if name not in chosen])
    models = {name: pool.of_chosen(name, own if name in against else against) for name in chosen}
    models |= {name: pool.of_scores(name) for name in pool.free if name in own or name in against}
    if unused := [name for name in pool.free if name not in models]:
        wording = (
            "{unused:6} did not choose the classes of {models:4}, and are not used; {other} can name them."
        )
        decide("unused-scores", wording, unused=unused, models=list(models), other=option("predicted"))

    scored = [one.facts["place"] for one in decisions().of("scored-class")]
    place = usual_positive(names, truth, scored) if reader.asked is None else reader.asked
    other = one_model([name for name in against if name in models])
    return Classes.of(names, labels, place), truth, _with_threshold(models, place, threshold), other


def read_numbers(given: Given) -> tuple[Array, dict[str, Answers], str | None]:
    against = apart(given.against, given.predicted)
    truth = given.truth
    models = {}
    for name, values in (given.predicted | against).items():
        if object in (truth.dtype, values.dtype) or truth.shape != values.shape:
            raise InputError(f"For numbers, the true labels and {name!r} must be numbers of one shape.")
        models[name] = Answers(values.astype(float).reshape(len(values), -1))
    return truth.astype(float).reshape(len(truth), -1), models, one_model(against)
