"""Files that could lose rows, columns or units in silence."""

import contextlib
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Reader, codes

from gengap import InputError, analyze, audit, extrapolate

_rng = np.random.default_rng(0)
A = _rng.integers(1, 40, 60)
Y = (2 * A + _rng.normal(size=60)).round(2)


@pytest.fixture
def write(tmp_path):
    def save(header, *columns, name="t.csv", mark=",", end=()):
        lines = [header, *(mark.join(map(str, row)) for row in zip(*columns, strict=True)), *end]
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return save


def read(path, **options):
    reader = Reader(options)
    return reader.training(path), " ".join(reader.notes())


@pytest.mark.parametrize("mark", [",", "\t"])
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize(
    "strays", [{30: '"big'}, {59: '"big'}, {9: '"big', 40: '"odd'}, {9: '"big', 40: 'a 5"'}]
)
def test_stray_quotes_swallow_no_rows(write, mark, place, strays):
    columns = {"a": A, "y": Y}
    names = [*list(columns)[:place], "note", *list(columns)[place:]]
    columns["note"] = [strays.get(row, "fine") for row in range(60)]
    data, notes = read(write(mark.join(names), *map(columns.get, names), mark=mark), target="y")
    assert data.labels.tolist() == Y.tolist() and f"line {min(strays) + 2} has a stray quote" in notes


def test_a_stray_quote_among_real_ones_is_refused_by_its_line(write):
    notes = ['"big' if row == 20 else '"one, two"' for row in range(60)]
    with pytest.raises(InputError, match="quote on line 22"):
        read(write("a,y,note", A, Y, notes), target="y")


def test_texts_of_several_lines_are_one_cell(tmp_path):
    frame = pd.DataFrame({"note": ['Dear Sir, hello\nsaid "yours"'] * 60, "y": A % 2})
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert read(tmp_path / "t.csv")[0].labels.tolist() == frame.y.tolist()


@pytest.mark.parametrize(
    ("end", "said"),
    [
        ("# end", "start with #"),
        (",,", "1 empty row"),
        (f",{A.sum()},{Y.sum():.2f}", "totals"),
        (f"Summe,{A.sum()},{Y.sum():.2f}", "totals"),
    ],
)
def test_lines_that_are_left_out_are_counted(write, end, said):
    data, notes = read(write("kind,a,y", ["p", "q"] * 30, A, Y, end=[end]))
    assert len(data) == 60 and said in notes


@pytest.mark.parametrize("pair", [("{} kg", "{} g"), ("${}", "¥{}"), ("{}%", "{}"), ("{} cm", "{}")])
def test_units_must_agree(write, pair):
    first, second = ([form.format(a) for a in A] for form in pair)
    train = write("size,y", first, Y)
    assert "without their unit" in read(train)[1]
    with pytest.raises(InputError, match=r"'size' has numbers in different units"):
        analyze(train, write("Size,y", second, Y, name="test.csv"))
    with pytest.raises(InputError, match=r"'size' has numbers in different units"):
        read(write("size,y", first[:30] + second[30:], Y))


@pytest.mark.parametrize("values", [["64GB", "1TB"], [f"{n}{seat}" for n in range(5) for seat in "ABC"]])
def test_codes_with_letters_stay_categories(write, values):
    assert read(write("kind,y", np.resize(values, 60), Y))[0].inputs.width == len(values)


def test_class_labels(write):
    def classes(labels, **options):
        return analyze(write("a,label", A, labels * 20), **options).classes

    assert classes(["1.1", "1.10", "1.2"], task="classification") == ("1.1", "1.10", "1.2")
    assert analyze((A[:, None], ["1", "1.0", "other"] * 20)).classes == ("1", "other")
    train = write("a,label", A, np.where(A > 20, ">5", "<5"))
    dotted = analyze(train, write("a,label", A, np.where(A > 20, ">5.", "<5."), name="test.csv"))
    assert dotted.measured.accuracy == dotted.measured.train_accuracy > 0.9
    with pytest.raises(InputError, match="withheld"):
        analyze(train, write("a,label", A, ["hidden"] * 60, name="test.csv"))
    assert analyze(train, write("a,label", A, ["?"] * 60, name="test.csv")).measured.method != "test set"
    with pytest.raises(InputError, match="list of labels"):
        classes(["\"['a', 'b']\"", "['a']", "[]"])


