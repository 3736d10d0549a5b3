"""Work that moves to a pool on every core once it has lasted a while, with nothing asked of the user."""

import importlib
import multiprocessing
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from operator import call
from typing import Any, TypeVar

from gengap.runner.pool import Pool, WorkerLost

Item = TypeVar("Item")
Answer = TypeVar("Answer")
MOST_WORKERS = 16
PATIENCE_SECONDS = 0.5  # work that ends sooner starts no worker

_starting = threading.Lock()  # it is never released: the workers are started once
_ready = threading.Event()


def usable_cores() -> int:
    """One inside another pool's worker, and where the user has set joblib to work in parallel."""
    import joblib

    is_taken = multiprocessing.parent_process() or joblib.effective_n_jobs(None) > 1
    return 1 if is_taken else min(joblib.cpu_count(), MOST_WORKERS)


@cache
def _pool() -> Pool:
    return Pool(usable_cores())


def _start(prepare: Callable[[], Any]) -> None:
    if _starting.acquire(blocking=False):
        with suppress(Exception):  # the work then stays in this process
            list(_pool().map(call, [prepare] * _pool().slots))
            _ready.set()


def _start_later(seconds: float, prepare: Callable[[], Any]) -> threading.Timer:
    timer = threading.Timer(seconds, _start, [prepare])
    timer.daemon = True
    timer.start()
    return timer


def _load(*modules: str) -> None:
    for module in modules:
        importlib.import_module(module)


def warm_up(*modules: str) -> None:
    """Start the workers now, so that they import these while this process does its own imports."""
    if usable_cores() > 1:
        _start_later(0, partial(_load, *modules))


def shared(
    here: Callable[[Item], Answer],
    there: Callable[[Item], Callable[[], Answer | None]],
    prepare: Callable[[], Any],
    items: Sequence[Item],
) -> Iterator[tuple[Item, Answer]]:
    """Each item with its answer, as they finish. The items come in order of size.

    This process does the smallest ones `here` until the workers have run `prepare`, so that short work
    never waits for them. They get the rest, largest first, as the tasks that `there` makes. Whatever fails
    there, or gives None, is done here after all.
    """
    waiting = dict(enumerate(items))
    has_cores = usable_cores() > 1
    timer = _start_later(PATIENCE_SECONDS, prepare) if has_cores else None
    try:
        while waiting and not (has_cores and _ready.is_set() and len(waiting) > 1):
            item = waiting.pop(min(waiting))
            yield item, here(item)
    finally:
        if timer:
            timer.cancel()
    places = sorted(waiting, reverse=True)
    tasks = (there(items[place]) for place in places)
    with suppress(Exception):  # something cannot be pickled
        for number, answer in _pool().completed(call, tasks) if places else ():
            if answer is not None and not isinstance(answer, WorkerLost):
                yield waiting.pop(places[number]), answer
    for item in waiting.values():
        yield item, here(item)
