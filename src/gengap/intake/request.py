"""What the user passed, and what the question at hand needs of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from gengap.errors import InputError, listing
from gengap.formats.options import ReadOptions, check_options
from gengap.models.base import ModelOptions
from gengap.rows.raw import Form
from gengap.runner.pool import Pool
from gengap.samples.targets import Task


class Options(ReadOptions, ModelOptions, total=False):
    """How to read the data, and how to run the model."""


@dataclass(frozen=True)
class Demands:
    """What a learner needs of its rows."""

    name: str = "the learner"
    form: Form = Form.NUMBERS
    task: Task = "auto"  # the only one that it can learn, if it cannot learn both
    columns: Sequence[str] | None = None  # the named columns that it was fitted on
    keeps_shape: bool = False  # whether the samples of a file stay as they are, rather than flat float64
    decomposes: bool = False  # whether it needs an eigendecomposition of them


@dataclass(frozen=True, kw_only=True)
class Request:
    train: Any
    options: Options
    name: str = "The training set"  # what messages call it, if it is no file
    test: Any = None
    unlabelled: Any = None
    model: Any = None
    task: Task = "auto"
    metric: str | None = None
    positive: Any = None
    demands: Demands = field(default_factory=Demands)
    standardize: bool = False
    pool: Pool | None = None
    reads_test: bool = False  # whether a test set is of use, also one that came with the training set
    holds_out: bool = True  # whether some training rows will be held out
    keeps_inputs: bool = False  # whether a loader's own batches are needed after the model has run
    embeds: bool = False  # whether the features are all that is wanted
    certifies: bool = False  # whether the question is about the model's own outputs
    may_be_runs: bool = False  # whether a table of training runs would be a mistake for `extrapolate`
    memorises: bool = False  # whether the rows may be too few for a class to repeat

    def __post_init__(self) -> None:
        check_options(self.reading)
        given = [key for key, value in self.options.items() if key not in self.reading and value is not None]
        if self.model is None and given:
            raise InputError(f"The option {listing(given)} needs a model.")

    @property
    def reading(self) -> ReadOptions:
        names = ModelOptions.__annotations__
        return cast(ReadOptions, {key: value for key, value in self.options.items() if key not in names})