def test_columns_that_only_one_set_has_are_named(write):
    train = write("who,a,y", np.arange(60) // 3, A, Y)
    result = analyze(train, write("a,extra,y", A + 1, A, Y, name="test.csv"), groups="who")
    assert "ungrouped-test-set" in codes(result) and "'extra'" in " ".join(result.notes)


@pytest.mark.parametrize(
    "form",
    [
        "tensor([{}, {}], device='cuda:0')",
        "array([{}, {}], dtype=float32)",
        "[np.float32({}), np.float32({})]",
        "[[{} {}]]",
        "({}, {})",
        "{{{},{}}}",
        "c({}, {})",
        "{} {}",
        "{};{}",
    ],
)
def test_printed_vectors(tmp_path, form):
    cells = [form.format(a / 8, y) for a, y in zip(A, Y, strict=True)]
    pd.DataFrame({"v": cells, "y": Y}).to_csv(tmp_path / "t.csv", index=False)
    np.testing.assert_allclose(read(tmp_path / "t.csv")[0].inputs.matrix(), np.c_[A / 8, Y])


def test_spaces_with_words_and_missing_values(write):
    path = write("a  name  y", [*A[:-1], "?"], ['"red car"', "van"] * 30, Y, mark="   ")
    data, _ = read(path, missing="drop")
    np.testing.assert_allclose(data.inputs.matrix(), np.c_[A, np.tile(np.eye(2), (30, 1))][:-1])


def test_two_header_rows(tmp_path):
    columns = pd.MultiIndex.from_product([["size", "price"], ["low", "high"]])
    pd.DataFrame(np.c_[A, A, Y, Y], columns=columns).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match="two header rows"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "form", ["%d/%m/%y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S", "%b %d, %Y %H:%M", "%Y/%m/%d %H:%M"]
)
def test_dates(tmp_path, form):
    moments = pd.date_range("1998-01-01", periods=60, freq="1003h")
    pd.DataFrame({"when": moments.strftime(form), "y": Y}).to_csv(tmp_path / "t.csv", index=False)
    years = (moments - pd.Timestamp("2000-01-01")) / pd.Timedelta(days=365.25)
    np.testing.assert_allclose(read(tmp_path / "t.csv")[0].inputs.matrix()[:, 0], years)


