"""The colours, axes and marks that charts share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gengap.arrays import Array
from gengap.report.wording import label

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:  # matplotlib takes a second to import, and text does not need it
    Axes = Any

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#555555")
BLUE, RED, GREEN, ORANGE, PURPLE, SKY, GREY = PALETTE


def rows_axis(axes: Axes, x_label: str = "Training rows") -> None:
    """Make the x axis logarithmic, with round numbers as its ticks."""
    from matplotlib import ticker

    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(
        ticker.LogLocator(subs=(1,) if high > 400 * low else (1, 3) if high > 30 * low else (1, 2, 5))
    )
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.set_xlabel(x_label)


def positive(values: Array) -> Array:
    """Put NaN where a log axis could not show a value."""
    values = np.asarray(values, dtype=float)
    return np.where(np.isfinite(values) & (values > 0), values, np.nan)


def named_rows(axes: Axes, names: Sequence[str], x_label: str, in_percent: bool) -> None:
    """Label a chart that has one row for each name, from the top down."""
    from matplotlib import ticker

    axes.set_yticks(range(len(names)), [label(name) for name in names])
    axes.set(xlabel=label(x_label), ylim=(len(names) - 0.5, -0.5))
    if in_percent:
        axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))


def error_bars(axes: Axes, sizes: Array, values: Array, low: Array, high: Array, **style: object) -> None:
    reach = np.nan_to_num(np.maximum([np.subtract(values, low), np.subtract(high, values)], 0), posinf=0)
    axes.errorbar(sizes, values, reach, **{"fmt": "o", "capsize": 2, "elinewidth": 1, **style})  # type: ignore[arg-type]
