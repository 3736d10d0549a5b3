"""The formats of this field, each written by its own library."""

import contextlib
import io
import json
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pyarrow import parquet
from sklearn.datasets import dump_svmlight_file
from support import Reader

from gengap import InputError, Network, analyze, embed

X = np.random.default_rng(0).integers(1, 99, (30, 3)) / 4
Y = np.arange(30) % 3
FRAME = pd.DataFrame(X, columns=list("abc")).assign(price=Y)
ARFF = "% made up\n@RELATION r\n" + "".join(f"@ATTRIBUTE {name} REAL\n" for name in FRAME) + "@DATA\n"


def save_hdf5(path):
    with h5py.File(path, "w") as file:
        file["rows/features"], file["rows/labels"] = X, Y


WRITERS = {
    "libsvm": lambda path: dump_svmlight_file(X, Y, str(path), zero_based=False, comment="made up"),
    "svm": lambda path: dump_svmlight_file(X, Y, str(path)),
    "arff": lambda path: path.write_text(ARFF + FRAME.to_csv(index=False, header=False)),
    "feather": lambda path: FRAME.set_axis(pd.Index(Y * 7, name="key")).to_feather(path),
    "parquet": lambda path: FRAME.set_index([Y * 7, FRAME.a.rename("key")]).to_parquet(path),
    "h5": save_hdf5,
}


def check(source, **options):
    data = Reader(options).training(source)
    np.testing.assert_array_equal(np.c_[data.inputs.matrix(), data.labels], np.c_[X, Y])


@pytest.mark.parametrize("kind", WRITERS)
def test_by_name_and_by_content(tmp_path, kind):
    for name in (f"t.{kind}", "nameless"):
        WRITERS[kind](tmp_path / name)
        check(tmp_path / name)


@given(
    st.sampled_from(["libsvm", "arff"]), st.integers(0, 300), st.text("0123456789:,.{}@%'?e -\n", max_size=4)
)
def test_damaged_text_formats_are_read_or_refused(tmp_path_factory, kind, place, junk):
    path = tmp_path_factory.getbasetemp() / f"damaged.{kind}"
    WRITERS[kind](path)
    text = path.read_text()
    path.write_text(text[:place] + junk + text[place + len(junk) :])
    with contextlib.suppress(InputError):
        assert np.isfinite(Reader({}).training(path).labels.astype(float)).all()


def test_a_libsvm_test_set_keeps_the_training_columns(tmp_path):
    dump_svmlight_file(X, Y, str(tmp_path / "train.svm"))
    dump_svmlight_file(X * [0, 1, 0], Y, str(tmp_path / "test.svm"))
    reader = Reader({})
    reader.training(tmp_path)
    np.testing.assert_array_equal(reader.test(None).inputs.matrix(), X * [0, 1, 0])


def test_arff_nominals_are_categories(tmp_path):
    head = (
        "@relation r\n@attribute 'a b' {1,2,3}\n@attribute day date 'yyyy-MM-dd'\n@attribute y real\n@data\n"
    )
    (tmp_path / "t.arff").write_text(head + "".join(f"{y + 1},2000-01-01,{y}\n" for y in Y))
    np.testing.assert_array_equal(Reader({}).training(tmp_path / "t.arff").inputs.matrix(), np.eye(3, 4)[Y])


def test_a_stored_index_serves_where_it_is_named(tmp_path):
    FRAME.set_index("price").to_parquet(tmp_path / "t.parquet")
    check(tmp_path / "t.parquet", target="price")


def test_partitions(tmp_path):
    FRAME.to_parquet(tmp_path, partition_cols=["price"], index=False)
    (tmp_path / "_SUCCESS").touch()
    data = Reader({}).training(tmp_path)
    order = np.argsort(Y, kind="stable")
    np.testing.assert_array_equal(np.c_[data.inputs.matrix(), data.labels], np.c_[X, Y][order])


@pytest.mark.parametrize(
    "layout", ["{}.parquet", "data/{}-00000.parquet", "{}/0.parquet", "split={}/0.parquet"]
)
def test_splits_are_never_merged(tmp_path, layout):
    def save(split, rows):
        (path := tmp_path / layout.format(split)).parent.mkdir(exist_ok=True)
        FRAME[:rows].to_parquet(path)

    save("validation", 9)
    save("test", 5)
    with pytest.raises(InputError, match="different splits"):
        Reader({}).training(tmp_path)
    save("train", 30)
    reader = Reader({})
    assert (len(reader.training(tmp_path)), len(reader.test(None))) == (30, 5)
    assert "validation" in " ".join(reader.notes())


