"""With the shipped defaults, the answer does not hang on the order or names of columns, or on idle ones."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from gengap import analyze

pytestmark = pytest.mark.trials
ROWS = 240
KINDS = ["plain", "patients", "drift", "dated", "runs"]
few = settings(max_examples=2, phases=[Phase.explicit, Phase.generate])
kinds, seeds = st.sampled_from(KINDS), st.integers(0, 1000)


def draw(kind, seed):
    rng = np.random.default_rng(seed)
    who = np.arange(ROWS) // 6
    x = rng.normal(size=(ROWS, 12 if kind in ("patients", "runs") else 3))
    y = x[:, 0] + rng.normal(size=ROWS) / 3
    if kind in ("patients", "runs"):
        x = x / 3 + rng.normal(size=(40, 12))[who]
        y = y / 3 + rng.normal(size=40)[who]
    if kind in ("drift", "dated"):
        y += np.linspace(-2, 2, ROWS) * x[:, 1]
    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    if kind == "patients":
        table["patient_id"] = rng.permutation(40)[who]
    if kind == "dated":
        table["sold"] = pd.date_range("2024", periods=ROWS)
    return table if kind in ("drift", "runs") else table.sample(frac=1, random_state=0, ignore_index=True)


def cause(result):
    return None if result.main_cause == "overfitting" else result.main_cause


def least_hopeful(result):
    return max([result.measured.test_score, *(other.score for other in result.split.others)])


def reach(result):
    around = result.measured.test_score_interval
    return (around.high - around.low) / 2


@few
@given(kinds, seeds)
@example("patients", 1)
def test_the_order_of_the_columns_changes_nothing(kind, seed):
    table = draw(kind, seed)
    first = analyze(table, target="y")
    second = analyze(table[np.random.default_rng(seed).permutation(table.columns)], target="y")
    assert (second.split.kind, second.split.columns, cause(second)) == (
        first.split.kind,
        first.split.columns,
        cause(first),
    )
    assert second.measured.test_score == pytest.approx(first.measured.test_score, rel=0.01)


@few
@given(kinds, seeds)
@example("patients", 2)
def test_names_change_at_most_which_score_comes_first(kind, seed):
    table = draw(kind, seed)
    first = analyze(table, target="y")
    second = analyze(
        table.rename(columns=lambda name: f"c{table.columns.get_loc(name)}" * (name != "y") or "y")
    )
    assert least_hopeful(second) == pytest.approx(least_hopeful(first), rel=0.01)


@few
@given(kinds, seeds, st.sampled_from(["customer_id", "device"]))
@example("drift", 3, "customer_id")
@example("runs", 3, "customer_id")
def test_an_idle_column_changes_no_score_or_cause(kind, seed, name):
    table = draw(kind, seed)
    values = np.random.default_rng(seed + 1).integers(60 if name == "customer_id" else 5, size=ROWS)
    first = analyze(table, target="y")
    second = analyze(table.assign(**{name: [f"v{value}" for value in values]}), target="y")
    assert cause(second) == cause(first)
    assert second.measured.test_score == pytest.approx(first.measured.test_score, abs=reach(first))
