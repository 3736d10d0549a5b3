"""Files appear whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gengap.errors import InputError

WAIT_SECONDS = 600  # for another process that writes the same file
PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which replaces `path` only if the block succeeds."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it exists and is not a regular file. Give a file name.")
    temporary = _beside(target, "part")
    try:
        with locked(target, "lock"):
            try:
                temporary.unlink(missing_ok=True)  # what a killed run left
                yield temporary
                with temporary.open("rb+") as written:
                    os.fsync(written.fileno())
                temporary.replace(target)
            finally:
                if os.path.lexists(temporary):
                    temporary.unlink()
    except OSError as error:
        raise _unwritable(path, error) from error


@contextmanager
def locked(target: Path, suffix: str, seconds: float = WAIT_SECONDS) -> Iterator[None]:
    """Hold a lock file beside `target`. The system frees the lock of a process that is killed."""
    import filelock

    target.parent.stat()  # filelock would make a missing folder
    lock = _beside(target, suffix)
    try:
        held = filelock.FileLock(lock, timeout=seconds).acquire()
    except filelock.Timeout as error:
        raise InputError(f"Another run is writing {target}. Wait for it, or choose another name.") from error
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release
                lock.unlink()


def write_text(path: PathLike, text: str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def check_writable(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Find out before long work that its output can be written, and is not one of its inputs."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it exists and is not a regular file. Give a file name.")
        for source in inputs:
            if isinstance(source, str | os.PathLike) and _same_file(target, Path(source)):
                raise InputError(f"Cannot write {path}: it is one of the inputs. Choose another name.")
        with locked(target, "lock"):
            _beside(target, "part").unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error


def _same_file(first: Path, second: Path) -> bool:
    return os.path.lexists(first) and os.path.lexists(second) and first.resolve() == second.resolve()


def _beside(target: Path, suffix: str) -> Path:
    return target.with_name(f".{target.name[:100]}.{suffix}")


def _unwritable(path: PathLike, error: OSError) -> InputError:
    return InputError(
        f"Cannot write {path}: {error.strerror or error}. Choose a folder that can be written to."
    )
