"""Many tasks on an executor: a few at a time, each on one thread, whatever happens to the workers."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self, TypeVar

import cloudpickle

from gengap.errors import InputError, on_a_worker
from gengap.runner.executors import open_executor
from gengap.seeds import current_seed, using_seed

Item = TypeVar("Item")
Answer = TypeVar("Answer")
POLL_SECONDS = 5  # how soon workers that join a cluster get tasks


class WorkerLost:
    """In place of the answer of a task that kills its worker, also when it runs alone."""

    message = "Its worker died twice, by a crash or for want of memory. Try fewer workers."


def _on_one_thread(function: Callable[[Item], Answer], item: Item, seed: int) -> Answer:
    """No core is oversubscribed, and no result depends on the number of workers."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)  # never undone: a Dask worker runs several tasks in one process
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
        self._executor.close()

    @property
    def slots(self) -> int:
        return self._executor.slots()

    def call(self, function: Callable[[], Answer]) -> Answer:
        """On one worker. The function and its answer may hold objects that plain pickling cannot send."""
        (packed,) = self.map(_call_packed, [cloudpickle.dumps(function)])
        return pickle.loads(packed)

    def _submit(self, function: Callable[[Item], Answer], item: Item) -> Future[Any]:
        return self._executor.submit(_on_one_thread, function, item, current_seed())

    def _answer(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except self._executor.lost:
            return WorkerLost()
        except CancelledError as error:
            raise InputError("The scheduler has gone. Start it, and run this command again.") from error

    def completed(
        self, function: Callable[[Item], Answer], items: Iterable[Item]
    ) -> Iterator[tuple[int, Answer | WorkerLost]]:
        """Each item's place and answer, as they finish. An item is drawn when a worker is nearly free."""
        waiting = enumerate(items)
        running: dict[Future[Any], tuple[int, Item]] = {}
        suspects: deque[tuple[int, Item]] = deque()
        while True:
            for _, task in zip(
                range(0 if suspects else 2 * self.slots - len(running)), waiting, strict=False
            ):
                running[self._submit(function, task[1])] = task
            if not running and not suspects:
                return
            done = wait(running, POLL_SECONDS, FIRST_COMPLETED).done
            if not done:
                self._executor.await_workers()
            for future in done:
                task = running.pop(future)
                if isinstance(answer := self._answer(future), WorkerLost):
                    suspects.append(task)
                else:
                    yield task[0], answer
            if suspects and not running:  # one death fails every task of a local pool, so each gets a retrial
                self._executor.restart()
                while suspects:
                    place, item = suspects.popleft()
                    if isinstance(answer := self._answer(self._submit(function, item)), WorkerLost):
                        self._executor.restart()
                    yield place, answer

    def map(self, function: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
        """Answers in the order of the items, so that sums of them do not depend on timing."""
        early: dict[int, Answer] = {}
        due = 0
        for place, answer in self.completed(function, items):
            if isinstance(answer, WorkerLost):
                raise InputError(
                    f"A task failed. {answer.message} In a script, workers also need the call to stand under "
                    "`if __name__ == '__main__':`."
                )
            early[place] = answer
            while due in early:
                yield early.pop(due)
                due += 1


def optional_pool(workers: int | None, scheduler: str | None) -> AbstractContextManager[Pool | None]:
    """None, so that work is done in this process, unless one of the two is given."""
    return nullcontext() if workers is None and scheduler is None else Pool(workers, scheduler)
