"""Every call of the user's own code, and the rows and labels that it is handed."""

from collections.abc import Callable
from contextlib import chdir, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import sklearn

from gengap.arrays import Array
from gengap.samples.samples import Samples


@dataclass
class Boundary:
    """What a script sets for its whole process. It holds during the user's calls, here or on a worker.

    What a call changes of it holds for the later calls, so each model has a boundary of its own.
    """

    folder: Path | None = None  # the working directory, if the code has left ours
    config: dict[str, Any] = field(default_factory=sklearn.get_config)

    def call(self, function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        ours = Path.cwd()
        theirs = self.folder if self.folder and self.folder.is_dir() else ours
        with sklearn.config_context(**self.config), chdir(theirs):
            try:
                return function(*arguments, **named)
            finally:
                self.config = sklearn.get_config()
                with suppress(FileNotFoundError):  # it ended in a folder that it has removed
                    self.folder = None if Path.cwd() == ours else Path.cwd()


def _label_values(samples: Samples) -> Array:
    targets = samples.targets
    if not targets.classes:
        return (targets.values[:, 0] if targets.outputs == 1 else targets.values).copy()
    if targets.labels is None:
        return np.eye(targets.outputs, dtype=int)[targets.values]
    return targets.labels[targets.values]


def _as_array_of(values: Array, dtype: Any) -> Array:
    """Unless that would change them, as where a column of prices was read as numbers."""
    if not isinstance(dtype, np.dtype) or (dtype.kind in "OU") != (values.dtype == object):
        return values
    if dtype.kind not in "biufU":
        return values
    typed = values.astype(dtype)
    return typed if np.array_equal(typed, values) else values


def labels_for(samples: Samples, x: Any) -> Any:
    """A copy, in the container and the type that the user has them in. A series has the index of `x`."""
    values = _label_values(samples)
    like = samples.label_type
    if like is None:
        return values
    if like.shape[1:] == (1,):
        values = values.reshape(len(values), -1)
    values = _as_array_of(values, getattr(like, "dtype", None))
    if not hasattr(like, "iloc") or values.shape[1:] != like.shape[1:]:
        return values
    import pandas as pd

    index = x.index if hasattr(x, "iloc") else None
    if like.ndim > 1:
        return pd.DataFrame(values, index, like.columns)
    series = pd.Series(values, index, name=like.name)
    is_known = isinstance(like.dtype, pd.CategoricalDtype) and series.isin(like.dtype.categories).all()
    return series.astype(like.dtype) if is_known else series


def metadata_of(samples: Samples) -> dict[str, Array]:
    """Copies, under scikit-learn's names."""
    known = {"groups": samples.groups, "sample_weight": samples.weights}
    return {name: values.copy() for name, values in known.items() if values is not None}
