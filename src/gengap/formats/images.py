"""Folders of images, with one subfolder a class."""

from dataclasses import dataclass
from pathlib import Path

from gengap.arrays import Array
from gengap.errors import InputError, reading
from gengap.formats.contents import natural_order, own_name
from gengap.notes import decide
from gengap.rows.raw import IMAGE_SUFFIXES, objects


@dataclass(frozen=True)
class Images:
    paths: Array
    classes: Array | None


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))


def subfolders(folder: Path) -> list[Path]:
    with reading(folder):
        return [path for path in _visible(folder) if path.is_dir()]


def find_images(folder: Path) -> Images | None:
    """The images under a folder, each labelled by its first subfolder. None if there are none."""
    with reading(folder):
        tops = _visible(folder)
        files = [
            (top, path)
            for top in tops
            for path in (sorted(top.rglob("*"), key=natural_order) if top.is_dir() else [top])
        ]
        files = [
            (top, p)
            for top, p in files
            if p.is_file() and not any(s.startswith(".") for s in p.relative_to(folder).parts)
        ]
    images = [(top, path) for top, path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    loose = sorted((path for top, path in images if top == path), key=natural_order)
    if not images or (loose and 2 * len(images) <= len(files)):
        return None
    if others := [path.name for _, path in files if path.suffix.lower() not in IMAGE_SUFFIXES]:
        wording = "{folder}: left out {count:,} file(s) that are not images: {names:3}."
        decide("not-images", wording, folder=own_name(folder), count=len(others), names=others)
    if len(loose) == len(images):
        return Images(objects(loose), None)
    if loose:
        raise InputError(f"{loose[0]} lies outside the class folders of {folder}. Move it into one, or out.")
    return Images(objects([path for _, path in images]), objects([top.name for top, _ in images]))
