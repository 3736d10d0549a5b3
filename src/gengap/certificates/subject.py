"""The function that is to be certified, evaluated on the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gengap.arrays import Array, squared_norms
from gengap.certificates.lipschitz import Lipschitz
from gengap.rows.base import Rows
from gengap.samples.samples import Samples


@dataclass(frozen=True)
class Side:
    """Inputs, predictions and, unless the rows are unlabelled, targets."""

    data: Samples
    inputs: Rows
    f: Array
    y: Array | None
    labels: Array | None = None  # the columns that the model itself chose

    @cached_property
    def x(self) -> Array:
        return self.inputs.matrix()

    @property
    def chosen(self) -> Array:
        return self.f.argmax(1) if self.labels is None else self.labels

    @cached_property
    def losses(self) -> Array | None:
        return None if self.y is None else squared_norms(self.f - self.y)

    def misses(self, has_classes: bool) -> Array | None:
        """Each row's mistake, or its squared error."""
        return (self.chosen != self.y.argmax(1)) * 1.0 if has_classes and self.y is not None else self.losses

    @property
    def error(self) -> float | None:
        return None if self.losses is None else float(self.losses.mean())


@dataclass(frozen=True)
class BoundedFunction:
    """What is known of f beyond its values on the rows."""

    evaluate: Callable[[Array], Array]
    # Outputs of which the largest is the class (one alone, if it is above 0); and their rounding.
    scores: Callable[[Side], tuple[Array, float]]
    lipschitz: Lipschitz  # of the network
    gain: float  # of the step from its outputs to predictions
    at_zero_bound: float
    weights: int
    depth: int
    rounding: float  # how far a computed prediction may be from the true one

    @property
    def constant(self) -> float:
        """c₀."""
        return self.lipschitz.upper * self.gain


@dataclass(frozen=True)
class Subject:
    name: str
    reading: str  # which function of the model's outputs is certified, in words
    space: str | None  # where distances are taken: "inputs" or "features"; None if nowhere
    train: Side | None
    test: Side
    unlabelled: Side | None
    classes: Sequence[str] | None  # the name of each column of the predictions
    columns: Array | None  # the column of each class of the targets
    largest_loss: float | None  # where the kind of output limits it
    function: BoundedFunction | None
    refusal: str | None  # why there is no `function`
    scale: float = 1.0  # a distance between the model's inputs, over that between the inputs as given


def largest_norm(values: Array) -> float:
    return float(np.sqrt(squared_norms(values).max()))
