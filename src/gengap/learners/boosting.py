"""scikit-learn's histogram boosting at its defaults, with categories and missing values as they are."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from gengap import limits
from gengap.arrays import Array, Matrix, as_array
from gengap.errors import option
from gengap.intake.request import Demands
from gengap.learners.base import Learner, Settings
from gengap.learners.refitted import RefittedFit
from gengap.learners.training import Predictor, Trainer
from gengap.metrics.scores import Need, Prediction
from gengap.rows.raw import Form
from gengap.samples.problem import Problem
from gengap.samples.targets import Targets

EARLY_STOPPING_ROWS = 2  # in every class, or scikit-learn cannot set rows aside for it
THREADED_CELLS = 300_000  # with fewer, threads wait for each other longer than they work


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _threads_for(x: Array) -> AbstractContextManager[object]:
    return nullcontext() if x.size >= THREADED_CELLS else _thread_pools().limit(limits=1, user_api="openmp")


def _dense(x: Matrix) -> Array:
    remedy = f"Boosting takes no sparse rows. Give {option('learner', 'logistic')}, or an estimator."
    limits.check(8.0 * x.shape[0] * x.shape[1], limits.BYTES_IN_MEMORY, "The rows' size in bytes", remedy)
    return as_array(x, "X")


@dataclass(frozen=True)
class BoostingTrainer(Trainer):
    categorical: tuple[bool, ...] | None
    seed: int

    def train(self, x: Array, targets: Targets) -> Predictor:
        from sklearn import ensemble, multioutput

        from gengap.learners.estimator import EstimatorTrainer

        x = _dense(x)
        used = np.isfinite(x).any(0)  # a column with no value at all cannot be binned
        marks = None if self.categorical is None else np.array(self.categorical)[used]
        shared = {"categorical_features": marks, "random_state": self.seed % 2**31}
        if targets.classes:
            counts = np.bincount(targets.values)
            stopping = "auto" if counts[counts > 0].min() >= EARLY_STOPPING_ROWS else False
            estimator = ensemble.HistGradientBoostingClassifier(early_stopping=stopping, **shared)
        else:
            estimator = ensemble.HistGradientBoostingRegressor(**shared)
            estimator = estimator if targets.outputs == 1 else multioutput.MultiOutputRegressor(estimator)

        def inputs(rows: Array) -> Array:
            return np.where(np.isfinite(rows), rows, np.nan)[:, used]

        with _threads_for(x):
            predict = EstimatorTrainer(estimator, Need.NOTHING).train(inputs(x), targets)

        def predict_rows(rows: Array) -> Prediction:
            rows = _dense(rows)
            with _threads_for(rows):
                return predict(inputs(rows))

        return predict_rows


class BoostingLearner(Learner):
    name = "boosting"
    title = "gradient boosting"

    @property
    def demands(self) -> Demands:
        return Demands(self.name, Form.CODES)

    def fit(self, problem: Problem, settings: Settings) -> RefittedFit:
        return RefittedFit(self, BoostingTrainer(problem.data.categorical, settings.seed), problem, settings)
