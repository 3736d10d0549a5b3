"""The table of formats. A new format is one reader, and one row of `FORMATS`."""

import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gengap.errors import InputError, listing, reading
from gengap.formats import arrow_files, delimited, libsvm, parquet, table_files, tensors
from gengap.formats.contents import is_gzip, read_bytes, suffix
from gengap.formats.options import ReadOptions
from gengap.formats.tables import Table
from gengap.progress import stage
from gengap.rows.base import Rows

Content = Table | dict[str, Rows]
HEAD_BYTES = 2**16
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "is an old or encrypted Office file. Save it as .xlsx or CSV",
    b"version https://git-lfs": "is a Git LFS pointer, not the data. Run git lfs pull",
}


@dataclass(frozen=True)
class Format:
    """`signature` is a pattern for the start of a file: of a zip archive, for "PK" and its members' names."""

    name: str
    suffixes: str  # by which its files are found in a folder
    signature: bytes
    read: Callable[[Path, ReadOptions, int], Content]  # the file is one of so many shards
    is_text: bool = False  # so that it may be gzipped, or in any encoding
    hint: bytes | None = None  # a weaker signature, which is enough in a file with one of the suffixes

    def fits(self, head: bytes, path: Path) -> bool:
        if self.is_text:
            head = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
        is_named = self.hint is not None and suffix(path) in self.suffixes.split()
        return bool(re.match(self.hint or b"" if is_named else self.signature, head, re.DOTALL))


_COMMENTS = rb"(?:\s|(?:#|//|```)[^\r\n]*+)*+"
# A number beside a time of day has only one pair on every line.
_LIBSVM_PAIR = rb"(?:[ \t]+(?:qid|\d+):[-+\d.eE]+(?=\s|$))"
_LIBSVM = rb"(?:%b[-+\d.,eE]++%b?(?=\s)){0,2}%b[-+\d.,eE]++%b{2}" % ((_COMMENTS, _LIBSVM_PAIR) * 2)
_JSON = _COMMENTS + rb'[\s\[]*\{\s*"'
_ARFF = rb"(?i)(?:\s|(?:%|```)[^\r\n]*+)*+@relation\s"
_OLD_TORCH = rb"\x80\x02\x8a\x0al\xfc\x9c"

FORMATS = (  # the first that fits
    Format("npy", ".npy", rb"\x93NUMPY", tensors.read_npy),
    Format("npz", ".npz", rb"PK(\0[^\0]*\.npy)+$", tensors.read_npz),
    Format("xlsx", ".xlsx", rb"PK.*\0xl/workbook\.xml", table_files.read_workbook),
    Format("torch", ".pt .pth", rb"PK(?!.*/archive_format).*/data\.pkl|" + _OLD_TORCH, tensors.read_torch),
    Format("parquet", ".parquet .pq", rb"PAR1", parquet.read_parquet),
    Format("feather", ".feather .arrow", rb"ARROW1|FEA1|\xff{4}", arrow_files.read_feather),
    Format("safetensors", ".safetensors", rb".{4}\0{4}\{", tensors.map_safetensors),
    Format("hdf5", ".h5 .hdf5", rb"(.{512})?\x89HDF\r\n\x1a\n", tensors.read_hdf5),
    Format("idx", "", rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x08]", tensors.read_idx),
    Format("pickle", ".pkl .joblib", rb"\x80[\x02-\x05]", tensors.read_pickle, hint=b""),
    Format("json", ".json .jsonl .ndjson", _JSON, table_files.read_json, True, hint=_COMMENTS + rb"[\[{]"),
    Format("arff", ".arff", _ARFF, table_files.read_arff, True, hint=rb"\s*[%@`]"),
    Format("libsvm", ".libsvm .svm .svmlight", _LIBSVM, libsvm.read_libsvm, True, hint=rb".*\d:"),
    Format("text", ".csv .tsv .txt", rb"", delimited.read_delimited, True),
)
SUFFIXES = {one for row in FORMATS for one in row.suffixes.split()}


def _is_binary(head: bytes) -> bool:
    """Scraped texts hold a few control bytes, and UTF-16 any number."""
    is_wide = head.startswith((b"\xff\xfe", b"\xfe\xff")) or 10 * head.count(0) > len(head)
    return not is_wide and 50 * len(re.findall(rb"[\x01-\x08]", head)) > len(head)


def format_of(path: Path) -> Format:
    """By its content, whatever its name."""
    head = read_bytes(path, HEAD_BYTES)
    if not head:
        raise InputError(f"{path} is empty.")
    for start, cause in _UNREADABLE.items():
        if head.startswith(start):
            raise InputError(f"{path} {cause}.")
    members = None
    if head.startswith(_ZIP):
        with reading(path), zipfile.ZipFile(path) as archive:
            members = archive.namelist()
        head = "\0".join(["PK", *members]).encode()
    found = next(row for row in FORMATS if row.fits(head, path))
    if found.is_text and members is not None:
        raise InputError(
            f"{path} is a zip archive of {listing(members, 4)}, not a data set. Unpack it first."
        )
    if found.is_text and _is_binary(head):
        raise InputError(f"{path} is not a format that gengap reads, or is damaged.")
    if not found.is_text and found.name != "idx" and is_gzip(path):
        raise InputError(f"{path} is gzipped {found.name} data. Decompress it first.")
    return found


def read(path: Path, options: ReadOptions, shards: int = 1) -> Content:
    """A table, or arrays by name. The file is one of so many `shards`, which decides whether it streams."""
    with stage(f"Reading {path.name}"):
        return format_of(path).read(path, options, shards)
