import contextlib
import csv
import gzip
import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Reader

from gengap import InputError

_rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "size": _rng.normal(2000, 900, 40).round(2),
        "city": _rng.choice(["Köln", "Oslo", "St. Paul, MN"], 40),
        "new": _rng.random(40) < 0.5,
        "sold": pd.date_range("2024-01-01", periods=40, freq="3D"),
        "price": _rng.normal(size=40).round(3),
    }
)
YEARS = (FRAME.sold - pd.Timestamp("2000-01-01")).dt.days / 365.25
EXPECTED = np.c_[FRAME["size"], pd.get_dummies(FRAME.city), FRAME.new, YEARS].astype(float)
CSV = FRAME.to_csv(index=False)
VARIANTS = {
    "plain": CSV.encode(),
    "tabs": FRAME.to_csv(index=False, sep="\t").encode(),
    "german": FRAME.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y").encode("cp1252"),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=",").encode(),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 unmarked": CSV.encode("utf-16-le"),
    "crlf": CSV.replace("\n", "\r\n").encode(),
    "cr": CSV.replace("\n", "\r").encode(),
    "titles": ("Sales, 2024\n\nExported,,,,\n" + CSV).encode(),
    "empty rows": CSV.replace("\n", "\n,,,,\n\n", 5).encode(),
    "padded": FRAME.to_csv(index=False, sep=";").replace(";", " ; ").encode(),
    "trailing delimiter": CSV.replace("\n", ",\n").encode(),
    "declared": ("sep=;\n" + FRAME.to_csv(index=False, sep=";")).encode(),
    "gzip": gzip.compress(CSV.encode()),
    "index": FRAME.to_csv().encode(),
    "r row names": FRAME.to_csv(index_label=False).encode(),
    "id": FRAME.assign(order_id=range(900, 940), ref=[f"a{i}" for i in range(40)])
    .to_csv(index=False)
    .encode(),
    "upper case": CSV.replace("price", "PRICE").replace("True", "TRUE").encode(),
    "us dates": FRAME.to_csv(index=False, date_format="%m/%d/%Y").encode(),
    "named months": FRAME.to_csv(index=False, date_format="%d %b %Y").encode(),
    "currency": FRAME.assign(size=FRAME["size"].map("${:,.2f}".format)).to_csv(index=False).encode(),
    "units": FRAME.assign(size=FRAME["size"].map("{} m²".format)).to_csv(index=False).encode(),
    "spellings": CSV.replace("Oslo", "OSLO.", 2).replace("ö", "o\u0308", 1).encode(),
    "row of units": CSV.replace("price\n", "price\nm²,,,,€\n").encode(),
    "fenced": f"```csv\n{CSV}```\n".encode(),
    "a stray NUL": CSV.replace("Oslo", "Oslo\0", 1).encode(),
    "totals": (CSV + "Total,,,,12.5\n").encode(),
}


