"""Many tasks on an executor: a few at a time, each on one thread, whatever happens to the workers."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Self, TypeVar

import cloudpickle

from gengap.errors import InputError, on_a_worker
from gengap.runner.executors import WorkerLost, open_executor
from gengap.seeds import current_seed, using_seed
from gengap.threads import thread_pools

__all__ = ["Pool", "WorkerLost", "optional_pool"]

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def _on_one_thread(function: Callable[[Item], Answer], seed: int, item: Item) -> Answer:
    """Run a task seeded and on one thread, so that no result depends on the number of workers."""
    thread_pools().limit(limits=1)  # never undone: a Dask worker runs several tasks in one process
    with using_seed(seed):
        return function(item)


def _call_packed(packed: bytes) -> bytes:
    with on_a_worker():
        return cloudpickle.dumps(pickle.loads(packed)())


class Pool:
    """Local processes, one a core unless `workers` is given; or the Dask cluster at `scheduler`."""

    def __init__(self, workers: int | None = None, scheduler: str | None = None):
        self._executor = open_executor(workers, scheduler)
        self.remote = scheduler is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._executor.close()

    @property
    def slots(self) -> int:
        return self._executor.slots()

    def call(self, function: Callable[[], Answer]) -> Answer:
        """Run a function on one worker. It and its answer travel by cloudpickle."""
        (packed,) = self.map(_call_packed, [cloudpickle.dumps(function)])
        return pickle.loads(packed)

    def completed(
        self, function: Callable[[Item], Answer], items: Iterable[Item]
    ) -> Iterator[tuple[int, Answer | WorkerLost]]:
        """Each item's place and answer, as they finish. An item is drawn when a worker is nearly free."""
        return self._executor.completed(partial(_on_one_thread, function, current_seed()), items)

    def map(self, function: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
        """Answers in the order of the items, so that sums of them do not depend on timing."""
        early: dict[int, Answer] = {}
        due = 0
        for place, answer in self.completed(function, items):
            if isinstance(answer, WorkerLost):
                raise InputError(f"A task failed. {answer.message}")
            early[place] = answer
            while due in early:
                yield early.pop(due)
                due += 1


def optional_pool(workers: int | None, scheduler: str | None) -> AbstractContextManager[Pool | None]:
    """A pool if `workers` or `scheduler` is given; otherwise None, for work in this process."""
    return nullcontext() if workers is None and scheduler is None else Pool(workers, scheduler)
