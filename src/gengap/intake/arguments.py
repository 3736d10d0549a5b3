"""Checks of the numeric arguments that several functions share."""

import math
from typing import Any

import numpy as np

from gengap.arrays import Array, as_finite
from gengap.errors import InputError


def check_level(level: float) -> None:
    if not isinstance(level, int | float) or not 0.5 <= level < 1:
        raise InputError(f"level must be at least 0.5 and below 1, such as 0.9, not {level!r}.")


def check_seed(seed: int) -> None:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number, at least 0, not {seed!r}.")


def check_budget(seconds: float) -> None:
    if not isinstance(seconds, int | float) or not 0 <= seconds < math.inf:
        raise InputError(f"time_budget must be a number of seconds, at least 0, not {seconds!r}.")


def check_optional_budget(seconds: float | None) -> None:
    if seconds is not None:
        check_budget(seconds)


def as_ridges(ridge: Any, word: str) -> Array | None:
    """Non-negative ridges, or None for the `word` that asks gengap to choose."""
    if isinstance(ridge, str) and ridge == word:
        return None
    if isinstance(ridge, str) or ((ridges := as_finite(ridge, "ridge")) < 0).any():
        raise InputError(f"ridge must be {word!r} or a number, at least 0, not {ridge!r}.")
    return ridges


def as_ridge(ridge: Any) -> float | None:
    """One ridge, or None for "auto"."""
    ridges = as_ridges(ridge, "auto")
    if ridges is not None and ridges.size != 1:
        raise InputError(f"ridge must be one number or 'auto', but has shape {ridges.shape}.")
    return None if ridges is None else ridges.item()


def as_sizes(sizes: Any, above: int) -> Array:
    values = np.atleast_1d(as_finite(sizes, "sizes"))
    if not values.size or values.min() <= above or values.max() > 1e15:
        raise InputError(
            f"sizes must be numbers of rows above {above} and at most 1e15, but are {values.tolist()[:8]}."
        )
    return values


def as_row_counts(sizes: Any) -> Array:
    values = as_sizes(sizes, above=1)
    if values.ndim != 1 or (values != values.round()).any():
        raise InputError(f"sizes must be a list of whole numbers of rows, but are {values.tolist()[:8]}.")
    return values.astype(np.int64)


def check_amount(name: str, value: Any) -> None:
    """Refuse an option that is neither None nor a finite number of at least 0."""
    if value is not None and not (isinstance(value, int | float | np.number) and 0 <= value < np.inf):
        raise InputError(f"{name} must be a number, at least 0, not {value!r}.")
