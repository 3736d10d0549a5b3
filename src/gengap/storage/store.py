"""A folder of finished runs, each stored atomically under a hash of its settings."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from gengap.errors import InputError, listing
from gengap.storage.atomic import PathLike, check_writable, write_text

FORMAT, FORMAT_VERSION = "gengap.sweep", 1
SETTINGS = "settings.json"


def key_of(settings: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:20]


def _read(path: Path) -> dict[str, Any] | None:
    """A file of ours, or None for anything else."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        return None
    if content.get("version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {content.get('version')}, not {FORMAT_VERSION}. Upgrade gengap."
        )
    return content


def _write(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"format": FORMAT, "version": FORMAT_VERSION, **content}, indent=1) + "\n")


class Store:
    """Making one writes nothing."""

    def __init__(self, folder: PathLike):
        self.folder = Path(folder).expanduser()
        self.runs, self.checkpoints = self.folder / "runs", self.folder.absolute() / "checkpoints"

    def claim(self, outputs: Iterable[str], inputs: Iterable[object], settings: Mapping[str, Any]) -> None:
        """Make sure that every output can be written, and would replace none but an earlier one of ours."""
        names = [SETTINGS, *outputs]
        try:
            taken = [name for name in names if (self.folder / name).exists()]
            if taken and _read(self.folder / SETTINGS) is None:
                raise InputError(
                    f"{self.folder} holds {listing(taken)}, which gengap did not write. Choose another --out."
                )
            for folder in (self.runs, self.checkpoints):
                folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.folder}: {error.strerror}. Choose another --out."
            ) from error
        for name in (*names, "runs/probe"):
            check_writable(self.folder / name, inputs)
        _write(self.folder / SETTINGS, settings)

    def get(self, settings: Mapping[str, Any]) -> dict[str, Any] | None:
        """The stored result. A damaged file counts as absent, so its run is made again."""
        content = _read(self.runs / f"{key_of(settings)}.json") or {}
        result = content.get("result")
        return result if content.get("settings") == settings and isinstance(result, dict) else None

    def put(self, settings: Mapping[str, Any], result: Mapping[str, Any]) -> None:
        _write(self.runs / f"{key_of(settings)}.json", {"settings": settings, "result": result})
        self.checkpoint(settings).unlink(missing_ok=True)

    def checkpoint(self, settings: Mapping[str, Any]) -> Path:
        return self.checkpoints / f"{key_of(settings)}.safetensors"

    def tidy(self) -> None:
        """Remove what a killed process had half written."""
        for folder in (self.runs, self.checkpoints):
            for path in [*folder.glob(".*.part"), *folder.glob(".*.lock")]:
                path.unlink(missing_ok=True)
