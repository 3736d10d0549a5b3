"""Small pieces of NumPy work on several cores. BLAS alone spreads only its large products."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from gengap.progress import track

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (it has a BLAS of its own)

    return ThreadpoolController().select(user_api="blas")


@cache
def _openmp() -> ThreadpoolController:
    import sklearn  # noqa: F401  (which loads its OpenMP library)

    return ThreadpoolController().select(user_api="openmp")


def one_thread() -> AbstractContextManager[object]:
    """Run scikit-learn on one thread. For small trees, threads wait for each other longer than they work."""
    return _openmp().limit(limits=1)


def each(function: Callable[[Item], Answer], items: Sequence[Item], description: str) -> list[Answer]:
    """On as many threads as BLAS may use, with one of its threads each; unless there are too few items."""
    threads = min((library.num_threads for library in _blas().lib_controllers), default=1)
    if threads == 1 or 2 * len(items) <= threads or len(items) == 1:
        return list(map(function, track(items, description)))
    context = copy_context()  # which holds the seed
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        answers = pool.map(lambda item: context.copy().run(function, item), items)
        return list(track(answers, description, len(items)))
