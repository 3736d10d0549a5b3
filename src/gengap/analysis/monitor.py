"""The figures of a network's gap, once an epoch, for any logger."""

from typing import Any, Unpack

from gengap.analysis.assessment import Assessment
from gengap.analysis.loading import Options
from gengap.data.targets import Task
from gengap.errors import InputError


class Monitor:
    """Call it with the model as it trains. It leaves the model as it was.

    Args:
        train, test: data in any form that `analyze` takes and that can be read again and again.
            Give all the training rows, since their number is the P of 2N/P.
        prefix: put before every key.
        task, ridge, options: as in `analyze`.

    The model is anything that `analyze` takes. For other frameworks, pass a function from a
    batch to its features, or to (features, outputs).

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
        self._data, self._prefix, self._task, self._ridge, self._options = (
            (train, test),
            prefix,
            task,
            ridge,
            options,
        )

    def __call__(self, model: Any) -> dict[str, float]:
        found = Assessment(*self._data, model, self._task, self._ridge, False, 0.9, 0, self._options)
        refitted, network = found.measured, found.network
        if network is None:
            raise InputError("A monitor needs a model, and a test set of at least 4 distinct rows.")
        values = {"ridge": found.ridge, "refitted_train_error": refitted.train_error}
        values |= {"refitted_test_error": refitted.test_error}
        values |= {name: getattr(network, name) for name in _SPLIT} | {
            "bound_exceeded": network.verdict == "exceeded"
        }
        extra = {"refitted_accuracy": refitted.accuracy}
        if own := network.own:
            extra |= {name: getattr(own.measured, name) for name in _OWN}
            extra |= {"head_excess_train_error": own.excess_train_error, "head_distance": own.distance}
            if own.cross_entropy:
                extra |= {
                    "train_cross_entropy": own.cross_entropy.train,
                    "test_cross_entropy": own.cross_entropy.test,
                }
        return {
            self._prefix + name: float(value)
            for name, value in {**values, **extra}.items()
            if value is not None
        }


_SPLIT = ("refitted_gap", "last_layer_gap", "feature_gap", "feature_overfit", "relative_gap", "bound")
_OWN = ("train_error", "test_error", "gap", "train_accuracy", "accuracy")
