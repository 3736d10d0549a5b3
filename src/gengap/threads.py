"""Small pieces of NumPy work on several cores. BLAS alone spreads only its large products."""

import sys
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import lru_cache
from operator import length_hint
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from gengap.progress import track

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@lru_cache(maxsize=1)
def _found_pools(modules: int) -> ThreadpoolController:
    return ThreadpoolController()


def thread_pools() -> ThreadpoolController:
    """The loaded BLAS and OpenMP libraries. The search is slow, so it is repeated only after an import."""
    return _found_pools(len(sys.modules))


def blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (it has a BLAS of its own)

    return thread_pools().select(user_api="blas")


def one_thread() -> AbstractContextManager[object]:
    """Run scikit-learn on one thread. For small trees, threads wait for each other longer than they work."""
    return thread_pools().limit(limits=1, user_api="openmp")


def each(
    function: Callable[[Item], Answer], items: Iterable[Item], description: str, count: int | None = None
) -> list[Answer]:
    """On as many threads as BLAS may use, with one of its threads each; unless there are too few items.

    The items are drawn in this thread, a few ahead of the work, so they may be read from a file in order.
    `count` says how many there are, if they have no length.
    """
    count = length_hint(items) if count is None else count
    items = track(iter(items), description, count)
    threads = min((library.num_threads for library in blas().lib_controllers), default=1)
    if threads == 1 or 2 * count <= threads or count == 1:
        return list(map(function, items))
    context = copy_context()  # which holds the seed
    started: list[Future[Answer]] = []
    with blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        for item in items:
            started.append(pool.submit(context.copy().run, function, item))
            if len(started) > 2 * threads:
                started[-2 * threads - 1].result()
    return [one.result() for one in started]
