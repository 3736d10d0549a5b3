"""Objects that the user names as FILE.py:NAME."""

import importlib.util
import re
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import xxhash

from gengap.errors import InputError, first_line, listing, reading


@dataclass
class Script:
    path: Path
    name: str
    working_folder: Path | None = None  # where its code has gone, if it has changed directory

    @classmethod
    def named(cls, text: object) -> "Script | None":
        found = re.fullmatch(r"(.+\.py):(\w+)", text) if isinstance(text, str) else None
        return cls(Path(found[1]), found[2]) if found else None

    def __str__(self) -> str:
        return f"{self.path.name}:{self.name}"

    def source(self) -> bytes:
        with reading(self.path):
            return self.path.read_bytes()

    @contextmanager
    def running(self) -> Iterator[None]:
        """While the user's code runs, it can import its neighbours, and its failure names it.

        Afterwards the working directory is ours again.
        """
        folder = str(self.path.resolve().parent)
        sys.path.insert(0, folder)
        ours = Path.cwd()
        try:
            with chdir(self.working_folder or ours):
                yield
                self.working_folder = None if Path.cwd() == ours else Path.cwd()
        except InputError:
            raise
        except (Exception, SystemExit) as error:  # the user's own code
            raise InputError(f"{self} failed with {type(error).__name__}: {first_line(error)}.") from error
        finally:
            sys.path.remove(folder)

    def load(self) -> tuple[Any, ModuleType]:
        """Run the file, and give the object and its module."""
        source = self.source()
        unique = xxhash.xxh32_hexdigest(bytes(self.path.resolve()))
        spec = importlib.util.spec_from_file_location(f"gengap_user_{unique}", self.path.absolute())
        assert spec is not None
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        names = vars(module)
        with self.running():
            exec(compile(source, names["__file__"], "exec"), names)  # the loader's cache can be stale
        if self.name not in names:
            own = [name for name, value in names.items() if _is_own(name, value, module)]
            raise InputError(
                f"{self.path} has no function or object {self.name!r}. It defines {listing(own) or 'none'}."
            )
        return names[self.name], module


def _is_own(name: str, value: object, module: ModuleType) -> bool:
    if name.startswith("_") or isinstance(value, ModuleType):
        return False
    return not callable(value) or getattr(value, "__module__", "") == module.__name__
