"""The gate holds under every credible reading of the rows, and no column can open it."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gengap import audit

ROWS = 1500
START = pd.Timestamp("2024-01-01")


def predictions(rng, rate, old_rate=0.3, **columns):
    y = rng.integers(2, size=ROWS)
    new, old = (y ^ (rng.random(ROWS) < one) for one in (rate, old_rate))
    return pd.DataFrame({"label": y, "new": new, "old": old, **columns})


def gate(table, target=0.85, **options):
    return audit(table, "new", against="old", target_score=target, **options)


def fresh(rng):
    return predictions(rng, 0.12, 0.15, age=rng.integers(18, 80, ROWS))


def uneven(rng):
    groups = rng.integers(count := rng.choice([6, 40, 200]), size=ROWS)
    return predictions(rng, rng.beta(0.2, 1.8, count)[groups], unit=[f"u{one}" for one in groups])


def drifting(rng):
    days = rng.integers(300, size=ROWS)
    return predictions(rng, 0.4 * (days / 300) ** 3, stamp=START + pd.to_timedelta(days, "D"))


IDLE = {
    "customer_id": lambda rng: rng.integers(60, size=ROWS),
    "query": lambda rng: [f"search {one}" for one in rng.zipf(1.3, ROWS)],
    "device": lambda rng: rng.choice(["ios", "android", "web", "tv", "watch"], ROWS),
    "created": lambda rng: START + pd.to_timedelta(rng.integers(900, size=ROWS), "D"),
    "time_step": lambda rng: rng.integers(10, size=ROWS),
    "id": lambda rng: np.arange(ROWS),
    "latency": lambda rng: rng.random(ROWS),
}
worlds = st.sampled_from([fresh, uneven, drifting])
seeds = st.integers(0, 10**6)


@settings(max_examples=25, deadline=None)
@given(worlds, seeds, st.sets(st.sampled_from(list(IDLE)), min_size=1), st.floats(0.7, 0.92))
def test_an_idle_column_never_turns_a_failed_gate_into_a_pass(world, seed, names, target):
    table = world(rng := np.random.default_rng(seed))
    before = gate(table, target)
    after = gate(table.assign(**{name: IDLE[name](rng) for name in sorted(names)}), target)
    assert after.target.certified <= before.target.certified
    assert (after.difference.verdict == "better") <= (before.difference.verdict == "better")
    assert (after.bounds["error_rate"].value or 1) >= (before.bounds["error_rate"].value or 1)


@settings(max_examples=25, deadline=None)
@given(
    worlds, seeds, st.lists(st.text("bcdfghk", min_size=2, max_size=5), min_size=3, max_size=3, unique=True)
)
def test_the_order_and_the_names_of_columns_and_the_order_of_rows_change_no_verdict(world, seed, names):
    table = world(rng := np.random.default_rng(seed)).assign(
        device=IDLE["device"](rng), created=IDLE["created"](rng)
    )
    renamed = table.rename(columns=dict(zip(table.columns[3:], names, strict=True)))
    results = gate(table), gate(renamed[rng.permutation(renamed.columns)].sample(frac=1, random_state=seed))
    first, second = ((one.passed, one.difference.verdict, one.bounds["error_rate"].value) for one in results)
    assert first == pytest.approx(second)


def test_a_good_model_passes_beside_every_idle_column(rng):
    assert gate(predictions(rng, 0.02, **{name: make(rng) for name, make in IDLE.items()})).passed


@pytest.mark.parametrize("options", [{}, {"groups": "query"}])
def test_a_common_query_that_is_wrong_fails_the_target(rng, options):
    queries = np.where(rng.random(ROWS) < 0.2, rng.integers(8, size=ROWS), np.arange(ROWS) + 8)
    result = audit(predictions(rng, queries < 8, query=queries), "new", target_score=0.9, **options)
    assert result.rows == ROWS and not result.target.certified and "rows" in result.target.reason
    assert [one.bound < 0.02 for one in result.readings if one.kind == "groups"] == [True]


def test_a_placeholder_in_most_rows_hides_no_groups(rng):
    owners = rng.integers(1, 60, ROWS) * (rng.random(ROWS) < 0.5)
    result = gate(predictions(rng, 0.9 * (owners % 7 == 1), patient=owners))
    assert [one.counts for one in result.readings if one.kind == "groups"] == [True]


def test_the_reason_names_the_option_that_settles_it(rng):
    devices = rng.integers(6, size=ROWS)
    table = predictions(rng, 0.01 + 0.25 * (devices == 2), device=np.array(list("abcdef"))[devices])
    result = gate(table)
    assert not result.passed and 'ignore="device"' in result.reason in " ".join(str(result).split())
    assert [(one.kind, one.certified) for one in result.readings] == [("rows", True), ("groups", False)]
    assert gate(table, ignore="device").passed and gate(table, by="device").passed


TIMES = {
    "unix": lambda dates: {"x": (dates - START).dt.days * 86_400 + 1_700_000_000},
    "milliseconds": lambda dates: {"x": (dates - START).dt.days * 86_400_000 + 1_700_000_000_000},
    "week": lambda dates: {"week": (dates - START).dt.days // 7},
    "one number": lambda dates: {"dt": dates.dt.strftime("%Y%m%d").astype(int)},
    "periods": lambda dates: {"x": dates.dt.strftime("%G-W%V")},
    "months": lambda dates: {"x": dates.dt.strftime("%b %Y")},
    "in words": lambda dates: {"x": dates.dt.strftime("%a %b %d %H:%M:%S +0000 %Y")},
    "an empty date": lambda dates: {"date": dates.mask(dates.index == 7)},
    "slips": lambda dates: {"date": dates.dt.strftime("%d/%m/%Y").mask(dates.index % 9 == 0, "pending")},
    "sliced": lambda dates: {"date": dates},
    "a panel": lambda dates: {"date": dates, "shop_id": dates.index % 30},
}


@pytest.mark.parametrize("form", TIMES)
def test_errors_that_change_over_time_get_no_certificate(rng, form):
    weeks = rng.integers(50, size=ROWS)
    columns = TIMES[form](pd.Series(START + pd.to_timedelta(weeks, "W")))
    table = predictions(rng, 0.3 * (weeks / 50) ** 3 + 0.2 * (np.arange(ROWS) % 5 == 0), **columns)
    result = gate(table, 0.5, by="date" if form == "sliced" else None)
    assert not result.passed and "change with" in result.bounds["error_rate"].reason


def test_the_command_checks_no_model_that_it_only_guessed(rng, run):
    predictions(rng, 0.3, 0.02).rename(columns={"new": "pred_new", "old": "pred_old"}).to_csv("p.csv")
    flags = "audit", "p.csv", "--target-score", 0.9, "--check"
    assert [run(*flags, *more).exit_code for more in ((), ("--predicted", "pred_new"))] == [2, 1]


def test_a_gain_that_has_gone_does_not_pass(rng):
    days = rng.integers(300, size=ROWS)
    table = predictions(rng, 0.15, np.where(days < 200, 0.4, 0.05), date=START + pd.to_timedelta(days, "D"))
    result = audit(table, "new", against="old")
    assert result.difference.verdict == "too close" and 'ignore="date"' in result.reason


def test_identifiers_that_cross_and_both_matter_leave_no_bound(rng):
    users, items = rng.integers(40, size=(2, ROWS))
    rate = 0.4 * (rng.random(40) < 0.3)[users] + 0.4 * (rng.random(40) < 0.3)[items]
    assert "cross" in gate(predictions(rng, rate, user_id=users, item_id=items)).bounds["error_rate"].reason


def test_the_chosen_class_under_another_name_is_no_group(rng):
    y = rng.integers(8, size=ROWS)
    chosen = np.where(rng.random(ROWS) < 0.1, 0, y)
    assert audit({"label": y, "pred": chosen, "shown_as": np.array(list("abcdefgh"))[chosen]}).groups is None


@pytest.mark.parametrize("heavy", ["sample_weight", "groups"])
def test_a_numeric_target_is_met_over_all_rows_too(rng, heavy):
    y = rng.normal(size=3000)
    is_hard = np.arange(3000) < (60 if heavy == "sample_weight" else 600)
    values = 1 + 99 * is_hard if heavy == "sample_weight" else np.arange(3000) * ~is_hard
    options = {"metric": "absolute_error", "loss_range": 5.0, "target_score": 0.5, heavy: values}
    result = audit(y, y + np.where(is_hard, 4, 0.1), **options)
    assert result.bounds["absolute_error"].value < 0.5 and not result.passed


@pytest.mark.parametrize(("column", "options"), [("patient", {}), ("ward", {"groups": "ward"}), ("ward", {})])
def test_no_answer_shows_a_person_or_a_group(rng, tmp_path, column, options):
    owners = rng.integers(25, size=ROWS)
    names = [f"{rng.choice(['Quixote', 'QUIXOTE'])}-{one}" for one in owners]
    result = gate(predictions(rng, 0.8 * (owners < 4), **{column: names}), by=column, **options)
    result.to_html(tmp_path / "page.html")
    shown = str(result) + json.dumps(result.to_dict()) + (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "quixote" not in shown.lower() and f"accuracy[{column}=#25]" in result.scores
