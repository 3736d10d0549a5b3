"""Finished refits in a folder, each under a hash of its learner and its rows, for a killed run to resume."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from gengap.learners.folds import Refit
from gengap.learners.training import Outcome, Trainer
from gengap.metrics.scores import Need, Scores
from gengap.storage import store, stored
from gengap.storage.atomic import PathLike

KIND, FORMAT_VERSION = "refit", 1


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
    return Outcome(scores, float(details["seconds"]), None, list(details["warnings"]))


class Kept(store.Store[Refit, Outcome]):
    suffix = ".refit.safetensors"

    def __init__(self, folder: Path, trainer: Trainer, samples: Any, need: Need):
        """`samples` has `inputs` and `targets`."""
        super().__init__(folder)
        inputs = getattr(samples, "data", samples).inputs  # `data` goes with the old intake
        targets = samples.targets
        self._digest = digest = xxhash.xxh3_128(trainer.identity() + need.name.encode())
        digest.update(repr(targets.classes).encode() + targets.values.tobytes())
        digest.update(repr(inputs.shape).encode())
        for record in inputs.records():
            digest.update(record)
        for path in inputs.files():
            with suppress(OSError):  # training will say why
                digest.update(path.read_bytes())

    def name(self, key: Refit) -> str:
        digest = self._digest.copy()
        digest.update(key.train.astype(np.int64).tobytes() + b"|" + key.test.astype(np.int64).tobytes())
        return f"{len(key.train)}-{digest.hexdigest()[:20]}"

    def read(self, path: Path, key: Refit) -> Outcome | None:
        outcome = load(path)
        return outcome if outcome.scores and len(outcome.scores[0]) == len(key.test) else None

    def write(self, path: Path, key: Refit, work: Outcome) -> None:
        if not work.failure:
            save(path, work)
