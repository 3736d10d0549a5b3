"""What all results can do: become JSON, a page, a figure or text."""

import dataclasses
import math
from collections.abc import Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from gengap.storage.atomic import PathLike, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SCHEMA_VERSION = 1


def plain(value: Any) -> Any:
    """JSON's types only, with None for a non-finite number. Fields named `_…` are private."""
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if not field.name.startswith("_")]
        return {name: plain(getattr(value, name)) for name in names}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _report() -> ModuleType:
    import gengap.report

    return gengap.report


class Result:
    """The base of frozen dataclasses that answer one question."""

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"schema_version": SCHEMA_VERSION, **plain(self)}

    def to_html(self, path: PathLike, examples: bool = True) -> None:
        """Write one self-contained page. Without `examples`, it has none of your images or texts."""
        write_text(path, _report().page(self, examples))

    def plot(self) -> "Figure":
        """The main chart, as a matplotlib figure."""
        return _report().main_figure(self)

    def __str__(self) -> str:
        return _report().text(self)

    def _repr_html_(self) -> str:
        return _report().fragment(self)
