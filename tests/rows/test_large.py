"""Rows that stream or stay sparse give the answers of the same rows in one dense array."""

import gc
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import feather, parquet
from safetensors.numpy import save_file
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from support import Reader, blobs, codes

from gengap import InputError, analyze, forecast, limits
from gengap.formats import files
from gengap.theory import sparse as centring

X, Y = blobs(900, 7)
X = X.astype(np.float32)
FRAME = pd.DataFrame(X).add_prefix("x").assign(label=Y)
SHARDS = np.array_split(np.arange(len(X)), 3)


@pytest.fixture
def streaming(monkeypatch):
    for module in ("tensors", "parquet"):
        monkeypatch.setattr(f"gengap.formats.{module}.STREAMED_BYTES", 0)
    monkeypatch.setattr("gengap.rows.base.BATCH_CELLS", 500)
    monkeypatch.setattr("gengap.formats.parquet_rows.OPEN_VALUES", 500)


WRITERS = {
    "npz": lambda path, rows: np.savez(path, X=X[rows], y=Y[rows]),
    "packed.npz": lambda path, rows: np.savez_compressed(path, X=X[rows], y=Y[rows]),
    "safetensors": lambda path, rows: save_file({"X": X[rows], "y": Y[rows]}, path),
    "parquet": lambda path, rows: FRAME.iloc[rows].to_parquet(path, index=False, row_group_size=130),
    "lists.parquet": lambda path, rows: pd.DataFrame({"e": list(X[rows]), "y": Y[rows]}).to_parquet(path),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_shards_stay_on_disk_and_read_in_any_order(tmp_path, streaming, kind, rng):
    for place, rows in enumerate(SHARDS):
        WRITERS[kind](tmp_path / f"{place}.{kind}", rows)
    data = Reader({}).training(tmp_path)
    assert data.inputs.on_disk and data.labels.tolist() == Y.tolist()
    for index in (
        slice(None),
        slice(290, 320),
        slice(5, 9),
        rng.permutation(900)[:80],
        np.array([899, 0, 0]),
    ):
        np.testing.assert_array_equal(data.inputs.matrix(index), X[index])
    groups = np.arange(900) % 200
    streamed, held = (analyze(source, groups=groups, ridge=3) for source in (tmp_path, (X, Y)))
    assert streamed.measured.test_error == pytest.approx(held.measured.test_error, rel=1e-10)


def test_a_streamed_table_is_read_as_a_small_one(tmp_path, request, rng):
    frame = FRAME.assign(kind=rng.choice(list("abc"), 900), empty=np.nan, count=rng.integers(9, size=900))
    frame.insert(0, "row", np.arange(900))
    frame.insert(3, "user_id", rng.permutation(900))
    frame.loc[[5, 700], "x4"] = np.nan
    frame.sample(frac=1, random_state=0).sort_values("row").to_parquet(
        tmp_path / "a", partition_cols=["kind"]
    )
    frame.iloc[:, ::-1].to_parquet(tmp_path / "b.parquet")

    def read():
        reader = Reader({"missing": "mean"})
        first = reader.training(tmp_path / "a")
        return (
            first,
            reader.test(tmp_path / "b.parquet"),
            reader.notes(),
        )

    *small, notes = read()
    request.getfixturevalue("streaming")
    *large, same_notes = read()
    assert same_notes == notes
    for held, streamed in zip(small, large, strict=True):
        assert streamed.inputs.on_disk and not held.inputs.on_disk and streamed.columns == held.columns
        np.testing.assert_allclose(streamed.inputs.matrix(), held.inputs.matrix(), rtol=1e-12)
    with pytest.raises(InputError, match=r"2 missing.*data row 6, column 'x4'"):
        Reader({"missing": "refuse"}).training(tmp_path / "b.parquet")


def test_a_late_embedding_of_another_length(tmp_path, streaming):
    pd.DataFrame({"e": [*X[:800], *X[800:, :3]], "y": Y}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match="one length"):
        analyze(tmp_path / "t.parquet")


@pytest.mark.parametrize("write", [parquet.write_table, feather.write_feather])
def test_limits_count_decoded_bytes(tmp_path, monkeypatch, write):
    lists = pa.FixedSizeListArray.from_arrays(np.zeros(2_000_000), 1000)
    write(pa.table({"e": lists, "y": np.arange(2000.0)}), tmp_path / "t", compression="zstd")
    monkeypatch.setattr(limits, "BYTES_IN_MEMORY", 10**6)
    assert (tmp_path / "t").stat().st_size < 10**5
    with pytest.raises(InputError, match="above the limit"):
        analyze(tmp_path / "t")


@pytest.mark.parametrize(
    "failure",
    [
        pa.ArrowMemoryError("malloc"),
        OSError(12, "Cannot map"),
        RuntimeError("can't allocate memory: 8 bytes"),
    ],
)
def test_lack_of_memory_is_no_damaged_file(failure):
    with pytest.raises(MemoryError), files.reading("t", pa.ArrowException, RuntimeError):
        raise failure


@settings(max_examples=40)
@given(st.integers(0, 1000), st.integers(2, 12), st.sampled_from([0, 1e9]))
def test_sparse_centring_equals_dense(seed, rows, offset):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 6)) * (rng.random((rows, 6)) < [0, 0.2, 0.5, 0.8, 1, 0])
    x[:, 4:] += offset
    dense, mean = centring.centred(x)
    lazy, same_mean = centring.centred(sparse.csr_array(x))
    np.testing.assert_allclose(same_mean, mean, atol=1e-12)
    for function in (centring.gram, centring.kernel, centring.column_squares):
        np.testing.assert_allclose(function(lazy), function(dense), atol=1e-5 if offset else 1e-12)
    assert centring.column_squares(lazy)[5] == 0


