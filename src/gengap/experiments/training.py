"""The training loop that all students share: plateau averaging, divergence and checkpoints."""

import contextlib
import math
import time
from dataclasses import replace
from typing import Protocol

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError
from gengap.experiments.runs import Diverged, Outcome, Run, Surroundings, scaled_errors
from gengap.storage import stored

FORMAT_VERSION = 2  # in version 1, a convolutional network has its idle weights too
DIVERGED = 100  # times T, which is about the error before training


class Learner(Protocol):
    def epoch(self, number: int) -> float:
        """One pass over the training set, and its loss."""

    def errors(self) -> tuple[float, float]:
        """The training error and the test error."""

    def state(self) -> dict[str, Array]: ...
    def restore(self, state: dict[str, Array]) -> None: ...


def _resume(learner: Learner, surroundings: Surroundings) -> tuple[int, list[list[float]]]:
    """The epochs that are done, and their records. A damaged checkpoint means starting again."""
    if surroundings.checkpoint and surroundings.checkpoint.exists():
        with contextlib.suppress(InputError):
            state, details = stored.load(surroundings.checkpoint, "checkpoint", FORMAT_VERSION)
            learner.restore(state)
            return details["epoch"], details["records"]
    return 0, []


def train(learner: Learner, run: Run, surroundings: Surroundings, power: float) -> Outcome:
    """Errors are averaged over the last `plateau` epochs (Appendix B), and divided by `power`, T."""
    assert run.epochs and run.plateau
    early = set(np.geomspace(1, run.epochs, run.history or 0).round().astype(int).tolist())
    done, records = _resume(learner, surroundings)
    due = time.monotonic() + surroundings.checkpoint_seconds
    for epoch in range(done + 1, run.epochs + 1):
        if not math.isfinite(surroundings.timed(learner.epoch, epoch)):
            raise Diverged(f"the loss was not finite at epoch {epoch:,}")
        if epoch > run.epochs - run.plateau or epoch in early:
            records.append([epoch, *surroundings.timed(learner.errors)])
        if surroundings.checkpoint and epoch < run.epochs and (start := time.monotonic()) >= due:
            with contextlib.suppress(InputError):  # a worker on another machine may not see the folder
                details = {"epoch": epoch, "records": records}
                stored.save(surroundings.checkpoint, "checkpoint", FORMAT_VERSION, learner.state(), details)
            due = start + max(surroundings.checkpoint_seconds, 30 * (time.monotonic() - start))
    epochs, trained, tested = np.array(records).T
    train_error, test_error = (float(errors[-run.plateau :].mean()) for errors in (trained, tested))
    if not train_error < DIVERGED * power or not math.isfinite(test_error):
        raise Diverged(f"the training error ended at {train_error / power:.3g} times T")
    outcome = Outcome(scaled_errors(run, train_error, test_error, power), device=surroundings.device)
    curves = {"epoch": epochs, "train_error": trained / power, "test_error": tested / power}
    return replace(outcome, curves={name: curve.tolist() for name, curve in curves.items() if run.history})
