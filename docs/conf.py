"""Sphinx's settings. The pages are plain Markdown, so what only the site needs is added here."""

import re

from sphinx.util.nodes import make_refnode

import gengap

project = "gengap"
release = gengap.__version__
copyright = "The gengap developers"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]
myst_heading_anchors = 3
smartquotes = False  # it would turn --model into a dash
default_role = "py:obj"
add_module_names = False
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
python_maximum_signature_line_length = 88
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]  # one entry may describe several fields

html_theme = "pydata_sphinx_theme"
html_title = "gengap"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_show_sourcelink = False
html_sidebars = {"index": [], "changes": [], "contributing": []}
html_theme_options = {"header_links_before_dropdown": 6, "footer_end": []}

SECTIONS = ["start", "topics", "api", "evidence"]


def add_contents(app, page, source):
    """A section holds the pages that the first column of its table links to."""
    if page == "index":
        pages = [*SECTIONS, "changes", "contributing"]
    elif page in SECTIONS:
        pages = re.findall(r"(?m)^\| \[[^]]+\]\(([\w/-]+)\.(?:md|rst)\)", source[0])
    else:
        return
    source[0] += "\n".join(["", "```{toctree}", ":hidden:", *pages, "```"])


def link_pages(app, what, name, value, options, lines):
    """Turn a docstring's docs/splits.md into a link."""
    lines[:] = [re.sub(r"docs/([\w/-]+)\.md", r":doc:`/\1`", line) for line in lines]


def hide_constructors(app, what, name, value, options, signature, returns):
    """Results and their records are returned, and never built by hand."""
    return ("", None) if what == "class" and "Attributes:" in (value.__doc__ or "") else None


def link_classes(app, environment, node, text):
    """Link a class by its bare name, in whichever module it is."""
    wanted = node["reftarget"].rpartition(".")[2]
    for name, entry in environment.domains["py"].objects.items():
        if entry.objtype == "class" and name.rpartition(".")[2] == wanted:
            return make_refnode(app.builder, node["refdoc"], entry.docname, entry.node_id, text)
    return None


def setup(app):
    app.connect("source-read", add_contents)
    app.connect("autodoc-process-docstring", link_pages)
    app.connect("autodoc-process-signature", hide_constructors)
    app.connect("missing-reference", link_classes)
