"""Readers for files of arrays: .npy, IDX, .npz, .safetensors, HDF5 and .pt."""

import json
import math
import pickle
import tokenize
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy import sparse

from gengap import limits
from gengap.arrays import Array, spans
from gengap.errors import InputError, first_line, option, reading, require
from gengap.formats.batches import as_named
from gengap.formats.contents import check_unpacked, is_gzip, read_bytes
from gengap.formats.options import ReadOptions
from gengap.rows.base import STREAMED_BYTES, ArrayRows, Rows
from gengap.rows.on_disk import Blocks, DecodedRows, FileRows
from gengap.rows.sparse import SparseRows

IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
HEADER_ERRORS = (tokenize.TokenError, SyntaxError, TypeError, NotImplementedError, RuntimeError)


def _check_size(name: object, shape: tuple[int, ...], dtype: np.dtype[Any], held: int) -> None:
    claimed = math.prod(shape) * dtype.itemsize
    if claimed != held or any(side < 0 for side in shape):
        raise InputError(
            f"{name}: its header claims {claimed:,} bytes (shape {shape}), but it holds {held:,}. "
            "The file is cut short or damaged: copy or save it again."
        )


def _refuse_pickle(
    name: object, remedy: str = "np.savez(path, X=X.astype(float), y=y.astype(str))"
) -> InputError:
    return InputError(
        f"{name} holds pickled objects, and unpickling can run any code. Save plain arrays instead, as in "
        f"{remedy}, or pass {option('trust', True)} if you made it."
    )


def _npy_header(
    file: IO[bytes], name: object, size: int, trust: bool
) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    formats = np.lib.format
    read = (
        formats.read_array_header_1_0 if formats.read_magic(file) == (1, 0) else formats.read_array_header_2_0
    )
    shape, fortran, dtype = read(file)
    if dtype.hasobject and not trust:
        raise _refuse_pickle(name)
    if not dtype.hasobject:
        _check_size(name, shape, dtype, size - file.tell())
    return shape, fortran, dtype


def read_npy(path: Path, options: ReadOptions, shards: int = 1) -> dict[str, Rows]:
    trust = options.get("trust", False)
    with reading(path, *HEADER_ERRORS), path.open("rb") as file:
        shape, fortran, dtype = _npy_header(file, path, path.stat().st_size, trust)
        if dtype.hasobject or not shape or not dtype.itemsize:
            return {"X": ArrayRows(np.load(path, allow_pickle=trust))}
        return {"X": FileRows(path, dtype, shape, file.tell(), fortran)}


def read_idx(path: Path, options: ReadOptions, shards: int = 1) -> dict[str, Rows]:
    """IDX: two zero bytes, a type code, the number of axes, their big-endian lengths, the values."""
    head = read_bytes(path, 40)
    dtype, offset = np.dtype(IDX_TYPES[head[2]]), 4 + 4 * head[3]
    if len(head) < offset:
        raise InputError(f"{path} ends inside its IDX header. Copy it again.")
    shape = tuple(np.frombuffer(head, ">u4", head[3], 4).tolist())
    if 0 in shape:
        raise InputError(f"{path} has shape {shape}, so it holds no data.")
    if not is_gzip(path):
        _check_size(path, shape, dtype, path.stat().st_size - offset)
        return {"X": FileRows(path, dtype, shape, offset)}
    raw = read_bytes(path)
    _check_size(path, shape, dtype, len(raw) - offset)
    return {"X": ArrayRows(np.frombuffer(raw, dtype, offset=offset).reshape(shape))}


def _data_offset(path: Path, member: zipfile.ZipInfo) -> int:
    """Where a member's bytes start: after a 30-byte header that ends in two lengths."""
    with path.open("rb") as file:
        file.seek(member.header_offset + 26)
        return member.header_offset + 30 + int(np.frombuffer(file.read(4), "<u2").sum())


class PackedRows(DecodedRows):
    """A compressed array of an .npz file, whose values start `offset` bytes into its member."""

    def __init__(self, path: Path, member: str, dtype: np.dtype[Any], shape: tuple[int, ...], offset: int):
        self.path = path.absolute()
        self.member = member
        self.dtype = dtype
        self.shape = shape
        self.offset = offset

    def blocks(self, first: int) -> Blocks:
        with reading(self.path), zipfile.ZipFile(self.path) as archive, archive.open(self.member) as file:
            file.read(self.offset)
            for part in spans(len(self), self.batch_rows):
                count = part.stop - part.start
                values = np.frombuffer(file.read(count * self.width * self.dtype.itemsize), self.dtype)
                yield part.start, values.reshape(count, *self.shape[1:])


