"""The look of every chart. Figures are made without pyplot, so no global state is touched."""

import io
import re
import warnings
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from gengap.report.document import Chart

STYLE: Any = {
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "text.usetex": False,
    "svg.hashsalt": "gengap",
}


def figure(chart: Chart) -> Figure:
    count = len(chart.panels)
    with mpl.rc_context(STYLE):
        drawn = Figure(figsize=(8.4 if count > 1 else 6.4, 3.4), layout="constrained")
        for panel, axes in zip(chart.panels, drawn.subplots(1, count, squeeze=False)[0], strict=True):
            panel(axes)
    return drawn


def svg(chart: Chart) -> str:
    """An <svg> element with its text as outlines, so that it needs no font."""
    buffer = io.StringIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a user's name in another script
        figure(chart).savefig(
            buffer, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return re.sub(r"(?s)^.*?(?=<svg)", "", buffer.getvalue(), count=1)
