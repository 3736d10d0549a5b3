"""A column's role is measured, every column is accounted for, and no answer shows who a row is about."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from gengap import InputError, analyze, certify, forecast
from gengap.intake import Request, take_in
from gengap.rows.given import GivenRows


def inputs_of(table, **options):
    return take_in(Request(train=table, options=options)).train.columns


@pytest.mark.parametrize("name", ["winning_bid", "num_child", "device", "child", "env", "test_flag", "dose"])
def test_a_name_drops_no_useful_feature(name, rng):
    values = {
        "winning_bid": rng.integers(300, size=400),
        "device": rng.choice(list("abcde"), 400),
        "env": rng.choice(["train", "test", "production"], 400),
        "test_flag": np.arange(400) % 2,
        "dose": np.arange(400),
    }.get(name, rng.poisson(1.5, 400))
    table = pd.DataFrame({name: values, "x": rng.normal(size=400)})
    table["y"] = table[name].rank() / 100 + rng.normal(size=400)
    rows = take_in(Request(train=table, options={}))
    assert (rows.train.columns, rows.train.split.kind, len(rows.train)) == ([name, "x"], "random", 400)


def test_a_flag_on_a_few_rows_may_be_a_split_and_is_refused(rng):
    table = pd.DataFrame(
        {"test_flag": np.arange(400) % 5 == 0, "x": rng.normal(size=400), "y": rng.normal(size=400)}
    )
    with pytest.raises(InputError, match="may mark the training and the test rows"):
        inputs_of(table)


def test_shops_that_a_test_set_shares_stay_a_feature(rng):
    shop = rng.integers(30, size=900)
    table = pd.DataFrame({"shop_id": shop, "x": rng.normal(size=900)})
    table["y"] = 3 * rng.normal(size=30)[shop] + rng.normal(size=900)
    assert analyze(table[:600], table[600:], learner="ridge").measured.test_score < 1.5


def test_numbered_shops_are_categories_and_a_smooth_quantity_is_not(rng):
    table = pd.DataFrame({"shop": rng.integers(1, 31, 600), "age": rng.integers(20, 50, 600)})
    table["y"] = 3 * rng.normal(size=31)[table.shop] + table.age / 5 + rng.normal(size=600)
    result = forecast(table)
    assert result.pilot_score < 1.3
    assert [note for note in result.notes if "mere names" in note] == [
        "Taken as categories, since their numbers are mere names: 'shop'."
    ]


@pytest.mark.parametrize(("is_ordered", "task"), [(True, "regression"), (False, "classification")])
def test_whole_numbers_are_ratings_if_neighbouring_values_have_alike_rows(is_ordered, task, rng):
    x = rng.normal(size=(1000, 3))
    ranks = np.clip(np.round(6 + 2 * x[:, 0] + rng.normal(size=1000)), 0, 12).astype(int)
    if not is_ordered:
        x = rng.normal(size=(13, 30))[ranks] + 2 * rng.normal(size=(1000, 30))
    assert take_in(Request(train=(x, 60 + ranks), options={})).train.task == task


def test_a_target_with_a_currency_is_a_quantity(rng):
    table = pd.DataFrame({"x": rng.normal(size=100), "y": [f"€{price}" for price in rng.integers(1, 5, 100)]})
    assert take_in(Request(train=table, options={})).train.task == "regression"


def test_a_mistyped_number_does_not_set_the_penalty_of_every_column(rng):
    table = pd.DataFrame({"year": rng.integers(2000, 2020, 300), "x": rng.normal(size=300) / 100})
    table["y"] = table.year / 3 + 200 * table.x + rng.normal(size=300) / 2
    table.loc[5, "year"] = 20
    assert forecast(table).pilot_score < 0.6


def test_free_text_that_does_not_help_is_named(rng):
    words = np.array([f"w{number}" for number in range(40)])
    table = pd.DataFrame(
        {"remark": [" ".join(rng.choice(words, 8)) for _ in range(150)], "x": rng.normal(size=150)}
    )
    table["y"] = table.x + rng.normal(size=150) / 3
    assert any("'remark'" in note for note in forecast(table).notes)


@pytest.mark.parametrize("law", ["tariffs", "curve"])
def test_rows_that_obey_a_law_are_kept(law, rng):
    used, is_fair = rng.uniform(1, 50, 900), rng.random(900) < 0.4
    due = used * rng.choice([0.2, 0.35, 0.5, 0.9], 900) if law == "tariffs" else np.sqrt(used)
    table = pd.DataFrame(
        {"used": used, "paid": due * np.where(is_fair, 1, rng.uniform(0.6, 1.4, 900)), "y": is_fair}
    )
    assert len(take_in(Request(train=table, options={})).train) == 900


def test_no_row_of_a_test_set_is_left_out_as_oversampled(rng):
    rare = rng.normal(size=(30, 6))
    ends = rng.integers(30, size=270)
    others = np.linalg.norm(rare[:, None] - rare, axis=2).argsort(1)[ends, rng.integers(1, 6, 270)]
    x = np.r_[
        rng.normal(size=(300, 6)), rare, rare[ends] + rng.random((270, 1)) * (rare[others] - rare[ends])
    ]
    order = rng.permutation(600)
    train, test = ((x[rows], rows >= 300) for rows in (order[:400], order[400:]))
    result = analyze(train, test, learner=LogisticRegression())
    assert result.measured.test_score == LogisticRegression().fit(*train).score(*test)
    assert any(one.code == "interpolated-rows" and not one.harmless for one in result.warnings)
    bound = certify(LogisticRegression().fit(*train), train, test).bounds["held_out_error_rate"]
    assert bound.value is None and "oversampled before the split" in bound.reason


@pytest.mark.parametrize(
    ("column", "people", "options"),
    [
        ("patient", 4, {}),
        ("surname", 12, {}),
        ("ward", 12, {"groups": "ward", "time": "day"}),
        ("user_id", 30, {}),
    ],
)
@pytest.mark.parametrize("learner", ["ridge", None])
def test_no_answer_shows_who_a_row_is_about(column, people, options, learner, rng, tmp_path):
    who = np.r_[rng.integers(people, size=590), np.full(10, people)]
    table = pd.DataFrame({column: [f"Secret{one}" for one in who], "x": rng.normal(size=600)})
    table.loc[0, column] = table[column][0].upper()
    table["day"] = pd.date_range("2024", periods=600)
    table["y"] = table.x + who % 3 + rng.normal(size=600) * np.where(who == 1, 4, 0.5)
    result = (
        analyze(table[:400], table[400:], **options)
        if learner is None
        else analyze(table, learner=learner, **options)
    )
    result.to_html(tmp_path / "page.html")
    shown = str(result) + json.dumps(result.to_dict()) + (tmp_path / "page.html").read_text()
    assert "secret" not in shown.lower()


def test_a_patient_in_the_names_of_images_is_held_out_and_masked(rng, tmp_path):
    for number in range(60):
        folder = tmp_path / "ab"[number // 5 % 2]
        folder.mkdir(exist_ok=True)
        image = Image.fromarray(rng.integers(255, size=(4, 4, 3), dtype=np.uint8))
        image.save(folder / f"patient{number // 5:02}_view{number % 5}.png")

    def pixels(paths):
        return np.stack([np.asarray(Image.open(path), float).ravel() for path in paths])

    train = take_in(Request(train=tmp_path, model=pixels, options={})).train
    assert train.split.unseen(train) == "new patients, by a part of 'file name' (12 of them)"
    assert train.shown_name(1) == "…_view1.png"
    (tmp_path / "b" / "patient01_view0.png").rename(copy := tmp_path / "Copy of patient77_view0.png")
    assert replace(train, raw=GivenRows(np.array([copy]))).shown_name(0) == "Copy of …_view0.png"


def test_the_result_keeps_each_candidate_with_its_verdict(rng):
    who = np.repeat(np.arange(30), 12)
    table = pd.DataFrame(rng.normal(size=(360, 3))).add_prefix("x")
    table = table.assign(patient_id=who, visit_id=np.arange(360) // 3, order_id=rng.integers(90, size=360))
    table["y"] = rng.normal(size=30)[who] + rng.normal(size=360) / 3
    result = forecast(table.sample(frac=1, random_state=0), learner="ridge")
    found = {one.columns: one for one in result.split.candidates}
    assert [columns for columns, one in found.items() if one.leads] == [("patient_id",)]
    assert found["patient_id",].score == pytest.approx(result.pilot_score)
    assert found["visit_id",].is_clear and not found["order_id",].is_clear


def test_the_option_that_the_answer_names_gives_the_second_score(rng):
    table = pd.DataFrame({"meter": rng.random(400).cumsum(), "x": rng.normal(size=400)})
    table["y"] = table.x * np.linspace(-2, 2, 400) + rng.normal(size=400) / 2
    result = analyze(table, learner=Ridge())
    (other,) = result.split.others
    assert (result.split.kind, other.option) == ("random", 'time="meter"')
    assert other.option in " ".join(str(result).split())
    assert analyze(table, learner=Ridge(), time="meter").measured.test_score == pytest.approx(other.score)


def test_a_counter_in_a_file_that_is_sorted_by_class_is_no_input(rng):
    table = pd.DataFrame(
        {"sample": np.arange(1, 91), "x": rng.normal(size=90), "y": np.repeat(list("abc"), 30)}
    )
    assert inputs_of(table) == ["x"]


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("idle", ["customer_id", "device", "meter"])
def test_an_idle_column_hides_no_copies(idle, noise, rng):
    source = rng.permutation(600) % 150
    table = pd.DataFrame(rng.normal(size=(150, 5))[source] + noise * rng.normal(size=(600, 5))).add_prefix(
        "x"
    )
    others = {"customer_id": rng.integers(100, size=600), "device": rng.choice(list("abcde"), 600)}
    table[idle] = others.get(idle, rng.random(600).cumsum())
    table["y"] = rng.integers(2, size=150)[source]
    learner = make_pipeline(
        make_column_transformer(("passthrough", list(table)[:5])), KNeighborsClassifier(1)
    )
    assert forecast(table, learner=learner).pilot_score < 0.65


def test_numbers_whose_groups_lead_stay_an_input(rng):
    # Each stone is listed three times. Its price tells its grade only beside its weight.
    stone = np.repeat(np.arange(250), 3)
    price = rng.permutation(5000)[:250]
    weight, *others = rng.normal(size=(4, 250))
    grade = np.where((price > 2500) == (weight > 0), "fine", "poor")
    table = pd.DataFrame(np.c_[weight, np.transpose(others)][stone] + 0.3 * rng.normal(size=(750, 4)))
    table = (
        table.add_prefix("x").assign(price=price[stone], grade=grade[stone]).sample(frac=1, random_state=0)
    )
    samples = take_in(Request(train=table.reset_index(drop=True), options={})).train
    assert samples.split.columns == ("price",) and "price" in samples.columns
