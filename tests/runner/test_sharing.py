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
    monkeypatch.setattr(sharing, "usable_cores", lambda: 2)
    sharing.warm_up()
    wait_until(sharing._ready.is_set)
    yield
    sharing.stop()


def test_workers_take_the_items_and_what_fails_there_is_done_here(second_core):
    def there(item):
        return lambda: os.getpid() if item else None

    answers = dict(sharing.shared(lambda item: os.getpid(), there, int, [0, 1]))
    assert answers[0] == os.getpid() != answers[1]


def test_the_answer_does_not_depend_on_the_cores(second_core, monkeypatch):
    x, y = blobs(200, 3, 2)
    together = forecast(x, y, learner="boosting").to_dict()
    monkeypatch.setattr(sharing, "usable_cores", lambda: 1)
    assert forecast(x, y, learner="boosting").to_dict() == together


def test_a_budget_ends_a_refit_that_overruns_it():
    def train(x, y):
        time.sleep(3600 * (len(x) > 30))
        return lambda rows: rows[:, 0]

    x = blobs(200)[0]
    assert forecast(x, x[:, 0] + x[:, 1], learner=train, time_budget=1).measured.sizes.max() <= 30


def test_a_command_starts_its_workers_before_it_reads_a_sizeable_file(run, monkeypatch):
    started = []
    monkeypatch.setattr(sharing, "warm_up", lambda *modules: started.append(modules))
    for size in (10, 200_000):
        Path("junk.npz").write_bytes(bytes(size))
        run("analyze", "junk.npz")
        assert len(started) == (size > 10)
