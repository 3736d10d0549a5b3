"""Files appear whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gengap.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which replaces `path` only if the block succeeds."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it exists and is not a regular file. Give a file name.")
    temporary = _beside(target)
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        if os.path.lexists(temporary):
            temporary.unlink()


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
        probe = _beside(target)
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise _unwritable(path, error) from error


def _same_file(first: Path, second: Path) -> bool:
    return os.path.lexists(first) and os.path.lexists(second) and first.resolve() == second.resolve()


def _beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")


def _unwritable(path: PathLike, error: OSError) -> InputError:
    return InputError(
        f"Cannot write {path}: {error.strerror or error}. Choose a folder that can be written to."
    )
