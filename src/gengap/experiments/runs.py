"""What one run is, and what it gives."""

import dataclasses
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Answer = TypeVar("Answer")
LAST_WIDTHS = {"resnet18": 512, "densenet121": 1024, "vgg11": 4096}
SYNTHETIC = ("linear", "quadratic", "hidden", "random")


@dataclass(frozen=True)
class Run:
    """One student on one training set. A setting that does not apply is None, and is not in the hash."""

    teacher: str
    student: str
    size: int  # P
    width: int  # N, of the last hidden layer
    seed: int
    dimension: int | None = None  # D
    teacher_width: int | None = None  # M
    depth: int | None = None  # hidden layers
    inner_width: int | None = None  # of the hidden layers before the last
    ridge: float | None = None  # λ of a lazy student; None is Adam's, P·weight_decay/2
    weight_decay: float | None = None
    learning_rate: float | None = None
    epochs: int | None = None
    plateau: int | None = None  # the last epochs, over which errors are averaged
    batch_size: int | None = None
    test_size: int | None = None
    history: int | None = None  # at how many more epochs the errors are recorded
    shift: float | None = None  # how far the test inputs are moved
    data: str | None = None  # a checksum of MNIST's files
    biases: bool | None = None  # whether a trained student's layers have biases; never False
    activation: str | None = None  # never "relu"
    label_noise: float | None = None  # the share of T that is noise; on MNIST, of labels that are random
    annealing: bool | None = None  # whether the learning rate falls to 0 along a cosine; never False
    bfloat16: bool | None = None  # whether training steps use mixed precision; never False

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def rng(self, purpose: str, *more: int) -> np.random.Generator:
        """A stream of its own for each purpose. Runs with one seed share their teacher and first weights."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode()), *more])


SETTING_NAMES = tuple(setting.name for setting in dataclasses.fields(Run))
# A run holds None for these values, so that its hash is the same with and without the setting.
PLAIN: dict[str, Any] = {
    "biases": False,
    "activation": "relu",
    "label_noise": 0.0,
    "annealing": False,
    "bfloat16": False,
}
_ADAM = {"weight_decay": 1e-5, "test_size": 10_000, "label_noise": None}
_LAYERS = {"depth": 1, "inner_width": 200, "activation": None}
DEFAULTS: dict[str, dict[str, Any]] = {  # Appendix B's; a student takes no other setting
    "trivial": {"width": 0},
    "lazy": {"width": 400, **_LAYERS, "weight_decay": 1e-5, "ridge": None, "label_noise": None},
    "trained": {"width": 100, **_LAYERS, "learning_rate": 1e-3, **_ADAM}
    | {"epochs": 30_000, "plateau": 100, "history": None, "biases": None},
    **{
        name: {"learning_rate": 1e-4, "epochs": 100, "plateau": 50, "batch_size": 1000, **_ADAM}
        | {"annealing": None, "bfloat16": None}
        for name in LAST_WIDTHS
    },
}


def make_run(teacher: str, student: str, size: int, seed: int, **given: Any) -> Run:
    """Fill in the paper's settings, and drop those that cannot matter, so that equal runs are equal."""
    defaults = dict(DEFAULTS[student])
    if teacher in SYNTHETIC:
        defaults |= {"dimension": 50} | ({"teacher_width": 200} if teacher == "hidden" else {})
    chosen = {name: given.get(name, default) for name, default in defaults.items()}
    if student in LAST_WIDTHS:
        chosen |= {"width": LAST_WIDTHS[student], "batch_size": min(chosen["batch_size"], size)}
    if chosen.get("depth") == 1:
        chosen["inner_width"] = None
    if chosen.get("ridge") is not None:
        chosen["weight_decay"] = None
    chosen |= {name: None for name, plain in PLAIN.items() if chosen.get(name) == plain}
    if "plateau" in chosen:
        chosen["plateau"] = min(chosen["plateau"], chosen["epochs"])
    return Run(teacher, student, size, seed=seed, **chosen)


def combinations(**axes: Any) -> Iterator[dict[str, Any]]:
    """Every choice of one value from each axis. An axis that is not a list, tuple or range has one value."""
    values = [axis if isinstance(axis, list | tuple | range) else [axis] for axis in axes.values()]
    return (dict(zip(axes, choice, strict=True)) for choice in product(*values))


def grid(seed: Any, size: Any, **axes: Any) -> list[Run]:
    """Runs that differ only in size stand together, since they share their set-up."""
    return list(dict.fromkeys(make_run(**chosen) for chosen in combinations(seed=seed, **axes, size=size)))


@dataclass(frozen=True)
class Surroundings:
    """What a run needs that does not change its result."""

    data: Path | None = None
    device: str = "cpu"
    checkpoint: Path | None = None
    checkpoint_seconds: float = 60.0
    laps: dict[str, list[float]] | None = None  # filled, if given, with the seconds of each step of training

    def timed(self, step: Callable[..., Answer], *arguments: Any) -> Answer:
        start = time.perf_counter()
        answer = step(*arguments)
        if self.laps is not None:
            self.laps.setdefault(step.__name__, []).append(time.perf_counter() - start)
        return answer


@dataclass(frozen=True)
class Outcome:
    """Errors in `values` are divided by T. `failure` says why there are none."""

    values: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)
    failure: str | None = None
    seconds: float = 0.0
    device: str = "cpu"


class Diverged(Exception):
    """Training left the range of numbers, or ended far above where it began."""


def scaled_errors(run: Run, train: float, test: float, power: float) -> dict[str, float]:
    """The columns that every run has. `bound` is Eq. 11, 2N/P."""
    return {
        "train_error": train / power,
        "test_error": test / power,
        "gap": (test - train) / power,
        "bound": 2 * run.width / run.size,
        "target_power": power,
    }
