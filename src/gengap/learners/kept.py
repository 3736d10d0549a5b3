"""Finished refits in a folder, each under a hash of its learner and its rows, for a killed run to resume."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import xxhash

from gengap.learners.training import Outcome, Trainer
from gengap.metrics.scores import Need, Scores
from gengap.samples.samples import Samples
from gengap.samples.splits import Fold
from gengap.storage import store, stored
from gengap.storage.atomic import PathLike
from gengap.version import __version__

KIND, FORMAT_VERSION = "refit", 1
LIBRARIES = ("numpy", "scipy", "sklearn")  # that any learner may train with


def prepare_folder(out: PathLike | None) -> Path | None:
    return None if out is None else store.prepare_folder(out)


def save(path: Path, outcome: Outcome) -> None:
    arrays = {
        f"{place}.{name}": values
        for place, scores in enumerate(outcome.scores)
        for name, values in vars(scores).items()
        if values is not None
    }
    details = {"samples": len(outcome.scores), "seconds": outcome.seconds, "warnings": outcome.warnings}
    details["reading"] = outcome.reading
    stored.save(path, KIND, FORMAT_VERSION, arrays, details)


def load(path: Path) -> Outcome:
    arrays, details = stored.load(path, KIND, FORMAT_VERSION)
    scores = [
        Scores(
            **{
                key.partition(".")[2]: np.array(values)
                for key, values in arrays.items()
                if key.startswith(f"{place}.")
            }
        )
        for place in range(details["samples"])
    ]
    return Outcome(scores, float(details["seconds"]), None, list(details["warnings"]), details.get("reading"))


def _layout(values: Any) -> list[Any]:
    """What the user's code can see of an array or a frame besides its cells: names, types and the index."""
    if hasattr(values, "iloc"):
        types = values.dtypes.items() if values.ndim > 1 else [(values.name, values.dtype)]
        columns = [(name, str(one), *getattr(one, "categories", ())) for name, one in types]
        return [type(values), columns, values.index.tolist()]
    is_frame = hasattr(values, "columns")
    return [type(values), nw.from_native(values).schema if is_frame else getattr(values, "dtype", None)]


class Kept(store.Store[Fold, Outcome]):
    suffix = ".refit.safetensors"

    def __init__(self, folder: Path, trainer: Trainer, samples: Samples, need: Need):
        super().__init__(folder)
        self._digest = xxhash.xxh3_128(trainer.identity() + need.name.encode())
        versions = [__version__, *(import_module(name).__version__ for name in LIBRARIES)]
        self._digest.update(repr(versions).encode())
        for one in {samples: None, samples.split.scored(samples): None}:
            self._add(one)

    def _add(self, samples: Samples) -> None:
        inputs = samples.given or samples.inputs
        self._digest.update(repr((samples.targets.classes, inputs.shape, samples.features)).encode())
        self._digest.update(repr([_layout(inputs.values), _layout(samples.label_type)]).encode())
        for values in (samples.targets.values, samples.groups, samples.weights):
            self._digest.update(b"none" if values is None else values.tobytes())
        for record in inputs.records():
            self._digest.update(record)
        for record in samples.words.records() if samples.words else ():
            self._digest.update(record)
        for path in inputs.files():
            with suppress(OSError):  # training will say why
                self._digest.update(path.read_bytes())

    def name(self, key: Fold) -> str:
        digest = self._digest.copy()
        digest.update(key.train.astype(np.int64).tobytes() + b"|" + key.test.astype(np.int64).tobytes())
        return f"{len(key.train)}-{digest.hexdigest()[:20]}"

    def read(self, path: Path, key: Fold) -> Outcome | None:
        outcome = load(path)
        return outcome if outcome.scores and len(outcome.scores[0]) == len(key.test) else None

    def write(self, path: Path, key: Fold, work: Outcome) -> None:
        if not work.failure:
            save(path, work)
