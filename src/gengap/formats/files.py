"""Finding the files that a name, a folder or a pattern stands for."""

import glob
import os
import re
from pathlib import Path

from gengap.errors import InputError, reading
from gengap.formats.contents import natural_order, suffix
from gengap.formats.registry import SUFFIXES

_NOT_DATA = (".", "_", "readme", "license", "dataset_info", "dataset_dict.json", "state.json")


def data_files(folder: Path) -> list[Path]:
    """The data files in a folder, without those in its subfolders."""
    found = [path for path in folder.iterdir() if suffix(path) in SUFFIXES or re.search(r"idx\d", path.name)]
    return [path for path in found if path.is_file() and not path.name.lower().startswith(_NOT_DATA)]


def expand(source: str | os.PathLike[str]) -> list[Path]:
    """The files that a file name, a folder or a glob pattern stands for, in natural order."""
    with reading(source):
        path = Path(source).expanduser()
        if path.is_file():
            return [path]
        if path.is_dir():
            found = data_files(path)
        elif path.exists():
            raise InputError(f"{source} is not a regular file. Save its contents to one first.")
        else:
            found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        found = sorted((p for p in found if p.is_file()), key=natural_order)
        if not found:
            raise InputError(
                f"{source} holds no data files." if path.is_dir() else f"{source} does not exist."
            )
    return found


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)
