"""Finds and runs the manual's examples, for test_docs.py and benchmarks/manual.py.

A page's examples run in order, in one folder. A `text` block is what the example before it prints; if it ends
in a line of three dots, only the first paragraph of that. Commands within a sentence or a table, and all
blocks after the comment `<!-- slow -->`, are slow: only the benchmark runs them.
"""

import contextlib
import io
import re
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest
from click.testing import CliRunner

from gengap.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLE = re.compile(r"(?ms)^ *```(?P<language>[^\n]*)\n(?P<code>.*?)^ *```|`(?P<inline>gengap \w+ [^`]+)`")
FIGURE = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
# Lines that are no use of the product: they install it, or are themselves a test or a benchmark.
UPKEEP = re.compile(r"pip install|\.ci/run|bin/pytest|bin/sphinx-build|python benchmarks/|reproduce all")


class Example(NamedTuple):
    language: str
    code: str
    is_slow: bool
    span: tuple[int, int]  # of the code, in the page


def examples(text):
    slow_from = len(text.partition("<!-- slow -->")[0])
    for found in EXAMPLE.finditer(text):
        if found["inline"] and not found["inline"].endswith("--help"):
            yield Example("sh", " ".join(found["inline"].split()), True, found.span("inline"))
        elif found["code"] and not found["language"].startswith("{include}"):
            yield Example(found["language"], found["code"], found.start() > slow_from, found.span("code"))


def commands(example):
    """The arguments of each gengap command. Raises if the example holds anything that nobody would run."""
    if example.language not in ("sh", "yaml"):
        if example.language not in ("python", "text", "toml"):
            raise ValueError(f"Nothing runs a block of {example.language!r}.")
        return []
    lines = (
        re.findall(r"run: (.*)", example.code) if example.language == "yaml" else example.code.splitlines()
    )
    lines = [line for line in lines if not UPKEEP.search(line)]
    if others := [line for line in lines if not line.startswith("gengap ")]:
        raise ValueError(f"Nothing runs {others[0]!r}.")
    return [shlex.split(line)[1:] for line in lines]


def follow(chosen, names, prepare=lambda arguments: None):
    """Run examples in the current folder, with the variables `names`. Yields each `text` with its output."""
    printed = ""
    for example in chosen:
        if example.language == "text":
            is_cut = example.code.endswith("\n...\n")
            shown = printed.split("\n\n")[0] + "\n..." if is_cut else printed
            yield example, "".join(line.rstrip() + "\n" for line in shown.splitlines())
        elif example.language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(example.code, names)
            printed = output.getvalue()
        elif example.language == "toml":
            Path("grid.toml").write_text(example.code)
        for arguments in commands(example):
            prepare(arguments)
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert result.exit_code == 0, f"gengap {shlex.join(arguments)}\n{result.output}"
            printed = result.stdout


def check_output(shown, printed):
    """The same words. Each figure may differ by 3%, or by one in its last digit, between library versions."""
    shown, printed = (" ".join(text.replace("─", " ").split()) for text in (shown, printed))
    advice = "If the change is meant, run python benchmarks/manual.py --refresh PAGE."
    assert FIGURE.sub("#", shown) == FIGURE.sub("#", printed), advice
    for one, other in zip(FIGURE.findall(shown), FIGURE.findall(printed), strict=True):
        digit = 10.0 ** -len(one.partition(".")[2])
        expected, found = (float(figure.replace(",", "")) for figure in (one, other))
        assert found == pytest.approx(expected, rel=0.03, abs=1.01 * digit), f"{printed}\n{advice}"
