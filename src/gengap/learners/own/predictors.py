"""What a fitted estimator answers, as predictions of the targets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gengap.arrays import Array, as_array
from gengap.errors import InputError, listing, option
from gengap.learners.own import outputs
from gengap.learners.own.boundary import Boundary
from gengap.learners.own.parts import steps_of
from gengap.metrics.scores import Need, Prediction
from gengap.notes import decide
from gengap.samples.labels import class_name, place_of
from gengap.samples.samples import Samples
from gengap.samples.splits import at_most
from gengap.samples.targets import Targets
from gengap.seeds import generator

READ_ROWS = 1000  # of the training rows, whose outputs show what kind they are


@dataclass(frozen=True)
class Fitted:
    """A model with all that calling it takes. Each call gets rows of its own, which it may change."""

    model: Any
    rows: Callable[[Samples], Any]
    boundary: Boundary

    @property
    def name(self) -> str:
        return type(steps_of(self.model)[-1]).__name__

    def call(self, method: str, samples: Samples) -> Any:
        return self.boundary.call(getattr(self.model, method), self.rows(samples))


@dataclass(frozen=True)
class Regressor:
    fitted: Fitted
    outputs: int

    def __call__(self, samples: Samples) -> Prediction:
        values = as_array(self.fitted.call("predict", samples), "The predictions").astype(np.float64)
        return Prediction(values.reshape(len(values), self.outputs))


@dataclass(frozen=True)
class AnyModel:
    """It names no classes, and gives numbers, or labels, or one output a class in their sorted order."""

    fitted: Fitted
    method: str
    trained_on: Targets
    reading: str | None = None  # of classes

    def _outputs(self, samples: Samples) -> Array:
        found = as_array(self.fitted.call(self.method, samples), "The predictions")
        if len(found) != len(samples):
            raise ValueError(f"it gave {len(found):,} predictions for {len(samples):,} rows")
        return found.reshape(len(found), -1)

    def read(self, training: Samples, reading: str | None, need: Need) -> "AnyModel":
        """Fix how the outputs are read: as `reading` says, or as they look on some training rows."""
        if reading is None:
            some = training.select(at_most(np.arange(len(training)), READ_ROWS, generator()))
            reading = str(outputs.reading_of(self._outputs(some), some.targets.values, self.trained_on, need))
        if (need.is_ranked or need.is_probabilistic) and reading in (outputs.LABELS, outputs.CODES):
            raise ValueError("its model gives labels, but the metric needs a score for each class")
        return replace(self, reading=reading)

    def __call__(self, samples: Samples) -> Prediction:
        found = self._outputs(samples)
        if self.reading is None:
            return Prediction(found.astype(np.float64).reshape(len(found), self.trained_on.outputs))
        return outputs.prediction_of(found, self.reading, self.trained_on)


def note_reading(learner: str, reading: str | None) -> None:
    wording = "The outputs of {learner} look like {kind}; {other} overrides that."
    decide("outputs", wording, learner=learner, kind=reading, other=option("outputs"))


def classes_of(model: Any) -> list[str]:
    """A model's class names; empty if it has none. With one-hot labels, each column is a class."""
    classes = getattr(model, "classes_", None)
    if classes is None:
        return []
    if len(classes) and np.ndim(classes[0]):
        return list(map(str, range(len(classes))))
    return [class_name(label) for label in np.asarray(classes, object).tolist()]


def match_classes(names: Sequence[str], samples: Samples, who: str) -> Array:
    """The place of each of a model's classes among the targets'. Those that only it knows come after them.

    Classes 0, 1, … are codes, as a label encoder makes them, if as many labels are not all among them.
    """
    classes = samples.targets.classes or ()
    own = [place_of(name, names) for name in classes]
    present = np.unique(samples.targets.values)
    is_numbered = list(names) == list(map(str, range(len(names))))
    choices = [samples.class_order or classes, [classes[place] for place in present]]
    ordered = next((list(one) for one in choices if len(one) == len(names)), None)
    if is_numbered and ordered and any(own[place] is None for place in present):
        own = [place_of(name, ordered) for name in classes]
        decide(
            "class-order",
            "The model's classes 0, 1, … are taken to be, in order: {classes}.",
            classes=ordered,
        )
    if own.count(None) == len(own):
        raise InputError(
            f"{who} was fitted to the classes {listing(names)}, but the target has {listing(classes)}. "
            f"Check {option('target')}."
        )
    extra = iter(range(len(classes), len(classes) + len(names)))
    return np.array([own.index(place) if place in own else next(extra) for place in range(len(names))])


