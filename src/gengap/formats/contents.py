"""A file's name, its bytes and its text."""

import gzip
import os
import re
import zipfile
from pathlib import Path

from gengap import limits
from gengap.errors import InputError, first_line, option, reading

ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "cp1252",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "utf-32-le",
]


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def own_name(source: str | os.PathLike[str]) -> str:
    """The last part of a path or a pattern. Results get shared, so they omit the folders above it."""
    return Path(source).expanduser().absolute().name


def natural_order(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def is_gzip(path: Path) -> bool:
    with reading(path), path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _unpacked_size(path: Path) -> int:
    """The unpacked size of a gzip file, estimated from its start if that already passes the limit."""
    size, packed = 0, path.stat().st_size
    if packed * 1032 <= limits.BYTES_IN_MEMORY:  # deflate's largest ratio
        return packed
    with path.open("rb") as raw, gzip.open(raw) as file:
        while chunk := file.read(2**22):
            size += len(chunk)
            if size > 2**28 and (estimate := size * packed // raw.tell()) > limits.BYTES_IN_MEMORY:
                return estimate
    return size


def read_bytes(path: Path, count: int | None = None) -> bytes:
    """The first `count` bytes or all of them, decompressed."""
    compressed = is_gzip(path)
    with reading(path), gzip.open(path) if compressed else path.open("rb") as file:
        if count is None:
            size = _unpacked_size(path) if compressed else path.stat().st_size
            limits.check_bytes(size, f"{path}'s contents")
        return file.read(-1 if count is None else count)


def check_unpacked(path: Path) -> None:
    """Refuse a zip archive whose contents would not fit the memory limit."""
    with reading(path), zipfile.ZipFile(path) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), f"{path}'s contents")


def read_text(path: Path, encoding: str | None) -> tuple[str, str]:
    """Without its opening and closing marks, or the Markdown fence of a copied table; and its encoding."""
    import chardet

    raw = read_bytes(path)
    if not encoding:
        found = chardet.detect(raw, include_encodings=ENCODINGS, max_bytes=len(raw) + 1)
        encoding = (found["encoding"] or "utf-8").lower()  # it names none for text with control characters
    try:
        text = raw.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"Cannot read {path} as {encoding}: {first_line(error)}. Give its {option('encoding')}."
        ) from error
    text = text.lstrip("\ufeff").rstrip("\x1a")
    fenced = re.fullmatch(r"(?s)```\w*\s*\n(.*\n)```\s*", text)
    return fenced[1] if fenced else text, encoding
