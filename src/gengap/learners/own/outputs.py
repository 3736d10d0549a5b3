"""What the model of a training function gives for classes: labels, codes, or a number for each class."""

import numpy as np

from gengap.arrays import Array
from gengap.intake.outputs import Head, OutputKind, is_in_unit_range, kind_by_values
from gengap.metrics.scores import Need, Prediction
from gengap.samples.labels import place_of, spelling
from gengap.samples.targets import Targets

LABELS, CODES = "labels", "codes from 0"
FAR_BELOW = 50.0  # a row's least logit, for a class that the training rows lacked


def _places(answers: Array, reading: str, targets: Targets) -> Array:
    """Each answer's class, or −1. Codes count the classes of the training rows, in sorted order."""
    assert targets.classes
    present = np.unique(targets.values)
    names = targets.classes if reading == LABELS else list(map(str, range(len(present))))
    found = {answer: place_of(answer, names) for answer in set(answers.tolist())}
    places = np.array([-1 if found[answer] is None else found[answer] for answer in answers.tolist()])
    return places if reading == LABELS else np.r_[present, -1][places]


def _none_of_the_classes(answers: Array, places: Array) -> ValueError:
    return ValueError(f"it predicted {answers[places.argmin()]!s}, which is none of the classes")


def _columns(width: int, targets: Targets) -> Array:
    """The output of each class. Past the last output are those that the model cannot give."""
    width = max(width, 2)
    present = np.unique(targets.values)
    numbers = targets.labels if targets.labels is not None and targets.labels.dtype.kind in "iu" else None
    if width == targets.outputs:
        return np.arange(width)
    if width == len(present):
        return np.argsort(np.r_[present, np.setdiff1d(np.arange(targets.outputs), present)])
    if numbers is not None and numbers.min() >= 0 and numbers.max() < width:
        return numbers
    raise ValueError(f"its model gives {width} outputs for {targets.outputs} classes")


def reading_of(outputs: Array, truth: Array, targets: Targets, need: Need) -> str:
    """From a model's outputs for some of its training rows, whose classes are `truth`."""
    if outputs.shape[1] == 1:
        answers = outputs[:, 0]
        is_score = answers.dtype.kind == "f" and len(np.unique(targets.values)) <= 2
        # A tree's probabilities may all be 0.0 or 1.0, and read as such they choose the same classes.
        as_scores = is_score and set(map(spelling, targets.classes or ())) == {"0", "1"}
        labels = _places(answers, LABELS, targets)
        if labels.min() >= 0 and not as_scores:
            return LABELS
        if not is_score and _places(answers, CODES, targets).min() >= 0:
            return CODES
        if not is_score:
            raise _none_of_the_classes(answers, labels)
    numbers = outputs.astype(np.float64)
    kind = kind_by_values(numbers, _columns(outputs.shape[1], targets)[truth])
    if kind is OutputKind.SCORES and need.is_probabilistic and outputs.shape[1] > 1:
        return OutputKind.PROBABILITIES if is_in_unit_range(numbers) else OutputKind.LOGITS
    return kind


def _padded(outputs: Array, kind: OutputKind, width: int) -> Array:
    if width <= max(outputs.shape[1], 2):
        return outputs
    if outputs.shape[1] == 1:
        outputs = np.c_[np.zeros(len(outputs)) if kind is OutputKind.LOGITS else 1 - outputs, outputs]
    absent = outputs.min(1) - FAR_BELOW if kind is OutputKind.LOGITS else np.zeros(len(outputs))
    return np.c_[outputs, np.tile(absent[:, None], width - outputs.shape[1])]


def prediction_of(outputs: Array, reading: str, targets: Targets) -> Prediction:
    """`targets` are those that the model was trained on."""
    if reading in (LABELS, CODES):
        places = _places(outputs[:, 0], reading, targets)
        if places.min() < 0:
            raise _none_of_the_classes(outputs[:, 0], places)
        return Prediction(np.eye(targets.outputs)[places], places)
    kind = OutputKind(reading)
    if kind is OutputKind.PROBABILITIES and not is_in_unit_range(outputs):
        raise ValueError("its outputs were taken as probabilities, but some are not between 0 and 1")
    columns = _columns(outputs.shape[1], targets)
    found = Head(kind, columns).prediction(_padded(outputs.astype(np.float64), kind, columns.max() + 1))
    if kind is OutputKind.PROBABILITIES:  # clipped as scikit-learn's log loss clips them
        precision = np.result_type(outputs.dtype, np.float32)
        return Prediction.of_probabilities(found.values.astype(precision), found.labels)
    return found
