"""Work that moves to a pool on every core once it has lasted a while, with nothing asked of the user."""

import importlib
import multiprocessing
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from operator import call
from typing import Any, TypeVar

import cloudpickle

from gengap.runner.pool import Pool, WorkerLost

Item = TypeVar("Item")
Answer = TypeVar("Answer")
MOST_WORKERS = 16
PATIENCE_SECONDS = 0.5  # work that ends sooner starts no worker

_lock = threading.Lock()
_pools: list[Pool] = []  # the one that has been started, if any
_ready = threading.Event()


def usable_cores() -> int:
    """How many cores to use: just one inside another pool's worker, or if joblib is already parallel."""
    import joblib

    is_taken = multiprocessing.parent_process() or joblib.effective_n_jobs(None) > 1
    return 1 if is_taken else min(joblib.cpu_count(), MOST_WORKERS)


def _in_idle_time(packed: bytes) -> None:
    """Run a pickled function at the lowest priority, so that a worker's imports do not slow the caller."""

    def run() -> None:
        if sys.platform == "linux":
            os.nice(19)
        pickle.loads(packed)()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(run).result()


def _start(prepare: Callable[[], Any]) -> None:
    with _lock:
        if _pools:
            return
        _pools.append(pool := Pool(usable_cores()))
    with suppress(Exception):  # the work then stays in this process
        list(pool.map(_in_idle_time, [cloudpickle.dumps(prepare)] * pool.slots))
        if pool in _pools:
            _ready.set()


def stop() -> None:
    """End the workers. Python's exit would wait for those that are still importing."""
    with _lock:
        _ready.clear()
        while _pools:
            _pools.pop().close()


def _start_later(seconds: float, prepare: Callable[[], Any]) -> threading.Timer:
    timer = threading.Timer(seconds, _start, [prepare])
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
        for number, answer in _pools[0].completed(call, tasks) if places else ():
            if answer is not None and not isinstance(answer, WorkerLost):
                yield waiting.pop(places[number]), answer
    for item in waiting.values():
        yield item, here(item)
