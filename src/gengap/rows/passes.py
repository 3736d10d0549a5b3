"""The one map over rows, here or on workers. Callers reduce its answers, which come in the rows' order."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from gengap.arrays import Array, spans
from gengap.errors import on_a_worker
from gengap.progress import track
from gengap.rows.base import Rows

Answer = TypeVar("Answer")
BATCHES_ON_DISK = 16  # in one task
BATCHES_SENT = 2
FEWEST_TASKS = 8


class Workers(Protocol):
    remote: bool  # whether they may be on other machines

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]: ...


def stretches(batches: int, most: int) -> list[slice]:
    """Group batches into tasks, without regard to the number of workers, so that results never vary."""
    return spans(batches, min(most, batches // FEWEST_TASKS))


def task_rows(rows: Rows, batch_rows: int, most: int) -> list[slice]:
    """The rows of each task."""
    first = stretches(len(spans(len(rows), batch_rows)), most)[0]
    return spans(len(rows), first.stop * batch_rows)


def _on_worker(function: Callable[[Any], Answer], task: Any) -> Answer:
    with on_a_worker():
        return function(task)


def spread(
    workers: Workers, function: Callable[[Any], Answer], tasks: Iterable[Any], description: str, total: int
) -> Iterator[Answer]:
    yield from track(workers.map(partial(_on_worker, function), tasks), description, total)


def over_rows(
    rows: Rows, function: Callable[[Rows], Answer], description: str, workers: Workers | None
) -> Iterator[Answer]:
    """Map a cheap function over parts of the rows, on the workers only if they can read from disk."""
    if workers is None or not rows.on_disk:
        return iter([function(rows)])
    parts = task_rows(rows, rows.batch_rows, BATCHES_ON_DISK)
    tasks = (rows.portable(np.arange(part.start, part.stop)) for part in parts)
    return spread(workers, function, tasks, description, len(parts))


def on_sample(rows: Rows, kept: Array, function: Callable[[Rows], Answer], workers: Workers | None) -> Answer:
    """`function` of the rows at the increasing indices `kept`."""
    if workers is None or not workers.remote or not rows.on_disk:
        return function(rows if len(kept) == len(rows) else rows.select(kept))
    return next(spread(workers, function, [rows.portable(kept)], "Looking at a sample", 1))
