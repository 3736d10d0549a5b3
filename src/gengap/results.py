"""What all results can do: become text, a data frame, a chart, a page or JSON."""

import dataclasses
import math
from collections.abc import Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from gengap.storage.atomic import PathLike, write_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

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
    """Import the reports on first use, since they import every result."""
    import gengap.report

    return gengap.report


class Result:
    """The base of the frozen dataclasses that gengap's functions return.

    `print(result)` gives the short answer. A notebook shows it with its chart, and folds the rest away.
    """

    def __init_subclass__(cls) -> None:
        # Unless a class has its own, `dataclass` adds a `repr` that spells out every array.
        cls.__repr__ = Result.__repr__  # type: ignore[method-assign]

    def details(self) -> str:
        """Return the answer with its tables and notes, as text: what `--details` prints."""
        return _report().text(self, details=True)

    def to_frame(self, table: str | None = None) -> "DataFrame":
        """Return one of the result's tables.

        Args:
            table: the table's name. The default is the first in its list that has rows:

                - `Analysis`: "causes", "advice", "slices", "curve", "scores", "label_errors", "periods",
                  "splits", "learners" or "bounds".
                - `Forecast`: "curve", "needed", "backtest", "periods", "splits" or "learners".
                - `Comparison`: "ranking", "crossings" or "curve".
                - `Extrapolation`: "curve" or "needed".
                - `Audit`: "scores", "bounds", "ranking", "differences", "calibration" or "readings".
                - `Certificate`: "bounds", "drift" or "neighbours".
                - `MeanField`: "curve".
                - `Lipschitz`: "bounds".

        Returns:
            A pandas data frame, whose columns are named as the result's fields are. Numbers are not
            rounded, and an unknown one is NaN. A table with no rows still has its columns. In a learning
            curve, `kind` says whether a row is "measured" or "estimated".

        Raises:
            InputError: if the result has no such table.
        """
        return _report().frame(self, table)

    @overload
    def plot(self, ax: None = None) -> "Figure": ...

    @overload
    def plot(self, ax: "Axes") -> "Axes": ...

    def plot(self, ax: "Axes | None" = None) -> "Figure | Axes":
        """Draw the result's main chart.

        Args:
            ax: the matplotlib axes to draw on. Of a chart with several panels, they get the first. If
                their figure has no layout engine, `tight_layout` makes room for the labels.

        Returns:
            `ax`, or without it a new matplotlib figure.
        """
        return _report().plot(self, ax)

    def to_html(self, path: PathLike, examples: bool = True) -> None:
        """Write everything as one self-contained web page: what `--report` writes.

        Args:
            path: the file to write.
            examples: whether the page may show some of your own images and texts.
        """
        write_text(path, _report().page(self, examples))

    def to_dict(self) -> dict[str, Any]:
        """Return every field in JSON's types: what `--json` prints."""
        return {"schema_version": SCHEMA_VERSION, **plain(self)}

    def __str__(self) -> str:
        return _report().text(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {_report().headline(self)}>"

    def _repr_html_(self) -> str:
        return _report().page(self, in_notebook=True)
