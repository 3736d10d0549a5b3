"""scikit-learn's histogram boosting at its defaults, with categories and missing values as they are."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from gengap import limits
from gengap.arrays import Array
from gengap.errors import option
from gengap.intake.reader import needs_model
from gengap.learners.base import Learner, Settings
from gengap.learners.refitted import RefittedFit
from gengap.learners.training import Predictor, Trainer
from gengap.metrics.scores import Prediction
from gengap.notes import decide
from gengap.samples.samples import Samples
from gengap.threads import one_thread

EARLY_STOPPING_ROWS = 2  # in every class, or scikit-learn cannot set rows aside for it
STOPPING_FROM = 10_000  # rows; with more, it sets a tenth of them aside to stop early
FEWEST_VALUES = 8  # in a column then, so that some are left to be binned
MOST_CATEGORIES = 255
RARE = 1e9  # the code of all the others
THREADED_CELLS = 300_000  # with fewer, threads wait for each other longer than they work


def _threads_for(x: Array) -> AbstractContextManager[object]:
    return nullcontext() if x.size >= THREADED_CELLS else one_thread()


def _dense(samples: Samples) -> Array:
    inputs = samples.inputs
    remedy = f"Boosting takes no sparse rows. Give {option('learner', 'logistic')}, or an estimator."
    limits.check(8.0 * len(inputs) * inputs.width, limits.BYTES_IN_MEMORY, "The rows' size in bytes", remedy)
    x = inputs.matrix()
    return np.where(np.isfinite(x), x, np.nan)


def _commonest(codes: Array) -> Array:
    """The commonest category codes, sorted: as many as a tree has bins, less one for all the others."""
    values, counts = np.unique(codes[codes >= 0], return_counts=True)
    return np.sort(values[np.argsort(-counts, kind="stable")[: MOST_CATEGORIES - 1]])


@dataclass(frozen=True)
class BoostingTrainer(Trainer):
    seed: int
    is_shared = True

    def prepare(self) -> None:
        import sklearn.ensemble  # noqa: F401

    def _estimator(self, samples: Samples, categorical: Array) -> Any:
        from sklearn import ensemble, multioutput

        targets = samples.targets
        shared = {
            "categorical_features": categorical if categorical.any() else None,
            "random_state": self.seed % 2**31,
        }
        if targets.classes:
            counts = np.bincount(targets.values)
            stopping = "auto" if counts[counts > 0].min() >= EARLY_STOPPING_ROWS else False
            return ensemble.HistGradientBoostingClassifier(early_stopping=stopping, **shared)
        estimator = ensemble.HistGradientBoostingRegressor(**shared)
        return estimator if targets.outputs == 1 else multioutput.MultiOutputRegressor(estimator)

    def train(self, samples: Samples) -> Predictor:
        x = _dense(samples)
        used = np.isfinite(x).sum(0) >= (FEWEST_VALUES if len(x) > STOPPING_FROM else 1)
        used[0] |= not used.any()
        categorical = samples.categorical
        common = {place: _commonest(x[:, place]) for place in np.flatnonzero(categorical)}

        def binnable(rows: Array) -> Array:
            for place, codes in common.items():
                is_rare = (rows[:, place] >= 0) & ~np.isin(rows[:, place], codes)
                rows[is_rare, place] = RARE
                rows[rows[:, place] < 0, place] = np.nan
            return rows if used.all() else rows[:, used]

        targets = samples.targets
        y = np.unique(targets.values, return_inverse=True)[1] if targets.classes else targets.values
        model = self._estimator(samples, categorical[used])
        with _threads_for(x):
            model.fit(binnable(x), y.squeeze(), sample_weight=samples.weights)

        def predict_rows(other: Samples) -> Prediction:
            rows = binnable(_dense(other))
            with _threads_for(rows):
                values = model.predict_proba(rows) if targets.classes else model.predict(rows)
            if not targets.classes:
                return Prediction(values.reshape(len(rows), -1))
            present = np.unique(targets.values)
            chances = np.zeros((len(rows), targets.outputs))
            chances[:, present] = values[:, : len(present)]
            return Prediction.of_probabilities(chances)

        return predict_rows


@dataclass(frozen=True)
class BoostingLearner(Learner):
    name = "boosting"
    title = "gradient boosting"

    def fit(self, samples: Samples, settings: Settings) -> RefittedFit:
        if not samples.inputs.is_numeric:
            raise needs_model(samples.name)
        remedy = f"Give {option('learner', 'logistic')}."
        limits.check(
            samples.targets.outputs, limits.MANY_CLASSES, "For boosting, the number of classes", remedy
        )
        limits.check_class_cells(len(samples), samples.targets.outputs)
        if many := [one.name for one in samples.features if len(one.categories) >= MOST_CATEGORIES]:
            wording = "All but the {count} commonest categories are merged: {columns}."
            decide("rare-categories", wording, count=MOST_CATEGORIES - 1, columns=many)
        trainer = BoostingTrainer(settings.seed)
        trainer.prepare()  # so that its threads can be limited
        return RefittedFit(self, trainer, samples, settings)
