"""Any scikit-learn estimator or Pipeline as a learner. It is cloned, and never changed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, first_line, option
from gengap.intake.request import Demands
from gengap.learners.base import Learner, Settings
from gengap.learners.own import boosters, clones, parts
from gengap.learners.own.boundary import Boundary, labels_for, metadata_of
from gengap.learners.own.description import Description
from gengap.learners.own.predictors import (
    AnyModel,
    Classifier,
    Fitted,
    Regressor,
    classes_of,
    note_reading,
    predictor_of,
)
from gengap.learners.own.routing import names_for
from gengap.learners.refitted import RefittedFit
from gengap.learners.training import Predictor, Trainer, contained, score_with
from gengap.metrics.intervals import standard_error
from gengap.metrics.paired import is_clear
from gengap.metrics.scores import Need, Scores
from gengap.models.scikit import last_step
from gengap.notes import decide, warn
from gengap.progress import stage
from gengap.samples.samples import Samples
from gengap.samples.splits import Fold, at_most
from gengap.seeds import generator

COMPARED_ROWS = 5000  # on which a fitted model is set against its clone
SEED_SPREAD = 0.25  # of their squared error, by which two fits may differ for their seeds alone
NEGLIGIBLE = 0.01  # of the targets' variance


@dataclass(frozen=True)
class Inputs:
    """The rows as one model takes them."""

    categories: boosters.Categories
    training_rows: Array | None = None  # the columns of a kernel that it was fitted to

    def __call__(self, samples: Samples) -> Any:
        x = samples.as_given()
        if self.training_rows is not None:
            return getattr(x, "iloc", x)[:, self.training_rows]
        return self.categories(x)


@dataclass(frozen=True)
class EstimatorTrainer(Trainer):
    estimator: Any  # unfitted
    need: Need
    least_need: Need  # the metric's own, without which there is no score
    boundary: Boundary
    seed: int
    is_shared: bool = False

    def _metadata(self, model: Any, samples: Samples, boundary: Boundary) -> dict[str, Array]:
        found = metadata_of(samples).items()
        return {name: values for kind, values in found for name in boundary.call(names_for, model, kind)}

    def train(self, samples: Samples) -> Regressor | Classifier:
        boundary = replace(self.boundary)
        model = boundary.call(clones.seeded, self.estimator, self.seed)
        x = samples.as_given()
        places = samples.source_rows(np.arange(len(samples))) if parts.is_pairwise(model) else None
        inputs = Inputs(boosters.Categories.of(model, x), places)
        inputs.categories.declare()
        x = inputs.categories(x) if places is None else inputs(samples)
        targets = samples.targets
        is_one_hot = targets.labels is None
        by_codes = bool(targets.classes) and (
            boosters.takes_only_codes(model) or (is_one_hot and not parts.takes_one_hot(model))
        )
        y = np.unique(targets.values, return_inverse=True)[1] if by_codes else labels_for(samples, x)
        boundary.call(model.fit, x, y, **self._metadata(model, samples, boundary))
        predict = predictor_of(Fitted(model, inputs, boundary), samples, self.need, by_codes)
        if isinstance(predict, Classifier):
            predict.check(self.least_need)
        return predict

    def identity(self) -> bytes:
        return Description([self.estimator, self.boundary, self.seed]).digest()


def _some(samples: Samples) -> Samples:
    return samples.select(at_most(np.arange(len(samples)), COMPARED_ROWS, generator()))


def _differ(own: Scores, cloned: Scores, variance: float) -> bool:
    differences = own.losses - cloned.losses
    allowed = max(SEED_SPREAD * max(own.losses.mean(), cloned.losses.mean()), NEGLIGIBLE * variance)
    is_beyond_noise = is_clear(abs(differences.mean()), standard_error(differences), loss=0, tests=2)
    return is_beyond_noise and bool(abs(differences.mean()) > allowed)


class EstimatorFit(RefittedFit):
    learner: "EstimatorLearner"

    def _note_reading(self, reading: str | None) -> None:
        if reading == "predict":
            wording = "{learner} gives no probabilities, so its squared error is that of its chosen class."
            decide("no-probabilities", wording, learner=self.learner.name)

    def plan(self, with_subsets: bool) -> list[Fold]:
        if reason := self.no_refits:
            raise InputError(f"{reason} To have it measured as it is, give analyze a test set.")
        return super().plan(with_subsets)

    @property
    def no_refits(self) -> str | None:
        """Found out once for a model, on the first rows that it comes with."""
        learner = self.learner
        if learner.fitted and not learner.is_checked:
            learner.is_checked = True
            learner.no_clone = learner.no_clone or self._check_clone()
        return learner.no_clone

    def is_unlike_its_clones(self, test: Samples) -> bool:
        if self.learner.unlike_clone is None:
            return False
        some = _some(test)
        with contained() as outcome:
            cloned = score_with(self.learner.unlike_clone, some, Need.NOTHING)
        return bool(outcome.failure) or _differ(self.score(some), cloned, self.samples.targets.variance)

    @stage("Checking the clone")
    def _check_clone(self) -> str | None:
        """A clone that is fitted to the same rows should do on them as the model does."""
        name = self.learner.name
        is_suspect = boosters.may_be_loaded(parts.steps_of(self.learner.estimator)[-1])
        if self.settings.clock.is_bounded and not is_suspect:
            return None
        samples = self.samples
        some = _some(samples)
        own = self.score(some)
        with contained() as outcome:
            clone = self.trainer.train(samples)
            cloned = score_with(clone, some, Need.NOTHING)
        if outcome.failure:
            return f"A clone of {name} cannot be trained: it failed with {samples.masked(outcome.failure)}."
        if is_suspect and not np.isclose(own.losses.mean(), cloned.losses.mean(), rtol=0.01):
            return (
                f"{name} was loaded from a file, which does not hold the settings that it was trained with. "
                "Set those on it, such as max_depth, n_estimators and learning_rate."
            )
        if _differ(own, cloned, samples.targets.variance):
            self.learner.unlike_clone = clone
            warn(
                "unlike-its-clone",
                "{learner} is unlike its clone, so if it never saw these rows, give them as {test} beside "
                "its training rows. On them it has a squared error of {own:.3g}, and a clone that is fitted "
                "to them {cloned:.3g}. So it was trained on other rows, or with more than a plain fit. Its "
                "own scores stand, and the held-out scores and the forecast are its clones'.",
                learner=name,
                test=option("test"),
                own=own.losses.mean(),
                cloned=cloned.losses.mean(),
            )
        return None


class EstimatorLearner(Learner):
    """With `fitted`, the estimator itself is the fit to all the rows, and its clones do the rest."""

    def __init__(
        self,
        estimator: Any,
        fitted: bool = False,
        boundary: Boundary | None = None,
        outputs: str | None = None,
    ):
        self.outputs = outputs  # what a fitted model gives, if it names no classes
        self.estimator = estimator
        self.fitted = fitted
        self.boundary = boundary or Boundary()
        self.name = self.title = type(last_step(estimator)).__name__
        is_search = parts.searched(estimator) is not estimator  # whose grid may supply the last step
        if not hasattr(estimator, "predict") and parts.task_of(estimator) == "auto" and not is_search:
            raise InputError(f"{self.name} has no predict method, so it cannot be a learner.")
        self._recipe = None
        self.is_checked = False
        self.unlike_clone: Predictor | None = None  # one that differs from it on the training rows
        self.no_clone = self._make_recipe()
        if self.no_clone and not fitted:
            raise InputError(self.no_clone)

    def _make_recipe(self) -> str | None:
        """Returns why no clone stands for it, if none does."""
        if not hasattr(self.estimator, "get_params"):
            return f"{self.name} cannot be cloned, since it has no get_params method."
        try:
            self._recipe = self.boundary.call(clones.clone, self.estimator, self.fitted)
            frozen = clones.frozen_parts(self._recipe)
        except Exception as error:  # the user's own constructor
            return f"{self.name} cannot be cloned: {first_line(error)}."
        self.has_frozen_step = bool(frozen)
        if any(hasattr(part, "predict") for part in frozen):
            return (
                f"{self.name} holds a frozen model, which is never retrained, so no rows can be held out of "
                "it. Pass the estimator that is frozen, or one with nothing frozen inside."
            )
        return None

    def recipe(self) -> object:
        return None if self._recipe is None else clones.clone(self._recipe)

    def unfitted(self) -> Learner:
        return EstimatorLearner(self._recipe, boundary=self.boundary) if self.fitted else self

    @cached_property
    def _description(self) -> Description:
        return Description(self._recipe)

    @property
    def demands(self) -> Demands:
        return Demands(
            self.name,
            parts.task_of(self.estimator),
            as_given=True,
            columns=boosters.fitted_columns(self.estimator) if self.fitted else None,
            classes=classes_of(self.estimator) if self.fitted else (),
            mentions=lambda text: self._description.mentions(text),
            takes_outputs=self.outputs is not None and bool(self.no_clone) and not classes_of(self.estimator),
            picks_by_place=parts.selects_by_place(self._recipe),
            takes_texts=parts.takes_texts(self.estimator),
            needs_raw_rows=parts.needs_raw_rows(self._recipe),
        )

    def _check(self, samples: Samples) -> None:
        is_square = samples.origin is not None or samples.inputs.width == len(samples)
        if parts.is_pairwise(self.estimator) and not self.fitted and not is_square:
            raise InputError(
                f"{self.name} takes a square matrix, with a column for each training row, but {samples.name} "
                f"has shape {samples.inputs.shape}."
            )
        if samples.weights is None or self.fitted:
            return
        if not self.boundary.call(names_for, self._recipe, "sample_weight"):
            raise InputError(self._no_weights())

    def _no_weights(self) -> str:
        return (
            f"The fit method of {self.name} takes no weights, so it cannot follow {option('sample_weight')}. "
            "Choose a learner that does; or turn on scikit-learn's metadata routing, and request them."
        )

    def _read(self, fitted: Fitted, samples: Samples, need: Need) -> AnyModel:
        method = "predict_proba" if hasattr(fitted.model, "predict_proba") else "predict"
        with contained() as outcome:
            predict = AnyModel(fitted, method, samples.targets).read(samples, self.outputs, need)
        if outcome.failure:
            raise InputError(f"{self.name} failed on {samples.name} with {samples.masked(outcome.failure)}.")
        if self.outputs is None:
            note_reading(self.name, predict.reading)
        return predict

    def _as_given(self, samples: Samples, settings: Settings) -> Predictor:
        inputs = Inputs(boosters.Categories.of(self.estimator, samples.given and samples.given.values))
        fitted = Fitted(self.estimator, inputs, replace(self.boundary))
        with contained() as outcome:
            fitted.call("predict", samples.select(np.arange(1)))
        if "NotFitted" in (outcome.failure or ""):
            raise InputError(
                f"This {self.name} is not fitted. Call its fit method, or give it as {option('learner')}."
            )
        predict: Predictor = predictor_of(fitted, samples, settings.need)
        is_classifier = classes_of(self.estimator) or parts.task_of(self.estimator) == "classification"
        if samples.targets.classes and not is_classifier and self.no_clone:
            predict = self._read(fitted, samples, settings.metric.need)
        if isinstance(predict, Classifier):
            predict.check(settings.metric.need)
        if samples.weights is not None and not self.no_clone:
            takes_weights = self.boundary.call(names_for, self._recipe, "sample_weight")
            self.no_clone = None if takes_weights else self._no_weights()
        return predict

    def fit(self, samples: Samples, settings: Settings) -> EstimatorFit:
        self._check(samples)
        if self.has_frozen_step and not self.no_clone:
            wording = "{learner} has a frozen step. If that saw these rows, held-out figures are too good."
            decide("frozen-step", wording, learner=self.name)
        recipe = None if self.no_clone else self._recipe
        # The user's own classes and functions may count on running in the user's own process.
        is_shared = not self.fitted and not self._description.has_users_code
        is_shared = is_shared and not parts.has_own_jobs(recipe)
        trainer = EstimatorTrainer(
            recipe, settings.need, settings.metric.need, self.boundary, settings.seed, is_shared
        )
        given = self._as_given(samples, settings) if self.fitted else None
        return EstimatorFit(self, trainer, samples, settings, given)
