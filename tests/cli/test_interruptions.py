"""A full disk, an unwritable output, Ctrl-C and a closed pipe: no traceback and no half-written file."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest
from support import hear_ctrl_c, linear, wait_until

import gengap
from gengap.cli import main

resource = pytest.importorskip("resource")
GENGAP = [sys.executable, "-m", "gengap"]
WRITERS = {
    "page.html": "forecast tall.npz --learner ridge --report page.html",
    "net.safetensors": "construct wide.npz --widths 40 --out net.safetensors",
    "features.npz": "embed tall.npz --model model.safetensors --out features.npz",
    "out/settings.json": "sweep grid.toml --out out",
}


@pytest.fixture(autouse=True)
def inputs(run):
    for name, (x, y) in {"tall": linear(), "wide": linear(20, 50)}.items():
        np.savez(f"{name}.npz", X=x, y=y)
    gengap.Network([np.ones((9, 6)), np.ones((1, 9))], [np.zeros(9), np.zeros(1)], "relu").save(
        "model.safetensors"
    )
    Path("grid.toml").write_text('teacher = "linear"\nstudent = "lazy"\nsize = 50\nwidth = 3\nseeds = 30')


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("output", WRITERS)
def test_a_full_disk_keeps_the_old_output(output):
    """A cap on file size fails a write part of the way through, as a full disk does."""
    if "/" not in output:
        Path(output).write_text("old")
    before = contents()
    result = subprocess.run(
        [*GENGAP, *WRITERS[output].split()],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert result.returncode == 2 and "Cannot write" in result.stderr and "Traceback" not in result.stderr
    assert contents() == before


@pytest.mark.parametrize("output", WRITERS)
def test_an_unwritable_output_is_found_before_the_work(run, output):
    for name in ("tall.npz", "wide.npz"):
        Path(name).write_text("unreadable, so any work would fail in another way")
    *words, last = WRITERS[output].split()
    result = run(*words, f"grid.toml/{last}")
    assert result.exit_code == 2 and "Cannot write" in result.stderr


@pytest.mark.parametrize(
    "words",
    [
        "embed tall.npz --model model.safetensors --out ./tall.npz",
        "embed tall.npz --model model.safetensors --out link.npz",
        "embed t*.npz --model model.safetensors --out tall.npz",
        "embed shards --model model.safetensors --out shards/0.npz",
        "embed X.npy --model model.safetensors --out y.npy",
        "construct X.npy --labels model.safetensors --out model.safetensors",
    ],
)
def test_no_output_overwrites_an_input(run, words):
    Path("link.npz").symlink_to("tall.npz")
    Path("shards").mkdir()
    Path("shards/0.npz").write_bytes(Path("tall.npz").read_bytes())
    for name, array in zip("Xy", linear(), strict=True):
        np.save(name, array)
    before, result = contents(), run(*words.split())
    assert result.exit_code == 2 and "one of the inputs" in result.stderr and contents() == before


def messages(stderr):
    """Without the lines of progress, whose number depends on the machine."""
    return [line for line in stderr.splitlines() if not re.match(r"\[\d+ s\] ", line)]


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_is_quiet_and_keeps_the_report(flags):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*GENGAP, *WRITERS["page.html"].split(), *flags]
    result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert result.returncode == 141 and not messages(result.stderr)
    assert Path("page.html").read_text().endswith("</html>")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_standard_output_on_a_full_disk():
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(
            [*GENGAP, "forecast", "tall.npz", "--learner", "ridge"],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert result.returncode == 2 and len(messages(result.stderr)) == 1 and "No space" in result.stderr


def test_ctrl_c():
    slow = "import pathlib, time\ndef build():\n    pathlib.Path('started').touch()\n    time.sleep(100)"
    Path("slow.py").write_text(slow)
    command = [*GENGAP, "analyze", "tall.npz", "--model", "slow.py:build", "--report", "page.html"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c) as process:
        wait_until(Path("started").exists)
        process.send_signal(signal.SIGINT)
        assert messages(process.communicate()[1]) == ["Interrupted."]
    assert process.returncode == 130 and not list(Path().glob("*page*"))


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_json_that_is_cut_short_is_a_failure(unbuffered):
    with Path("out.json").open("w") as file:
        result = subprocess.run(
            [*GENGAP, "forecast", "tall.npz", "--learner", "ridge", "--json"],
            stdout=file,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        )
    assert result.returncode == 2 and len(messages(result.stderr)) == 1 and "Cannot write" in result.stderr


def test_a_second_embed_is_refused_and_a_kill_leaves_nothing_for_good(run):
    Path("stuck.py").write_text(
        "import pathlib, time\nfrom gengap.storage import atomic\n"
        "def build():\n    with atomic.atomic_path('page.html') as part:\n"
        "        part.touch()\n        time.sleep(100)"
    )
    before = set(contents())
    with subprocess.Popen(
        [*GENGAP, "embed", "tall.npz", "--model", "stuck.py:build", "--out", "features.npz"]
    ) as first:
        wait_until(lambda: list(Path().glob(".*.part")))
        second = run(*WRITERS["features.npz"].split())
        first.kill()
    assert second.exit_code == 2 and "Another run is writing" in second.stderr
    for output in ("features.npz", "page.html"):
        assert run(*WRITERS[output].split()).exit_code == 0
    assert {path.name for path in set(contents()) - before if path.suffix != ".pyc"} == {
        "features.npz",
        "page.html",
    }


def test_a_pattern_reaches_the_command_whole_on_windows(monkeypatch):
    given = {}
    monkeypatch.setattr(click.Command, "main", lambda self, **settings: given.update(settings))
    main()
    assert given["windows_expand_args"] is False
