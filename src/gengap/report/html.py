"""A document as one offline page, with no script."""

import base64
from collections.abc import Sequence

import jinja2
from markupsafe import Markup

from gengap.gap.examples import Gallery
from gengap.report import figures
from gengap.report.document import Document
from gengap.report.wording import printable
from gengap.version import __version__


def _finalize(value: object) -> object:
    return printable(value) if type(value) is str else value


def render(document: Document, galleries: Sequence[Gallery], in_notebook: bool) -> str:
    """Return a whole page, or for a notebook its body, with all but the answer folded away."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gengap.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
    )
    environment.filters["svg"] = lambda chart: Markup(figures.svg(chart))
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = environment.get_template("body.html" if in_notebook else "page.html")
    return template.render(document=document, galleries=galleries, folded=in_notebook, version=__version__)
