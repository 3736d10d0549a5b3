"""What a metric is. Each is handled as a loss, of which less is better."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import numpy as np

from gengap.arrays import Array, numbered
from gengap.errors import InputError, option
from gengap.metrics import intervals
from gengap.metrics.intervals import Interval
from gengap.metrics.resampling import Resampled, bootstrap, percentile_interval
from gengap.metrics.scores import Need, Scores, Threshold


class Family(Enum):
    """Metrics of one family have alike intervals and learning curves."""

    SQUARES = auto()  # a multiple of the squared error
    RATE = auto()  # the share of rows that are wrong
    SHARE = auto()  # between 0 and 1, and resting on each class's own rows
    MEAN = auto()  # of any other loss


class Name(str):
    """A metric's name in a result. No table holds a user's own metric, so it carries how that is written."""

    written: "Metric"


def _never_scored(*_: Any) -> Any:
    raise AssertionError("A result keeps only how its metric is written.")


@dataclass(frozen=True)
class Metric:
    name: str
    title: str  # within a sentence
    row_terms: Callable[[Scores, int | None], Array]
    constant_loss: Callable[[Array, int | None, Array | None], float]
    family: Family
    need: Need = Need.NOTHING
    rises: bool = False  # whether a higher score is better
    for_classes: bool = True
    for_numbers: bool = False
    one_sided: bool = False  # whether it is about a positive class
    percent: bool = False  # whether people give it in per cent
    best: float = 1.0  # the score of perfect predictions, for one that rises
    least_loss: float = 0.0  # −∞ where the best score differs from one set of rows to another
    baseline_title: str = "the best constant answer"
    positive: int | None = None
    threshold: Threshold | None = None
    # What users' own metrics must learn from the truth and the labels, before they can score anything.
    bind: Callable[["Metric", Array, Array | None], "Metric"] | None = None

    def for_targets(
        self,
        truth: Array,
        labels: Array | None = None,
        positive: int | None = None,
        threshold: float | None = None,
    ) -> "Metric":
        """A copy of the metric that is bound to one data set's classes and threshold.

        Args:
            truth: each row's class (rows,), or its numbers (rows, outputs).
            labels: each class as the user has it.
            positive: the class that a one-sided metric and the threshold are about.
            threshold: the least probability at which that class is chosen.
        """
        has_classes = truth.ndim == 1
        if not (self.for_classes if has_classes else self.for_numbers):
            task = "classification" if has_classes else "regression"
            raise InputError(f"The metric {self.name} is not for {task}.")
        metric = replace(self, positive=positive if self.one_sided else None)
        if self.bind:
            if has_classes and labels is None:
                labels = np.arange(truth.max() + 1)
            metric = self.bind(metric, truth, labels if has_classes else None)
        if threshold is None:
            return metric._named()
        if not has_classes or not metric.reads_decisions:
            raise InputError(
                f"{self.name} does not depend on a decision, so it takes no {option('threshold')}."
            )
        rule = checked_threshold(positive, threshold)
        return replace(metric, threshold=rule, need=Need.ALL_PROBABILITIES)._named()

    def _named(self) -> "Metric":
        name = Name(self.name)
        name.written = replace(self, row_terms=_never_scored, constant_loss=_never_scored, bind=None)
        return replace(self, name=name)

    def deciding_as(self, other: "Metric") -> "Metric":
        """This metric with the other's decision threshold, if that has one."""
        return self if other.threshold is None else replace(self, threshold=other.threshold)._named()

    @property
    def bounded(self) -> bool:
        return self.family in (Family.RATE, Family.SHARE)

    @property
    def reads_decisions(self) -> bool:
        """Whether it scores the chosen classes, and not the ranks or the probabilities."""
        by_labels = self.need is Need.NOTHING or self.threshold is not None
        return by_labels and self.family is not Family.SQUARES

    @property
    def is_resampled(self) -> bool:
        return isinstance(self.row_terms, Resampled)

    def decided(self, scores: Scores) -> Scores:
        """The scores with their predicted classes chosen by the threshold."""
        if self.threshold is None or scores.probabilities is None:
            return scores
        return replace(scores, labels=self.threshold.choose(scores.probabilities), probabilities=None)

    def terms(self, scores: Scores) -> Array:
        """One term for each row, whose plain mean is the loss; NaN if the metric is undefined on them."""
        if scores.weights is not None and not scores.weights.any():
            return np.full(len(scores), np.nan)
        return self.row_terms(self.decided(scores), self.positive)

    def mean(self, row_terms: Array) -> float:
        """The loss, kept within its range against rounding."""
        return self.clipped(row_terms.mean())

    def loss(self, scores: Scores) -> float:
        """The mean of the terms, without the cost of resampling."""
        if isinstance(self.row_terms, Resampled):
            return self.clipped(self.row_terms.loss(self.decided(scores), self.positive))
        return self.mean(self.terms(scores))

    def clipped(self, loss: float) -> float:
        """The nearest value that this loss can take."""
        return float(np.clip(loss, self.least_loss, 1 if self.bounded else np.inf))

    def baseline(self, truth: Array, weights: Array | None = None) -> float:
        """The loss, for these rows, of what `baseline_title` names."""
        return self.constant_loss(truth, self.positive, weights)

    def score(self, loss: Any) -> Any:
        """Convert a loss to the score, or a score to the loss."""
        return self.best - loss if self.rises else loss

    def scores(self, low: Any, high: Any) -> tuple[Any, Any]:
        """Convert the ends of an interval of losses to those of an interval of scores."""
        return (self.best - high, self.best - low) if self.rises else (low, high)

    def interval(self, scores: Scores, level: float) -> Interval:
        """The confidence interval of the loss."""
        if self.is_resampled:
            loss = self.loss(scores)
            deviations = bootstrap(lambda rows: self.loss(scores.select(rows)), scores.units(), loss)
            around = percentile_interval(loss, deviations, level)
        else:
            row_terms = self.terms(scores)
            loss = self.mean(row_terms)
            if self.family is Family.RATE:
                return intervals.rate_interval(row_terms, level, scores.clusters, scores.weights)
            formula = intervals.share_interval if self.bounded else intervals.mean_interval
            around = formula(row_terms, level, scores.clusters)
        if self.bounded:
            return intervals.allowing_for_one(loss, around, level, self.effective_size(scores))
        return Interval(max(around.low, self.least_loss), around.high)

    def effective_size(self, scores: Scores) -> float:
        """How many rows or groups a mean over classes rests on: with two, about the rarer one's."""
        units = scores.units()
        sides = scores.truth if self.positive is None else (scores.truth == self.positive).astype(int)
        pairs = numbered(sides * (units.max() + 1) + units)
        sizes = np.bincount(pairs)
        weights = np.bincount(pairs, scores.relative_weights()) / sizes
        side_of_pair = np.bincount(pairs, sides).astype(int) // sizes
        totals = np.bincount(side_of_pair, weights)
        squares = np.bincount(side_of_pair, weights**2)
        counts = totals[totals > 0] ** 2 / squares[totals > 0]
        return float(len(counts) ** 2 / 4 / (1 / counts).sum())


def checked_threshold(positive: int | None, value: float) -> Threshold:
    if isinstance(value, bool) or not isinstance(value, int | float | np.number) or not 0 <= value <= 1:
        raise InputError(f"{option('threshold')} is a probability from 0 to 1, such as 0.2, not {value!r}.")
    if positive is None:
        raise InputError(
            f"With several classes, {option('threshold')} needs its class, {option('positive')}."
        )
    return Threshold(positive, float(value))
