import csv
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import hear_ctrl_c, wait_until

from gengap.errors import InputError
from gengap.experiments import engine, findings, sweep_file
from gengap.experiments.folder import StudyFolder

LAZY = 'teacher = "linear"\nstudent = "lazy"\n'
TRAINED = 'teacher = "linear"\nstudent = "trained"\nwidth = 8\ndimension = 5\ntest_size = 50\n'


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr("gengap.report.study.publish", lambda result: None)


def rows(folder):
    return list(csv.DictReader(Path(folder, "results.csv").read_text().splitlines()))


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob("runs/*.json")}


def test_a_sweep_grows_without_redoing_runs(run, no_pictures):
    Path("grid.toml").write_text(LAZY + "sizes = [100, 2e2]\nwidths = [5, 10]\nseeds = 2")
    assert "8 of 8 runs finished" in run("sweep", "grid.toml").stdout
    before, first = stamps("grid-results"), rows("grid-results")
    Path("grid.toml").write_text(LAZY + "sizes = [100, 200, 400]\nwidths = [5, 10]\nseeds = [0, 1]")
    damaged = next(iter(before))
    damaged.write_text('{"format": "gengap.sweep", "ver')
    result = json.loads(run("sweep", "grid.toml", "--json", "--workers", 1).stdout)
    assert (result["runs"], result["resumed"]) == (12, 7)
    assert [path for path, stamp in before.items() if path.stat().st_mtime_ns != stamp] == [damaged]
    assert [row for row in rows("grid-results") if row["size"] != "400"] == first


