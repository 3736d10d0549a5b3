"""The two places where tasks can run: processes on this machine, and a Dask cluster."""

import ctypes
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Protocol

from gengap.errors import InputError, first_line, option, require
from gengap.version import __version__

MOST_ON_WINDOWS = 61  # processes in a pool
SET_PARENT_DEATH_SIGNAL = 1
CONNECT_SECONDS = 10
WORKER_SECONDS = 300  # a cluster's workers may still be waiting in a queue


class Executor(Protocol):
    lost: type[Exception]  # what a task's future raises when its worker died

    def slots(self) -> int: ...
    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]: ...
    def await_workers(self) -> None: ...
    def restart(self) -> None: ...
    def close(self) -> None: ...


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start_worker(lifeline: Any) -> None:
    """A worker ends when its parent closes the pipe, which even SIGKILL does."""

    def wait() -> None:
        try:
            lifeline.recv()
        finally:
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"))
    threading.Thread(target=wait, daemon=True).start()


def _start_own_worker(lifeline: Any) -> None:
    """On Linux the kernel also ends it with its parent, even while native code holds the interpreter."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    start_worker(lifeline)


class LocalExecutor:
    lost: type[Exception] = BrokenProcessPool

    def __init__(self, workers: int):
        self.workers = min(workers, MOST_ON_WINDOWS) if sys.platform == "win32" else workers
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would copy BLAS's and CUDA's threads' locks
        self._ends = context.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(self.workers, context, _start_own_worker, (self._ends[0],))

    def slots(self) -> int:
        return self.workers

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Ctrl-C is held back meanwhile, so that a worker that starts now inherits the block."""
        mask = getattr(signal, "pthread_sigmask", None)
        before = mask(signal.SIG_BLOCK, [signal.SIGINT]) if mask else ()
        try:
            return self._pool.submit(function, *arguments)
        except BrokenProcessPool as error:
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed
        finally:
            if mask:
                mask(signal.SIG_SETMASK, before)

    def await_workers(self) -> None:
        """Its own are always there."""

    def restart(self) -> None:
        self.close()
        self._start()

    def close(self) -> None:
        """A worker that is busy in native code may never notice the pipe."""
        self._ends[1].close()
        for process in list((self._pool._processes or {}).values()):
            process.kill()
        self._pool.shutdown()
        self._ends[0].close()


def _installed_version() -> str:
    return __version__


class DaskExecutor:
    """A client of the user's scheduler, which itself moves tasks off a worker that dies."""

    def __init__(self, address: str):
        distributed = require("distributed", "dask", option("scheduler"))
        self.lost = distributed.KilledWorker
        self._address = address
        try:
            self._client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address}: {first_line(error)}. Give the address that "
                "`dask scheduler` printed, such as tcp://127.0.0.1:8786."
            ) from error
        try:
            self.await_workers()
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

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._executor.submit(function, *arguments)

    def await_workers(self) -> None:
        if self._client.status != "running" or self._client.nthreads():
            return
        lack = f"The scheduler at {self._address} has no workers"
        logging.getLogger("gengap").warning("%s. Waiting %d seconds for one.", lack, WORKER_SECONDS)
        try:
            self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"{lack}. Start some with `dask worker`, and run this command again.") from error

    def restart(self) -> None:
        """The cluster is the user's, and replaces its own workers."""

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
