"""What some fits offer besides their scores. Callers ask with `isinstance`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from gengap.arrays import Array
from gengap.curves.curve import Curve
from gengap.errors import Caution
from gengap.learners.base import Fit
from gengap.learners.design import Design
from gengap.learners.findings import LearningCurve, MeasuredCurve, Spectrum, Theory
from gengap.learners.measured import Measured
from gengap.metrics.metric import Metric
from gengap.metrics.table import ERROR


@dataclass(frozen=True)
class LinearLayer:
    centre: Array  # (N,)
    weights: Array  # (N, Q)
    offset: Array  # (Q,)

    def __call__(self, x: Array) -> Array:
        return (x - self.centre) @ self.weights + self.offset


class Penalised(ABC):
    """A layer on a design matrix, which a theory describes."""

    design: Design
    ridge: float
    ridge_method: str  # "given", or how it was chosen

    @abstractmethod
    def explain(self, measured: Measured, fitted_features: bool) -> Theory:
        """The theory's gaps, set against the measured one."""


class LeastSquares(Penalised):
    """An affine function, which can be certified."""

    @abstractmethod
    def layer(self) -> LinearLayer: ...

    @abstractmethod
    def spectrum(self) -> Spectrum: ...

    @abstractmethod
    def cautions(self) -> Iterator[Caution]:
        """What the spectrum shows about the features."""


class Predicted(ABC):
    """A theory gives its loss at any number of rows."""

    @abstractmethod
    def retuned(self) -> Fit:
        """The fit that the theory's curve is about."""

    @abstractmethod
    def own_curve(self, metric: Metric) -> Curve | None: ...

    @abstractmethod
    def learning_curve(self) -> LearningCurve: ...


def own_curve(fit: Fit, metric: Metric) -> Curve | None:
    return fit.own_curve(metric) if isinstance(fit, Predicted) else None


def learning_curve(fit: Fit) -> LearningCurve:
    if isinstance(fit, Predicted):
        return fit.learning_curve()
    return LearningCurve(MeasuredCurve.of(fit.points(ERROR), None), None, None)
