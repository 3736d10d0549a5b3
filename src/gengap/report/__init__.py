"""Results for people. Each result type becomes a `Document`, which is drawn as text or HTML."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gengap.certificates.audit import Audit
from gengap.certificates.certificate import Certificate
from gengap.certificates.construct import Construction
from gengap.errors import InputError
from gengap.experiments.study import DryRun, Study
from gengap.forecasting.compare import Comparison
from gengap.forecasting.extrapolate import Extrapolation
from gengap.forecasting.forecast import Forecast
from gengap.gap.analyze import Analysis
from gengap.report import analysis, audit, certificate, comparison, extrapolation, forecast, study, terminal
from gengap.report.document import Document

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DESCRIBERS: dict[type, Callable[[Any], Document]] = {
    Analysis: analysis.describe,
    Audit: audit.describe,
    Certificate: certificate.describe,
    Construction: certificate.describe_construction,
    Comparison: comparison.describe,
    Extrapolation: extrapolation.describe,
    Forecast: forecast.describe,
    Study: study.describe,
    DryRun: study.describe_dry_run,
}


def describe(result: object) -> Document:
    return _DESCRIBERS[type(result)](result)


def text(result: object) -> str:
    return terminal.as_text(describe(result))


def page(result: object, examples: bool = True, whole_page: bool = True) -> str:
    from gengap.report import html

    galleries = result._galleries if examples and isinstance(result, Analysis) else ()
    return html.render(describe(result), galleries, whole_page)


def fragment(result: object) -> str:
    return page(result, whole_page=False)


def main_figure(result: object) -> "Figure":
    from gengap.report import figures

    document = describe(result)
    charts = list(filter(None, [document.chart, *(section.chart for section in document.sections)]))
    if not charts:
        raise InputError("This result has nothing to plot.")
    return figures.figure(charts[0])