def test_a_diverged_run_is_recorded_and_stops_no_other(run, no_workers):
    Path("grid.toml").write_text(TRAINED + "size = 50\nepochs = 30\nlearning_rate = [1e30, 1e-2, 100]")
    result = run("sweep", "grid.toml", "--out", "out")
    assert result.exit_code == 0 and "diverged" in result.stderr
    assert [row["status"] for row in rows("out")] == ["failed", "ok", "failed"]
    assert Path("out/sweep.png").exists()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_sweep_resumes_to_identical_results(run, no_workers, no_pictures, ending):
    Path("grid.toml").write_text(TRAINED + "size = 100\nepochs = 2000\nseeds = 10\ncheckpoint_seconds = 0.02")
    command = [sys.executable, "-m", "gengap", "sweep", "grid.toml", "--out", "killed", "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c) as process:
        wait_until(lambda: len(stamps("killed")) >= 2)
        process.send_signal(ending)
        assert "Traceback" not in process.communicate(timeout=60)[1]  # which also waits for its workers
    before = stamps("killed")
    assert 2 <= len(before) < 10
    assert json.loads(run("sweep", "grid.toml", "--out", "killed", "--json").stdout)["resumed"] == len(before)
    assert before.items() <= stamps("killed").items()
    run("sweep", "grid.toml", "--out", "whole")
    assert rows("killed") == rows("whole")
    assert not list(Path("killed/checkpoints").iterdir())


def test_biases_can_be_swept(run, no_workers, no_pictures):
    plain = TRAINED + "size = 20\nepochs = 5\n"
    assert sweep_file.parse(plain + "biases = false") == sweep_file.parse(plain)
    Path("grid.toml").write_text(plain + "biases = [false, true]")
    assert "2 of 2 runs finished" in run("sweep", "grid.toml").stdout
    assert [row["biases"] for row in rows("grid-results")] == ["", "True"]


def test_plain_values_make_the_same_run():
    plain = TRAINED + "size = 20\n"
    spelled = plain + 'biases = false\nlabel_noise = 0\nactivation = "ReLU"'
    assert sweep_file.parse(spelled) == sweep_file.parse(plain)


def test_the_legend_names_every_curve_and_line_style(run, no_workers):
    grid = (
        TRAINED.replace('"trained"', '["lazy", "trained"]')
        + "size = 40\nepochs = 5\nbiases = [false, true]\n"
    )
    Path("grid.toml").write_text(grid + 'label_noise = [0, 0.5]\nactivation = ["relu", "tanh"]')
    assert "12 of 12 runs finished" in run("sweep", "grid.toml").stdout
    points = list(csv.DictReader(Path("grid-results/points.csv").read_text().splitlines()))
    assert {point["x"] for point in points} == {"0.0", "0.5"}
    (runs, _), outcomes = sweep_file.read(Path("grid.toml")), StudyFolder("grid-results")
    plot, _ = findings.find("sweep", {"runs": runs}, engine.finished(runs, outcomes))
    for panel in plot.panels:
        named = {series.style for series in panel.series if series.label and series.colour is None}
        assert named == {series.style for series in panel.series}
    assert len({series.label for series in plot.panels[0].series if series.colour is not None} - {""}) == 6


def drawn(run, grid):
    Path("grid.toml").write_text(grid)
    result = json.loads(run("sweep", "grid.toml", "--json").stdout)
    points = list(csv.DictReader(Path("grid-results/points.csv").read_text().splitlines()))
    return result, points


@pytest.mark.parametrize(
    ("grid", "names"),
    [
        (TRAINED + "size = 20\nepochs = 1\nbiases = [false, true]", {"biases", "no biases"}),
        (
            LAZY + "size = 50\nwidth = 5\ndepth = [1, 2, 3]\nlabel_noise = [0, 0.5]",
            {"label_noise 0", "label_noise 0.5"},
        ),
        (LAZY.replace('"lazy"', '["lazy", "trivial"]') + "sizes = [50, 99]\nwidth = 5", {"lazy", "trivial"}),
    ],
)
def test_curves_are_named_by_what_the_user_varied(run, no_workers, grid, names):
    _, points = drawn(run, grid)
    for panel in ("1", "2"):
        assert {point["series"] for point in points if point["panel"] == panel} - {"2N/P"} == names


@pytest.mark.parametrize(("plateau", "codes"), [("", ["long-plateau"]), ("plateau = 3", [])])
def test_averaging_over_all_of_a_short_training_is_pointed_out(run, no_workers, no_pictures, plateau, codes):
    result, _ = drawn(run, TRAINED + "size = 20\nepochs = 30\n" + plateau)
    assert [warning["code"] for warning in result["warnings"]] == codes


def test_a_dry_run_counts_what_is_left(run):
    Path("grid.toml").write_text(TRAINED + "sizes = [50, 100]\nepochs = [10, 1_000_000]")
    result = json.loads(run("sweep", "grid.toml", "--dry-run", "--json").stdout)
    assert (result["runs"], result["resumed"]) == (4, 0) and result["estimated_seconds"] > 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LAZY, "does not give 'size'"),
        (LAZY + "size = [", "not valid TOML"),
        (LAZY + "size = 10\nwidht = 3", "'widht' is not a setting"),
        (LAZY + "size = 10\nsizes = [3]", "given twice"),
        (LAZY + "size = 10.5", "whole number"),
        (LAZY + "size = true", "whole number"),
        (LAZY + "size = []", "no values"),
        (LAZY + "size = 10\nridge = nan", "finite number"),
        (LAZY + "size = 10\nepochs = 5", "would change none"),
        (LAZY + "size = 10\nwidth = 1e6", "to 16,384"),
        (LAZY + "size = 10\nseeds = 1_000_000_000_000", "limit of 100,000"),
        (LAZY + f"size = {list(range(2, 400))}\nseeds = 400", "limit of 100,000"),
        (LAZY + "size = 10\nbiases = true", "would change none"),
        (TRAINED + "size = 10\nbiases = 1", "true or false"),
        (LAZY + "size = 10\nbiases = true", "would change none"),
        (TRAINED + "size = 10\nlabel_noise = 20", "a share from 0 to 1"),
        (TRAINED + 'size = 10\nactivation = "step"', "'silu'"),
        (TRAINED + "size = 1e9", "size in bytes"),
        ('teacher = "mnist"\nstudent = "lazy"\nsize = 10', "cannot learn"),
        ('teacher = "cubic"\nstudent = "lazy"\nsize = 10', "must be one of"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(run, text, cause):
    Path("grid.toml").write_text(text)
    result = run("sweep", "grid.toml")
    assert result.exit_code == 2 and cause in result.stderr and "grid.toml" in result.stderr
    assert not Path("grid-results").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    text = "# é\n" + LAZY + "Sizes = [10, 20]\n"
    (tmp_path / "grid.toml").write_text(text, encoding, newline="\r\n")
    assert sweep_file.read(tmp_path / "grid.toml") == sweep_file.parse(text)


_scalars = st.one_of(
    st.integers(-2, 30),
    st.sampled_from([10**30, 10**400, 0.5, 1e9]),
    st.sampled_from(
        ['"lazy"', '"trained"', '"mnist"', '"vgg11"', '"hidden"', "nan", "inf", "true", "{}", "[]"]
    ),
    st.sampled_from(["1979-05-27", '""', "[[1]]"]),
).map(str)
_values = st.one_of(_scalars, st.lists(_scalars, max_size=3).map(lambda items: f"[{', '.join(items)}]"))


@given(
    st.dictionaries(st.sampled_from([*sweep_file.KEYS, "seeds", "checkpoint_seconds"]), _values, max_size=3),
    st.one_of(st.just(""), st.text(max_size=8)),
)
def test_any_file_gives_runs_or_a_refusal(settings, tail):
    settings = {"teacher": '"hidden"', "student": '["lazy", "trained"]', "size": "10"} | settings
    try:
        runs, seconds = sweep_file.parse(
            "".join(f"{key} = {value}\n" for key, value in settings.items()) + tail
        )
    except InputError as error:
        assert str(error)
    else:
        assert seconds >= 0 and len(set(runs)) == len(runs) > 0
        assert all(type(run.size) is int and run.size >= 2 and run.width >= 0 for run in runs)
