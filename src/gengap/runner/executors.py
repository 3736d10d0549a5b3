"""The two places where tasks can run: processes on this machine, and a Dask cluster."""

import io
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from itertools import islice
from multiprocessing import resource_tracker
from typing import Any, Protocol

from gengap.capture import capturing
from gengap.errors import InputError, first_line, option, require
from gengap.version import __version__

CONNECT_SECONDS = 10
WORKER_SECONDS = 300  # a cluster's workers may still be waiting in a queue
POLL_SECONDS = 5  # how soon workers that join a cluster get tasks

Answers = Iterator[tuple[int, Any]]  # each item's place and answer, as they finish


class WorkerLost:
    """Stands for the answer of a task that killed its worker, even when it was retried alone."""

    message = "Its worker died twice, by a crash or for want of memory. Try fewer workers."


class Executor(Protocol):
    def slots(self) -> int: ...
    def completed(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Answers: ...
    def close(self) -> None: ...


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker(lifeline: Any) -> None:
    """A worker ends when its parent closes the pipe, which even SIGKILL does."""

    def await_end() -> None:
        try:
            lifeline.recv()
        finally:
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=await_end, daemon=True).start()


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Block SIGINT while workers start. They inherit the block, and so print no tracebacks."""
    if not hasattr(signal, "pthread_sigmask"):  # on Windows
        yield
        return
    resource_tracker.ensure_running()  # whose start would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _numbered(function: Callable[[Any], Any], place: int, item: Any) -> tuple[int, Any]:
    return place, function(item)


class LocalExecutor:
    """joblib's processes, each with one thread."""

    def __init__(self, workers: int):
        self._workers = workers
        self._lifeline = multiprocessing.Pipe(duplex=False)

    def slots(self) -> int:
        return self._workers

    def _run(self, function: Callable[[Any], Any], tasks: Iterable[tuple[int, Any]]) -> Answers:
        from joblib import Parallel, delayed, parallel_config

        start = {"initializer": _start_worker, "initargs": self._lifeline[:1]}
        with parallel_config("loky", inner_max_num_threads=1, **start), _ctrl_c_held_back():
            answers = Parallel(
                max(self._workers, 2),  # joblib would run a single job in this process
                return_as="generator_unordered",
                pre_dispatch=2 * self._workers - 1,
                batch_size=1,
                max_nbytes=None,
            )(delayed(_numbered)(function, *task) for task in tasks)
        try:
            for answer in answers:  # noqa: UP028  (`yield from` would close it before the capture)
                yield answer
        finally:
            with capturing(io.StringIO()):  # joblib warns that it has cancelled the rest
                answers.close()

    def completed(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Answers:
        """One worker's death fails every task that has begun, so each of those is tried again alone."""
        waiting = enumerate(items)
        unfinished: dict[int, Any] = {}
        context = copy_context()  # joblib draws the items on a thread of its own

        def tasks() -> Iterator[tuple[int, Any]]:
            while task := context.run(next, waiting, None):
                unfinished[task[0]] = task[1]
                yield task

        while True:
            try:
                for place, answer in self._run(function, tasks()):
                    del unfinished[place]
                    yield place, answer
                return
            except BrokenExecutor:
                if self._lifeline[1].closed:
                    raise
                for place in sorted(unfinished):
                    try:
                        yield from self._run(function, [(place, unfinished.pop(place))])
                    except BrokenExecutor:
                        yield place, WorkerLost()

    def close(self) -> None:
        for end in self._lifeline:
            end.close()


def _installed_version() -> str:
    return __version__


class DaskExecutor:
    """A client of the user's scheduler, which itself moves tasks off a worker that dies."""

    def __init__(self, address: str):
        distributed = require("distributed", "dask", option("scheduler"))
        self._lost = distributed.KilledWorker
        self._address = address
        try:
            self._client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address}: {first_line(error)}. Give the address that "
                "`dask scheduler` printed, such as tcp://127.0.0.1:8786."
            ) from error
        try:
            self._await_workers()
            versions = set(self._client.run(_installed_version).values())
        except InputError:
            self._client.close()
            raise
        except ImportError as error:
            versions = {first_line(error)}
        if versions != {__version__}:
            self._client.close()
            raise InputError(
                f"The scheduler at {address} needs workers with gengap {__version__} installed, but gave: "
                f"{', '.join(sorted(versions))}."
            )
        self._executor = self._client.get_executor(pure=False)

    def slots(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def _answer(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except self._lost:
            return WorkerLost()
        except CancelledError as error:
            raise InputError("The scheduler has gone. Start it, and run this command again.") from error

    def completed(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Answers:
        waiting = enumerate(items)
        running: dict[Future[Any], int] = {}
        while True:
            for place, item in islice(waiting, max(2 * self.slots() - len(running), 0)):
                running[self._executor.submit(function, item)] = place
            if not running:
                return
            done = wait(running, POLL_SECONDS, FIRST_COMPLETED).done
            if not done:
                self._await_workers()
            for future in done:
                yield running.pop(future), self._answer(future)

    def _await_workers(self) -> None:
        if self._client.status != "running" or self._client.nthreads():
            return
        lack = f"The scheduler at {self._address} has no workers"
        logging.getLogger("gengap").warning("%s. Waiting %d seconds for one.", lack, WORKER_SECONDS)
        try:
            self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"{lack}. Start some with `dask worker`, and run this command again.") from error

    def close(self) -> None:
        """If the scheduler has gone, Dask would log a traceback for its attempt to reconnect."""
        from distributed.utils import silence_logging_cmgr

        with silence_logging_cmgr(logging.CRITICAL):
            self._executor.shutdown(wait=False)
            self._client.close()


def open_executor(workers: int | None, scheduler: str | None) -> Executor:
    if workers is not None and scheduler is not None:
        raise InputError(
            f"Give {option('workers')} or {option('scheduler')}, not both: a cluster has its own workers."
        )
    if workers is not None and (not isinstance(workers, int) or not 1 <= workers <= 4 * cores()):
        raise InputError(f"workers must be from 1 to {4 * cores()}, four for each core, not {workers!r}.")
    return LocalExecutor(workers or cores()) if scheduler is None else DaskExecutor(scheduler)
