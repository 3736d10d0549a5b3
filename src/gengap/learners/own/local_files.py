"""The user's own source files, as against those of installed libraries."""

import ast
import importlib.util
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_INSTALLED = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[2]), "<frozen")
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


def is_local(file: str) -> bool:
    return not file.startswith(_INSTALLED) and not _PACKAGE_FOLDERS & set(Path(file).parts)


def _package_files(name: str) -> Iterator[Path]:
    """The source files of a local module or package, found without importing it."""
    with suppress(ImportError, ValueError):  # it is running, and has no file
        spec = importlib.util.find_spec(name)
        if spec and spec.has_location and spec.origin and is_local(spec.origin):
            yield Path(spec.origin)
        for folder in filter(is_local, (spec and spec.submodule_search_locations) or ()):
            yield from Path(folder).rglob("*.py")


def _imported(file: Path) -> Iterator[Path]:
    """The local files that a file imports, also inside functions that may not have run yet."""
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            yield from file.absolute().parents[node.level - 1].rglob("*.py")
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from _package_files(node.module.partition(".")[0])
        elif isinstance(node, ast.Import):
            for alias in node.names:
                yield from _package_files(alias.name.partition(".")[0])


def with_imports(files: Iterable[Path]) -> set[Path]:
    """These, and every local file that they import, directly or not."""
    found = set(files)
    waiting = list(found)
    while waiting:
        new = set(_imported(waiting.pop())) - found
        found |= new
        waiting += new
    return found
