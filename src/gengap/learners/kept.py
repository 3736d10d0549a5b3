"""Finished refits in a folder, each under a hash of its learner and its rows, for a killed run to resume."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import xxhash

from gengap.errors import InputError, option
from gengap.learners.folds import Refit
from gengap.learners.training import Outcome, Trainer
from gengap.metrics.scores import Need, Scores
from gengap.samples.problem import Problem
from gengap.storage import stored
from gengap.storage.atomic import PathLike, check_writable

KIND, FORMAT_VERSION = "refit", 1
SUFFIX = ".refit.safetensors"


def prepare_folder(out: PathLike | None) -> Path | None:
    if out is None:
        return None
    folder = Path(out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write to {out}: {error.strerror}. Give a folder as {option('out')}."
        ) from error
    check_writable(folder / f"probe{SUFFIX}")
    return folder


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


class Kept:
    def __init__(self, folder: Path, trainer: Trainer, problem: Problem, need: Need):
        self.folder = folder
        self._digest = digest = xxhash.xxh3_128(trainer.identity() + need.name.encode())
        digest.update(repr(problem.targets.classes).encode() + problem.targets.values.tobytes())
        digest.update(repr(problem.data.inputs.shape).encode())
        for record in problem.data.inputs.records():
            digest.update(record)
        for path in problem.data.inputs.files():
            with suppress(OSError):  # training will say why
                digest.update(path.read_bytes())

    def _path(self, refit: Refit) -> Path:
        digest = self._digest.copy()
        digest.update(refit.train.astype(np.int64).tobytes() + b"|" + refit.test.astype(np.int64).tobytes())
        return self.folder / f"{len(refit.train)}-{digest.hexdigest()[:20]}{SUFFIX}"

    def get(self, refit: Refit) -> Outcome | None:
        """A file that is absent or damaged is made again."""
        try:
            outcome = load(self._path(refit))
        except (InputError, KeyError, TypeError, ValueError):
            return None
        return outcome if outcome.scores and len(outcome.scores[0]) == len(refit.test) else None

    def put(self, refit: Refit, outcome: Outcome) -> None:
        if not outcome.failure:
            save(self._path(refit), outcome)
