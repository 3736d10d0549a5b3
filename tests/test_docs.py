"""The manual's examples run, and its references name what exists."""

import ast
import contextlib
import io
import pkgutil
import re
import shlex
from pathlib import Path

import pytest

import gengap
from gengap.cli import main

pytestmark = pytest.mark.trials

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FIGURE = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(text):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text)


def check_output(shown, printed):
    """The same words. Each figure may differ by 3%, or by one in its last digit, between library versions."""
    words = shown.split()
    shown, printed = " ".join(words), " ".join(printed.split()[: len(words)])
    assert FIGURE.sub("#", shown) == FIGURE.sub("#", printed)
    for one, other in zip(FIGURE.findall(shown), FIGURE.findall(printed), strict=True):
        digit = 10.0 ** -len(one.partition(".")[2])
        expected, found = (float(figure.replace(",", "")) for figure in (one, other))
        assert found == pytest.approx(expected, rel=0.03, abs=1.01 * digit), printed


def test_a_changed_figure_is_noticed():
    check_output("It has 91.5% on 1,797 rows.", "It has 91.6% on\n1,797 rows. More follows.")
    with pytest.raises(AssertionError):
        check_output("It has 91.5% on 1,797 rows.", "It has 91.5% on 1,597 rows.")


def follow(text, run):
    """Run each block, and compare what it prints. Returns the Python variables."""
    names, printed = {}, ""
    for language, code in blocks(text):
        if language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(code, names)
            printed = output.getvalue()
        elif language == "sh":
            result = run(*shlex.split(code)[1:])
            assert result.exit_code == 0, result.stderr
            printed = result.stdout
        else:
            check_output(code, printed)
    return names


def test_the_newcomers_path(run):
    assert follow(page("docs/start.md"), run)["result"].main_cause == "changed_relation"


def test_the_readmes_example(run):
    assert follow(first_example("README.md"), run)["result"].main_cause == "changed_relation"


def test_the_certificate_example(run):
    bounds = follow(first_example("docs/certify.md"), run)["result"].bounds
    assert [name for name, bound in bounds.items() if bound.vacuous is False] == ["pointwise", "drift"]


def test_the_estimator_example(run):
    (code,) = (code for language, code in blocks(page("docs/learners.md")) if language == "python")
    names = follow(f"```python\n{code}```", run)
    assert names["now"].learner == "RandomForestClassifier" and names["ahead"].score_low[0] > 0.7


def test_the_monitor_recipes_and_keys(run):
    for library in ("lightning", "transformers", "accelerate"):
        pytest.importorskip(library)
    names = follow(page("docs/monitor.md"), run)
    keys = {key.removeprefix("gengap/") for key in names["figures"]}
    first_cells = " ".join(re.findall(r"(?m)^\| (`[^|]+)\|", page("docs/monitor.md")))
    assert keys == set(re.findall(r"`(\w+)`", first_cells))
    assert set(names["figures"]) <= set(names["fitter"].callback_metrics)
    assert set(names["figures"]) <= set(names["trainer"].state.log_history[0])


def first_example(name):
    """The first block of Python, with the output that follows it."""
    return re.search(r"(?s)```python\n.*?```\n(\n```text.*?```)?", page(name))[0]


def test_the_extrapolation_example(run):
    assert 0.1 < follow(first_example("docs/extrapolate.md"), run)["result"].score[0] < 0.19


def test_the_audit_example(run):
    example = first_example("docs/audit.md")
    shown = blocks(example)[1][1].split()
    assert str(follow(example, run)["result"]).split()[: len(shown)] == shown


def test_the_api_page(run):
    assert follow(page("docs/api.md"), run)["curve"].gap.shape == (2,)
    assert [name for name in gengap.__all__ if not re.search(rf"`{name}\b", page("docs/api.md"))] == []


def test_the_demo_holds_out_blocks_and_needs_no_warning(run):
    printed = run("demo")
    assert "blocks of consecutive rows" in " ".join(printed.stdout.split())
    assert "Warning" not in printed.stderr


def test_the_sample_sweep_runs(run):
    (grid,) = (code for language, code in blocks(page("docs/reproduce.md")) if language == "toml")
    Path("grid.toml").write_text(grid)
    assert "60 of 60 runs finished" in run("sweep", "grid.toml").stdout


def test_every_flag_and_warning_is_documented():
    text = " ".join(page(path) for path in PAGES)
    flags = {flag for command in main.commands.values() for option in command.params for flag in option.opts}
    assert [
        flag for flag in flags if flag.startswith("--") and not re.search(rf"{flag}(?![\w-])", text)
    ] == []
    source = " ".join(page(path) for path in ROOT.glob("src/**/*.py"))
    codes = set(re.findall(r'(?:Caution|\bwarn)\(\s*"([\w-]+)"', source))
    assert codes == set(re.findall(r"(?m)^\| `([\w-]+)` \|", page("docs/report.md")))


def test_only_the_command_line_spells_out_a_flag():
    paths = [path for path in ROOT.glob("src/**/*.py") if "cli" not in path.parts and path.stem != "errors"]
    nodes = [node for path in paths for node in ast.walk(ast.parse(page(path)))]
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    assert [text for text in texts if re.search(r"(?<![\w-])--[a-z]{2}", text)] == []


def test_the_table_of_equations_names_real_functions_and_tests():
    tests = " ".join(page(path) for path in ROOT.glob("tests/**/*.py"))
    rows = re.findall(r"(?m)^\|[^|]+\| `([\w.]+)` \| `(test_\w+)` \|", page("docs/equations.md"))
    assert len(rows) > 20
    for function, test in rows:
        assert callable(pkgutil.resolve_name(f"gengap.{function}")) and f"def {test}(" in tests


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page(path)):
        other = path.parent / target if target else path
        assert other.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", page(other))
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
