"""Finished work in a folder, one file a piece, so that a killed run can resume."""

from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from gengap.errors import InputError, option
from gengap.storage.atomic import PathLike, check_writable

Key = TypeVar("Key")
Work = TypeVar("Work")


def prepare_folder(out: PathLike) -> Path:
    """Create the folder and check that it can be written to, before any long work starts."""
    folder = Path(out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}. Give another {option('out')}.") from error
    check_writable(folder / "probe")
    return folder


class Store(ABC, Generic[Key, Work]):
    """Finished work on disk. A subclass says how a piece is named, read and written."""

    suffix: str

    def __init__(self, folder: Path):
        self.folder = folder

    @abstractmethod
    def name(self, key: Key) -> str:
        """A file name that holds a hash of everything that decides the work."""

    @abstractmethod
    def read(self, path: Path, key: Key) -> Work | None: ...

    @abstractmethod
    def write(self, path: Path, key: Key, work: Work) -> None:
        """Write the work atomically."""

    def get(self, key: Key) -> Work | None:
        """Read stored work, or return None. A damaged file counts as absent."""
        with suppress(OSError, EOFError, ValueError, KeyError, TypeError):
            return self.read(self.folder / (self.name(key) + self.suffix), key)
        return None

    def put(self, key: Key, work: Work) -> None:
        with suppress(OSError):  # writing will say why
            self.folder.mkdir(exist_ok=True)
        self.write(self.folder / (self.name(key) + self.suffix), key, work)

    def clear(self) -> None:
        """Remove only what `put` wrote, or had begun to."""
        for path in [*self.folder.glob(f"*{self.suffix}"), *self.folder.glob(f".*{self.suffix}.*")]:
            path.unlink()
        with suppress(OSError):  # it holds other files
            self.folder.rmdir()