@pytest.mark.parametrize("form", ["€{}", "{}€", "−{}", "{}-"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_signs_beside_numbers(tmp_path, form, encoding):
    pd.DataFrame({"a": map(form.format, A), "y": Y}).to_csv(
        tmp_path / "t.csv", index=False, encoding=encoding
    )
    assert read(tmp_path / "t.csv")[0].inputs.matrix()[:, 0].tolist() == (A if "€" in form else -A).tolist()


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
def test_each_json_layout_of_pandas(tmp_path, orient):
    pd.DataFrame({"a": A, "y": Y}).to_json(tmp_path / "t.json", orient=orient)
    data, _ = read(tmp_path / "t.json")
    assert data.inputs.matrix().tolist() == A[:, None].tolist() and data.labels == pytest.approx(Y)


def test_subtotals_and_several_closing_rows(write):
    kinds = ["red"] * 30 + ["red Total"] + ["blue"] * 30 + ["blue Total"]
    a, y = (np.r_[v[:30], v[:30].sum(), v[30:], v[30:].sum()] for v in (A, Y))
    end = [f"{A.sum()},Grand Total,{Y.sum()}", f"{A.mean()},Average,{Y.mean()}"]
    data, notes = read(write("a,kind,y", a, kinds, y, end=end))
    assert data.labels.tolist() == Y.tolist() and "2 row(s) of subtotals" in notes and "2 closing" in notes


def test_labels_in_another_order_than_their_rows(tmp_path):
    frame = pd.DataFrame({"a": A, "y": Y})
    paths = tmp_path / "rows.csv", tmp_path / "answers.csv"

    def save(table):
        table[["a"]].to_csv(paths[0])
        table[["y"]].sample(frac=1, random_state=0).to_csv(paths[1])

    save(frame.rename_axis("id"))
    assert read(paths)[0].labels.tolist() == Y.tolist()
    save(frame)
    with pytest.raises(InputError, match="another order"):
        read(paths)


@pytest.mark.parametrize("names", ["trainset devset testset", "train1 val1 test1", "training eval holdout"])
def test_splits_by_other_names(write, tmp_path, names):
    for rows, name in zip([30, 20, 10], names.split(), strict=True):
        write("a,y", A[:rows], Y[:rows], name=f"{name}.csv")
    result = analyze(tmp_path, bounds=False)
    assert (result.rows, result.measured.test_rows) == (30, 10)


def test_rows_of_units_that_differ(write):
    train, test = (write(f"a,y\n{unit},USD", A, Y, name=f"{unit}.csv") for unit in ("kg", "g"))
    with pytest.raises(InputError, match="'kg', 'g'"):
        analyze(train, test)


def test_an_audit_leaves_out_training_rows(write):
    truth = np.arange(60) % 2
    guess = np.r_[truth[:50], 1 - truth[50:]]
    path = write("split,label,prediction", ["train"] * 40 + ["test"] * 20, truth, guess)
    assert audit(path).bounds["error_rate"].value == audit(truth[40:], guess[40:]).bounds["error_rate"].value


def test_labels_with_more_digits_than_a_float(write):
    truth = np.arange(60) % 2
    guess = np.r_[truth[:50], 1 - truth[50:]]
    path = write("label,prediction", truth + 2**60, guess + 2**60)
    assert audit(path).bounds["error_rate"].value == audit(truth, guess).bounds["error_rate"].value


@pytest.mark.parametrize(("form", "cause"), [("{}0%", "shares of the data"), ("{}.000", "two ways")])
def test_sizes_that_are_no_plain_counts(write, form, cause):
    with pytest.raises(InputError, match=cause):
        extrapolate(write("train_size,error", map(form.format, [1, 2, 4, 8]), [0.4, 0.3, 0.25, 0.22]))


def test_libsvm_sets_that_count_from_different_places(tmp_path):
    for first in (0, 1):
        lines = (f"{y} {first}:{a} {first + 1}:1\n" for a, y in zip(A, Y, strict=True))
        (tmp_path / f"{first}.svm").write_text("".join(lines))
    with pytest.raises(InputError, match="count its features from 1"):
        analyze(tmp_path / "0.svm", tmp_path / "1.svm")


_CELLS = st.sampled_from(
    [
        *',,,\n\n" %$',
        "1",
        "2k",
        "0.5",
        "3 kg",
        "1/2/2024 3:04",
        "[1, 2]",
        "test",
        "failed",
        "yes",
        "NA",
        "1e999",
    ]
)


@given(st.sampled_from(["n,acc,state\n", "label,pred\n", "n,val_loss\n9,1\n"]), st.lists(_CELLS, max_size=30))
def test_any_table_of_results_is_read_or_refused(tmp_path_factory, header, pieces):
    path = tmp_path_factory.getbasetemp() / "results.csv"
    path.write_text(header + "".join(pieces), encoding="utf-8")
    with contextlib.suppress(InputError):
        result = (audit if header.startswith("label") else extrapolate)(path)
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["schema_version"] == 1


@given(
    st.recursive(
        st.none() | st.integers() | st.text("1a.", max_size=3),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("aby"), inner),
        max_leaves=12,
    )
)
def test_any_json_is_read_or_refused(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_text(json.dumps([value, value, {"a": 1, "y": 2}]))
    with contextlib.suppress(InputError):
        assert np.isfinite(read(path, missing="mean")[0].inputs.matrix()).all()
