"""A study's folder: its settings, and each finished run under a hash of that run's."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from gengap.errors import InputError, listing, option
from gengap.storage.atomic import PathLike, check_writable, write_text
from gengap.storage.store import Store, prepare_folder

FORMAT, FORMAT_VERSION = "gengap.sweep", 1
SETTINGS = "settings.json"
Settings = Mapping[str, Any]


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


class StudyFolder(Store[Settings, dict[str, Any]]):
    suffix = ".json"

    def __init__(self, out: PathLike):
        self.out = Path(out).expanduser()
        self.checkpoints = self.out.absolute() / "checkpoints"
        super().__init__(self.out / "runs")

    def claim(self, outputs: Iterable[str], inputs: Iterable[object], settings: Settings) -> None:
        """Make sure that every output can be written, and would replace none but an earlier one of ours."""
        names = [SETTINGS, *outputs]
        taken = [name for name in names if os.path.exists(self.out / name)]  # noqa: PTH110  (never raises)
        if _read(self.out / SETTINGS) is None and taken:
            raise InputError(
                f"{self.out} holds {listing(taken)}, which gengap did not write. "
                f"Choose another {option('out')}."
            )
        for folder in (self.out, self.folder, self.checkpoints):
            prepare_folder(folder)
        for name in names:
            check_writable(self.out / name, inputs)
        _write(self.out / SETTINGS, settings)

    def name(self, key: Settings) -> str:
        return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:20]

    def read(self, path: Path, key: Settings) -> dict[str, Any] | None:
        content = _read(path) or {}
        return dict(content["result"]) if content.get("settings") == key else None

    def write(self, path: Path, key: Settings, work: dict[str, Any]) -> None:
        _write(path, {"settings": key, "result": work})
        self.checkpoint(key).unlink(missing_ok=True)

    def checkpoint(self, settings: Settings) -> Path:
        return self.checkpoints / f"{self.name(settings)}.safetensors"

    def tidy(self) -> None:
        """Remove what a killed process had half written, or had no time to remove."""
        for path in self.checkpoints.glob("*.safetensors"):
            if (self.folder / (path.stem + self.suffix)).exists():
                path.unlink(missing_ok=True)
        for folder in (self.folder, self.checkpoints):
            for path in [*folder.glob(".*.part"), *folder.glob(".*.lock")]:
                path.unlink(missing_ok=True)
