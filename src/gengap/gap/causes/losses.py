"""Losses that can be added and subtracted, and still know their standard errors.

Two losses that are measured on the same rows err together. So each keeps every row's influence on it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gengap.arrays import Array, numbered
from gengap.metrics.intervals import critical_value
from gengap.metrics.metric import Metric
from gengap.metrics.paired import is_clear
from gengap.metrics.scores import Scores
from gengap.samples.samples import Samples
from gengap.samples.splits import Estimate
from gengap.seeds import generator

STEPS_TESTED = 4  # in a usual diagnosis; they share the chance of a false alarm
FEWEST_ROWS = 20  # with fewer, a part of a set has no loss worth comparing


@dataclass(frozen=True, eq=False)
class Source:
    """Rows that losses are measured on. `units` numbers the independent ones from 0."""

    units: Array
    inflation: float = 1.0  # of standard errors, where fits share their training rows

    @classmethod
    def of(cls, samples: Samples, inflation: float = 1.0) -> "Source":
        return cls(np.arange(len(samples)) if samples.clusters is None else samples.clusters, inflation)

    def totals(self, rows: Array, influences: Array) -> Array:
        return self.inflation * np.bincount(self.units[rows], influences, self.units.max() + 1)


@dataclass(frozen=True)
class Loss:
    value: float
    influences: Mapping[Any, Array] = field(default_factory=dict)  # of each unit, by its source

    def __add__(self, other: "Loss") -> "Loss":
        mine, theirs = self.influences, other.influences
        both = {source: mine.get(source, 0) + theirs.get(source, 0) for source in {**mine, **theirs}}
        return Loss(self.value + other.value, {source: np.asarray(parts) for source, parts in both.items()})

    def __neg__(self) -> "Loss":
        return Loss(-self.value, {source: -parts for source, parts in self.influences.items()})

    def __sub__(self, other: "Loss") -> "Loss":
        return self + -other

    def __abs__(self) -> "Loss":
        return self if self.value >= 0 else -self

    @classmethod
    def with_error(cls, value: float, error: float) -> "Loss":
        """A loss whose error is independent of every other."""
        return cls(value, {object(): np.array([error])})

    def widened(self, value: float, error: float) -> "Loss":
        """The same loss, moved to `value`, with a standard error of at least `error`."""
        return self + Loss.with_error(value - self.value, np.sqrt(max(error**2 - self.error**2, 0)))

    @property
    def error(self) -> float:
        return float(np.sqrt(sum(_variance(parts) for parts in self.influences.values())))

    def is_clear(self, scale: float, tests: int = STEPS_TESTED) -> bool:
        """Whether it is clearly above 0, and not negligible beside the loss `scale`."""
        return is_clear(self.value, self.error, scale, tests)

    def estimate(self, level: float) -> Estimate:
        reach = self.error * critical_value(level)
        return Estimate(self.value, self.value - reach, self.value + reach)


def _variance(parts: Array) -> float:
    """The sum of squared influences, inflated for few units about as Student's distribution is."""
    count = len(parts)
    return float(parts @ parts) * (1 if count == 1 else (count + 1) / (count - 1) * count / (count - 1))


@dataclass(frozen=True)
class Scored:
    """Predictions, and the places of their rows in a source."""

    metric: Metric
    scores: Scores
    source: Source

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def rows(self) -> Array:
        return self.scores.places()

    @property
    def units(self) -> Array:
        return self.source.units[self.rows]

    def select(self, index: Array) -> "Scored":
        return replace(self, scores=replace(self.scores, rows=self.rows).select(index))

    def weighted(self, weights: Array) -> "Scored":
        """Multiply each row's weight by a factor. Rows whose factor is 0 are left out."""
        kept = self.select(weights > 0)
        factors = weights[weights > 0]
        if (factors == 1).all():
            return kept
        return replace(kept, scores=replace(kept.scores, weights=factors * kept.scores.relative_weights()))

    def mean_of(self, terms: Array) -> Loss:
        """The plain mean of one number a row."""
        influences = self.source.totals(self.rows, (terms - terms.mean()) / len(terms))
        return Loss(float(terms.mean()), {self.source: influences})

    def squared_error(self) -> Loss:
        """The mean squared error, which detects a change with less noise than the error rate does."""
        return self.mean_of(self.scores.losses)

    def loss(self, balanced: Array | None = None) -> Loss:
        """The loss in the metric, or NaN where that is undefined on these rows.

        `balanced` is a number of each row whose mean the weights have fixed, so that it adds no noise.
        """
        if not len(self):
            return Loss(np.nan)
        terms = self.metric.terms(self.scores)
        value = self.metric.mean(terms)
        if balanced is not None:
            weights = self.scores.relative_weights()
            centred = balanced - np.average(balanced, weights=weights)
            slope = (terms - terms.mean()) @ centred / (weights @ centred**2 or np.inf)
            terms = terms - slope * weights * centred
        return replace(self.mean_of(terms), value=value)


def halves(units: Array) -> tuple[Array, Array]:
    """Split the row indices into two random halves, keeping each unit whole."""
    units = numbered(units)
    first = generator().permutation(units.max() + 1)[units] % 2 == 0
    return np.flatnonzero(first), np.flatnonzero(~first)
