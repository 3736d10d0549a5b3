"""A file's name, its bytes and its text."""

import gzip
import os
import re
import zipfile
from pathlib import Path

from gengap import limits
from gengap.errors import InputError, first_line, option, reading

ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def own_name(source: str | os.PathLike[str]) -> str:
    """Of a file, a folder or a pattern. Results are sent to others, who need not see the folders above it."""
    return Path(source).expanduser().absolute().name


def natural_order(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def is_gzip(path: Path) -> bool:
    with reading(path), path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _unpacked_size(path: Path) -> int:
    """Of a gzip file, which does not record it. Once a long start points past the limit, an estimate."""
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
    """Of a zip archive that is read whole."""
    with reading(path), zipfile.ZipFile(path) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), f"{path}'s contents")


def decode(raw: bytes, encoding: str | None, where: object) -> tuple[str, str]:
    """The text, and the encoding that gave it."""
    if encoding:
        try:
            return raw.decode(encoding), encoding
        except (LookupError, UnicodeError) as error:
            raise InputError(f"Cannot read {where} as {encoding}: {first_line(error)}.") from error
    from charset_normalizer import from_bytes

    readings = from_bytes(raw, threshold=1.0, cp_isolation=ENCODINGS, preemptive_behaviour=False)
    # Its own ranking would read a column of prices such as €12 in UTF-8 as cp1252.
    found = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if found is None:
        raise InputError(
            f"{where} is not text in UTF-8, UTF-16, UTF-32 or cp1252. Give {option('encoding')}."
        )
    return str(found), found.encoding.replace("_", "-")


def read_text(path: Path, encoding: str | None) -> tuple[str, str]:
    """Without its opening and closing marks, or the Markdown fence of a copied table; and its encoding."""
    text, encoding = decode(read_bytes(path), encoding, path)
    text = text.lstrip("\ufeff").rstrip("\x1a")
    fenced = re.fullmatch(r"(?s)```\w*\s*\n(.*\n)```\s*", text)
    return fenced[1] if fenced else text, encoding