def read_npz(path: Path, options: ReadOptions, shards: int = 1) -> dict[str, Rows]:
    """A matrix is streamed if so many `shards` of it would be large."""
    arrays: dict[str, Rows] = {}
    held, trust = 0, options.get("trust", False)
    with reading(path, *HEADER_ERRORS), zipfile.ZipFile(path) as archive:
        packed = [one.file_size for one in archive.infolist() if one.compress_type != zipfile.ZIP_STORED]
        limits.check_bytes(sum(packed), f"{path}'s contents")  # every pass would unpack them all again
        if {"indptr.npy", "indices.npy", "data.npy", "format.npy"} <= set(archive.namelist()):
            check_unpacked(path)
            return {"X": SparseRows(sparse.load_npz(path))}
        for member in archive.infolist():
            key = member.filename.removesuffix(".npy")
            with archive.open(member) as file:
                shape, fortran, dtype = _npy_header(file, f"{path}, array {key!r}", member.file_size, trust)
                streams = member.file_size * shards > STREAMED_BYTES and len(shape) > 1 and all(shape)
                streams = streams and not dtype.hasobject
                is_plain = member.compress_type == zipfile.ZIP_STORED
                if streams and is_plain and member.file_size == member.compress_size:
                    offset = _data_offset(path, member) + file.tell()
                    arrays[key] = FileRows(path, dtype, shape, offset, fortran)
                elif streams and not fortran:
                    arrays[key] = PackedRows(path, member.filename, dtype, shape, file.tell())
                else:
                    limits.check_bytes(held := held + member.file_size, f"{path}'s contents")
                    file.seek(0)
                    arrays[key] = ArrayRows(np.lib.format.read_array(file, allow_pickle=trust))
    return arrays


@contextmanager
def _safetensors(path: Path) -> Iterator[Any]:
    import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
    import safetensors

    with (
        reading(path, safetensors.SafetensorError, TypeError, AttributeError),
        safetensors.safe_open(path, "np") as file,
    ):
        yield file


def map_safetensors(path: Path, options: ReadOptions, shards: int = 1) -> dict[str, Rows]:
    """The library checks the file, but does not say where each array lies. The JSON header does."""
    arrays: dict[str, Rows] = {}
    with _safetensors(path) as file, path.open("rb") as raw:
        header = json.loads(raw.read(int.from_bytes(raw.read(8), "little")))
        for key in file.keys():  # noqa: SIM118
            shape = tuple(header[key]["shape"])
            if shape and all(shape):
                offset = raw.tell() + header[key]["data_offsets"][0]
                arrays[key] = FileRows(path, file.get_slice(key)[:1].dtype, shape, offset)
            else:
                arrays[key] = ArrayRows(file.get_tensor(key))
    return arrays


def read_safetensors(path: Path) -> tuple[dict[str, Array], dict[str, str]]:
    """The arrays and the metadata."""
    with _safetensors(path) as file:
        return {key: file.get_tensor(key) for key in file.keys()}, file.metadata() or {}  # noqa: SIM118


def read_hdf5(path: Path, options: ReadOptions, shards: int = 1) -> dict[str, Rows]:
    """Every data set in it, by its path."""
    h5py = require("h5py", "hdf5", f"Reading {path}")
    found: dict[str, Any] = {}
    with reading(f"{path} as HDF5", KeyError, TypeError, RuntimeError), h5py.File(path, "r") as file:
        file.visititems(found.__setitem__)
        if any("pandas_type" in item.attrs for item in found.values()):
            raise InputError(f"{path} is an HDF5 store of pandas. Save the frame with to_parquet instead.")
        sets = {key: item for key, item in found.items() if isinstance(item, h5py.Dataset)}
        limits.check_bytes(sum(item.nbytes for item in sets.values()), f"{path}'s contents")
        return {key: ArrayRows(np.asarray(item[()])) for key, item in sets.items()}


def load_torch(path: Path, trust: bool) -> Any:
    """torch.load, limited to tensors and NumPy arrays unless the file is trusted."""
    torch = require("torch", "torch", f"Reading {path}")
    if zipfile.is_zipfile(path):
        check_unpacked(path)
    rebuild: Any = np.zeros(1).__reduce__()[0], np.float64(0).__reduce__()[0]
    dtypes = {type(np.dtype(code)) for code in "?bBhHiIlLqQefdUS"}
    plain: list[Any] = [*rebuild, np.ndarray, np.dtype, *dtypes]
    plain += [(one, f"numpy.core.multiarray.{one.__name__}") for one in rebuild]  # as NumPy 1 named them
    with reading(path, RuntimeError, ImportError, AttributeError, KeyError):
        try:
            with torch.serialization.safe_globals(plain), path.open("rb") as file:
                return torch.load(file, map_location="cpu", weights_only=not trust)
        except pickle.UnpicklingError as error:
            remedy = "torch.save({'X': X, 'y': y}, path) or torch.save(model.state_dict(), path)"
            raise _refuse_pickle(path, remedy) from error


def load_pickle(path: Path, trust: bool) -> Any:
    import joblib

    if not trust:
        raise _refuse_pickle(path)
    try:
        return joblib.load(path)
    except MemoryError:
        raise
    except Exception as error:  # unpickling runs the file's own code, which can raise anything
        raise InputError(f"Cannot unpickle {path}: {first_line(error)}.") from error


def read_torch(path: Path, options: ReadOptions, shards: int = 1) -> dict[str, Rows]:
    return as_named(load_torch(path, options.get("trust", False)), path)


def read_pickle(path: Path, options: ReadOptions, shards: int = 1) -> dict[str, Rows]:
    return as_named(load_pickle(path, options.get("trust", False)), path)
