"""A user's own estimator gets the frame that their own script would have."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from gengap.formats import parquet, registry, tables

_rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "count ": _rng.integers(1, 99, 40),
        "size": np.r_[np.nan, _rng.normal(size=39).round(3)],
        "city": _rng.choice([" Oslo", "St. Paul, MN", "NA"], 40),
        "new": _rng.random(40) < 0.5,
        "sold": pd.date_range("2024-01-01", periods=40),
    }
)
CSV = FRAME.to_csv(index=False)
SOME = np.array([1, 4, 5, 30])


def read(path, text=None):
    if text is not None:
        path.write_text(text)
    return registry.read(path, {})


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "Sales, 2024\n\n" + CSV + "# end\n",
        CSV.replace("\n", "\n,,,,\n\n", 5),
        CSV.replace("\n", ",\n"),
        CSV + "Total,,,,\n",
        FRAME.to_csv(index=False, sep=";", decimal=","),
    ],
    ids=["plain", "title and comment", "empty rows", "trailing delimiter", "totals", "decimal comma"],
)
def test_delimited_text(tmp_path, text):
    assert_frame_equal(read(tmp_path / "t.csv", text).given(), pd.read_csv(io.StringIO(CSV)))


@pytest.mark.parametrize("header", [0, None])
def test_unnamed_columns_get_the_names_of_pandas(tmp_path, header):
    path = tmp_path / "t.csv"
    assert_frame_equal(read(path, FRAME.to_csv(header=header == 0)).given(), pd.read_csv(path, header=header))


def test_a_selection_keeps_the_types_of_the_whole_file(tmp_path):
    table = read(tmp_path / "t.csv", CSV.replace("\n", "\n,,,,\n", 2) + ",1,Oslo,True,2025-01-01\n")
    expected = pd.read_csv(io.StringIO(CSV + ",1,Oslo,True,2025-01-01\n")).iloc[SOME[1:]]
    assert_frame_equal(table.select(SOME).only([False, True, True, True]).given(), expected)


def test_a_workbook(tmp_path):
    FRAME.to_excel(path := tmp_path / "t.xlsx", index=False, startrow=2)
    assert_frame_equal(read(path).given(), pd.read_excel(path, skiprows=2, engine="openpyxl"))


def test_parquet_with_its_index_as_a_column(tmp_path):
    frame = FRAME.astype({"city": "category", "count ": "Int64"})
    frame.set_index("sold").to_parquet(path := tmp_path / "t.parquet")
    assert_frame_equal(read(path).given(), frame)


def test_nested_json_keeps_the_order_of_its_fields(tmp_path):
    records = [{"flat": {"rooms": row, "kind": " a"}, "price": row / 2} for row in range(5)]
    expected = pd.json_normalize(records)[["flat.rooms", "flat.kind", "price"]]
    assert_frame_equal(read(tmp_path / "t.json", json.dumps(records)).given(), expected)


def test_shards_are_matched_by_name(tmp_path):
    first = read(tmp_path / "0.csv", FRAME[:20].to_csv(index=False))
    second = read(tmp_path / "1.csv", FRAME[20:].iloc[:, ::-1].to_csv(index=False).replace("count ", "count"))
    joined = tables.join([first, second], "both")
    assert_frame_equal(joined.select(SOME).given(), pd.read_csv(io.StringIO(CSV)).iloc[SOME])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_a_frame_in_memory_stays_as_it_is(convert):
    whole = FRAME.astype({"city": "category"})
    table = tables.from_frame(frame := convert(whole), "frame")
    assert table.given() is frame
    assert (
        table.select(SOME).given().equals(frame.take(SOME) if convert is not pl.from_pandas else frame[SOME])
    )
    assert table.columns["city"].to_pylist() == FRAME.city.str.strip().tolist()
    assert table.categorical == {"city"}


def test_a_selection_of_a_streamed_table(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "STREAMED_BYTES", 0)
    FRAME.to_parquet(path := tmp_path / "t.parquet")
    table = parquet.open_parquet([path], None, str(path)).select(SOME)
    assert len(table) == len(SOME)
    assert table.streamed({"size": 1}).matrix()[:, 0].tolist() == FRAME["size"][SOME].tolist()
    assert table.columns["new"].to_pylist() == FRAME.new[SOME].tolist()
    assert_frame_equal(table.given(), FRAME.iloc[SOME])


def test_a_cell_that_mentions_a_charset_does_not_set_the_files(tmp_path):
    rows = "<meta charset=latin-1>,Malmö\n" + "plain,Oslo\n" * 5
    (path := tmp_path / "t.csv").write_text("page,city\n" + rows, encoding="utf-8")
    assert registry.read(path, {"header": True}).given().city[0] == "Malmö"


def test_shards_with_different_categories(tmp_path):
    for part, city in enumerate(["Oslo", "Bern"]):
        pd.DataFrame({"city": [city]}, dtype="category").to_parquet(tmp_path / f"{part}.parquet")
    table = parquet.open_parquet(sorted(tmp_path.iterdir()), None, "both")
    assert_frame_equal(table.given(), pd.DataFrame({"city": ["Oslo", "Bern"]}, dtype="category"))
