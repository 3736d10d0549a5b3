"""The table of metrics. Each equals scikit-learn's, and is handled as a loss, of which less is better."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.metrics import terms
from gengap.metrics.intervals import Interval, mean_interval, rate_interval, share_interval
from gengap.metrics.scores import Need, Scores


class Family(Enum):
    """Metrics of one family have alike intervals and learning curves."""

    SQUARES = auto()  # a multiple of the squared error
    RATE = auto()  # the share of rows that are wrong
    SHARE = auto()  # between 0 and 1, and resting on each class's own rows
    MEAN = auto()  # of any other loss


def _shares(truth: Array, positive: int | None) -> Array:
    """Of the classes that count."""
    shares = np.bincount(truth, minlength=(positive or 0) + 1) / len(truth)
    return shares[shares > 0] if positive is None else shares[[positive]]


def _constant_error(truth: Array, positive: int | None) -> float:
    if truth.ndim > 1:
        return float(truth.var(0).sum())
    return float(1 - (_shares(truth, None) ** 2).sum())


def _constant_squared(truth: Array, positive: int | None) -> float:
    return _constant_error(truth, positive) / (truth.shape[1] if truth.ndim > 1 else 1)


def _constant_absolute(truth: Array, positive: int | None) -> float:
    return float(np.abs(truth - np.median(truth, axis=0)).mean())


def _constant_log_loss(truth: Array, positive: int | None) -> float:
    return float(special.entr(_shares(truth, None)).sum())


def _constant_rate(truth: Array, positive: int | None) -> float:
    return float(1 - _shares(truth, None).max())


def _constant_balanced(truth: Array, positive: int | None) -> float:
    return 1 - 1 / len(_shares(truth, None))


def _constant_f1(truth: Array, positive: int | None) -> float:
    """Always answering the positive class, or the commonest."""
    shares = _shares(truth, positive)
    return float(1 - 2 * shares.max() / (1 + shares.max()) / len(shares))


def _constant_precision(truth: Array, positive: int | None) -> float:
    return float(1 - _shares(truth, positive).mean())


@dataclass(frozen=True)
class Metric:
    name: str
    title: str  # within a sentence
    row_terms: Callable[[Scores, int | None], Array]
    constant_loss: Callable[[Array, int | None], float]
    family: Family
    need: Need = Need.NOTHING
    rises: bool = False  # whether the score is 1 less the loss
    for_classes: bool = True
    for_numbers: bool = False
    one_sided: bool = False  # whether it is about a positive class
    percent: bool = False  # whether people give it in per cent
    positive: int | None = None

    @property
    def bounded(self) -> bool:
        return self.family in (Family.RATE, Family.SHARE)

    def terms(self, scores: Scores) -> Array:
        """One a row, whose mean is the loss."""
        return self.row_terms(scores, self.positive)

    def mean(self, row_terms: Array) -> float:
        """The loss, kept within its range against rounding."""
        return float(np.clip(row_terms.mean(), 0, 1 if self.bounded else np.inf))

    def baseline(self, truth: Array) -> float:
        """The loss of the best constant predictor for these rows."""
        return self.constant_loss(truth, self.positive)

    def score(self, loss: Any) -> Any:
        """From a loss to the score, and also back."""
        return 1 - loss if self.rises else loss

    def scores(self, low: Any, high: Any) -> tuple[Any, Any]:
        """The ends of a range of losses, as those of scores."""
        return (1 - high, 1 - low) if self.rises else (low, high)

    def interval(self, scores: Scores, level: float) -> Interval:
        """Of the loss."""
        row_terms = self.terms(scores)
        if self.family is Family.RATE:
            return rate_interval(row_terms, level, scores.clusters)
        if self.family is Family.SHARE:
            return share_interval(row_terms, level, scores.clusters, self._witnesses(scores))
        around = mean_interval(row_terms, level, scores.clusters)
        return Interval(max(around.low, 0.0), around.high)

    def _witnesses(self, scores: Scores) -> float:
        """How many rows or groups a mean over classes rests on: with two, about the rarer one's."""
        units = np.arange(len(scores)) if scores.clusters is None else scores.clusters
        sides = scores.truth if self.positive is None else (scores.truth == self.positive).astype(int)
        _, counts = np.unique(
            np.unique(sides * (units.max() + 1) + units) // (units.max() + 1), return_counts=True
        )
        return float(len(counts) ** 2 / 4 / (1 / counts).sum())


_NUMBERS: dict[str, Any] = {"for_classes": False, "for_numbers": True}
_ONE_SIDED: dict[str, Any] = {"rises": True, "one_sided": True}
_TABLE = (
    Metric("accuracy", "accuracy", terms.mistakes, _constant_rate, Family.RATE, rises=True, percent=True),
    Metric("error_rate", "error rate", terms.mistakes, _constant_rate, Family.RATE, percent=True),
    Metric(
        "balanced_accuracy",
        "balanced accuracy",
        terms.balanced_mistakes,
        _constant_balanced,
        Family.SHARE,
        rises=True,
        percent=True,
    ),
    Metric("f1", "F1", terms.f1, _constant_f1, Family.SHARE, **_ONE_SIDED),
    Metric("roc_auc", "ROC AUC", terms.roc_auc, lambda *_: 0.5, Family.SHARE, Need.RANKS, **_ONE_SIDED),
    Metric(
        "average_precision",
        "average precision",
        terms.average_precision,
        _constant_precision,
        Family.SHARE,
        Need.RANKS,
        **_ONE_SIDED,
    ),
    Metric("log_loss", "log loss", terms.log_loss, _constant_log_loss, Family.MEAN, Need.PROBABILITIES),
    Metric(
        "squared_error",
        "squared error",
        terms.squared_error,
        _constant_squared,
        Family.SQUARES,
        for_numbers=True,
    ),
    Metric(
        "absolute_error",
        "absolute error",
        terms.absolute_error,
        _constant_absolute,
        Family.MEAN,
        Need.RESIDUALS,
        **_NUMBERS,
    ),
    Metric("r2", "R²", terms.unexplained, lambda *_: 1.0, Family.SQUARES, Need.RESIDUALS, True, **_NUMBERS),
)
METRICS = {metric.name: metric for metric in _TABLE}
ACCURACY = METRICS["accuracy"]
LOG_LOSS = METRICS["log_loss"]
SQUARED_ERROR = METRICS["squared_error"]
# The papers' error, which is summed over outputs.
ERROR = Metric(
    "squared_error", "squared error", terms.error, _constant_error, Family.SQUARES, for_numbers=True
)
