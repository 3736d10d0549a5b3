"""One training run, here or on a worker. Whatever the user's code raises, warns or prints stays inside."""

import io
import pickle
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gengap.arrays import all_finite
from gengap.capture import capturing
from gengap.errors import InputError, first_line, on_a_worker
from gengap.metrics.scores import Need, Prediction, Scores
from gengap.samples.samples import Samples

Predictor = Callable[[Samples], Prediction]


class Trainer(ABC):
    """All that a worker needs of a learner."""

    talks = False  # whether what it prints is meant for the user
    is_shared = False  # whether its refits go to other processes unasked, as it uses one core and can be sent

    @abstractmethod
    def train(self, samples: Samples) -> Predictor: ...

    def prepare(self) -> None:
        """Import what it needs, in a process that is about to train."""
        return

    def identity(self) -> bytes:
        """Whatever decides its result, besides the rows."""
        import joblib

        return joblib.hash(self).encode()


@dataclass
class Outcome:
    scores: list[Scores] = field(default_factory=list)  # one for each set of rows that it was to score
    seconds: float = 0.0
    failure: str | None = None
    warnings: list[str] = field(default_factory=list)
    reading: str | None = None  # how the outputs of the user's own model were read


@contextmanager
def contained(talks: bool = False) -> Iterator[Outcome]:
    """Some libraries print a line for every tree, which would bury the answer and break the JSON."""
    outcome = Outcome()
    start = time.monotonic()
    with capturing(sys.stderr if talks else io.StringIO()) as warned:
        try:
            yield outcome
        except (InputError, MemoryError):
            raise
        except (Exception, SystemExit) as error:  # the user's own code, which can raise anything
            outcome.failure = f"{type(error).__name__}: {_gist(error)}"
    outcome.seconds = time.monotonic() - start
    shown = [one for one in warned if not isinstance(one, DeprecationWarning | ResourceWarning)]
    outcome.warnings = [f"{type(one).__name__}: {_gist(one)}" for one in shown]


def _gist(error: Any) -> str:
    """A first line that ends in a colon only announces the cause."""
    head = first_line(error)
    return " ".join(str(error).split())[:400].rstrip(".") if head.endswith(":") else head


def reading_of(predict: Predictor) -> str | None:
    return getattr(predict, "reading", None)


def checked_prediction(predict: Predictor, samples: Samples) -> Prediction:
    prediction = predict(samples)
    if len(prediction.values) != len(samples):
        raise ValueError(f"it gave {len(prediction.values):,} predictions for {len(samples):,} rows")
    if not all_finite(np.asarray(prediction.values)):
        raise ValueError("its predictions hold NaN or infinity")
    return prediction


def score_with(predict: Predictor, samples: Samples, need: Need) -> Scores:
    scores = Scores.of(checked_prediction(predict, samples), samples.targets.values, need)
    return replace(scores, weights=samples.weights)


def refit(trainer: Trainer, need: Need, sets: Sequence[Samples]) -> Outcome:
    """Train on the first set of rows, and score the others."""
    with contained(trainer.talks) as outcome:
        predict = trainer.train(sets[0])
        outcome.reading = reading_of(predict)
        outcome.scores = [score_with(predict, samples, need) for samples in sets[1:]]
    return outcome


def refit_packed(packed: bytes, need: Need, sets: Sequence[Samples]) -> Outcome:
    """Like `refit`, for a trainer that was packed by cloudpickle."""
    with contained() as outcome:
        trainer = pickle.loads(packed)
    with on_a_worker():
        for samples in sets:
            samples.inputs.read(slice(0, 1))  # so that a missing file is not blamed on the learner
    return outcome if outcome.failure else refit(trainer, need, sets)
