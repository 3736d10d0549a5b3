"""Colours and axis habits that the panels share."""

from typing import TYPE_CHECKING

import numpy as np

from gengap.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
BLUE, RED, GREEN, ORANGE, PURPLE, SKY, GREY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
    "#555555",
)
PALETTE = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY, GREY)


def rows_axis(axes: "Axes", label: str = "Training rows") -> None:
    from matplotlib import ticker

    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(
        ticker.LogLocator(subs=(1,) if high > 400 * low else (1, 3) if high > 30 * low else (1, 2, 5))
    )
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.set_xlabel(label)


def positive(values: Array) -> Array:
    """With gaps where a log axis could not show a value."""
    values = np.asarray(values, dtype=float)
    return np.where(np.isfinite(values) & (values > 0), values, np.nan)


def log_if_possible(axes: "Axes", values: Array) -> None:
    if (np.asarray(values) > 0).any():
        axes.set_yscale("log")


def error_bars(axes: "Axes", sizes: Array, values: Array, low: Array, high: Array, **style: object) -> None:
    reach = np.nan_to_num(np.maximum([np.subtract(values, low), np.subtract(high, values)], 0), posinf=0)
    axes.errorbar(sizes, values, reach, **{"fmt": "o", "capsize": 2, "elinewidth": 1, **style})  # type: ignore[arg-type]
