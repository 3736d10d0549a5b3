import contextlib
import gzip
import pickle
import zipfile

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import Reader

from gengap import InputError

X = np.random.default_rng(0).integers(100, size=(30, 6)).astype(np.uint8)
Y = np.arange(30, dtype=np.uint8) % 3


def check(source, **options):
    data = Reader(options).training(source)
    np.testing.assert_array_equal(data.inputs.matrix(), X)
    np.testing.assert_array_equal(data.inputs.matrix(np.array([29, 2, 11])), X[[29, 2, 11]])
    np.testing.assert_array_equal(data.labels, Y)


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


@pytest.mark.parametrize(
    "x",
    [
        *(X.astype(kind) for kind in ("u1", "i8", "f2", ">f8", object, ml_dtypes.bfloat16)),
        np.asfortranarray(X),
        np.broadcast_to(X, X.shape),
        X.reshape(30, 2, 3),
        X.tolist(),
        sparse.coo_matrix(X),
        pd.DataFrame(X),
    ],
)
def test_arrays_in_memory(x):
    check((x, pd.Series(Y)))


@pytest.mark.parametrize("limit", [10, 10**6])
def test_a_generator_is_read_once(limit, monkeypatch):
    monkeypatch.setattr("gengap.rows.spool.BYTES_IN_MEMORY", limit)
    check((X[start : start + 7], Y[start : start + 7]) for start in range(0, 30, 7))


@pytest.mark.parametrize(
    "x", [X, np.asfortranarray(X), X.astype(">f4"), np.asfortranarray(X.reshape(30, 2, 3))]
)
def test_npy(x, tmp_path):
    np.save(tmp_path / "X_train.npy", x)
    np.save(tmp_path / "y_train.npy", Y)
    check(tmp_path / "X_train.npy")
    check((tmp_path / "X_train.npy", tmp_path / "y_train.npy"))
    np.save(tmp_path / "both.npy", np.c_[X, Y])
    check(tmp_path / "both.npy", target=-1)
    with pytest.raises(InputError, match="no labels"):
        check(tmp_path / "both.npy")


@pytest.mark.parametrize(
    "keys", [("X", "y"), ("arr_0", "arr_1"), ("embeddings", "labels"), ("pooled", "digit")]
)
def test_archives_with_any_clear_keys(keys, tmp_path):
    np.savez(tmp_path / "a.npz", **dict(zip(keys, (X, Y), strict=True)))
    check(tmp_path / "a.npz")
    safetensors.numpy.save_file(
        dict(zip(keys, (X.astype(ml_dtypes.bfloat16), Y), strict=True)), tmp_path / "a.safetensors"
    )
    check(tmp_path / "a.safetensors")


def test_unclear_keys_are_listed(tmp_path):
    np.savez(tmp_path / "a.npz", first=X, age=Y + 1, kind=Y)
    with pytest.raises(InputError, match=r"'age' \(30,\), 'kind'"):
        check(tmp_path / "a.npz")
    check(tmp_path / "a.npz", target="KIND", groups="age")


def test_a_test_set_in_the_same_archive_or_folder(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=X, y_train=Y, x_test=X[:9], y_test=Y[:9])
    (folder := tmp_path / "mnist").mkdir()
    for split, rows in ("train", 30), ("t10k", 9):
        (folder / f"{split}-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(X[:rows].reshape(-1, 2, 3))))
        (folder / f"{split}-labels-idx1-ubyte.gz").write_bytes(idx(Y[:rows]))
    for source in tmp_path / "a.npz", folder:
        check(source)
        reader = Reader({})
        assert (len(reader.training(source)), len(reader.test(None))) == (30, 9)


def test_shards_in_natural_order(tmp_path):
    for number, rows in zip((1, 2, 10), np.split(np.arange(30), 3), strict=True):
        np.savez(tmp_path / f"part{number}.npz", X=X[rows], y=Y[rows])
    check(tmp_path)
    check(str(tmp_path / "part*.npz"))


def test_pickles_need_trust(tmp_path):
    np.savez(tmp_path / "a.npz", X=X.astype(object), y=Y)
    (tmp_path / "a.pkl").write_bytes(pickle.dumps((X, Y)))
    for name in "a.npz", "a.pkl":
        with pytest.raises(InputError, match="trust=True"):
            check(tmp_path / name)
        check(tmp_path / name, trust=True)


def test_torch_files_and_tensors(tmp_path):
    torch = pytest.importorskip("torch")
    tensors = torch.tensor(X).bfloat16().requires_grad_(), torch.tensor(Y)
    check(tensors)
    for content in tensors, {"X": X, "y": Y}:
        torch.save(content, tmp_path / "a.pt")
        check(tmp_path / "a.pt")
    torch.save(torch.nn.Linear(2, 2), tmp_path / "a.pt")
    with pytest.raises(InputError, match="trust=True"):
        check(tmp_path / "a.pt")


def test_damaged_files_are_refused_before_allocating(tmp_path):
    np.save(tmp_path / "good.npy", X)
    huge = (tmp_path / "good.npy").read_bytes().replace(b"(30, 6), }" + b" " * 12, b"(30000000000000, 6), }")
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("X.npy", huge)
    future = bytearray((tmp_path / "huge.npz").read_bytes())
    future[future.find(b"PK\x01\x02") + 6] = 117  # the version needed to unpack it
    cases = {
        "huge.npy": (huge, "header claims"),
        "huge.npz": ((tmp_path / "huge.npz").read_bytes(), "header claims"),
        "cut.npz": ((tmp_path / "huge.npz").read_bytes()[:90], "cut short"),
        "future.npz": (bytes(future), "zip file version"),
        "huge-idx3-ubyte": (b"\0\0\x08\x03" + b"\xff" * 20, "header claims"),
        "empty.csv": (b"", "empty"),
        "noise.bin": (bytes(range(1, 200)), "not a format"),
    }
    for name, (content, cause) in cases.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            check(tmp_path / name)


@given(
    st.sampled_from(["npy", "npz", "safetensors", "idx"]),
    st.integers(0, 200),
    st.binary(max_size=4),
    st.booleans(),
)
def test_corruption_is_read_or_refused(tmp_path_factory, kind, place, junk, cut):
    path = tmp_path_factory.getbasetemp() / f"corrupt.{kind}"
    writers = {
        "npy": lambda: np.save(path, X),
        "npz": lambda: np.savez_compressed(path, X=X),
        "safetensors": lambda: safetensors.numpy.save_file({"X": X}, path),
        "idx": lambda: path.write_bytes(idx(X)),
    }
    writers[kind]()
    raw = path.read_bytes()
    path.write_bytes(raw[:place] + junk + (b"" if cut else raw[place + len(junk) :]))
    with contextlib.suppress(InputError):
        assert np.isfinite(Reader({}).training((path, Y)).inputs.matrix()).all()


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
def test_missing_values(dtype):
    x = X.astype(dtype)
    x[4, 1], x[9, 0] = np.nan, np.inf
    with pytest.raises(InputError, match=r"has 2 missing.*row 5, column 2"):
        Reader({"missing": "refuse"}).training((x, Y))
    assert Reader({"missing": "drop"}).training((x, Y)).origin.tolist() == sorted(set(range(30)) - {4, 9})
    reader = Reader({"missing": "mean"})
    for data in reader.training((x, Y)), reader.test((x[:6], Y[:6])):
        assert data.inputs.matrix()[4, 1] == pytest.approx(np.nanmean(x[:, 1], dtype=float))
