"""The look of every chart. Figures are made without pyplot, so no global state is touched."""

import io
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import PlaceHolderLayoutEngine
from matplotlib.ticker import EngFormatter, LogFormatterSciNotation, ScalarFormatter

from gengap.report.document import Chart
from gengap.storage.atomic import atomic_path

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
    "text.parse_math": False,  # users' names may hold dollar signs
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "gengap",
}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class _Powers(LogFormatterSciNotation):
    """The labels of a log axis as plain text."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        label = super().__call__(x, pos).replace(r"\times", "×")
        label = re.sub(r"\^\{(.*?)\}", lambda power: power[1].translate(_RAISED), label)
        return re.sub(r"\\mathdefault|[${}]", "", label)


def _keep_text_plain(axes: Axes) -> None:
    """Parse no label as mathematics, and write large numbers and powers without it."""
    for text in [*axes.get_yticklabels(), axes.xaxis.label, axes.yaxis.label]:
        text.set_parse_math(False)
    for axis in (axes.xaxis, axes.yaxis):
        if type(axis.get_major_formatter()) is ScalarFormatter and max(axis.get_view_interval()) >= 1e6:
            axis.set_major_formatter(EngFormatter(sep=""))  # 30M, in place of a 1e7 in the corner
        if isinstance(axis.get_major_formatter(), LogFormatterSciNotation):
            axis.set_major_formatter(_Powers())
        if isinstance(axis.get_minor_formatter(), LogFormatterSciNotation):
            axis.set_minor_formatter(_Powers())


def figure(chart: Chart) -> Figure:
    columns = chart.columns or len(chart.panels)
    rows = max(-(-len(chart.panels) // columns), 1)
    heights = chart.heights or [2.8] * rows
    width = (6.4, 8.4, 10.2, 12)[min(columns + chart.wide, 4) - 1]
    with mpl.rc_context(STYLE):
        drawn = Figure(figsize=(width, sum(heights) + 0.6), layout="constrained")
        grid = drawn.add_gridspec(rows, columns, height_ratios=heights)
        for place, panel in enumerate(chart.panels):
            panel(axes := drawn.add_subplot(grid[place]))
            _keep_text_plain(axes)
    return drawn


def draw_on(axes: Axes, chart: Chart) -> Axes:
    """Draw the first panel on a user's axes. The legend stays inside them, clear of their neighbours."""
    with mpl.rc_context(STYLE):
        chart.panels[0](axes)
        if axes.get_legend():
            axes.legend(frameon=True, framealpha=0.85, edgecolor="none")
        _keep_text_plain(axes)
    drawn = axes.figure
    if isinstance(drawn, Figure) and isinstance(drawn.get_layout_engine(), PlaceHolderLayoutEngine | None):
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # axes that were placed by hand
            drawn.tight_layout()  # or long labels would be cut off, or cover the neighbours
    return axes


def save(chart: Chart, paths: Sequence[Path]) -> None:
    """Save a chart in the format that each path's suffix names."""
    with mpl.rc_context(STYLE):
        drawn = figure(chart)
        for path in paths:
            with atomic_path(path) as temporary:
                drawn.savefig(temporary, format=path.suffix[1:], dpi=130)
            drawn.set_layout_engine("none")  # the next format keeps this layout, which is half of the work


def svg(chart: Chart) -> str:
    """Return an <svg> element, with its text as outlines, so that it needs no font."""
    buffer = io.StringIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a user's name in another script
        figure(chart).savefig(
            buffer, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return re.sub(r"(?s)^.*?(?=<svg)", "", buffer.getvalue(), count=1)
