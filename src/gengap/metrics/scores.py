"""Predictions, and how they did row by row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from gengap.arrays import Array, squared_norms

LEAST_SCORE = 1e-3  # where least-squares scores must stand for probabilities


class Need(Enum):
    """What a metric needs of a prediction, beyond its squared error and its chosen class."""

    NOTHING = auto()
    RESIDUALS = auto()
    RANKS = auto()
    PROBABILITIES = auto()


@dataclass(frozen=True)
class Prediction:
    """For classes, column c is class c. Further columns are classes that only the model knows."""

    values: Array  # (rows, Q): numbers, or probabilities, or scores that aim at one-hot targets
    labels: Array | None = None  # the chosen classes, if not those of the largest values
    logs: Array | None = None  # log probabilities, if it has probabilities
    ranks: Array | None = None  # what orders the rows for each class, if not the values

    @classmethod
    def of_probabilities(cls, values: Array, labels: Array | None = None) -> "Prediction":
        """Clipped as scikit-learn's log loss does, so that no row costs infinity."""
        least = np.finfo(values.dtype).eps
        logs = np.log(values.astype(np.float64).clip(least, 1 - least))
        return cls(values.astype(np.float64), labels, logs)


@dataclass(frozen=True)
class Scores:
    """Every field has one entry a row."""

    truth: Array  # the class (rows,), or the numbers (rows, Q)
    losses: Array  # squared errors, summed over outputs
    labels: Array | None = None  # the chosen class
    entropy: Array | None = None  # cross-entropy
    residuals: Array | None = None
    ranks: Array | None = None
    rows: Array | None = None  # where the rows stand in their problem, if they are not all of it
    folds: Array | None = None  # which fit made each prediction, if several did
    clusters: Array | None = None  # the independent units, if rows are not

    def __len__(self) -> int:
        return len(self.losses)

    @property
    def correct(self) -> Array | None:
        return None if self.labels is None else self.labels == self.truth

    @classmethod
    def of(cls, prediction: Prediction, truth: Array, need: Need) -> "Scores":
        values = prediction.values
        if truth.ndim > 1:
            return cls.of_residuals(truth - values, truth, need)
        hot = np.arange(len(truth)), truth
        misses = values.astype(np.float64)
        misses[hot] -= 1
        logs = prediction.logs
        if logs is None and need is Need.PROBABILITIES:
            clipped = values.clip(LEAST_SCORE, 1)
            logs = np.log(clipped / clipped.sum(1, keepdims=True))
        ranks = values if prediction.ranks is None else prediction.ranks
        return cls(
            truth=truth,
            losses=squared_norms(misses),
            labels=values.argmax(1) if prediction.labels is None else prediction.labels,
            entropy=None if logs is None else -logs[hot],
            ranks=ranks if need is Need.RANKS else None,
        )

    @classmethod
    def of_residuals(cls, residuals: Array, truth: Array, need: Need) -> "Scores":
        """From targets less predictions, which keeps the digits of a small error under a large offset."""
        losses = squared_norms(residuals)
        if truth.ndim > 1:
            return cls(truth, losses, residuals=residuals if need is Need.RESIDUALS else None)
        values = -residuals
        values[np.arange(len(truth)), truth] += 1
        if need is Need.NOTHING:
            return cls(truth, losses, values.argmax(1))
        return replace(cls.of(Prediction(values), truth, need), losses=losses)

    @classmethod
    def join(cls, parts: Sequence["Scores"]) -> "Scores":
        columns = [vars(part) for part in parts]
        present = [name for name in columns[0] if all(column[name] is not None for column in columns)]
        return cls(**{name: np.concatenate([column[name] for column in columns]) for name in present})

    def select(self, index: Array | slice) -> "Scores":
        return Scores(**{name: values[index] for name, values in vars(self).items() if values is not None})
