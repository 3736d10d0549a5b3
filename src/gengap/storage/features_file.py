"""Saved features: an ordinary .npz or .npy file, written a batch at a time, and resumably."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from gengap.arrays import Array, spans
from gengap.errors import InputError
from gengap.rows.base import Rows
from gengap.storage.atomic import PathLike, atomic_path
from gengap.storage.store import Store

FORMAT_VERSION = 1


def check_name(path: PathLike) -> None:
    if Path(path).suffix not in (".npz", ".npy"):
        raise InputError(
            f"Features are saved as .npz (with their labels) or .npy (alone), not as {Path(path).name!r}."
        )


def _write_rows(file: IO[bytes], rows: Rows) -> None:
    dtype = rows.read(slice(0, 1)).dtype
    np.lib.format.write_array_header_1_0(
        file, {"descr": dtype.str, "fortran_order": False, "shape": rows.shape}
    )
    for part in spans(len(rows), rows.batch_rows):
        file.write(rows.read(part).tobytes())


def save_features(
    path: PathLike, inputs: Rows, labels: Mapping[str, Array | None], details: Mapping[str, Any]
) -> None:
    about = np.array(json.dumps({"format": "gengap.features", "version": FORMAT_VERSION, **details}))
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        if Path(path).suffix == ".npy":
            _write_rows(file, inputs)
            return
        with zipfile.ZipFile(file, "w") as archive:
            with archive.open("X.npy", "w", force_zip64=True) as member:
                _write_rows(member, inputs)
            for key, values in {**labels, "gengap": about}.items():
                if values is not None:
                    with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                        np.save(member, values.astype(str) if values.dtype == object else values)


class Checkpoints(Store[str, Array]):
    """The finished batches of a run, beside its output, each under a hash of its model and inputs."""

    suffix = ".batch"

    def __init__(self, output: PathLike):
        super().__init__(Path(f"{output}.partial").absolute())
        self.reused = 0

    def name(self, key: str) -> str:
        return key

    def read(self, path: Path, key: str) -> Array:
        features = np.load(path)
        self.reused += len(features)
        return features

    def write(self, path: Path, key: str, work: Array) -> None:
        with atomic_path(path) as temporary, temporary.open("wb") as file:
            np.save(file, work)
