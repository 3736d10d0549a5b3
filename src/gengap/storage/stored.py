"""The envelope of every file that gengap stores: safetensors, marked with a format and its version."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gengap.arrays import Array
from gengap.errors import InputError, reading
from gengap.formats.tensors import read_safetensors
from gengap.storage.atomic import PathLike, atomic_path


def save(
    path: PathLike, kind: str, version: int, arrays: Mapping[str, Array], details: Mapping[str, Any]
) -> None:
    import safetensors.numpy

    metadata = {"format": f"gengap.{kind}", "version": str(version), "details": json.dumps(details)}
    contiguous = {key: np.ascontiguousarray(array) for key, array in arrays.items()}
    with atomic_path(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(contiguous, metadata))


def load(path: PathLike, kind: str, newest: int) -> tuple[dict[str, Array], dict[str, Any]]:
    """The arrays and details of a file of this kind, whose version is at most `newest`."""
    arrays, metadata = read_safetensors(Path(path))
    if metadata.get("format") != f"gengap.{kind}":
        raise InputError(f"{path} is not a gengap {kind} file.")
    with reading(path, KeyError):
        if int(metadata["version"]) > newest:
            raise InputError(
                f"{path} has format version {metadata['version']}, newer than {newest}. Upgrade gengap."
            )
        return arrays, dict(json.loads(metadata["details"]))
