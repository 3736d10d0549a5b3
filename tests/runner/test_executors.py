import os
import signal
import socket
import threading
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from sklearn.tree import DecisionTreeClassifier
from support import blobs, codes, wait_until

import gengap
from gengap.rows.on_disk import FileRows
from gengap.runner import executors
from gengap.runner.pool import Pool, WorkerLost

GRID = """teacher = ["linear", "hidden"]
student = "trained"
size = 100
width = 8
dimension = 5
test_size = 50
epochs = 3000
seeds = 5"""


def local_cluster(workers):
    """A real scheduler and its worker processes, on the loopback address only."""
    distributed = pytest.importorskip("distributed")
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs=quiet,
        memory_limit=None,
    )


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as found:
        yield found


def test_local_workers_have_one_thread_each():
    with Pool(2) as pool:
        (libraries,) = pool.map(
            eval, ["(__import__('numpy'), __import__('threadpoolctl').threadpool_info())[1]"]
        )
    assert libraries and {library["num_threads"] for library in libraries} == {1}


def test_leaving_early_ends_a_worker_that_never_lets_go_of_the_interpreter(tmp_path, recwarn):
    started = tmp_path / "started"
    stuck = f"import os; os.mkdir({str(started)!r} + str(os.getpid())); sum(range(10**13))"
    with Pool(2) as pool:
        answers = pool.completed(exec, [stuck, "pass"])
        assert next(answers) == (1, None)
        wait_until(lambda: list(tmp_path.iterdir()))
        answers.close()
    with pytest.raises(ProcessLookupError):
        os.kill(int(next(tmp_path.iterdir()).name.removeprefix("started")), 0)
    assert not recwarn


def test_a_task_that_kills_its_worker_costs_no_other():
    with Pool(2) as pool:
        answers = dict(pool.completed(eval, ["1", "__import__('os')._exit(1)", "3", "4", "5", "6"]))
    assert isinstance(answers.pop(1), WorkerLost)
    assert answers == {0: 1, 2: 3, 3: 4, 4: 5, 5: 6}


def test_dask_gives_the_local_results_also_when_a_worker_is_killed(run, cluster):
    Path("grid.toml").write_text(GRID)
    run("sweep", "grid.toml", "--out", "local")
    run("sweep", "grid.toml", "--out", "dask", "--scheduler", cluster.scheduler_address)
    done_at_death = []

    def kill():
        wait_until(lambda: list(Path().glob("killed/runs/*.json")))
        os.kill(next(iter(cluster.workers.values())).pid, signal.SIGKILL)
        done_at_death.append(len(list(Path().glob("killed/runs/*.json"))))

    (killer := threading.Thread(target=kill)).start()
    run("sweep", "grid.toml", "--out", "killed", "--scheduler", cluster.scheduler_address)
    killer.join()
    local, *others = (Path(name, "results.csv").read_text() for name in ("local", "dask", "killed"))
    assert local.count(",ok,") == 10 and others == [local, local]
    assert done_at_death[0] < 10


@pytest.mark.parametrize("kind", ["shards", "standardized", "groups"])
def test_analyze_gives_one_answer_on_any_executor(tmp_path, cluster, kind):
    x, y = blobs(20_000, 6)
    for place, part in enumerate(np.array_split(np.arange(len(x)), 3)):
        np.save(tmp_path / f"x{place}.npy", x[part])
    source = str(tmp_path / "x*.npy"), y
    options = {
        "standardize": kind == "standardized",
        "groups": np.arange(len(x)) % 7000 if kind == "groups" else None,
    }
    here = gengap.analyze(source, ridge=30, **options)
    for where in ({"workers": 2}, {"scheduler": cluster.scheduler_address}):
        there = gengap.analyze(source, ridge=30, **options, **where)
        assert there.measured.test_error == pytest.approx(here.measured.test_error, rel=1e-10)
        assert there.measured.accuracy == here.measured.accuracy
        np.testing.assert_allclose(there.forecast.test_error, here.forecast.test_error, rtol=1e-6)


@pytest.fixture
def only_workers_read(tmp_path, monkeypatch):
    """Shards of safetensors, of which this process may read a first row or batch and no more."""
    x, y = blobs(20_000, 6)
    for place, part in enumerate(np.array_split(np.arange(len(x)), 3)):
        save_file({"X": x[part], "y": y[part]}, tmp_path / f"{place}.safetensors")
    window = FileRows._window

    def guarded(self, index):
        assert len(self.shape) == 1 or np.arange(len(self))[index].max() < 300
        return window(self, index)

    monkeypatch.setattr(FileRows, "_window", guarded)
    return str(tmp_path / "*.safetensors"), (x, y)


@pytest.mark.parametrize("learner", [None, "logistic", DecisionTreeClassifier(max_depth=3)])
def test_rows_on_disk_never_pass_through_the_caller(only_workers_read, cluster, learner):
    files, arrays = only_workers_read
    options = {"learner": learner, "standardize": learner in (None, "logistic"), "bounds": False}
    there = gengap.analyze(files, files, scheduler=cluster.scheduler_address, **options)
    here = gengap.analyze(arrays, arrays, **options)
    assert there.measured.test_error == pytest.approx(here.measured.test_error, rel=1e-4)
    np.testing.assert_allclose(there.forecast.score, here.forecast.score, rtol=1e-3)
    assert codes(there) == codes(here) >= {"leakage"}


def test_workers_open_the_model_and_read_its_rows(only_workers_read, cluster, run):
    files, (x, _) = only_workers_read
    Path("net.py").write_text("def build():\n    return lambda rows: rows[:, :2] ** 2")
    result = run(
        "embed", files, "--model", "net.py:build", "--out", "f.npz", "--scheduler", cluster.scheduler_address
    )
    assert result.exit_code == 0, result.stderr
    np.testing.assert_allclose(np.load("f.npz")["X"], x[:, :2] ** 2, rtol=1e-6)
    np.testing.assert_allclose(gengap.embed(lambda rows: -rows, x, workers=2), -x, rtol=1e-6)
    x[15_000] = 1e30
    with pytest.raises(gengap.InputError, match="near sample 15,001"):
        gengap.embed(lambda rows: np.where(rows > 1e20, np.nan, rows), x, scheduler=cluster.scheduler_address)


def test_an_absent_scheduler_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.3)
    with socket.socket() as held:  # bound, so that the port is ours, but not listening
        held.bind(("127.0.0.1", 0))
        with pytest.raises(gengap.InputError, match="Cannot reach a Dask scheduler"):
            Pool(scheduler=f"tcp://127.0.0.1:{held.getsockname()[1]}")


def test_a_cluster_with_no_workers_says_so_and_gives_up(monkeypatch, caplog):
    monkeypatch.setattr(executors, "WORKER_SECONDS", 1)
    monkeypatch.setattr(executors, "POLL_SECONDS", 0.1)
    with local_cluster(1) as cluster:
        with (
            Pool(scheduler=cluster.scheduler_address) as pool,
            pytest.raises(gengap.InputError, match="no workers"),
        ):
            cluster.scale(0)
            wait_until(lambda: not cluster.scheduler.workers)
            list(pool.map(abs, [1]))
        with pytest.raises(gengap.InputError, match="no workers"):
            Pool(scheduler=cluster.scheduler_address)
    assert "Waiting 1 seconds" in caplog.text
