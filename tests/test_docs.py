"""The manual's examples run, and its references name what exists."""

import ast
import dataclasses
import inspect
import pkgutil
import re

import click
import pytest
from doc_examples import PAGES, ROOT, check_output, commands, examples, follow

import gengap
from gengap.cli import main

pytestmark = pytest.mark.trials


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def short_name(path):
    return path.relative_to(ROOT).as_posix()


def quick_examples(path):
    return [one for one in examples(page(path)) if not one.is_slow]


def run_page(path):
    """Run a page's quick examples, compare what they print, and return their variables."""
    names = {}
    for shown, printed in follow(quick_examples(path), names):
        check_output(shown.code, printed)
    return names


def test_a_changed_figure_is_noticed():
    check_output("It has 91.5% on 1,797 rows.", "It has 91.6% on\n1,797 rows.")
    with pytest.raises(AssertionError):
        check_output("It has 91.5% on 1,797 rows.", "It has 91.5% on 1,597 rows.")


@pytest.mark.parametrize("path", PAGES, ids=short_name)
def test_every_example_is_run_by_a_test_or_the_benchmark(path):
    """Both go through `commands`, which raises for anything else. The slow commands must at least parse."""
    for name, *arguments in (one for example in examples(page(path)) for one in commands(example)):
        assert main.commands[name].make_context(name, arguments).args == []


@pytest.mark.parametrize("block", ["```\nx = 1\n```", "```r\nx <- 1\n```", "```sh\npython predict.py\n```"])
def test_an_example_that_nothing_runs_is_noticed(block):
    with pytest.raises(ValueError, match="Nothing runs"):
        commands(next(examples(block)))


# What a page's words claim of its variables. Refreshing its outputs cannot hide a change in these.
CLAIMS = {
    "README.md": lambda result, **_: result.main_cause == "changed_relation",
    "docs/guide/table.md": lambda result, **_: result.main_cause == "changed_relation",
    "docs/guide/two-causes.md": lambda result, after, **_: (
        [one.action for one in result.advice[:2]] == ["repair_inputs", "drop_columns"]
        and result.advice[1].gain < 0
        and after.main_cause == "overfitting"
    ),
    "docs/guide/next-month.md": lambda interval, then, **_: (
        interval.low < then.measured.test_score < interval.high
    ),
    "docs/guide/images.md": lambda result, **_: result.main_cause == "shortcut",
    "docs/guide/texts.md": lambda result, **_: result.main_cause == "shortcut",
    "docs/guide/labels.md": lambda then, check, **_: (
        0.8 < then.score[0] < check.measured.test_score < then.score_high[0]
    ),
    "docs/guide/training-log.md": lambda result, **_: result.turn.kind == "overfits",
    "docs/guide/release.md": lambda result, **_: (
        result.scores["accuracy"].value > result.target.score and not result.passed
    ),
    "docs/certify.md": lambda result, **_: (
        [name for name, bound in result.bounds.items() if bound.vacuous is False] == ["pointwise", "drift"]
    ),
    "docs/learners.md": lambda now, ahead, **_: (
        now.learner == "RandomForestClassifier" and ahead.score_low[0] > 0.7
    ),
    "docs/extrapolate.md": lambda result, **_: 0.1 < result.score[0] < 0.19,
}
MONITOR = ROOT / "docs/monitor.md"


@pytest.mark.parametrize(
    "path", [one for one in PAGES if one != MONITOR and quick_examples(one)], ids=short_name
)
def test_the_quick_examples_print_what_the_page_shows(path, run):
    names = run_page(path)
    if claim := CLAIMS.get(short_name(path)):
        assert claim(**names)


def test_the_monitor_recipes_and_keys(run):
    for library in ("lightning", "transformers", "accelerate"):
        pytest.importorskip(library)
    names = run_page(MONITOR)
    keys = {key.removeprefix("gengap/") for key in names["figures"]}
    first_cells = " ".join(re.findall(r"(?m)^\| (`[^|]+)\|", page(MONITOR)))
    assert keys == set(re.findall(r"`(\w+)`", first_cells))
    assert set(names["figures"]) <= set(names["fitter"].callback_metrics)
    assert set(names["figures"]) <= set(names["trainer"].state.log_history[0])


def test_the_sample_sweep_runs(run, tmp_path):
    (grid,) = (one.code for one in examples(page("docs/reproduce.md")) if one.language == "toml")
    (tmp_path / "grid.toml").write_text(grid)
    assert "60 of 60 runs finished" in run("sweep", "grid.toml").stdout


REFERENCE = re.findall(
    r"\.\. auto\w+:: (\S+)", " ".join(map(page, sorted(ROOT.glob("docs/reference/*.rst"))))
)


def test_the_reference_has_every_public_name():
    assert {f"gengap.{name}" for name in gengap.__all__} <= set(REFERENCE)
    assert [name for name in gengap.__all__ if f"`{name}`" not in page("docs/api.md")] == []


def described(value):
    """The names that a docstring lists under Args or Attributes."""
    entries = re.findall(r"(?m)^    ([\w*][\w*, ]*): ", inspect.getdoc(value))
    return {name.strip("* ") for entry in entries for name in entry.split(",")}


@pytest.mark.parametrize("name", REFERENCE)
def test_the_reference_describes_every_parameter_and_field(name):
    value = pkgutil.resolve_name(name)
    text, listed = inspect.getdoc(value), described(value)
    if dataclasses.is_dataclass(value):
        fields = {field.name for field in dataclasses.fields(value) if not field.name.startswith("_")}
        covered = {*listed, *(f"{one}_interval" for one in listed), *re.findall(r"`(\w+)`", text)}
        assert fields - covered == set() and listed - fields == set()
    elif inspect.isfunction(value) or "Args:" in text:
        parameters = set(inspect.signature(value).parameters)
        shared = described(gengap.analyze) if "options are those of `analyze`" in text else set()
        assert parameters - listed - shared == set() and listed - parameters == set()
        assert ">>>" in text and ("Returns:" in text or inspect.isclass(value))


def test_every_flag_has_its_help():
    options = [one for command in main.commands.values() for one in command.params]
    assert [one.opts for one in options if isinstance(one, click.Option) and not one.help] == []


def test_every_warning_is_documented():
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


@pytest.mark.parametrize("path", [*PAGES, ROOT / "CHANGELOG.md"], ids=short_name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page(path)):
        other = path.parent / target if target else path
        assert other.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", page(other))
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_code_names_pages_that_exist():
    code = " ".join(page(path) for top in ("src", "benchmarks") for path in ROOT.glob(f"{top}/**/*.py"))
    named = set(re.findall(r"docs/[\w/-]+\.md", code))
    assert named and [name for name in named if not (ROOT / name).exists()] == []
