"""The figures of a network's gap, once an epoch, for any logger."""

import warnings
from dataclasses import replace
from typing import Any, Unpack

from gengap.errors import InputError
from gengap.gap.assessment import assess
from gengap.gap.network import OwnHead
from gengap.gap.random_state import unchanged_random_state
from gengap.intake import Options, Request, take_in
from gengap.intake.arguments import as_ridge
from gengap.learners.base import Settings
from gengap.learners.ridge import RidgeLearner
from gengap.samples.task import Task


def _resamples(loader: Any) -> bool:
    sampler = getattr(loader, "sampler", None)
    return bool(getattr(loader, "drop_last", False) or getattr(sampler, "replacement", False))


class Monitor:
    """Measure a network's gap as it trains. The model and the random state are left as they were.

    Call the monitor with any model that `analyze` takes, or with a function from a batch to its features or
    to (features, outputs). It returns a dict of floats, whose keys docs/monitor.md lists.

    Args:
        train, test: whole data sets that can be read again and again, such as pairs (X, y) or loaders. Give
            all the training rows, since their number is the P of 2N/P.
        prefix: put before every key.
        task, ridge, **options: as in `analyze`.

    Example:
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True)
        >>> monitor = Monitor((X[:300], y[:300]), (X[300:], y[300:]))
        >>> monitor(lambda batch: batch.clip(0))["gengap/feature_overfit"]
        0.0
    """

    def __init__(
        self,
        train: Any,
        test: Any,
        *,
        prefix: str = "gengap/",
        task: Task = "auto",
        ridge: float | str = "auto",
        **options: Unpack[Options],
    ):
        if _resamples(train):
            warnings.warn(
                "The monitor's training loader drops or resamples rows, so its P and its training figures "
                "are not the data set's. Give it a plain loader of its own.",
                stacklevel=2,
            )
        self._request = Request(train=train, test=test, task=task, options={})
        self._options = options
        self._prefix = prefix
        self._ridge = ridge

    def __call__(self, model: Any) -> dict[str, float]:
        learner = RidgeLearner(as_ridge(self._ridge))
        request = replace(self._request, model=model, options=self._options)
        with unchanged_random_state([request.train, request.test]):
            rows = take_in(request)
            rows.note_split()
        rows.train.check_can_hold_out()
        fit = learner.exact(rows.train, Settings(metric=rows.metric))
        found = assess(rows, fit)
        split = found.network
        if split is None:
            raise InputError("A monitor needs a model, and a test set of at least 4 distinct rows.")
        values = {
            "ridge": fit.ridge,
            "refitted_train_error": found.measured.train_error,
            "refitted_test_error": found.measured.test_error,
            "refitted_gap": split.refitted_gap,
            "last_layer_gap": split.last_layer_gap,
            "feature_gap": split.feature_gap,
            "feature_overfit": split.feature_overfit,
            "relative_gap": split.relative_gap,
            "bound": split.bound,
            "bound_exceeded": split.verdict == "exceeded",
            "refitted_accuracy": found.measured.accuracy,
        }
        if split.own:
            values |= _own_figures(split.own)
        return {self._prefix + name: float(value) for name, value in values.items() if value is not None}


def _own_figures(own: OwnHead) -> dict[str, float | None]:
    entropy = own.cross_entropy
    return {
        "train_error": own.measured.train_error,
        "test_error": own.measured.test_error,
        "gap": own.measured.gap,
        "train_accuracy": own.measured.train_accuracy,
        "accuracy": own.measured.accuracy,
        "head_excess_train_error": own.excess_train_error,
        "head_distance": own.distance,
        "train_cross_entropy": entropy.train if entropy else None,
        "test_cross_entropy": entropy.test if entropy else None,
    }
