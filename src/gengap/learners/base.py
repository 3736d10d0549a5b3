"""What every learner provides."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from gengap.curves.observed import MANY_RUNS
from gengap.errors import InputError, option
from gengap.intake.arguments import check_level, check_seed
from gengap.intake.request import Demands
from gengap.learners.plans import ENOUGH_ROWS
from gengap.learners.points import Point, defined_terms
from gengap.metrics.intervals import wider
from gengap.metrics.metric import Metric
from gengap.metrics.scores import Need, Prediction, Scores
from gengap.metrics.table import ERROR
from gengap.metrics.thresholds import TUNED
from gengap.runner.clock import Clock
from gengap.runner.pool import Pool
from gengap.samples.samples import Samples
from gengap.samples.splits import Estimate

if TYPE_CHECKING:
    from gengap.learners.auto import Trial

Answer = TypeVar("Answer")


def class_sharing(samples: Samples) -> float:
    """Extra noise in held-out figures where classes are small: their rows are right or wrong together."""
    classes = samples.targets.outputs if samples.targets.classes else 0
    return min(3 * max(classes - 2, 0) / samples.units, 0.35)


@dataclass(frozen=True)
class Settings:
    level: float = 0.9
    seed: int = 0
    metric: Metric = ERROR  # besides the squared error and, for classes, accuracy
    standardize: bool = False
    with_ranks: bool = False  # whether AUC is wanted beside the metric
    pool: Pool | None = None
    clock: Clock = field(default_factory=Clock)
    out: Path | None = None  # where finished refits are kept
    unlabelled: Samples | None = None
    with_curve: bool = True  # without it, only the folds are refitted
    held_rows: int = ENOUGH_ROWS  # no further fold is refitted once so many rows have been held out

    def __post_init__(self) -> None:
        check_level(self.level)
        check_seed(self.seed)

    @property
    def need(self) -> Need:
        metric = self.metric
        if metric.need is not Need.NOTHING:
            return metric.need
        if metric.name in TUNED and metric.positive is not None:
            return Need.ANY_THRESHOLD
        return Need.RANKS if self.with_ranks else Need.NOTHING


def beside_rows(work: Callable[[Samples, Settings], Answer], samples: Samples, settings: Settings) -> Answer:
    """Work that needs its rows together. A cluster's worker does it, if that can read them itself."""
    pool = settings.pool
    if pool is None or not pool.remote or not samples.inputs.on_disk:
        return work(samples, settings)
    alone = replace(settings, pool=None, out=None, unlabelled=None)
    return pool.call(partial(work, samples.portable(), alone))


@dataclass(frozen=True)
class Checkpoint:
    """An eighth of the rows, and what was measured with more of them."""

    pilot: Samples
    errors: list[Point]
    scores: list[Point]  # the same, in the chosen metric


@dataclass(frozen=True)
class Validation:
    """How a fit's own rows were held out."""

    method: str
    inflation: float  # how much noisier that is than as many test rows, since its fits share training rows
    crowding: float = 0.0  # the features' effective number over that of the rows, where it is known
    runs: int = MANY_RUNS  # behind each point of the curve
    cut_short: bool = False  # whether time ran out before any fit to nearly all the rows
    trained: Scores | None = None  # the training scores to set against it, if not the fit's own


class Fit(ABC):
    """A learner, trained on samples. Each piece of work is done when it is first asked for.

    What only some learners offer is in capabilities.py.
    """

    learner: "Learner"
    samples: Samples
    settings: Settings
    features: int  # how many columns it gets
    trial: "Trial | None" = None  # how its learner was chosen, if that was not given

    @property
    @abstractmethod
    def trained(self) -> Scores:
        """The scores on the training rows."""

    @property
    @abstractmethod
    def held_out(self) -> Scores:
        """The cross-validated scores: each row that the split holds out, by a fit that did not see it."""

    @property
    @abstractmethod
    def validation(self) -> Validation: ...

    @abstractmethod
    def score(self, other: Samples) -> Scores:
        """Score rows that it has not seen."""

    @abstractmethod
    def predict(self, samples: Samples) -> Prediction:
        """Predict values and classes. The rows need no labels."""

    @abstractmethod
    def distinct(self) -> "Fit":
        """The same learner, fitted to one row of each set of copies."""

    @abstractmethod
    def points(self, metric: Metric) -> list[Point]:
        """The measured learning curve, up to the fits of `held_out`."""

    @abstractmethod
    def checkpoint(self) -> Checkpoint:
        """What a backtest needs."""

    @abstractmethod
    def last_point(self, metric: Metric) -> Point:
        """The last of `points`, with the interval of `estimate`."""

    @property
    def no_refits(self) -> str | None:
        """Why no rows can be held out, if it is of a trained model that cannot be trained again."""
        return None

    def is_unlike_its_clones(self, test: Samples) -> bool:
        """Whether it is of a trained model that does clearly better or worse on these rows than they do."""
        return False

    def estimate(self, metric: Metric) -> Estimate:
        """The loss, on the rows that the split calls unseen, of the fit to all the rows."""
        defined_terms(metric, self.held_out)
        level = wider(self.settings.level, self.validation.inflation)
        return self.samples.split.estimate(metric, self.held_out, level)

    def with_settings(self, settings: Settings) -> Self:
        """A copy of the fit with other settings, such as fewer folds or no learning curve."""
        fit = copy.copy(self)
        fit.settings = settings
        return fit

    def reuse(self, other: "Fit | None") -> None:
        """Take over the finished refits of another fit to these rows under this split, if they are valid."""
        return

    def train_all(self) -> Scores:
        """`trained`, for a caller who needs `held_out` too, so that the work for both can run together."""
        return self.trained

    def like(self, samples: Samples) -> "Fit":
        """Fit the same learner to other samples, with the same settings and no learning curve."""
        return self.learner.fit(samples, replace(self.settings, with_curve=False, unlabelled=None))


class Learner(ABC):
    """A way to train."""

    name: str  # as results give it
    title: str  # within a sentence
    ranks_by: Metric | None = None  # in a comparison that names no metric, if not the usual one
    is_costly = False  # whether one refit may take hours
    fitted = False  # whether it came as a trained model, which stands for its fit to all the rows
    has_frozen_step = False  # whether part of it was fitted beforehand, and stays so
    no_clone: str | None = None  # why a trained model cannot be trained again, if that is known

    def unfitted(self) -> "Learner":
        """For a trained model, the learner that trains its clones."""
        return self

    def recipe(self) -> object:
        """The user's object that each training starts from, if there is one."""
        return None

    @property
    def demands(self) -> Demands:
        return Demands(self.name)

    def with_ridge(self, ridge: float) -> "Learner":
        raise InputError(f"{option('ridge')} is the penalty of ridge and logistic, and {self.name} has none.")

    @abstractmethod
    def fit(self, samples: Samples, settings: Settings) -> Fit: ...
