"""Results for people. Each result becomes a `Document`, which is drawn as text, a chart or a page."""

import pkgutil
from dataclasses import replace
from typing import TYPE_CHECKING

from gengap.errors import InputError
from gengap.report import terminal
from gengap.report.document import Document
from gengap.report.wording import first_sentence, printable

if TYPE_CHECKING:  # matplotlib, pandas and Jinja take long to import, and text needs none of them
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

# Each result's class, and the function that describes it. Only that function's module is imported.
_DESCRIBERS = {
    "Analysis": "analysis:describe",
    "Audit": "audit:describe",
    "Certificate": "certificate:describe",
    "Construction": "certificate:describe_construction",
    "Comparison": "comparison:describe",
    "Extrapolation": "extrapolation:describe",
    "Forecast": "forecast:describe",
    "Lipschitz": "certificate:describe_lipschitz",
    "MeanField": "theory:describe_mean_field",
    "Study": "study:describe",
    "DryRun": "study:describe_dry_run",
}


def describe(result: object) -> Document:
    describer = pkgutil.resolve_name(f"{__name__}.{_DESCRIBERS[type(result).__name__]}")
    document: Document = describer(result)
    return replace(document, cautions=getattr(result, "warnings", ()), choices=getattr(result, "notes", ()))


def headline(result: object) -> str:
    return printable(first_sentence(describe(result).answer[0]))


def text(result: object, details: bool = False) -> str:
    return terminal.as_text(terminal.screen(describe(result), details))


def page(result: object, examples: bool = True, in_notebook: bool = False) -> str:
    from gengap.report import html

    galleries = getattr(result, "_galleries", ()) if examples else ()
    return html.render(describe(result), galleries, in_notebook)


def frame(result: object, table: str | None) -> "DataFrame":
    from gengap.report import frames

    return frames.frame(result, table)


def plot(result: object, axes: "Axes | None") -> "Figure | Axes":
    from gengap.report import figures

    document = describe(result)
    chart = document.chart or next((section.chart for section in document.sections if section.chart), None)
    if chart is None:
        raise InputError("This result has nothing to plot.")
    return figures.figure(chart) if axes is None else figures.draw_on(axes, chart)
