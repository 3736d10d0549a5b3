"""What the detectors propose and the probe bears out, before any learner is asked."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import linear

from gengap.columns.kinds import Column
from gengap.intake import Request, take_in
from gengap.samples.candidates import detectors
from gengap.samples.candidates.candidate import Candidate, Sheet, Standing
from gengap.samples.candidates.groups import parts_of_names
from gengap.samples.splits import GroupSplit

PLACES = np.linspace(-1, 1, 600)
RUNS = np.arange(600) // 20


def lead(train, **options):
    split = take_in(Request(train=train, options=options)).train.split
    return split.kind, *split.columns


def frame(x, y, **more):
    return pd.DataFrame(x).add_prefix("x").assign(**more, y=y)


def recordings(rng):
    return rng.normal(size=(30, 10))[RUNS] + 0.7 * rng.normal(size=(600, 10)), rng.normal(size=30)[RUNS]


def test_runs_are_blocks_that_cut_no_run(rng):
    train = take_in(Request(train=recordings(rng), options={})).train
    assert train.split.kind == "blocks"
    assert np.mean([len(set(train.groups[run == RUNS])) == 1 for run in range(30)]) > 0.9


def test_runs_beside_a_counter_in_a_sorted_file_and_in_sparse_rows(rng):
    x, y = recordings(rng)
    assert lead(frame(x, y, meter=rng.random(600).cumsum())) == ("blocks",)
    assert lead((x, RUNS // 10)) == ("blocks",)
    words = sparse.random_array((30, 3000), density=0.01, rng=rng).tocsr()[RUNS]
    assert lead((words + sparse.random_array((600, 3000), density=0.01, rng=rng), y)) == ("blocks",)


def test_runs_in_which_the_classes_take_turns(rng):
    classes = np.arange(1200) % 10
    looks = rng.normal(size=(12, 10, 20))[np.arange(1200) // 100, classes]
    x = rng.normal(size=(10, 20))[classes] / 2 + looks + rng.normal(size=(1200, 20)) / 2
    assert lead((x, classes)) == ("blocks",)


@pytest.mark.parametrize("moving", ["level", "relation", "step"])
def test_a_drift(rng, moving):
    x = np.c_[rng.normal(size=(600, 6)), np.arange(600) == 250]
    change = {"level": PLACES, "relation": 2 * PLACES * x[:, 1], "step": PLACES > 0.3}[moving]
    assert lead((x, change + rng.normal(size=600))) == ("time",)


@pytest.mark.parametrize(("name", "expected"), [("week", ("time", "week")), ("mileage", ("random",))])
def test_a_rising_column_leads_only_if_it_is_named_like_a_clock(name, expected, rng):
    x = rng.normal(size=(600, 3))
    assert (
        lead(frame(x, 2 * PLACES * x[:, 0] + rng.normal(size=600), **{name: np.arange(600) // 2})) == expected
    )


@pytest.mark.parametrize("keys", [["y"], ["size"], ["kind"], ["kind", "size"], ["grade"], ["hidden"]])
def test_a_merely_sorted_file(rng, keys):
    size, kind = rng.uniform(-3, 3, 600), rng.integers(8, size=600)
    y = 3 * np.sin(3 * size) + kind + rng.normal(size=600) / 3
    table = pd.DataFrame({"size": size, "kind": np.array(list("dhafbgce"))[kind], "y": y})
    table = table.assign(near=size + rng.normal(size=600), grade=y // 2, hidden=y + rng.normal(size=600))
    table = table.sort_values(keys, ascending=False, ignore_index=True)
    assert lead(table, target="y", ignore=["grade", "hidden"]) == ("random",)


def test_a_target_without_noise_does_not_drift(rng):
    tables = [rng.normal(size=(200, 8)) for _ in range(5)]
    assert {lead((x, x[:, 0] + x[:, 1])) for x in tables} == {("random",)}


def test_independent_rows_seldom_get_another_split(rng):
    def alarms(rows, columns):
        x = rng.lognormal(size=(rows, columns))
        table = frame(x, x[:, 0] * rng.normal(size=rows), code=rng.integers(25, size=rows))
        return lead(table) != ("random",)

    assert sum(alarms(rng.integers(20, 400), rng.integers(1, 9)) for _ in range(100)) <= 3


@pytest.mark.parametrize("kind", ["random", "blocks", "time"])
def test_a_long_file_is_judged_by_a_sample(kind, rng):
    run = np.arange(60_000) // 20
    x = rng.normal(size=(60_000, 6)) + 2 * rng.normal(size=(3000, 6))[run] * (kind == "blocks")
    shift = {"blocks": rng.normal(size=3000)[run], "time": np.linspace(-1, 1, len(x))}.get(kind, 0)
    assert lead((x, x[:, 0] + shift + rng.normal(size=len(x)))) == (kind,)


def test_a_column_under_any_name_leads_if_the_inputs_give_its_groups_away(rng):
    x, y = recordings(rng)
    order = rng.permutation(600)
    age = rng.integers(20, 80, 30)[RUNS]
    assert lead(frame(x, y, cage=RUNS, age=age).iloc[order]) == ("groups", "cage")
    assert lead(frame(rng.normal(size=(600, 4)), y, cage=RUNS).iloc[order]) == ("random",)


def test_a_quantity_that_other_inputs_follow_is_no_group(rng):
    x = rng.normal(size=(1000, 3))
    age = np.round(40 + 8 * x[:, 0] + rng.normal(size=1000))
    assert lead(frame(x, 2 * np.sin(age / 4) + rng.normal(size=1000) / 2, age=age)) == ("random",)


@pytest.mark.parametrize(
    "form",
    [
        "rec_A{who:02}_{row}",
        "{row}-{who}.wav",
        "P{who}T{row}",
        "data/{who}/{row}.png",
        "C:\\scans\\case{who}\\img {row}.png",
        "jo_{who}_ann_{row}",
    ],
)
def test_the_part_of_a_name_that_repeats(form):
    names = np.array([form.format(who=row % 20, row=row) for row in range(200)], object)
    found = parts_of_names(Sheet(200, {"name": Column("text", names)}))
    assert any(one.count == 20 and (one.values[:20] == one.values[20:40]).all() for one in found)


def test_clusters_of_coordinates_under_any_name_and_not_an_even_map(rng):
    def proposed(places):
        columns = {name: Column("number", values) for name, values in zip("ab", places.T, strict=True)}
        return [one.count for one in detectors.propose(Sheet(600, columns), ["coordinates"])]

    (count,) = proposed(rng.uniform(0, 10, (30, 2))[RUNS] + rng.normal(size=(600, 2)) / 100)
    assert 24 <= count <= 45
    assert proposed(rng.uniform(0, 10, (600, 2))) == []
    assert proposed(rng.normal(size=(600, 1)) + rng.normal(size=(600, 2)) / 20) == []


def test_the_date_of_an_outcome_is_not_the_time_of_the_row(rng):
    opened = pd.Timestamp("2021") + pd.to_timedelta(rng.integers(400, size=600), "D")
    wait = rng.integers(1, 300, 600)
    table = frame(
        rng.normal(size=(600, 2)), wait / 7, first=opened, second=opened + pd.to_timedelta(wait, "D")
    )
    table.loc[3, "first"] = pd.NaT
    assert lead(table, target="y") == ("time", "first")


def test_a_new_kind_of_candidate_is_one_function_and_one_row(rng, monkeypatch):
    def tens(sheet):
        groups = (sheet.columns["serial"].values // 10).astype(int)
        yield Candidate(GroupSplit(("serial",), "new tens"), groups, Standing.MEASURED, "")

    monkeypatch.setitem(detectors.DETECTORS, "tens", detectors.Detector(tens, "Tens are held out"))
    table = frame(*recordings(rng), serial=RUNS * 10 + rng.random(600) * 9).sample(frac=1, random_state=0)
    assert lead(table) == ("groups", "serial")


def test_wide_independent_rows_show_no_drift():
    # With nearly as many features as rows, the rows of any window help as more rows.
    assert {lead(linear(100, 60, noise=2, seed=seed))[0] for seed in range(41)} == {"random"}