def read(tmp_path, content, **options):
    (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Reader(options).training(tmp_path / "t.csv")


def check(data):
    np.testing.assert_allclose(data.inputs.matrix(), EXPECTED, rtol=1e-12)
    np.testing.assert_allclose(data.labels, FRAME.price, rtol=1e-12)


@pytest.mark.parametrize("name", VARIANTS)
def test_ordinary_files_give_the_clean_result(name, tmp_path):
    check(read(tmp_path, VARIANTS[name], target="price"))


def test_no_header(tmp_path):
    check(read(tmp_path, FRAME.to_csv(index=False, header=False)))
    np.savetxt(tmp_path / "t.txt", np.c_[EXPECTED, FRAME.price])
    check(Reader({}).training(tmp_path / "t.txt"))


def test_other_formats(tmp_path):
    pytest.importorskip("openpyxl")
    FRAME.set_axis(np.arange(40) * 7 % 41).to_parquet(tmp_path / "t.parquet")
    FRAME.to_json(tmp_path / "t.jsonl", orient="records", lines=True, date_format="iso")
    (tmp_path / "noted.jsonl").write_text("// exported\n" + (tmp_path / "t.jsonl").read_text() + "# end")
    FRAME.to_excel(tmp_path / "t.xlsx", startrow=2, index=False)
    for source in FRAME, *tmp_path.iterdir():
        check(Reader({"target": "price"}).training(source))


def test_the_test_set_is_matched_by_name_and_coded_alike():
    reader = Reader({"target": "price"})
    reader.training(FRAME)
    check(reader.test(FRAME[FRAME.columns[::-1]]))
    assert not reader.test(FRAME.assign(city="Rome")).inputs.matrix()[:, 1:4].any()
    assert "'Rome' not in the training set" in reader.notes()[-1]
    with pytest.raises(InputError, match="no column 'city'"):
        reader.test(FRAME.drop(columns="city"))


def test_periods_are_the_dates_on_which_they_start():
    check(Reader({"target": "price"}).training(FRAME.assign(sold=FRAME.sold.dt.to_period("D"))))


def test_embeddings(tmp_path):
    frame = pd.DataFrame({"vector": EXPECTED.tolist(), "label": FRAME.price})
    frame.to_parquet(tmp_path / "t.parquet")
    check(Reader({}).training(tmp_path / "t.parquet"))
    check(read(tmp_path, frame.to_csv(index=False)))
    with pytest.raises(InputError, match="cut short"):
        read(tmp_path, frame.assign(vector=[np.arange(2000.0)] * 40).to_csv(index=False))


@pytest.mark.parametrize(
    ("text", "cause", "option", "first"),
    [
        ("a;y\n1.234;1\n2.500;2\n", "decimal=", {"decimal": ","}, 1234),
        ('a,y\n"1,234",1\n"2,500",2\n', "decimal=", {"decimal": ","}, 1.234),
        ("a,y\n01/02/2000,1\n03/04/2000,2\n", "dates=", {"dates": "mdy"}, 1 / 365.25),
    ],
)
def test_ambiguity_is_named_and_can_be_settled(text, cause, option, first, tmp_path):
    with pytest.raises(InputError, match=f"row 1.*two ways.*{cause}"):
        read(tmp_path, text)
    assert read(tmp_path, text, **option).inputs.matrix()[0, 0] == pytest.approx(first)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CSV + "12 m2,Oslo,True,2024-01-01,1\n", "column 'size', data row 41 holds '12 m2'"),
        (CSV + "12,NA,True,2024-01-01,1\n", "1 missing.*row 41, column 'city'"),
        (CSV + "12,Oslo,True,2024-01-01,\n", "label or group of data row 41"),
        (CSV + "12,Oslo\n", "row 41 has 2 cells"),
        (CSV.replace("city", "size"), "more than one column named 'size'"),
        (CSV.replace("price\n", "price\nbig,Oslo,True,2024-01-01,1\n"), "data row 1 holds 'big'"),
        ("a,b\n", "no rows"),
    ],
)
def test_refusals(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text, missing="refuse")


def test_groups_and_ignored_columns_are_not_features():
    data = Reader({"target": "price", "groups": "city", "ignore": ["new", "sold"]}).training(FRAME)
    assert data.columns == ["size"] and data.groups.tolist() == FRAME.city.tolist()


@given(
    st.lists(st.tuples(*[st.integers(-(10**6), 10**6)] * 3), min_size=3, max_size=12),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), ("|", ".")]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_table_of_numbers_is_read_back(tmp_path_factory, rows, marks, ending, quoting):
    frame = pd.DataFrame(np.array(rows) + 0.25, columns=["width", "height", "price"])
    text = frame.to_csv(index=False, sep=marks[0], decimal=marks[1], lineterminator=ending, quoting=quoting)
    data = read(tmp_path_factory.getbasetemp(), text, target="price")
    assert np.c_[data.inputs.matrix(), data.labels].tolist() == frame.to_numpy().tolist()


