"""What every learner provides, and what some of them offer besides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from gengap.arrays import Array
from gengap.curves.curve import Curve
from gengap.curves.observed import MANY_RUNS
from gengap.errors import Caution, InputError, option
from gengap.intake.arguments import check_level, check_seed
from gengap.intake.request import Demands
from gengap.learners.accounts import LearningCurve, MeasuredCurve, Spectrum, Theory
from gengap.learners.measured import Measured
from gengap.learners.points import Point
from gengap.metrics.scores import Scores
from gengap.metrics.table import ERROR, Metric
from gengap.notes import Notes
from gengap.runner.clock import Clock
from gengap.runner.pool import Pool
from gengap.samples.dataset import Dataset
from gengap.samples.problem import Problem

Answer = TypeVar("Answer")
FOLD_INFLATION = 1.15  # from simulation, with benchmarks/interval_coverage.py


def class_sharing(problem: Problem) -> float:
    """Extra noise in held-out figures where classes are small: their rows are right or wrong together."""
    classes = problem.targets.outputs if problem.targets.classes else 0
    return min(3 * max(classes - 2, 0) / problem.units, 0.35)


@dataclass(frozen=True)
class Settings:
    level: float = 0.9
    seed: int = 0
    metric: Metric = ERROR  # besides the squared error and, for classes, accuracy
    pool: Pool | None = None
    clock: Clock = field(default_factory=Clock)
    out: Path | None = None  # where finished refits are kept
    unlabelled: Dataset | None = None
    notes: Notes = field(default_factory=Notes)

    def __post_init__(self) -> None:
        check_level(self.level)
        check_seed(self.seed)


def beside_rows(work: Callable[[Problem, Settings], Answer], problem: Problem, settings: Settings) -> Answer:
    """Work that needs its rows together. A cluster's worker does it, if that can read them itself."""
    pool = settings.pool
    if pool is None or not pool.remote or not problem.data.inputs.on_disk:
        return work(problem, settings)
    alone = replace(settings, pool=None, out=None, unlabelled=None, notes=Notes())
    return pool.call(partial(work, problem.portable(), alone))


@dataclass(frozen=True)
class Checkpoint:
    """An eighth of a problem's rows, and what was measured with more of them."""

    pilot: Problem
    errors: list[Point]
    scores: list[Point]  # the same, in the chosen metric


@dataclass(frozen=True)
class LinearLayer:
    centre: Array  # (N,)
    weights: Array  # (N, Q)
    offset: Array  # (Q,)

    def __call__(self, x: Array) -> Array:
        return (x - self.centre) @ self.weights + self.offset


class Fit(ABC):
    """A learner, trained on a problem. Each piece of work is done when it is first asked for."""

    learner: "Learner"
    problem: Problem
    settings: Settings
    ridge: float | None = None  # the penalty, if it has one
    ridge_method: str | None = None
    runs: int = MANY_RUNS  # behind each of its `points`

    @property
    @abstractmethod
    def rotation(self) -> str:
        """How its own rows are held out."""

    @property
    @abstractmethod
    def trained(self) -> Scores:
        """On the rows that it was trained on."""

    @property
    @abstractmethod
    def held_out(self) -> Scores:
        """On the same rows, or as many as time allowed, each by a fit that did not see it."""

    @abstractmethod
    def score(self, other: Problem) -> Scores:
        """On rows that it has not seen."""

    @abstractmethod
    def distinct(self) -> "Fit":
        """The same, on one row of each set of copies."""

    @abstractmethod
    def points(self, metric: Metric) -> list[Point]:
        """The measured learning curve, up to the fits of `held_out`."""

    @abstractmethod
    def checkpoint(self) -> Checkpoint:
        """What a backtest needs."""

    @property
    def inflation(self) -> float:
        """How much noisier `held_out` is than as many test rows, since its fits share training rows."""
        # A fold that keeps the class shares spares the rest of a small class, which flatters its rows.
        flattery = min(self.problem.targets.outputs / 80, 1.5)
        return FOLD_INFLATION + class_sharing(self.problem) * (1 + flattery) + self.crowding / 2

    @property
    def crowding(self) -> float:
        """The features' effective number over that of the rows, where it is known. It adds to every doubt."""
        return 0.0

    def gain(self, metric: Metric) -> float:
        """The loss of the fit to all the rows may be this share of that of the smaller fits of `held_out`."""
        return 1.0

    @property
    def trained_alike(self) -> Scores:
        """The training scores to set against `held_out`."""
        return self.trained

    @property
    def cut_short(self) -> bool:
        """Whether time ran out before any fit to nearly all the rows could be held out."""
        return False

    @abstractmethod
    def last_point(self, metric: Metric) -> Point:
        """The last of `points`, with an interval for the fit to all the rows."""

    def retuned(self) -> "Fit":
        """The fit that a forecast is about."""
        return self

    def own_curve(self, metric: Metric) -> Curve | None:
        """The loss at any size, where a theory of this learner gives it."""
        return None

    def learning_curve(self) -> LearningCurve:
        return LearningCurve(MeasuredCurve.of(self.points(ERROR), None), None, None)

    def cautions(self) -> Iterator[Caution]:
        """About the features as this learner sees them."""
        return iter(())

    def explain(self, measured: Measured, fitted_features: bool) -> Theory | None:
        """The theory's gaps, set against the measured one."""
        return None

    def spectrum(self) -> Spectrum | None:
        return None

    def layer(self) -> LinearLayer | None:
        """The fit, where it is an affine function, which can be certified."""
        return None


class Learner(ABC):
    """A way to train."""

    name: str  # as results give it
    title: str  # within a sentence
    ranks_by: Metric | None = None  # in a comparison that names no metric, if not the usual one
    is_fallback = False  # whether it stands in for a choice that the user has not made
    fitted = False  # whether it came as a trained model, which stands for its fit to all the rows
    has_frozen_step = False  # whether part of it was fitted beforehand, and stays so

    def recipe(self) -> object:
        """The user's object that each training starts from, if there is one."""
        return None

    @property
    def demands(self) -> Demands:
        return Demands(self.name)

    def with_ridge(self, ridge: float) -> Self:
        raise InputError(f"{option('ridge')} is the penalty of ridge and logistic, and {self.name} has none.")

    @abstractmethod
    def fit(self, problem: Problem, settings: Settings) -> Fit: ...
