import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import linear

from gengap import InputError, analyze
from gengap.storage.atomic import atomic_path


@pytest.fixture
def files(run):
    x, y = linear()
    np.savez("good.npz", X=x, y=y)
    np.savez("short.npz", X=x, y=y[1:])
    np.savez("nan.npz", X=np.where(x > 2, np.nan, x), y=y)
    pd.DataFrame(x).add_prefix("f").assign(y=y).to_csv("good.csv", index=False)
    Path("junk.npz").write_bytes(b"PK\x03\x04junk")


@pytest.mark.parametrize("name", ["good.npz", "good.csv"])
def test_json_is_all_of_standard_output(run, files, name):
    printed = json.loads(run("analyze", name, "--ridge", 2, "--json").stdout)
    assert next(iter(printed)) == "schema_version" and printed["ridge"] == 2 and printed["warnings"] == []
    assert printed["measured"]["gap"] == pytest.approx(analyze(linear(), ridge=2).measured.gap)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("short.npz", "120 rows of inputs, but its labels have shape (119,)"),
        ("nan.npz --missing refuse", "NaN"),
        ("good.csv --metric r2 --metric squared_error", "--metric was given 2 times"),
        ("good.csv --target cost", "no column 'cost'"),
        ("junk.npz", "Cannot read junk.npz"),
        ("absent.csv", "does not exist"),
        ("good.csv --report nowhere/page.html", "Cannot write"),
        ("good.csv --report good.csv", "must end in .html"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(run, files, words, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    report = [] if "--report" in words else ["--report", "page.html"]
    result = run("analyze", *report, *words.split())
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_names_stay_text(run):
    name = "<script>[bold]\x1b[31m$x$=1+1"
    x, y = linear()
    pd.DataFrame({"a": x[:, 0], name: y}).to_parquet("t.parquet")
    result = run("analyze", "t.parquet", "--report", "page.html")
    assert "<script>[bold]" in result.stdout and "\x1b" not in result.output
    assert (
        "&lt;script&gt;" in Path("page.html").read_text() and "<script" not in Path("page.html").read_text()
    )


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (target := tmp_path / "page.html").write_text("old")
    with pytest.raises(InputError, match="No space"), atomic_path(target) as temporary:
        temporary.write_text("half")
        raise OSError(28, "No space left on device")
    assert target.read_text() == "old" and list(tmp_path.iterdir()) == [target]


def test_help_imports_nothing_heavy():
    code = "import sys, gengap.cli; print({'numpy', 'scipy', 'rich', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
