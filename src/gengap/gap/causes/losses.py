"""Losses that can be added and subtracted, and still know their standard errors.

Two losses that are measured on the same rows err together. So each keeps every row's influence on it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import special

from gengap.arrays import Array
from gengap.gap.causes.cause import Cause
from gengap.metrics.metric import Metric
from gengap.metrics.scores import Scores

CLEAR_ERRORS = 2.5  # standard errors; several steps are tested, and each should seldom alarm
MATERIAL = 0.05  # of the loss on unseen rows; a smaller step is no answer to "why?", however sure


@dataclass(frozen=True, eq=False)
class Source:
    """Rows that losses are measured on. `units` numbers the independent ones from 0."""

    units: Array
    inflation: float = 1.0  # of standard errors, where fits share their training rows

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

    @classmethod
    def with_error(cls, value: float, error: float) -> "Loss":
        """One whose error is its own."""
        return cls(value, {object(): np.array([error])})

    @property
    def error(self) -> float:
        return float(np.sqrt(sum(_variance(parts) for parts in self.influences.values())))

    def cause(self, level: float, scale: float, errors: float = CLEAR_ERRORS, **facts: Any) -> Cause:
        """`scale` is the loss against which a step counts as large."""
        reach = self.error * float(special.ndtri((1 + level) / 2))
        clear = abs(self.value) > max(errors * self.error, MATERIAL * abs(scale))
        return Cause(self.value, self.value - reach, self.value + reach, clear, **facts)


def _variance(parts: Array) -> float:
    """Widened for few units, about as Student's distribution is at the usual levels."""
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
        return np.arange(len(self.scores)) if self.scores.rows is None else self.scores.rows

    def select(self, index: Array) -> "Scored":
        return replace(self, scores=replace(self.scores, rows=self.rows).select(index))

    def terms(self, weights: Array | None = None) -> Array:
        scores = self.scores
        if weights is not None:
            scores = replace(scores, weights=weights * scores.relative_weights())
        return self.metric.terms(scores)

    def of_terms(self, terms: Array) -> Loss:
        influences = self.source.totals(self.rows, (terms - terms.mean()) / len(terms))
        return Loss(self.metric.mean(terms), {self.source: influences})

    def loss(self, weights: Array | None = None) -> Loss:
        """NaN where the metric is undefined on these rows."""
        return self.of_terms(self.terms(weights)) if len(self) else Loss(np.nan)
