"""What every learner provides, and what some of them offer besides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.data.dataset import Dataset
from gengap.errors import Caution
from gengap.intake.arguments import check_level, check_seed
from gengap.intake.problem import Problem
from gengap.learners.accounts import LearningCurve, Spectrum, Theory
from gengap.learners.measured import Measured
from gengap.runner.pool import Pool
from gengap.theory.curves import Curve
from gengap.theory.scores import Scores


@dataclass(frozen=True)
class Settings:
    level: float = 0.9
    seed: int = 0
    pool: Pool | None = None
    unlabelled: Dataset | None = None

    def __post_init__(self) -> None:
        check_level(self.level)
        check_seed(self.seed)


@dataclass(frozen=True)
class Checkpoint:
    """A part of a problem's rows, and the errors that were measured with more of them."""

    pilot: Problem
    sizes: Array
    errors: Array


class Fit(ABC):
    """A learner, trained on a problem. Each piece of work is done when it is first asked for."""

    learner: "Learner"
    problem: Problem
    settings: Settings
    rotation: str  # how its own rows are held out
    ridge: float
    ridge_method: str

    @property
    @abstractmethod
    def trained(self) -> Scores:
        """On the rows that it was trained on."""

    @property
    @abstractmethod
    def held_out(self) -> Scores:
        """On the same rows, each by a fit that did not see it."""

    @abstractmethod
    def score(self, other: Problem) -> Scores:
        """On rows that it has not seen."""

    @abstractmethod
    def distinct(self) -> "Fit":
        """The same, on one row of each set of copies."""

    @abstractmethod
    def retuned(self) -> "Fit":
        """The same, with any penalty chosen afresh, which is what a forecast is about."""

    @abstractmethod
    def learning_curve(self) -> LearningCurve:
        """Up to the rows at hand."""

    @abstractmethod
    def curves(self) -> tuple[Curve, Curve | None]:
        """The squared error at any size, and for classes the error rate."""

    @abstractmethod
    def checkpoint(self, rng: np.random.Generator) -> Checkpoint:
        """What a backtest needs."""

    @abstractmethod
    def cautions(self) -> Iterator[Caution]:
        """About the features, as this learner sees them."""

    @abstractmethod
    def explain(self, measured: Measured, fitted_features: bool) -> Theory:
        """The theory's gaps, set against the measured one."""

    @abstractmethod
    def spectrum(self) -> Spectrum:
        """Of the features."""


class Learner(ABC):
    """A way to train."""

    @abstractmethod
    def fit(self, problem: Problem, settings: Settings) -> Fit: ...