def test_a_hugging_face_data_set_with_images_and_class_names(tmp_path):
    def png(label):
        Image.fromarray((255 * np.eye(1, 3, label)).astype("u1")).save(buffer := io.BytesIO(), "png")
        return {"bytes": buffer.getvalue(), "path": None}

    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": ["top", "bag", "hat"]}}
    table = pa.table({"image": list(map(png, Y)), "label": Y})
    table = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    for split in ("train", "test"):
        parquet.write_table(table, tmp_path / f"{split}.parquet")
    model = Network([np.eye(3)], [np.zeros(3)], "relu")
    np.testing.assert_allclose(embed(model, tmp_path), np.eye(3)[Y], atol=1e-6)
    result = analyze(tmp_path, model=model, bounds=False)
    assert result.classes == ("bag", "hat", "top") and result.network.own.measured.accuracy == 1
    with pytest.raises(InputError, match="need a model"):
        analyze(tmp_path)


def test_arrow_types(tmp_path):
    for part, kind in enumerate((pa.list_(pa.float32()), pa.large_list(pa.float64()))):
        columns = {
            "wait": pa.array(Y * 1500, pa.duration("ms")),
            "at": pa.array((Y * 60).astype("i4"), pa.time32("s")),
            "grid": pa.FixedShapeTensorArray.from_numpy_ndarray(X.reshape(30, 3, 1)),
            "list": pa.array(X.tolist(), kind),
            "y": Y,
        }
        parquet.write_table(pa.table(columns), tmp_path / f"{part}.parquet")
    expected = np.tile(np.c_[1.5 * Y, 60 * Y, X, X], (2, 1))
    np.testing.assert_allclose(Reader({}).training(tmp_path).inputs.matrix(), expected)
    with pytest.raises(InputError, match="list of labels"):
        Reader({}).training(pa.table({"a": Y, "y": [["p", "q"]] * 30}))


def test_cells_far_from_a_workbooks_table_are_not_laid_out(tmp_path):
    FRAME.to_excel(tmp_path / "t.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    book.active["XFD200000"] = " "
    book.active["XFD9"].number_format = "0.00"
    book.save(tmp_path / "t.xlsx")
    check(tmp_path / "t.xlsx")


@pytest.mark.parametrize("size", [10, 8, 15])
def test_lists_of_batches_and_of_samples(tmp_path, size):
    torch = pytest.importorskip("torch")
    x, y = torch.tensor(X), torch.tensor(Y)
    for content in (
        {"features": x.split(size), "labels": y.split(size)},
        {"features": list(x.split(size)), "labels": y},
        list(zip(x.split(size), y.split(size), strict=True)),
        {"features": list(x), "labels": list(y)},
    ):
        torch.save(content, tmp_path / "t.pt")
        check(tmp_path / "t.pt")


def test_a_torch_file_of_arrays_from_numpy_1(tmp_path):
    pytest.importorskip("torch").save({"X": X, "y": Y}, tmp_path / "new.pt")
    with zipfile.ZipFile(tmp_path / "new.pt") as new, zipfile.ZipFile(tmp_path / "old.pt", "w") as old:
        for name in new.namelist():
            old.writestr(name, new.read(name).replace(b"numpy._core.", b"numpy.core."))
    check(tmp_path / "old.pt")


def test_a_faulty_arff_line_with_a_per_cent_sign(tmp_path):
    (tmp_path / "t.arff").write_text("@relation r\n@attribute a {x,y}\n@attribute b numeric\n@data\n5%,1\n")
    with pytest.raises(InputError, match=r"5%.*line 5"):
        Reader({}).training(tmp_path / "t.arff")


def test_an_arff_integer_keeps_its_fractions(tmp_path):
    (tmp_path / "t.arff").write_text(
        ARFF.replace("REAL", "INTEGER") + FRAME.to_csv(index=False, header=False)
    )
    check(tmp_path / "t.arff")


@pytest.mark.parametrize("kind", WRITERS)
def test_a_misleading_name(tmp_path, kind):
    WRITERS[kind](tmp_path / "t.csv")
    check(tmp_path / "t.csv")
