"""Finding files, and telling what they hold from their contents rather than their names."""

import glob
import gzip
import os
import re
import zipfile
from pathlib import Path

from gengap import limits
from gengap.errors import InputError, listing, reading

SUFFIXES = {
    ".csv": "text", ".tsv": "text", ".txt": "text", ".jsonl": "json", ".ndjson": "json", ".json": "json",
    ".npy": "npy", ".npz": "npz", ".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx",
    ".safetensors": "safetensors", ".pt": "torch", ".pth": "torch", ".pkl": "pickle", ".joblib": "pickle",
    ".arff": "arff", ".feather": "feather", ".arrow": "feather", ".h5": "hdf5", ".hdf5": "hdf5",
    ".libsvm": "libsvm", ".svm": "libsvm", ".svmlight": "libsvm",
}  # fmt: skip
TABLES = ("text", "json", "parquet", "xlsx", "arff", "feather")
WRITTEN = ("json", "arff", "libsvm")  # text of a special kind, which may be named like any text
ARROW_STREAM = b"\xff\xff\xff\xff"
_NOT_DATA = (".", "_", "readme", "license", "dataset_info", "dataset_dict.json", "state.json")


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
            limits.check_bytes(
                _unpacked_size(path) if compressed else path.stat().st_size, f"{path}'s contents"
            )
        return file.read(-1 if count is None else count)


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _zip_kind(path: Path) -> str:
    with reading(path), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        size = sum(member.file_size for member in archive.infolist())
    if names and all(name.endswith(".npy") for name in names):
        return "npz"  # which may be streamed
    limits.check_bytes(size, f"{path}'s contents")
    if "xl/workbook.xml" in names:
        return "xlsx"
    if suffix(path) != ".pt2" and any(name.endswith("/data.pkl") for name in names):
        return "torch"
    raise InputError(f"{path} is a zip archive of {listing(names, 4)}, not a data set. Unpack it first.")


def _is_binary(head: bytes) -> bool:
    """Scraped texts hold a few control bytes, and UTF-16 any number."""
    is_wide = head.startswith((b"\xff\xfe", b"\xfe\xff")) or 10 * head.count(0) > len(head)
    return not is_wide and 50 * len(re.findall(rb"[\x01-\x08]", head)) > len(head)


def _is_libsvm(head: bytes) -> bool:
    """A label and then index:value pairs. A number beside a time of day has only one pair on every line."""
    rows = [row for line in head.splitlines() if (row := line.partition(b"#")[0].split()[:5])][:3]
    labelled = all(re.fullmatch(rb"[-+\d.,eE]+", row[0]) for row in rows)
    pairs = [pair for row in rows for pair in row[1:]]
    return (
        labelled and len(pairs) > len(rows) and all(re.fullmatch(rb"(qid|\d+):[-+\d.eE]+", p) for p in pairs)
    )


def file_kind(path: Path) -> str:
    """The format of a file. A name that promises another format is refused."""
    head = read_bytes(path, 4096)
    if not head:
        raise InputError(f"{path} is empty.")
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or encrypted Office file. Save it as .xlsx or CSV.")
    if head.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the data. Run git lfs pull.")
    signatures = {
        "npy": head.startswith(b"\x93NUMPY"),
        "parquet": head.startswith(b"PAR1"),
        "zip": head.startswith((b"PK\x03\x04", b"PK\x05\x06")),
        "safetensors": head[4:9] == b"\0\0\0\0{",
        "idx": bool(re.match(rb"\x00\x00[\x08\x09\x0b-\x0e][\x01-\x08]", head)),
        "pickle": bool(re.match(rb"\x80[\x02-\x05]", head)),
        "json": bool(re.match(rb'(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\[]*\{\s*"', head.replace(b"\0", b""))),
        "feather": head.startswith((b"ARROW1", b"FEA1", ARROW_STREAM)),
        "hdf5": b"\x89HDF\r\n\x1a\n" in (head[:8], head[512:520]),
        "arff": bool(re.search(rb"(?im)^\W*@relation\s[\s\S]*^\s*@attribute\s", head.replace(b"\0", b""))),
        "libsvm": _is_libsvm(head),
    }
    kind, named = (
        next((kind for kind, found in signatures.items() if found), "text"),
        SUFFIXES.get(suffix(path)),
    )
    if kind == "zip":
        kind = _zip_kind(path)
    if (kind == "text" and named in (*WRITTEN, "pickle")) or (kind, named) == ("pickle", "torch"):
        return str(named)
    if named not in (None, kind) and not (kind in WRITTEN and named == "text"):
        found = "text or an unknown format" if kind == "text" else f"{kind} data"
        raise InputError(f"{path} is named {suffix(path)}, but holds {found}. Rename it or save it again.")
    if kind == "text" and _is_binary(head):
        raise InputError(f"{path} is not a format that gengap reads.")
    if kind not in ("text", "idx", *WRITTEN) and is_gzip(path):
        raise InputError(f"{path} is gzipped {kind} data. Decompress it first.")
    return kind


def natural_order(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def data_files(folder: Path) -> list[Path]:
    """Those that lie in the folder itself."""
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
