"""How long runs will take, from short trials of them on the workers that would do them."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from gengap.experiments.engine import perform, work
from gengap.experiments.runs import LAST_WIDTHS, Run, Surroundings
from gengap.progress import track
from gengap.runner.pool import Pool, WorkerLost

TRIAL_SECONDS = 20  # after which the remaining, smaller kinds of run are scaled from those that were timed
TRIAL_ROWS = 10_000


def _kind(run: Run) -> tuple[object, ...]:
    """Runs of one kind cost the same for each row."""
    sized = run.student in ("trained", "classifier")  # a short epoch is mostly overhead
    teacher = None if sized else run.teacher
    return (
        run.student,
        teacher,
        run.width,
        run.dimension,
        run.depth,
        run.inner_width,
        run.size if sized else 0,
    )


def _time_solved(runs: Sequence[Run], surroundings: Surroundings) -> float:
    trial = replace(runs[0], size=min(max(run.size for run in runs), TRIAL_ROWS))
    if trial.student not in ("lazy", "trivial"):
        return perform((trial, surroundings)).seconds * len(runs)
    small = replace(trial, size=trial.size // 2 + 1)
    first, half, whole = (perform((run, surroundings)).seconds for run in (small, small, trial))
    per_row = max(whole - half, whole / 10) / max(trial.size - small.size, 1)
    each = sum(max(whole + per_row * (run.size - trial.size), 0) for run in runs)
    return max(first - half, 0) * len({run.seed for run in runs}) + each  # a seed's runs share their set-up


def _time_trained(runs: Sequence[Run], surroundings: Surroundings) -> float:
    model = max(runs, key=work)
    trial = replace(model, size=min(model.size, TRIAL_ROWS), epochs=12, plateau=2, history=None)
    if model.student in LAST_WIDTHS:
        rows = min(model.batch_size or 0, 64 if surroundings.device == "cpu" else TRIAL_ROWS)
        trial = replace(trial, size=rows, batch_size=rows, test_size=rows, epochs=2, plateau=1)
    laps: dict[str, list[float]] = {}
    seconds = perform((trial, replace(surroundings, laps=laps))).seconds
    set_up = seconds - sum(map(sum, laps.values()))
    epoch, errors = (
        sorted(times)[(len(times) - 1) // 2]
        for times in (laps.get(name, [0]) for name in ("epoch", "errors"))
    )

    def scored(run: Run) -> int:
        return run.size + (run.test_size or 0)

    return sum(
        set_up
        + epoch * (run.epochs or 0) * run.size / trial.size
        + errors * ((run.plateau or 0) + (run.history or 0)) * scored(run) / scored(trial)
        for run in runs
    )


def _time(task: tuple[Sequence[Run], Surroundings]) -> float:
    return (_time_trained if task[0][0].epochs else _time_solved)(*task)


def worker_seconds(runs: Sequence[Run], pool: Pool, surroundings: Surroundings) -> float:
    """The time that one worker would need."""
    kinds: dict[tuple[object, ...], list[Run]] = {}
    for run in runs:
        kinds.setdefault(_kind(run), []).append(run)
    groups = sorted(kinds.values(), key=lambda group: -sum(map(work, group)))
    leaders = list({group[0].student: group for group in reversed(groups)}.values())
    groups = leaders + [group for group in groups if not any(group is leader for leader in leaders)]
    timed: dict[int, float] = {}
    deadline = float("inf")
    chosen = takewhile(lambda _: time.monotonic() < deadline, groups)
    tasks = ((group, replace(surroundings, data=None)) for group in chosen)
    for place, seconds in track(pool.completed(_time, tasks), "Timing", len(groups)):
        timed[place] = 0.0 if isinstance(seconds, WorkerLost) else seconds
        if deadline == float("inf") and all(leader in timed for leader in range(len(leaders))):
            deadline = time.monotonic() + TRIAL_SECONDS
    rates = {
        groups[place][0].student: timed[place] / sum(map(work, groups[place])) for place in sorted(timed)
    }
    return sum(
        timed.get(place, rates[group[0].student] * sum(map(work, group)))
        for place, group in enumerate(groups)
    )
