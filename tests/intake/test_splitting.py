"""The split follows the data, and an option says it outright."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from support import codes

from gengap import InputError, analyze, compare, forecast
from gengap.intake import Request, take_in
from gengap.samples.splits import Fold, Split

DAYS = pd.date_range("2023-01-01", periods=300)


def table(rng, **more):
    x = rng.normal(size=(300, 3))
    return pd.DataFrame(x, columns=list("abc")).assign(**more, y=x[:, 0] + rng.normal(size=300))


def split_of(train, **options):
    split = take_in(Request(train=train, options=options)).train.split
    return split.kind, split.columns


def visits(rng):
    """Each patient has a look and an outcome of their own, which say nothing of each other."""
    who = np.repeat(np.arange(50), 6)
    x = rng.normal(size=(50, 30))[who] + rng.normal(size=(300, 30)) / 3
    frame = pd.DataFrame(x).add_prefix("x").assign(patient_id=who, y=rng.normal(size=50)[who])
    return frame.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({}, ("random", ())),
        ({"sold": DAYS}, ("time", ("sold",))),
        ({"sold": DAYS.strftime("%d.%m.%Y")}, ("time", ("sold",))),
        ({"timestamp": 1_600_000_000 + 9000 * np.arange(300)}, ("time", ("timestamp",))),
        ({"createdAt": 1_600_000_000_000 + 10**7 * np.arange(300)}, ("time", ("createdAt",))),
        ({"revenue": 1_600_000_000 + 9000 * np.arange(300)}, ("random", ())),
        ({"wait_time": np.arange(300)}, ("random", ())),
        ({"date_of_birth": DAYS}, ("random", ())),
        ({"updated": DAYS[::-1], "created_at": DAYS}, ("time", ("created_at",))),
        ({"year": np.arange(300) % 10 + 2000}, ("random", ())),
        ({"childid": np.arange(300) % 60}, ("groups", ("childid",))),
        ({"id": np.arange(300)}, ("random", ())),
        ({"hospital_id": np.arange(300) % 6, "patient": np.arange(300) % 60}, ("groups", ("patient",))),
        ({"sold": DAYS, "shop_id": np.arange(300) % 10}, ("time", ("sold",))),
    ],
)
def test_the_columns_choose_the_split(columns, expected, rng):
    assert split_of(table(rng, **columns).sample(frac=1, random_state=0)) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"split": "random"}, "random"),
        ({"split": "groups"}, "groups"),
        ({"split": "blocks"}, "blocks"),
        ({"groups": "user"}, "groups"),
        ({"time": "a"}, "time"),
        ({"time": np.arange(300)}, "time"),
    ],
)
def test_an_option_overrides_the_columns(options, expected, rng):
    assert split_of(table(rng, sold=DAYS, user=np.arange(300) % 20), **options)[0] == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"split": "groups"}, "no identifier that repeats"),
        ({"split": "later"}, "must be one of"),
        ({"time": "season"}, "order is unknown"),
        ({"time": np.zeros(300)}, "none is later"),
        ({"time": "month"}, "no column 'month'"),
        ({"split": [(np.arange(200), np.arange(150, 300))]}, "not among their training rows"),
    ],
)
def test_refusals(options, cause, rng):
    with pytest.raises(InputError, match=cause):
        split_of(table(rng, season=["spring", "autumn"] * 150), **options)


def test_a_dated_index_is_the_time(rng, tmp_path):
    frame = table(rng).set_index(DAYS.rename("day")).sample(frac=1, random_state=0)
    frame.to_parquet(tmp_path / "days.parquet")
    assert split_of(frame) == split_of(tmp_path / "days.parquet") == ("time", ("day",))


def test_each_period_is_scored_as_retraining_scores_it(rng):
    frame = table(rng, day=np.arange(300))
    result = analyze(frame.sample(frac=1, random_state=0), time="day", ridge=2.0)
    starts = [int(period.start) for period in result.split.periods]
    x, y = frame.drop(columns="y").to_numpy(), frame.y.to_numpy()
    expected = [
        np.mean((Ridge(2.0).fit(x[:start], y[:start]).predict(x[start:end]) - y[start:end]) ** 2)
        for start, end in zip(starts, [*starts[1:], 300], strict=True)
    ]
    assert [period.score for period in result.split.periods] == pytest.approx(expected)


def test_the_page_names_the_next_period_and_draws_the_past_ones(rng, tmp_path):
    analyze(table(rng, sold=DAYS), learner="ridge").to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "next 2 months" in page
    assert "Period by period" in page


def test_new_patients_lead_and_shuffled_folds_are_shown(rng):
    result = analyze(visits(rng), learner="ridge", metric="r2")
    assert result.measured.test_score < 0.2
    assert result.split.shuffled.score > 0.3
    assert "on new patients (50 of them" in " ".join(str(result).split())


def test_the_range_for_one_group_holds_most_groups(rng):
    who = np.repeat(np.arange(200), 5)
    offsets = rng.normal(size=200)
    x = rng.normal(size=(1000, 2))
    around = forecast(x, x[:, 0] + offsets[who], groups=who, learner="ridge").split.group_interval
    new = rng.normal(size=5000) ** 2
    assert np.mean((around.low <= new) & (new <= around.high)) == pytest.approx(0.9, abs=0.07)


def test_every_command_holds_out_the_same_rows(rng):
    frame = visits(rng)
    assert forecast(frame, learner="ridge").split.columns == ("patient_id",)
    assert compare(frame, learners=["ridge", Ridge()]).split.columns == ("patient_id",)


def test_of_passing_groups_and_dates_the_less_hopeful_leads(rng):
    frame = visits(rng).sort_values("patient_id").assign(seen=DAYS)
    frame["y"] = frame.x0 * np.linspace(-3, 3, 300) ** 3
    result = analyze(frame, learner="ridge")
    assert result.split.kind == "time"
    assert result.split.others[0].score < result.measured.test_score


def test_a_column_with_many_values_stays_a_feature_and_is_scored_second(rng):
    clinic = rng.integers(15, size=300)
    frame = table(rng, clinic=[f"c{number}" for number in clinic])
    frame["y"] += 3 * rng.normal(size=15)[clinic]
    result = analyze(frame, learner="ridge")
    (other,) = result.split.others
    assert result.split.kind == "random"
    assert other.columns == ("clinic",)
    assert other.score > 3 * result.measured.test_score


@pytest.mark.parametrize("splitter", [TimeSeriesSplit(4), GroupKFold(4)])
def test_a_splitter_gives_scikit_learns_own_score(splitter, rng):
    frame = table(rng)
    x, groups = frame[list("abc")], np.arange(300) % 7 if isinstance(splitter, GroupKFold) else None
    theirs = cross_val_score(
        Ridge(), x, frame.y, groups=groups, cv=splitter, scoring="neg_mean_squared_error"
    )
    ours = analyze(frame, learner=Ridge(), split=splitter, groups=groups)
    assert ours.measured.test_score == pytest.approx(-theirs.mean())


@pytest.mark.parametrize(
    "marks",
    [
        {"split": ["Train"] * 200 + ["TEST"] * 100},
        {"is_train": [1] * 200 + [0] * 100},
        {"set": ["train_set"] * 200 + ["test_set"] * 100},
    ],
)
def test_a_column_of_marks_is_the_split_of_every_command(marks, rng):
    frame = table(rng, **marks)
    x, y = frame[list("abc")], frame.y
    expected = np.mean((Ridge().fit(x[:200], y[:200]).predict(x[200:]) - y[200:]) ** 2)
    assert analyze(frame, learner=Ridge()).measured.test_score == pytest.approx(expected)
    assert forecast(frame, learner=Ridge()).pilot_score == pytest.approx(expected)


def test_a_new_split_is_one_class(rng):
    class OddRows(Split):
        kind = "odd"

        def unseen(self, samples):
            return "odd rows"

        def method(self, samples):
            return "even against odd"

        def folds(self, samples, rng, parts=None):
            yield Fold(np.arange(0, len(samples), 2), np.arange(1, len(samples), 2))

    frame = table(rng)
    x, y = frame[list("abc")], frame.y
    expected = np.mean((Ridge().fit(x[::2], y[::2]).predict(x[1::2]) - y[1::2]) ** 2)
    assert forecast(frame, learner=Ridge(), split=OddRows()).pilot_score == pytest.approx(expected)


def test_near_copies_stay_together(rng):
    x = rng.normal(size=(150, 6))
    copied = rng.permutation(600) % 150
    rows = take_in(Request(train=(x[copied] + rng.normal(size=(600, 6)) / 200, x[copied, 0]), options={}))
    assert rows.train.units == 150


def test_oversampled_rows_are_not_scored(rng):
    rare = rng.normal(size=(30, 6))
    ends = rng.integers(30, size=170)
    others = np.linalg.norm(rare[:, None] - rare, axis=2).argsort(1)[ends, rng.integers(1, 6, 170)]
    made = rare[ends] + rng.random((170, 1)) * (rare[others] - rare[ends])
    result = analyze((np.r_[rng.normal(size=(200, 6)), rare, made], np.arange(400) >= 200), learner="ridge")
    assert "interpolated-rows" in codes(result)
    assert result.measured.test_rows == pytest.approx(230, abs=5)


def test_a_named_index_gives_the_groups(rng):
    frame = visits(rng).set_index("patient_id")
    assert split_of(frame) == split_of(frame, target=-1) == ("groups", ("patient_id",))
    assert analyze(frame, learner=Ridge()).features == 30


@pytest.mark.parametrize("marks", [("learn", "test"), ("in-sample", "out-of-sample")])
def test_a_split_column_in_other_words_is_refused(marks, rng):
    with pytest.raises(InputError, match="may mark the training and the test rows"):
        split_of(table(rng, split=np.repeat(marks, 150)))


@pytest.mark.parametrize(("effect", "others"), [(np.sin, 1), (np.sqrt, 0)])
def test_whole_numbers_with_effects_of_their_own_are_tried_as_groups(effect, others, rng):
    frame = table(rng, cage=rng.integers(30, size=300))
    frame["y"] += 3 * effect(frame.cage**2 if others else frame.cage)
    assert len(forecast(frame).split.others) == others


def test_labels_with_the_same_index_in_another_order_are_refused(rng):
    frame = table(rng).set_axis(np.arange(300) + 1)
    with pytest.raises(InputError, match="another order"):
        split_of((frame[["a"]], frame.y[::-1]))


@pytest.mark.parametrize("form", ["%Y%m%d", "%Y-%m", "%G-W%V", "%Y Q"])
def test_days_and_periods_as_people_write_them_are_dates(form, rng, tmp_path):
    days = pd.date_range("2021", periods=300, freq="3D")
    cells = days.strftime(form) + (days.quarter.astype(str) if form.endswith("Q") else "")
    table(rng, when=cells).sample(frac=1, random_state=0).to_csv(tmp_path / "t.csv", index=False)
    assert split_of(tmp_path / "t.csv") == ("time", ("when",))


def test_asking_for_groups_makes_the_least_hopeful_grouping_lead(rng):
    site = rng.integers(30, size=300)
    places = rng.uniform(0, 9, (30, 2))[site] + rng.normal(size=(300, 2)) / 1000
    frame = table(rng, lat=places[:, 0], lon=places[:, 1])
    frame["y"] += 3 * rng.normal(size=30)[site]
    assert forecast(frame, learner="ridge", split="groups").split.columns == ("lat", "lon")


def test_one_mistyped_label_does_not_hide_the_groups(rng):
    frame = visits(rng).rename(columns={"patient_id": "cage"})
    frame.iloc[5, -1] = 30
    assert forecast(frame, learner=KNeighborsRegressor(3)).split.columns == ("cage",)
