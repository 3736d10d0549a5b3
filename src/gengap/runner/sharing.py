"""Work that is shared between this process and its other cores, with nothing asked of the user.

loky's processes, unlike the standard library's, need no `if __name__ == "__main__"` in the user's script.
"""

import importlib
import multiprocessing
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from gengap.runner.executors import start_worker

Item = TypeVar("Item")
Answer = TypeVar("Answer")
MOST_HELPERS = 15
PATIENCE_SECONDS = 0.5  # work that ends sooner starts no helper
IDLE_SECONDS = 20  # after which a helper ends


def spare_cores() -> int:
    """None inside another pool's worker."""
    import joblib

    return 0 if multiprocessing.parent_process() else min(joblib.effective_n_jobs(-1) - 1, MOST_HELPERS)


class _Helper:
    """One process. It ends with this one, or when it has been idle."""

    def __init__(self) -> None:
        from joblib.externals import loky

        self._ends = multiprocessing.Pipe(duplex=False)
        threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
        self.executor = loky.ProcessPoolExecutor(
            1, timeout=IDLE_SECONDS, initializer=start_worker, initargs=(self._ends[0],), env=threads
        )


_helpers: dict[int, _Helper] = {}


def _load(*modules: str) -> None:
    for module in modules:
        importlib.import_module(module)


def warm_up(*modules: str) -> None:
    """Start one helper now, so that it imports these while this process does its own imports."""
    if spare_cores() and not _helpers:
        _helpers[0] = _Helper()
        _helpers[0].executor.submit(_load, *modules)


def shared(
    here: Callable[[Item], Answer],
    there: Callable[[Item], Callable[[], Answer | None]],
    prepare: Callable[[], Any],
    items: Sequence[Item],
    meanwhile: Callable[[], Any],
) -> Iterator[tuple[Item, Answer]]:
    """Each item with its answer, as they finish.

    A helper first runs `prepare`, and then the tasks that `there` makes. It takes no item until it is ready,
    so that short work never waits for it. Whatever fails there, or gives None, is done `here`. This
    process begins with `meanwhile`.
    """
    waiting = deque(items)
    answers: queue.SimpleQueue[tuple[Item, Answer | None]] = queue.SimpleQueue()

    ended = threading.Event()
    helpers: list[_Helper] = []

    def feed(number: int) -> None:
        if number not in _helpers and (ended.wait(PATIENCE_SECONDS) or not waiting):
            return
        with suppress(Exception):  # no item is left, or something cannot be pickled
            helper = _helpers[number] = _helpers.get(number) or _Helper()
            helpers.append(helper)
            helper.executor.submit(prepare).result()
            while True:
                item = waiting.popleft()
                answer = None
                try:
                    answer = helper.executor.submit(there(item)).result()
                finally:
                    answers.put((item, answer))

    for number in range(min(spare_cores(), len(items))):
        threading.Thread(target=feed, args=(number,), daemon=True).start()
    try:
        meanwhile()
        for _ in items:
            try:
                item, answer = answers.get_nowait() if not answers.empty() else (waiting.popleft(), None)
            except IndexError:
                item, answer = answers.get()
            yield item, here(item) if answer is None else answer
    except BaseException:
        waiting.clear()
        for helper in helpers:
            helper.executor.shutdown(wait=False, kill_workers=True)
        _helpers.clear()
        raise
    finally:
        ended.set()
