import numpy as np
import pytest
from scipy import sparse

from gengap.samples.order import find_order

PLACES = np.linspace(-1, 1, 600)
RUNS = np.arange(600) // 20


def recordings(rng):
    return rng.normal(size=(30, 10))[RUNS] + 0.7 * rng.normal(size=(600, 10)), rng.normal(size=30)[RUNS]


def test_runs_are_blocks(rng):
    x, y = recordings(rng)
    assert find_order(x, None, y).kind == "blocks"


def test_the_length_of_a_run(rng):
    x, y = recordings(rng)
    assert 14 <= find_order(x, None, y).length <= 30


def test_runs_in_a_file_sorted_by_class(rng):
    assert find_order(recordings(rng)[0], None, np.eye(3)[[1, 0, 2]][RUNS // 10]).kind == "blocks"


def test_runs_of_sparse_rows(rng):
    words = sparse.random_array((30, 3000), density=0.01, rng=rng).tocsr()[RUNS]
    x = words + sparse.random_array((600, 3000), density=0.01, rng=rng)
    assert find_order(x, None, rng.normal(size=600)).kind == "blocks"


@pytest.mark.parametrize("moving", ["one input", "level", "relation", "step"])
def test_a_drift(rng, moving):
    x, y = rng.normal(size=(600, 12)), rng.normal(size=600)
    x[:, 0] += PLACES * (moving == "one input")
    y += {"level": PLACES, "relation": PLACES * x[:, 1], "step": PLACES > 0.3}.get(moving, 0)
    assert find_order(x, None, y).kind == "drift"


@pytest.mark.parametrize("keys", ["target", "feature", "descending", "category", "two keys", "classes"])
def test_a_merely_sorted_file(rng, keys):
    size, kind = rng.uniform(-3, 3, 600), rng.integers(8, size=600)
    y = 3 * np.sin(3 * size) + kind + rng.normal(size=600) / 3
    x, classes = np.c_[size, kind, size + rng.normal(size=600)], np.digitize(y, [2, 5])
    order = {
        "target": np.argsort(y),
        "feature": np.argsort(size),
        "descending": np.argsort(-size),
        "category": np.argsort(kind * 3 % 8, kind="stable"),
        "two keys": np.lexsort((size, kind)),
        "classes": np.argsort((classes + 1) % 3, kind="stable"),
    }[keys]
    targets = np.eye(3)[classes] if keys == "classes" else y
    assert find_order(x[order], np.array([False, True, False]), targets[order]) is None


def test_shuffled_files_seldom_alarm(rng):
    def alarms(rows, columns):
        x = rng.lognormal(size=(rows, columns))
        return find_order(x, None, x[:, 0] * rng.normal(size=rows)) is not None

    assert sum(alarms(rng.integers(20, 400), rng.integers(1, 9)) for _ in range(100)) <= 3


def test_a_constant_table():
    assert find_order(np.full((100, 2), np.nan), None, np.ones(100)) is None


def test_runs_in_which_the_classes_take_turns(rng):
    classes = np.arange(1200) % 10
    looks = rng.normal(size=(12, 10, 20))[np.arange(1200) // 100, classes]
    x = 3 * rng.normal(size=(10, 20))[classes] + looks + rng.normal(size=(1200, 20)) / 2
    assert find_order(x, None, np.eye(10)[classes]).kind == "blocks"


def test_a_lone_indicator_does_not_hide_a_drift(rng):
    x = np.c_[rng.normal(size=(600, 3)) + np.linspace(0, 1.5, 600)[:, None], np.arange(600) == 250]
    assert find_order(x, None, rng.normal(size=(600, 1))).kind == "drift"


@pytest.mark.parametrize("kind", [None, "blocks", "drift"])
def test_a_long_file_is_judged_by_stretches_of_it(kind, rng):
    x = rng.normal(size=(120_000, 3))
    shifts = {"blocks": np.repeat(rng.normal(size=6000), 20), "drift": np.linspace(-1, 1, len(x))}
    order = find_order(x, None, x[:, 0] + shifts.get(kind, 0) + rng.normal(size=len(x)))
    assert (order and order.kind) == kind
