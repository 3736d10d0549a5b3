import io
import re
import sys

import pytest
from support import wait_until

from gengap.cli import progress
from gengap.progress import stage, track, watching


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0.01)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")


def test_a_log_gets_plain_lines_from_inside_one_long_call(monkeypatch):
    monkeypatch.setattr(sys, "stderr", log := io.StringIO())
    with progress.showing_progress(), stage("Reading \x1b[2Ja.csv"):
        for step in track(range(3), "Refitting"):
            if step == 2:
                wait_until(lambda: "2 of 3" in log.getvalue())
    assert re.search(r"(?m)^\[\d+ s\] Reading \[2Ja\.csv: Refitting \(2 of 3\)$", log.getvalue())
    assert "\x1b" not in log.getvalue()


def test_a_terminal_shows_a_stage_that_never_reports_back(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    with progress.showing_progress(), stage("Reading [bold]a.csv"):
        wait_until(lambda: "Reading" in screen.getvalue())
    assert "Reading [bold]a.csv" in screen.getvalue()


def test_short_work_writes_nothing_to_a_log(monkeypatch):
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 3600)
    monkeypatch.setattr(sys, "stderr", log := io.StringIO())
    with progress.showing_progress():
        list(track(range(3), "Refitting"))
    assert log.getvalue() == ""


def test_a_loop_that_is_left_early_ends_its_stage():
    with watching() as running:
        for _ in track(range(3), "Refitting"):
            assert [one.total for one in running] == [3]
            break
        assert running == []
