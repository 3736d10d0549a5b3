"""Carrying out runs on a pool, and keeping each as it finishes."""

import math
import pkgutil
import time
from collections.abc import Sequence
from dataclasses import asdict, replace

from gengap.errors import first_line
from gengap.experiments.folder import StudyFolder
from gengap.experiments.runs import LAST_WIDTHS, Diverged, Outcome, Run, Surroundings
from gengap.progress import track
from gengap.runner.pool import Pool, WorkerLost

_STUDENTS = {  # imported on first use: only the convolutional ones need PyTorch
    "trivial": "teachers:run_trivial",
    "lazy": "lazy:run_lazy",
    "trained": "toy:run_trained",
    **dict.fromkeys(LAST_WIDTHS, "convnets:run_convnet"),
    **dict.fromkeys(["interpolating", "collapsing", "classifier"], "zero_loss:run_certified"),
}
_NEEDED = ("train_error", "test_error", "gap", "bound", "target_power")
DIVERGENCE = "It diverged"


def perform(task: tuple[Run, Surroundings]) -> Outcome:
    """One run. Whatever goes wrong in it is recorded, and stops no other."""
    start = time.perf_counter()
    try:
        student = pkgutil.resolve_name(f"gengap.experiments.{_STUDENTS[task[0].student]}")
        start = time.perf_counter()
        outcome = student(*task)
    except Diverged as error:
        outcome = Outcome(failure=f"{DIVERGENCE}: {error}.")
    except Exception as error:
        outcome = Outcome(failure=f"{type(error).__name__}: {first_line(error)}.")
    values = {name: value for name, value in outcome.values.items() if math.isfinite(value)}
    return replace(outcome, values=values, seconds=time.perf_counter() - start)


def work(run: Run) -> int:
    """A rough measure of a run's time."""
    return (run.epochs or 1) * run.size * (run.width + 1) * (run.depth or 1000)


def finished(runs: Sequence[Run], store: StudyFolder) -> dict[Run, Outcome]:
    found = {}
    for run in runs:
        try:
            outcome = Outcome(**(store.get(run.settings) or {}))
            needed = [outcome.values[name] for name in _NEEDED if not outcome.failure]
            if math.isfinite(sum(needed) + sum(outcome.values.values())):
                found[run] = outcome
        except (TypeError, KeyError, AttributeError):  # absent, or damaged
            continue
    return found


def carry_out(
    runs: Sequence[Run], store: StudyFolder, pool: Pool, surroundings: Surroundings
) -> dict[Run, Outcome]:
    """A divergence would happen again, so it is stored. Other failures are tried anew next time."""
    # The longest first, so that no worker is left with one at the end. Lazy runs stay beside
    # those that share their set-up.
    runs = sorted(runs, key=lambda run: -work(run) if run.epochs else 0)
    tasks = ((run, replace(surroundings, checkpoint=store.checkpoint(run.settings))) for run in runs)
    outcomes = {}
    for place, answer in track(pool.completed(perform, tasks), "Running", len(runs)):
        outcome = outcomes[runs[place]] = (
            Outcome(failure=answer.message) if isinstance(answer, WorkerLost) else answer
        )
        if outcome.failure is None or outcome.failure.startswith(DIVERGENCE):
            store.put(runs[place].settings, asdict(outcome))
    return outcomes
