"""Two tables are paired by the values that they share."""

import numpy as np
import pandas as pd
import pytest
from support import Reader

from gengap import InputError, audit

RNG = np.random.default_rng(5)
ROWS = np.arange(300)
Y = RNG.integers(2, size=300)
NEW, OLD = (Y ^ (RNG.random(300) < rate) for rate in (0.25, 0.05))
EXPECTED = audit(Y, NEW, against=OLD).difference
NUMBERS = RNG.permutation(5000)[:300]
DAYS = pd.Timestamp("2023-01-01") + pd.to_timedelta(ROWS, "D")


@pytest.fixture
def paired(tmp_path):
    def compare(ours, theirs, change=lambda table: table.sample(frac=1, random_state=0), **options):
        change(pd.DataFrame({**theirs, "pred": OLD})).to_csv(tmp_path / "old.csv", index=False)
        return audit(pd.DataFrame({**ours, "label": Y, "pred": NEW}), against=tmp_path / "old.csv", **options)

    return compare


@pytest.mark.parametrize("labels", [{}, {"label": Y}], ids=["bare", "labelled"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"id": NUMBERS}, {"ID": NUMBERS}),
        ({"case": ROWS}, {"example": ROWS}),
        ({"accession": NUMBERS}, {"n": [f"{one:06}" for one in NUMBERS]}),
        ({"id": NUMBERS + 10**15}, {"id": [f"{one + 10**15}.0" for one in NUMBERS]}),
        ({"file": [f"a{one}.png" for one in ROWS]}, {"path": [f"A{one}.PNG" for one in ROWS]}),
        ({"day": DAYS}, {"on": DAYS.strftime("%Y-%m-%d")}),
        ({"shop": ROWS // 15, "slot": ROWS % 15}, {"s": ROWS // 15, "t": ROWS % 15}),
        ({"a": ROWS // 100, "b": ROWS // 10 % 10, "c": ROWS % 10},) * 2,
        ({"id": ROWS, "request_id": NUMBERS + 9000}, {"id": ROWS, "request_id": NUMBERS + 20_000}),
    ],
)
def test_keys_of_any_name_and_type(paired, ours, theirs, labels):
    assert paired(ours, theirs | labels).difference == EXPECTED


@pytest.mark.parametrize("key", [ROWS, NUMBERS], ids=["dense", "sparse"])
def test_fresh_row_numbers_do_not_displace_the_key(paired, key):
    def renumbered(table):
        return table.sample(frac=1, random_state=0).assign(index=ROWS)

    assert paired({"index": ROWS, "item": key}, {"n": key}, renumbered).difference == EXPECTED


def test_position_is_used_only_with_no_key_and_is_said(paired):
    result = paired({"age": ROWS % 7}, {"rank": RNG.permutation(300)}, lambda table: table)
    assert result.difference == EXPECTED and any("by position" in note for note in result.notes)


def test_the_option_chooses_the_key(paired):
    result = paired({"a": NUMBERS, "b": ROWS + 9000}, {"x": NUMBERS, "y2": ROWS + 9000}, key="b")
    assert result.difference == EXPECTED and any("'b = y2'" in note for note in result.notes)


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        ({"id": NUMBERS}, {"item": np.r_[-1, NUMBERS[1:]]}, "lacks 1 row"),
        ({"id": NUMBERS}, {"id": NUMBERS + 5000}, "lacks 300 row"),
        ({"patient": ROWS // 3}, {"patient": ROWS // 3}, "same order"),
        ({}, {"label": Y}, "not the same rows"),
        ({"file": [f"{n}.png" for n in ROWS]}, {"file": [f"val/{n}.png" for n in ROWS]}, "chance"),
    ],
)
def test_rows_that_cannot_be_paired_are_refused(paired, ours, theirs, cause):
    with pytest.raises(InputError, match=cause):
        paired(ours, theirs)


def test_a_fault_is_found_in_the_file_that_has_it(paired):
    with pytest.raises(InputError, match=r"old\.csv lacks a prediction in 1 row.*data row 3\."):
        paired({"id": NUMBERS}, {"id": NUMBERS}, lambda old: old.assign(pred=old.pred.mask(ROWS == 2)))


def test_a_model_that_skipped_its_hard_rows_does_not_pass(tmp_path):
    pd.DataFrame({"id": NUMBERS, "label": Y, "pred": OLD}).to_csv(tmp_path / "old.csv", index=False)
    easy = pd.DataFrame({"id": NUMBERS, "label": Y, "pred": NEW})[NEW == Y]
    result = audit(easy, against=tmp_path / "old.csv")
    assert result.difference.verdict == "better" and not result.passed
    assert f"has {np.sum(NEW != Y)} row(s)" in result.reason


@pytest.mark.parametrize("shards", [1, 2])
def test_labels_are_paired_by_the_same_function(tmp_path, shards):
    pd.DataFrame({"id": NUMBERS, "x": RNG.normal(size=300)}).to_csv(tmp_path / "rows.csv", index=False)
    labels = pd.DataFrame({"SampleID": NUMBERS, "label": Y}).sample(frac=1, random_state=0)
    for shard in range(shards):
        labels[shard::shards].to_csv(tmp_path / f"answers{shard}.csv", index=False)
    data = Reader({}).training((tmp_path / "rows.csv", tmp_path / "answers*.csv"))
    assert data.labels.tolist() == Y.tolist()
