"""Predictions, and how they did row by row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from gengap.arrays import Array, numbered, squared_norms

LEAST_SCORE = 1e-3  # where least-squares scores must stand for probabilities


class Need(Enum):
    """What a metric needs of a prediction, beyond its squared error and its chosen class."""

    NOTHING = auto()
    RESIDUALS = auto()
    RANKS = auto()
    PROBABILITIES = auto()  # that of the true class
    ALL_PROBABILITIES = auto()  # that of every class, which can take far more memory
    ANY_THRESHOLD = auto()  # ranks, and probabilities as far as there are any, to try other thresholds
    RESPONSES = auto()  # the margins, as `ranks`, and the probabilities, as far as the model gives each

    @property
    def is_ranked(self) -> bool:
        return self in (Need.RANKS, Need.ANY_THRESHOLD, Need.RESPONSES)

    @property
    def keeps_probabilities(self) -> bool:
        return self in (Need.ALL_PROBABILITIES, Need.ANY_THRESHOLD, Need.RESPONSES)

    @property
    def is_probabilistic(self) -> bool:
        return self in (Need.PROBABILITIES, Need.ALL_PROBABILITIES)


@dataclass(frozen=True)
class Prediction:
    """For classes, column c is class c. Further columns are classes that only the model knows."""

    values: Array  # (rows, Q): numbers, or probabilities, or scores that aim at one-hot targets
    labels: Array | None = None  # the chosen classes, if not those of the largest values
    logs: Array | None = None  # log probabilities, if it has probabilities
    ranks: Array | None = None  # what orders the rows for each class, if not the values
    margins: Array | None = None  # an estimator's `decision_function`, with a column for each class

    @classmethod
    def of_probabilities(cls, values: Array, labels: Array | None = None) -> "Prediction":
        """From probabilities. Their logs are clipped as in scikit-learn, so that no loss is infinite."""
        least = np.finfo(values.dtype).eps
        logs = np.log(values.astype(np.float64).clip(least, 1 - least))
        return cls(values.astype(np.float64), labels, logs)


@dataclass(frozen=True)
class Scores:
    """Predictions beside the truth, with their losses. Every field has one entry for each row."""

    truth: Array  # the class (rows,), or the numbers (rows, Q)
    losses: Array  # squared errors, summed over outputs
    labels: Array | None = None  # the chosen class
    entropy: Array | None = None  # cross-entropy
    residuals: Array | None = None
    ranks: Array | None = None
    rows: Array | None = None  # where the rows stand in their problem, if they are not all of it
    folds: Array | None = None  # which fit made each prediction, if several did
    clusters: Array | None = None  # the independent units, if rows are not
    weights: Array | None = None  # sample weights, of which only the ratios matter
    probabilities: Array | None = None  # (rows, classes)
    own_values: Array | None = None  # the probability or score that was predicted for the row's own class

    def __len__(self) -> int:
        return len(self.losses)

    @property
    def correct(self) -> Array | None:
        return None if self.labels is None else self.labels == self.truth

    def places(self) -> Array:
        """Each row's index in the samples that were scored."""
        return np.arange(len(self)) if self.rows is None else self.rows

    def relative_weights(self) -> Array:
        """The sample weights, scaled to a mean of 1; NaN if they are all 0."""
        if self.weights is None:
            return np.ones(len(self))
        return self.weights / (self.weights.mean() or np.nan)

    def units(self) -> Array:
        """Each row's independent unit, numbered from 0."""
        if self.clusters is None:
            return np.arange(len(self))
        return numbered(self.clusters)

    @classmethod
    def of(cls, prediction: Prediction, truth: Array, need: Need) -> "Scores":
        values = prediction.values
        if truth.ndim > 1:
            return cls.of_residuals(truth - values, truth, need)
        hot = np.arange(len(truth)), truth
        misses = values.astype(np.float64)
        misses[hot] -= 1
        logs = prediction.logs
        probabilities = values
        keeps_all = need.keeps_probabilities
        if logs is None and (need.is_probabilistic or keeps_all):
            clipped = values.clip(LEAST_SCORE, 1)
            probabilities = clipped / clipped.sum(1, keepdims=True)
            logs = np.log(probabilities) if need.is_probabilistic else None
        ranks: Array | None = values if prediction.ranks is None else prediction.ranks
        if need is Need.RESPONSES:
            is_least_squares = logs is None and prediction.margins is None
            ranks = 2 * values - 1 if is_least_squares else prediction.margins  # as a RidgeClassifier's
            keeps_all = logs is not None or is_least_squares
        return cls(
            truth=truth,
            losses=squared_norms(misses),
            labels=values.argmax(1) if prediction.labels is None else prediction.labels,
            entropy=None if logs is None else -logs[hot],
            ranks=ranks if need.is_ranked else None,
            probabilities=probabilities if keeps_all else None,
            own_values=values[hot].astype(np.float64),
        )

    @classmethod
    def of_residuals(cls, residuals: Array, truth: Array, need: Need) -> "Scores":
        """From residuals, which keep the digits of a small error when the targets have a large offset."""
        losses = squared_norms(residuals)
        if truth.ndim > 1:
            return cls(truth, losses, residuals=residuals if need is Need.RESIDUALS else None)
        values = -residuals
        values[np.arange(len(truth)), truth] += 1
        if need is Need.NOTHING:
            return cls(truth, losses, values.argmax(1), own_values=values[np.arange(len(truth)), truth])
        return replace(cls.of(Prediction(values), truth, need), losses=losses)

    @classmethod
    def join(cls, parts: Sequence["Scores"]) -> "Scores":
        columns = [vars(part) for part in parts]
        present = [name for name in columns[0] if all(column[name] is not None for column in columns)]
        return cls(**{name: np.concatenate([column[name] for column in columns]) for name in present})

    def select(self, index: Array | slice) -> "Scores":
        return Scores(**{name: values[index] for name, values in vars(self).items() if values is not None})


@dataclass(frozen=True)
class Threshold:
    """The class `positive` is chosen where its probability is at least `value`, as scikit-learn does."""

    positive: int
    value: float

    def choose(self, probabilities: Array) -> Array:
        others = np.where(np.arange(probabilities.shape[1]) == self.positive, -np.inf, probabilities)
        return np.where(probabilities[:, self.positive] >= self.value, self.positive, others.argmax(1))
