"""Any scikit-learn estimator or Pipeline as a learner. It is cloned, and never changed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import base

from gengap.arrays import Array, as_array
from gengap.errors import InputError, first_line, listing, option
from gengap.intake.request import Demands
from gengap.learners.base import Learner, Settings
from gengap.learners.refitted import RefittedFit
from gengap.learners.training import Trainer
from gengap.metrics.scores import Need, Prediction
from gengap.models.scikit import last_step
from gengap.notes import decide
from gengap.samples.labels import class_name, place_of
from gengap.samples.samples import Samples
from gengap.samples.task import Task


@dataclass(frozen=True)
class Regressor:
    model: Any
    outputs: int

    def __call__(self, samples: Samples) -> Prediction:
        return self.of(samples.as_given)

    def of(self, rows: Callable[[], Any]) -> Prediction:
        values = as_array(self.model.predict(rows()), "The predictions").astype(np.float64)
        return Prediction(values.reshape(len(values), self.outputs))


@dataclass(frozen=True)
class Classifier:
    """`columns` holds the place of each of the model's `classes_` among the targets' classes."""

    model: Any
    columns: Array
    width: int
    need: Need

    def _spread(self, values: Array, absent: float) -> Array:
        spread = np.full((len(values), self.width), absent, values.dtype)
        spread[:, self.columns] = values[:, : len(self.columns)]
        return spread

    def _labels(self, x: Any) -> Array:
        """From its own `predict`, which may use a threshold that its probabilities do not show."""
        places = dict(zip(np.asarray(self.model.classes_).tolist(), self.columns, strict=True))
        chosen = np.asarray(self.model.predict(x)).ravel().tolist()
        return np.fromiter(map(places.__getitem__, chosen), np.int64)

    def _margins(self, x: Any) -> Array:
        margins = np.asarray(self.model.decision_function(x), np.float64)
        margins = np.c_[-margins, margins] if margins.ndim == 1 else margins
        if margins.shape[1] != len(self.columns):
            raise ValueError("its decision_function does not have one column a class")
        return self._spread(margins, -np.inf)

    def __call__(self, samples: Samples) -> Prediction:
        return self.of(samples.as_given)

    def of(self, rows: Callable[[], Any]) -> Prediction:
        """Each call gets `rows` of its own, which it may change."""
        labels = self._labels(rows())
        if hasattr(self.model, "predict_proba"):
            chances = self._spread(np.asarray(self.model.predict_proba(rows())), 0)
            prediction = Prediction.of_probabilities(chances, labels)
        else:
            prediction = Prediction((labels[:, None] == np.arange(self.width)).astype(np.float64), labels)
        # As scikit-learn's scorers do: margins for two classes, and probabilities for more.
        by_margins = prediction.logs is None or len(self.columns) == 2
        if self.need is Need.RANKS and by_margins and hasattr(self.model, "decision_function"):
            return replace(prediction, ranks=self._margins(rows()))
        return prediction


def _fitted(estimator: Any, x: Any, y: Array, groups: Array | None) -> Any:
    model = base.clone(estimator)
    extra = {"groups": groups} if groups is not None and _splits_by_group(model) else {}
    model.fit(x, y, **extra)
    return model


def fit_estimator(estimator: Any, x: Any, samples: Samples, need: Need) -> Regressor | Classifier:
    targets = samples.targets
    if not targets.classes:
        y = targets.values[:, 0] if targets.outputs == 1 else targets.values
        return Regressor(_fitted(estimator, x, y.copy(), samples.groups), targets.outputs)
    seen, codes = np.unique(targets.values, return_inverse=True)
    names = seen if targets.labels is None else targets.labels[seen]
    try:
        model = _fitted(estimator, x, names[codes], samples.groups)  # its settings may name a class
    except ValueError:
        if np.array_equal(names, np.arange(len(seen))):
            raise
        names = np.arange(len(seen))  # XGBoost takes no other labels
        model = _fitted(estimator, x, codes, samples.groups)
    places = dict(zip(names.tolist(), seen, strict=True))
    columns = np.array([places[label] for label in np.asarray(model.classes_).tolist()])
    return Classifier(model, columns, targets.outputs, need)


@dataclass(frozen=True)
class EstimatorTrainer(Trainer):
    estimator: Any  # unfitted
    need: Need
    is_shared = True

    def train(self, samples: Samples) -> Regressor | Classifier:
        return fit_estimator(self.estimator, samples.as_given(), samples, self.need)


def _task_of(estimator: Any) -> Task:
    if not hasattr(estimator, "__sklearn_tags__") and not hasattr(estimator, "_estimator_type"):
        return "auto"
    try:
        if base.is_classifier(estimator):
            return "classification"
        return "regression" if base.is_regressor(estimator) else "auto"
    except AttributeError:  # a mixin with no BaseEstimator behind it
        return "auto"


def _parts(estimator: Any) -> list[Any]:
    """It, and every estimator inside it."""
    inner = [value for value in estimator.get_params().values() if hasattr(value, "get_params")]
    return [estimator, *(value for value in inner if not isinstance(value, type))]


def _splits_by_group(estimator: Any) -> bool:
    """Whether it is a search whose own folds need the groups."""
    splitter = getattr(estimator, "cv", None)
    routing = splitter.get_metadata_routing() if hasattr(splitter, "get_metadata_routing") else None  # type: ignore[union-attr]
    return bool(routing and routing.consumes("split", ["groups"]))


def _seeded(estimator: Any, seed: int) -> Any:
    """A clone in which every `random_state` that was left open is `seed`."""
    clone = base.clone(estimator)
    settings = clone.get_params()
    unseeded = [
        key for key, value in settings.items() if key.split("__")[-1] == "random_state" and value is None
    ]
    if unseeded:
        clone.set_params(**dict.fromkeys(unseeded, seed % 2**31))
    return clone


class EstimatorLearner(Learner):
    """With `fitted`, the estimator itself is the fit to all the rows, and its clones do the rest."""

    def __init__(self, estimator: Any, fitted: bool = False):
        self.estimator = estimator
        self.fitted = fitted
        last = last_step(estimator)
        self.name = self.title = type(last).__name__
        if not hasattr(estimator, "predict"):
            raise InputError(f"{self.name} has no predict method, so it cannot be a learner.")
        try:
            copied = _parts(base.clone(estimator))
        except Exception as error:  # the user's own constructor
            raise InputError(f"{self.name} cannot be cloned: {first_line(error)}.") from error
        self._frozen = [part for part in _parts(estimator) if any(part is other for other in copied)]
        self.has_frozen_step = bool(self._frozen)
        if any(hasattr(part, "predict") for part in self._frozen):
            raise InputError(
                f"{self.name} holds a frozen model, which is never retrained, so no rows can be held out of "
                "it. Pass the estimator that is frozen, or one with nothing frozen inside."
            )

    def recipe(self) -> object:
        return base.clone(self.estimator)

    @property
    def demands(self) -> Demands:
        columns = getattr(self.estimator, "feature_names_in_", None) if self.fitted else None
        # LightGBM makes up names for an array's columns, and changes the blanks in a frame's.
        made_up = columns is None or columns[0] == "Column_0"
        classes = getattr(self.estimator, "classes_", ()) if self.fitted else ()
        return Demands(
            self.name,
            _task_of(self.estimator),
            as_given=True,
            columns=None if columns is None or made_up else list(columns),
            classes=[class_name(label) for label in np.ravel(classes).tolist()],
        )

    def _check_need(self, settings: Settings) -> None:
        metric = settings.metric
        has_chances = hasattr(self.estimator, "predict_proba")
        lacking = {
            Need.PROBABILITIES: not has_chances,
            Need.ALL_PROBABILITIES: not has_chances,
            Need.RANKS: not has_chances and not hasattr(self.estimator, "decision_function"),
        }
        if lacking.get(metric.need):
            raise InputError(
                f"{metric.name} needs probabilities, but {self.name} has no predict_proba. Wrap it in "
                f"CalibratedClassifierCV, or give {option('metric', 'accuracy')}."
            )

    def _as_given(self, samples: Samples, settings: Settings) -> Regressor | Classifier:
        targets = samples.targets
        if not targets.classes:
            return Regressor(self.estimator, targets.outputs)
        names = [class_name(label) for label in np.asarray(self.estimator.classes_).tolist()]
        own = [place_of(name, names) for name in targets.classes]
        unmatched = own.count(None) == len(own)
        ordered = samples.class_order or targets.classes
        if unmatched and names == [str(code) for code in range(len(ordered))]:
            own = [place_of(name, list(ordered)) for name in targets.classes]
            decide(
                "class-order",
                "The model's classes 0, 1, … are taken to be, in order: {classes}.",
                classes=ordered,
            )
        elif unmatched:
            raise InputError(
                f"{self.name} was fitted to the classes {listing(names)}, but the target has "
                f"{listing(targets.classes)}. Check {option('target')}."
            )
        extra = iter(range(targets.outputs, targets.outputs + len(names)))
        columns = np.array([own.index(place) if place in own else next(extra) for place in range(len(names))])
        return Classifier(self.estimator, columns, max(targets.outputs, columns.max() + 1), settings.need)

    def fit(self, samples: Samples, settings: Settings) -> RefittedFit:
        self._check_need(settings)
        if samples.targets.classes and not hasattr(self.estimator, "predict_proba"):
            wording = "{learner} gives no probabilities, so its squared error is that of its chosen class."
            decide("no-probabilities", wording, learner=self.name)
        if self._frozen:
            wording = (
                "{learner} has a frozen step. If that was fitted to these rows, held-out figures are too "
                "good."
            )
            decide("frozen-step", wording, learner=self.name)
        trainer = EstimatorTrainer(_seeded(self.estimator, settings.seed), settings.need)
        given = self._as_given(samples, settings) if self.fitted else None
        return RefittedFit(self, trainer, samples, settings, given)