@dataclass(frozen=True)
class Classifier:
    fitted: Fitted
    names: Sequence[str]  # of the model's classes
    columns: Array  # the place of each among the targets' classes
    outputs: int  # how many of those there are
    need: Need

    @property
    def reading(self) -> str:
        """The method that tells most."""
        return "predict_proba" if hasattr(self.fitted.model, "predict_proba") else "predict"

    @property
    def _has_margins(self) -> bool:
        """Whether `decision_function` gives a margin for each class, and not for each pair of classes."""
        model = self.fitted.model
        in_pairs = getattr(steps_of(model)[-1], "decision_function_shape", None) == "ovo"
        return hasattr(model, "decision_function") and not (in_pairs and len(self.names) > 2)

    def check(self, need: Need) -> None:
        """Refuse a metric that needs scores if the model has none. That is known only after fitting."""
        is_lacking = need.is_probabilistic or (need.is_ranked and not self._has_margins)
        if is_lacking and self.reading == "predict":
            raise InputError(
                f"The metric needs a score for each class, but {self.fitted.name} has no predict_proba. "
                "Wrap it in CalibratedClassifierCV, or choose another metric."
            )

    def _chosen(self, samples: Samples) -> tuple[Array, int]:
        """From its own `predict`, which may have a threshold. A row of it that is not one-hot is wrong."""
        width = max(self.outputs, self.columns.max() + 1)
        answers = as_array(self.fitted.call("predict", samples), "The predictions")
        answers = answers.reshape(len(answers), -1)
        if answers.shape[1] > 1:
            return np.where(answers.sum(1) == 1, self.columns[answers.argmax(1)], width), width + 1
        chosen = answers[:, 0].tolist()
        places = {label: place_of(label, self.names) for label in set(chosen)}
        for label in (label for label, place in places.items() if place is None):
            raise ValueError(f"it predicted {label!s}, which is none of the classes")
        return self.columns[np.fromiter(map(places.__getitem__, chosen), np.int64)], width

    def _by_class(self, values: Array, width: int, absent: float) -> Array:
        if values.shape[1] < len(self.columns):
            raise ValueError(f"it gives {values.shape[1]} scores a row for {len(self.columns)} classes")
        spread = np.full((len(values), width), absent, np.result_type(values.dtype, np.float32))
        spread[:, self.columns] = values[:, : len(self.columns)]
        return spread

    def _probabilities(self, samples: Samples) -> Array:
        chances = self.fitted.call("predict_proba", samples)
        if isinstance(chances, list) and np.ndim(chances[0]) == 2:  # a pair for each one-hot column
            pairs = zip(chances, self.fitted.model.classes_, strict=True)
            return np.column_stack([pair @ (np.asarray(labels) == 1) for pair, labels in pairs])
        chances = as_array(chances, "The probabilities")
        return np.c_[1 - chances, chances] if chances.ndim == 1 else chances

    def _margins(self, samples: Samples) -> Array:
        margins = np.asarray(self.fitted.call("decision_function", samples), np.float64)
        return np.c_[-margins, margins] if margins.size == len(margins) else margins

    def __call__(self, samples: Samples) -> Prediction:
        labels, width = self._chosen(samples)
        if self.reading == "predict":
            prediction = Prediction((labels[:, None] == np.arange(width)).astype(np.float64), labels)
        else:
            prediction = Prediction.of_probabilities(
                self._by_class(self._probabilities(samples), width, 0), labels
            )
        # ROC AUC ranks as in scikit-learn: by margins for two classes, and by probabilities for more.
        by_margins = self.need is Need.RESPONSES or prediction.logs is None or len(self.columns) == 2
        if self.need.is_ranked and by_margins and self._has_margins:
            margins = self._by_class(self._margins(samples), width, -np.inf)
            return replace(prediction, ranks=margins, margins=margins)
        return prediction


def predictor_of(
    fitted: Fitted, samples: Samples, need: Need, by_codes: bool = False
) -> Regressor | Classifier:
    """Wrap a fitted model. With `by_codes`, it was fitted to the classes present, numbered from 0."""
    targets = samples.targets
    if not targets.classes:
        return Regressor(fitted, targets.outputs)
    present = np.unique(targets.values)
    if by_codes:
        return Classifier(fitted, list(map(str, range(len(present)))), present, targets.outputs, need)
    names = classes_of(fitted.model) or list(targets.classes)
    columns = match_classes(names, samples, fitted.name)
    return Classifier(fitted, names, columns, targets.outputs, need)
