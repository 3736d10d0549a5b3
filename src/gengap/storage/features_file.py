"""Saved features: an ordinary .npz or .npy file, written a batch at a time, and resumably."""

import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from gengap.arrays import Array, spans
from gengap.errors import InputError
from gengap.rows.base import Rows
from gengap.storage.atomic import PathLike, atomic_path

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


class Checkpoints:
    """The finished batches of a run, beside its output, each under a hash of its model and inputs."""

    def __init__(self, output: PathLike):
        self.folder = Path(f"{output}.partial").absolute()
        self.reused = 0

    def get(self, key: str) -> Array | None:
        try:
            features = np.load(self.folder / f"{key}.batch")
        except (OSError, ValueError, EOFError):
            return None
        self.reused += len(features)
        return features

    def put(self, key: str, features: Array) -> None:
        with suppress(OSError):  # writing will say why
            self.folder.mkdir(exist_ok=True)
        with atomic_path(self.folder / f"{key}.batch") as temporary, temporary.open("wb") as file:
            np.save(file, features)

    def clear(self) -> None:
        """Remove only what `put` wrote."""
        for path in [*self.folder.glob("*.batch"), *self.folder.glob(".*.batch.*")]:
            path.unlink()
        if self.folder.is_dir() and not any(self.folder.iterdir()):
            self.folder.rmdir()
