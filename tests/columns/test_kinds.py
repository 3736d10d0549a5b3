import numpy as np
import pandas as pd
import polars as pl
import pytest

from gengap import InputError
from gengap.columns.kinds import ColumnReader, NotAFeature
from gengap.formats.tables import from_frame

X = np.random.default_rng(0).normal(size=90)
COLOURS = ["red", None, "blue"] * 30


def read(frame):
    return ColumnReader(from_frame(frame, "frame"), {}).read("c")


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["blue", "red"])], ids=str)
def test_polars_text_with_missing_values_and_a_padded_name(dtype):
    column = read(pl.DataFrame({" c ": pl.Series(COLOURS, dtype=dtype)}))
    assert column.values.tolist() == ["red", "", "blue"] * 30


def test_polars_numbers_with_missing_values():
    np.testing.assert_array_equal(read(pl.DataFrame({"c": [1, None, 3]})).values, [1, np.nan, 3])


def test_a_lazy_frame_is_refused():
    with pytest.raises(InputError, match=r"LazyFrame.*in memory"):
        read(pl.LazyFrame({"c": X}))


@pytest.mark.parametrize("convert", [pd.Series, pd.arrays.IntervalArray, lambda bands: bands.astype(str)])
def test_intervals_are_categories(convert):
    bands = pd.cut(X, [-9, -1, 0, 1, 9])
    column = read(pd.DataFrame({"c": convert(bands)}))
    assert pd.factorize(column.values)[0].tolist() == pd.factorize(bands)[0].tolist()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_lists_of_different_lengths_are_no_feature(frame):
    with pytest.raises(NotAFeature, match="'c', data row 2"):
        read(frame({"c": [[1.0], [1.0, 2.0]]}))


def test_a_word_among_a_few_grades_is_another_grade():
    grades = ["1", "2", "3", "4", "5", "6+"] * 15
    assert read(pd.DataFrame({"c": grades})).values.tolist() == grades


def test_a_word_among_measurements_is_refused_by_its_cell():
    with pytest.raises(InputError, match="data row 90 holds 'about 3'"):
        read(pd.DataFrame({"c": [*map(str, X[1:]), "about 3"]}))