def words(rows, width, seed=0):
    """Counts of words, a year, and a class that follows from the words."""
    rng = np.random.default_rng(seed)
    chosen = (width * rng.random((rows, 8)) ** 3).astype(int)
    x = sparse.csr_array((np.ones(chosen.size), (np.arange(chosen.size) // 8, chosen.ravel())), (rows, width))
    y = (x @ np.random.default_rng(1).normal(size=(width, 3))).argmax(1)
    return sparse.hstack([x, 2000 + rng.normal(size=(rows, 1))], "csr"), y


@pytest.fixture
def small_stays_sparse(monkeypatch):
    monkeypatch.setattr("gengap.rows.sparse.BATCH_CELLS", 10**5)


@pytest.mark.parametrize("shape", [(300, 3000), (3000, 300)])
@pytest.mark.parametrize("standardize", [False, True])
def test_sparse_ridge_equals_dense(shape, standardize, small_stays_sparse):
    x, y = words(*shape)
    other, labels = words(200, shape[1], seed=2)
    test = sparse.vstack([other, x[:30]]).toarray(), np.r_[labels, y[:30]]
    assert Reader({}).training((x, y)).inputs.is_sparse
    options = {"standardize": standardize, "bounds": False, "ridge": 2, "split": "random"}
    ours, dense = (analyze((inputs, y), test, **options) for inputs in (x, x.toarray()))
    assert ours.measured.test_error == pytest.approx(dense.measured.test_error, rel=1e-7)
    np.testing.assert_allclose(ours.curve.measured.test_error, dense.curve.measured.test_error, rtol=1e-4)
    assert "leakage" in codes(ours)


def test_sparse_columns_in_very_unlike_units(small_stays_sparse):
    x, y = words(300, 3000)
    x = x @ sparse.diags_array(np.r_[np.ones(3000), 1e8])
    assert Reader({}).training((x, y)).inputs.is_sparse
    ours, dense = (analyze((inputs, y), ridge=2).measured for inputs in (x, x.toarray()))
    assert ours.test_error == pytest.approx(dense.test_error, rel=1e-6)


def test_sparse_logistic_is_scikit_learns_beyond_the_limit_of_ridge(monkeypatch):
    monkeypatch.setattr(limits, "SQUARE_SIDE", 100)
    x, y = words(1500, 4000)
    test = words(300, 4000, seed=2)
    with pytest.raises(InputError, match='learner="logistic"'):
        analyze((x, y))

    def near(matrix):
        return sparse.hstack([matrix[:, :-1], matrix[:, [-1]].toarray() - 2000], "csr")

    peer = LogisticRegression(C=0.5, tol=1e-10, max_iter=2000).fit(near(x), y)
    expected = log_loss(test[1], peer.predict_proba(near(test[0])))
    for inputs in (x, x.toarray()):
        ours = analyze((inputs, y), test, learner="logistic", ridge=2, metric="log_loss", time_budget=0)
        assert ours.measured.test_score == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("learner", ["ridge", "logistic", Ridge()])
def test_a_sparse_file_is_never_made_dense(tmp_path, learner):
    x, y = words(400, 200_000)
    sparse.save_npz(tmp_path / "X.npz", x)
    tracemalloc.start()
    forecast((tmp_path / "X.npz", y if isinstance(learner, str) else y + 0.5), learner=learner)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 400 * 200_000 / 3


def test_many_categories_stay_sparse(tmp_path, rng):
    frame = pd.DataFrame({"shop": rng.integers(600, size=9000), "size": rng.normal(size=9000)})
    frame = frame.assign(y=np.sin(frame["shop"]) + frame["size"], shop="s" + frame["shop"].astype(str))
    frame.loc[3, "shop"] = None
    frame.to_csv(tmp_path / "t.csv", index=False)
    data = Reader({"missing": "mean"}).training(tmp_path / "t.csv")
    expected = pd.get_dummies(frame["shop"], dtype=float)
    expected["gap"] = frame["shop"].isna() * 1.0
    assert data.inputs.is_sparse
    np.testing.assert_allclose(data.inputs.matrix(), np.c_[expected, frame["size"]])
    with pytest.raises(InputError, match=r"1 missing.*data row 4, column 'shop'"):
        Reader({"missing": "refuse"}).training(tmp_path / "t.csv")


def test_a_half_read_file_is_let_go_with_its_rows(tmp_path, streaming):
    FRAME.to_parquet(tmp_path / "t.parquet")
    part = Reader({}).training(tmp_path / "t.parquet").inputs.parts[0]
    part.read(slice(0, 5))
    alive = weakref.ref(part)
    gc.disable()
    del part
    is_freed = alive() is None
    gc.enable()
    assert is_freed


def test_partitions_of_numbers_alone(tmp_path, streaming):
    FRAME.assign(part=np.arange(900) // 300).to_parquet(tmp_path / "t", partition_cols=["part"], index=False)
    inputs = Reader({}).training(tmp_path / "t").inputs
    assert inputs.on_disk
    np.testing.assert_array_equal(inputs.matrix(), np.c_[X, np.arange(900) // 300])


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_shards_that_lack_their_outer_columns(tmp_path, zero_based):
    x = X.astype(float)
    x[SHARDS[0], 0] = x[SHARDS[1], -1] = x[SHARDS[2], -1] = 0
    for name, rows in zip(["train-0", "train-1", "test"], SHARDS, strict=True):
        dump_svmlight_file(x[rows], Y[rows], str(tmp_path / f"{name}.svm"), zero_based=zero_based)
    expected = analyze((sparse.dok_array(x[:600]), Y[:600]), (x[600:], Y[600:]), bounds=False).measured
    assert analyze(tmp_path, bounds=False).measured.test_error == pytest.approx(expected.test_error)
