"""Each limit, in a process whose memory and CPU time are capped far below what the input would need."""

import gzip
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import gengap
from gengap import limits

resource = pytest.importorskip("resource")


def capped(*words, memory=2 * 2**30):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (90, 90))

    command = [sys.executable, "-m", "gengap", *words]
    threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, env=os.environ | threads)


def hollow(rows, features):
    """A file of zeros that takes no room on the disk."""
    np.lib.format.open_memmap("X.npy", "w+", np.float32, (rows, features))
    np.save("y.npy", np.linspace(0, 1, rows))
    return "analyze", "X.npy"


def many_categories():
    Path("t.csv").write_text("kind,y\n" + "".join(f"k{row % 17_000},{row}.5\n" for row in range(51_000)))
    return "forecast", "t.csv", "--learner", "ridge"


def many_classes():
    np.savez("t.npz", X=np.arange(40_000.0)[:, None], y=np.arange(40_000) // 2)
    return "analyze", "t.npz", "--task", "classification"


def inflating_archive(*shape):
    with zipfile.ZipFile("t.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("X.npy", "w") as member:
            header = {"descr": "<f8", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
        archive.filelist[0].file_size += 8 * 2**31  # its unpacked size, as the directory will give it
    return "analyze", "t.npz"


def inflating_table():
    Path("t.csv.gz").write_bytes(gzip.compress(b"1,1\n" * 2**22) * 600)
    return "analyze", "t.csv.gz"


def deep_network():
    layers = limits.GRAPH_NODES // 2 + 10
    gengap.Network([np.ones((1, 1))] * layers, [np.zeros(1)] * layers, "relu").save("net.safetensors")
    np.savez("t.npz", X=np.linspace(0, 1, 8)[:, None], y=np.linspace(0, 1, 8))
    return "certify", "t.npz", "--test", "t.npz", "--model", "net.safetensors"


def large_sweep():
    Path("grid.toml").write_text('teacher = "linear"\nstudent = "lazy"\nsizes = [10, 20]\nseeds = 100_000')
    return "sweep", "grid.toml"


@pytest.mark.parametrize(
    ("make", "limit", "way_round"),
    [
        (lambda: hollow(100_000, 100_000), limits.SQUARE_SIDE, "PCA"),
        (lambda: hollow(2000, 5_000_000), limits.BYTES_IN_MEMORY, "fewer rows or features"),
        (many_categories, limits.SQUARE_SIDE, "--learner logistic"),
        (many_classes, limits.CLASSES, "--task regression"),
        (lambda: inflating_archive(2**31), limits.BYTES_IN_MEMORY, ".npy files"),
        (lambda: inflating_archive(2**21, 2**10), limits.BYTES_IN_MEMORY, ".npy files"),
        (inflating_table, limits.BYTES_IN_MEMORY, ".npy files"),
        (large_sweep, limits.SWEEP_RUNS, "Split the grid"),
    ],
)
def test_a_refusal_gives_the_limit_and_a_way_round(run, make, limit, way_round):
    result = capped(*make(), memory=2**30)
    assert result.returncode == 2 and f"limit of {limit:,}" in result.stderr and way_round in result.stderr


def test_too_large_a_graph_stops_only_the_lipschitz_bounds(run):
    result = capped(*deep_network(), memory=2**30)
    assert result.returncode == 0 and f"limit of {limits.GRAPH_NODES:,}" in result.stderr


def test_wide_data_with_few_rows(run, rng):
    hidden = rng.normal(size=(200, 1)).astype(np.float32)
    np.save("X.npy", rng.standard_normal((200, 100_000), np.float32) + 0.2 * hidden)
    np.save("y.npy", hidden)
    result = capped("analyze", "X.npy", "--learner", "ridge", memory=3 * 2**29)
    assert result.returncode == 0 and "100,000 features" in " ".join(result.stdout.split())


@pytest.mark.parametrize("learner", ["auto", "ridge", "logistic", "boosting"])
def test_too_many_rows_of_too_many_classes_are_refused(learner, rng, monkeypatch):
    monkeypatch.setattr("gengap.limits.CLASS_CELLS", 1000)
    monkeypatch.setattr("gengap.limits.MANY_CLASSES", 10)
    with pytest.raises(gengap.InputError, match="above the limit"):
        gengap.forecast(rng.normal(size=(200, 2)), np.arange(200) % 20, learner=learner)
