"""Work on every core, and a time budget that ends it."""

import os
import time
from pathlib import Path

import pytest
from support import blobs, wait_until

from gengap import forecast
from gengap.runner import sharing


@pytest.fixture
def second_core(monkeypatch):
    monkeypatch.setattr(sharing, "spare_cores", lambda: 1)
    monkeypatch.setattr(sharing, "PATIENCE_SECONDS", 0)


def test_a_helper_takes_items_and_what_fails_there_is_done_here(second_core, tmp_path):
    def there(item):
        def task():
            (tmp_path / str(item)).touch()
            return os.getpid() if item else None

        return task

    def meanwhile():
        wait_until((tmp_path / "1").exists)

    answers = dict(sharing.shared(lambda item: os.getpid(), there, int, [0, 1], meanwhile))
    assert answers[0] == os.getpid()
    assert answers[1] != os.getpid()


def test_the_answer_does_not_depend_on_the_cores(second_core, monkeypatch):
    x, y = blobs(200, 3, 2)
    together = forecast(x, y, learner="boosting").to_dict()
    monkeypatch.setattr(sharing, "spare_cores", lambda: 0)
    assert forecast(x, y, learner="boosting").to_dict() == together


def test_a_budget_ends_a_refit_that_overruns_it():
    def train(x, y):
        time.sleep(3600 * (len(x) > 30))
        return lambda rows: rows[:, 0]

    x = blobs(200)[0]
    assert forecast(x, x[:, 0] + x[:, 1], learner=train, time_budget=1).measured.sizes.max() <= 30


def test_a_command_starts_its_helper_before_it_reads_a_sizeable_file(second_core, run, monkeypatch):
    monkeypatch.setattr(sharing, "_helpers", {})
    for size in (10, 200_000):
        Path("junk.npz").write_bytes(bytes(size))
        run("analyze", "junk.npz")
        assert len(sharing._helpers) == (size > 10)
    sharing._helpers[0].executor.shutdown(kill_workers=True)
