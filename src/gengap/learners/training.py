"""One training run, here or on a worker. Whatever the user's code raises, warns or prints stays inside."""

import io
import pickle
import sys
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gengap.arrays import all_finite
from gengap.errors import InputError, first_line, on_a_worker
from gengap.metrics.scores import Need, Prediction, Scores
from gengap.rows.base import Rows
from gengap.samples.targets import Targets

Predictor = Callable[[Any], Prediction]
Sample = tuple[Any, Targets]


class Trainer(ABC):
    """All that a worker needs of a learner."""

    talks = False  # whether what it prints is meant for the user

    @abstractmethod
    def train(self, x: Any, targets: Targets) -> Predictor: ...

    def identity(self) -> bytes:
        """Whatever decides its result, besides the rows."""
        import joblib

        return joblib.hash(self).encode()


@dataclass
class Outcome:
    scores: list[Scores] = field(default_factory=list)  # one for each sample that it was to score
    seconds: float = 0.0
    failure: str | None = None
    warnings: list[str] = field(default_factory=list)


@contextmanager
def contained(talks: bool = False) -> Iterator[Outcome]:
    """Some libraries print a line for every tree, which would bury the answer and break the JSON."""
    outcome = Outcome()
    start = time.monotonic()
    with (
        warnings.catch_warnings(record=True) as caught,
        redirect_stdout(sys.stderr if talks else io.StringIO()),
    ):
        warnings.simplefilter("always")
        try:
            yield outcome
        except (InputError, MemoryError):
            raise
        except Exception as error:  # the user's own code, which can raise anything
            outcome.failure = f"{type(error).__name__}: {_gist(error)}"
    outcome.seconds = time.monotonic() - start
    shown = [one for one in caught if not issubclass(one.category, DeprecationWarning | ResourceWarning)]
    outcome.warnings = [f"{one.category.__name__}: {_gist(one.message)}" for one in shown]


def _gist(error: Any) -> str:
    """A first line that ends in a colon only announces the cause."""
    head = first_line(error)
    return " ".join(str(error).split())[:400].rstrip(".") if head.endswith(":") else head


def checked_prediction(predict: Predictor, sample: Sample) -> Prediction:
    x, targets = sample
    prediction = predict(x)
    if len(prediction.values) != len(targets.values):
        raise ValueError(f"it gave {len(prediction.values):,} predictions for {len(targets.values):,} rows")
    if not all_finite(np.asarray(prediction.values)):
        raise ValueError("its predictions hold NaN or infinity")
    return prediction


def score_with(predict: Predictor, sample: Sample, need: Need) -> Scores:
    return Scores.of(checked_prediction(predict, sample), sample[1].values, need)


def _read(sample: Sample) -> Sample:
    """Its inputs may be rows that were left for a worker to read."""
    x, targets = sample
    with on_a_worker():
        return (x.take(np.arange(len(x))), targets) if isinstance(x, Rows) else sample


def refit(trainer: Trainer, need: Need, samples: Sequence[Sample]) -> Outcome:
    """Train on the first sample, and score the others."""
    with contained(trainer.talks) as outcome:
        predict = trainer.train(*samples[0])
        outcome.scores = [score_with(predict, sample, need) for sample in samples[1:]]
    return outcome


def refit_packed(packed: bytes, need: Need, samples: Sequence[Sample]) -> Outcome:
    """The same, from the bytes of a trainer that plain pickling could not have sent."""
    with contained() as outcome:
        trainer = pickle.loads(packed)
    return outcome if outcome.failure else refit(trainer, need, list(map(_read, samples)))
