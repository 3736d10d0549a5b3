"""What the user passed, and what is needed of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from gengap.errors import InputError, listing
from gengap.formats.options import RareReadOptions, ReadOptions, check_options
from gengap.models.base import ModelOptions
from gengap.runner.pool import Pool
from gengap.samples.task import Task, check_task


class Options(ReadOptions, ModelOptions, total=False):
    """How to read the data, and how to run the model."""


class RareOptions(RareReadOptions, ModelOptions, total=False):
    """Those of `Options` that the public functions take as `**options`, and do not name."""


@dataclass(frozen=True)
class Demands:
    """What a learner, or a bound, needs of the rows."""

    name: str = "the learner"
    task: Task = "auto"  # the only one that it can learn, if it cannot learn both
    as_given: bool = False  # whether it takes the rows as the user's own script would have them
    columns: Sequence[str] | None = None  # the named columns that it was fitted on
    classes: Sequence[str] = ()  # and the classes that it tells apart
    mentions: Callable[[str], bool] = lambda text: False  # whether its code or its settings hold a name
    picks_by_place: bool = False  # so that leaving a column out would shift the others
    takes_texts: bool = False  # whether it takes one text a row, and no table
    needs_raw_rows: bool = False  # whether a model's features are of no use to it
    takes_outputs: bool = False  # whether the option `outputs` can be about its own
    decomposes: bool = False  # whether it needs an eigendecomposition of dense rows
    finds_categories: bool = False  # whether whole numbers may be taken as categories, where that is better
    raw_inputs: bool = False  # whether a loader's own batches are needed after the model has run
    own_outputs: bool = False  # whether the model's outputs must be predictions of the target


@dataclass(frozen=True, kw_only=True)
class Request:
    train: Any  # None if there is only a test set
    options: Options
    test: Any = None
    validation: Any = None  # rows like the training ones that the model never saw
    unlabelled: Any = None
    model: Any = None
    task: Task = "auto"
    metric: Any = None
    positive: Any = None
    threshold: float | None = None
    demands: Demands = field(default_factory=Demands)
    standardize: bool = False
    pool: Pool | None = None

    def __post_init__(self) -> None:
        check_options(self.reading)
        check_task(self.task)
        given = [key for key, value in self.options.items() if key not in self.reading and value is not None]
        given = [key for key in given if not (key == "outputs" and self.demands.takes_outputs)]
        if self.model is None and given:
            raise InputError(f"The option {listing(given)} needs a model.")

    @property
    def reading(self) -> ReadOptions:
        names = ModelOptions.__annotations__
        return cast(ReadOptions, {key: value for key, value in self.options.items() if key not in names})