@given(
    st.lists(
        st.sampled_from([*',,;\t\n\n\r" .-[]/', "1", "23", "4.5", "a", "NA", "é", "true", "2024-01-02"]),
        max_size=60,
    )
)
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    with contextlib.suppress(InputError):
        assert np.isfinite(
            read(tmp_path_factory.getbasetemp(), "".join(pieces), missing="mean").inputs.matrix()
        ).all()


@pytest.mark.parametrize("title", ["", "Source,a census\n\n"])
@pytest.mark.parametrize(
    "names",
    [
        ["2019"],
        ["2020", "2010", "2000"],
        ["1991", "2001", "2012"],
        ["2019/20", "2020/21"],
        ["1/22/20", "1/23/20"],
        ["2020-01", "2020-02"],
        ["400", "402", "404", "406", "408"],
        [f"{900 + 1.7 * step**1.1:.1f}" for step in range(9)],
    ],
    ids=lambda names: names[0],
)
def test_a_header_may_name_its_columns_by_numbers(tmp_path, rng, names, title):
    frame = pd.DataFrame(rng.normal(5e4, 1e4, (40, len(names))).round(), columns=names)
    frame.insert(0, "region", FRAME.city)
    frame.insert(1, "kind", ["urban", "rural"] * 20)
    data = read(tmp_path, title + frame.to_csv(index=False), target=names[-1])
    assert data.labels.tolist() == frame[names[-1]].tolist()


def test_a_header_of_years_stands_out_among_numbers_of_like_size(tmp_path, rng):
    frame = pd.DataFrame(rng.integers(1700, 2300, (80, 4)), columns=["1995", "2005", "2018", "2022"])
    assert len(read(tmp_path, frame.to_csv(index=False))) == 80


def test_a_first_row_of_years_is_data_above_other_years(tmp_path, rng):
    built = rng.integers(1950, 2000, 40)
    frame = pd.DataFrame({"town": FRAME.city, "built": built, "sold": built + rng.integers(1, 20, 40)})
    assert len(read(tmp_path, frame.to_csv(index=False, header=False))) == 40


@pytest.mark.parametrize(
    ("marks", "encoding"), [("✓✗", "utf-8"), ("✓✗", "utf-8-sig"), ("€£", "cp1252"), ("€£", "utf-32")]
)
def test_a_file_full_of_symbols_keeps_them(tmp_path, rng, marks, encoding):
    labels = rng.choice(list(marks), 200)
    text = pd.DataFrame({"a": rng.integers(9, size=200), "y": labels}).to_csv(index=False)
    assert read(tmp_path, text.encode(encoding)).labels.tolist() == labels.tolist()


@pytest.mark.parametrize("style", ["[h]:mm:ss", "h:mm"])
def test_a_workbooks_durations_are_seconds(tmp_path, style):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["wait", "y"])
    for hours in range(1, 40, 3):
        book.active.append([hours / 24, hours + 0.5])
        book.active.cell(book.active.max_row, 1).number_format = style
    book.save(tmp_path / "t.xlsx")
    data = Reader({}).training(tmp_path / "t.xlsx")
    np.testing.assert_allclose(data.inputs.matrix()[:, 0], 3600 * (data.labels - 0.5))


@pytest.mark.parametrize("kind", ["uuid", "float16", "polars objects"])
def test_groups_of_an_unusual_type(kind):
    users = np.arange(40) // 4
    names = [uuid.UUID(int=int(user) << 120) for user in users]
    frame = FRAME[["size", "price"]].assign(user_id=users.astype(np.float16) if kind == "float16" else names)
    if kind == "polars objects":
        polars = pytest.importorskip("polars")
        column = polars.Series("user_id", names, polars.Object)
        frame = polars.from_pandas(FRAME[["size", "price"]]).with_columns(column)
    groups = Reader({"target": "price", "groups": "user_id"}).training(frame).groups
    assert pd.factorize(groups)[0].tolist() == users.tolist()
