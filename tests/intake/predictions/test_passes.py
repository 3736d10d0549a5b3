import numpy as np
import pandas as pd
import pytest

from gengap import InputError, audit

RNG = np.random.default_rng(4)
Y = RNG.integers(2, size=120)
NAMES = np.array([f"img_{number}.png" for number in range(120)])


def one_pass(rate, seed=0, **more):
    wrong = np.random.default_rng(seed).random(120) < rate
    return pd.DataFrame({"label": Y, "prediction": Y ^ wrong, **more}).sample(frac=1, random_state=seed)


def bound(table, **options):
    return audit(table, **options).bounds["error_rate"]


@pytest.mark.parametrize("named", [{"file": NAMES}, {"n": np.arange(120)}, {}], ids=" ".join)
@pytest.mark.parametrize(
    ("column", "form"), [("epoch", int), ("global_step", int), ("checkpoint", "ckpt-{}".format)]
)
def test_the_last_epoch_counts(named, column, form):
    passes = [one_pass(at / 40, at, **named, **{column: form(at)}) for at in (10, 8, 9)]
    assert bound(pd.concat(passes)) == bound(one_pass(10 / 40, 10))


@pytest.mark.parametrize("column", ["uuid", "utterance"])
def test_rows_that_were_saved_again_all_stay_and_add_no_certainty(column):
    once = one_pass(0.2, **{column: NAMES})
    result = audit(pd.concat([once, once, once[:7]]))
    assert (result.rows, result.groups) == (247, 120)
    assert result.bounds["error_rate"].value >= bound(once).value


@pytest.mark.parametrize("column", ["time_step", "round"])
def test_a_course_in_time_loses_no_row(column):
    table = pd.concat([one_pass(0.4 - at / 10, at, patient=NAMES, **{column: at}) for at in range(5)])
    result = audit(table, target_score=0.9)
    assert result.rows == 600 and not result.passed


def test_bare_steps_over_the_same_samples_are_in_doubt():
    table = pd.concat([one_pass(0.2, at, file=NAMES, step=at) for at in range(3)])
    with pytest.raises(InputError, match='ignore="step"'):
        audit(table)
    assert audit(table, ignore="step").rows == 360


def test_checkpoints_with_no_known_order_are_refused():
    with pytest.raises(InputError, match="last is unknown"):
        audit(pd.concat([one_pass(0.2, checkpoint=name) for name in ("checkpoint-500", "final")]))


def test_samples_that_are_repeated_without_a_mistake_are_still_groups():
    assert audit(pd.concat([one_pass(0, seed, utterance=NAMES) for seed in range(5)])).groups == 120


def test_views_of_one_sample_are_a_group():
    assert audit(pd.concat([one_pass(0.2, seed, image=NAMES) for seed in range(5)])).groups == 120


def test_arrays_of_the_same_labels_over_and_over_are_groups():
    passes = pd.concat([one_pass(0.2, seed).sort_index() for seed in range(5)])
    assert audit(passes.label.values, passes.prediction.values).groups == 120


def test_a_repeating_identifier_gives_the_groups():
    table = one_pass(0.2, patient=np.arange(120) // 6)
    assert bound(table).value == pytest.approx(bound(table, groups="patient").value)
    assert audit(table).groups == 20


def test_ignoring_an_identifier_undoes_that():
    assert bound(one_pass(0.2, patient=np.arange(120) // 6), ignore="patient") == bound(one_pass(0.2))


@pytest.mark.parametrize(
    "column",
    [
        {"age": RNG.integers(20, 60, 120)},
        {"idx": np.arange(120) % 32},
        {"step": np.arange(120) // 32},
        {"model": RNG.choice(["van", "coupe"], 120, p=[0.7, 0.3])},
        {"fold": 3},
        {"class_name": np.array(["a", "b"])[Y]},
    ],
    ids=" ".join,
)
def test_ordinary_columns_change_nothing(column):
    assert bound(one_pass(0.2, **column), target="label") == bound(one_pass(0.2))


@pytest.mark.parametrize(
    "table",
    [
        one_pass(0.2, fold=np.arange(120) % 5),
        one_pass(0.2, split=np.arange(120) % 5),
        one_pass(0.2, id=[f"Fold{row % 3}" for row in range(120)]),
        pd.concat([one_pass(0.2, seed, model=f"m{seed}") for seed in range(3)]),
        pd.concat([one_pass(0.2, seed, row=np.arange(120), repeat=seed) for seed in range(3)]),
    ],
    ids=lambda table: table.columns[-1],
)
def test_rows_that_are_no_one_models_trials_get_scores_and_no_bounds(table):
    result = audit(table, target_score=0.5)
    assert {one.value for one in result.bounds.values()} == {None}
    assert not result.passed
    assert result.scores["accuracy"].value == pytest.approx((table.label == table.prediction).mean())


def test_unnamed_repeats_do_not_narrow_the_scores():
    once = one_pass(0.2)
    repeated = pd.concat([once.sample(frac=1, random_state=seed).assign(seed=seed) for seed in range(9)])
    lows = [audit(table).scores["accuracy"].low for table in (repeated, once)]
    assert lows[0] == pytest.approx(lows[1], abs=0.002)


def test_a_table_of_probabilities_that_was_saved_three_times_counts_once():
    chances = np.random.default_rng(0).random(120)
    once = pd.DataFrame({"label": Y, "probability": chances})
    assert audit(pd.concat([once] * 3).sample(frac=1, random_state=0)).groups == 120


@pytest.mark.parametrize(("rise", "is_given"), [(0, True), (0.4, False)])
def test_errors_that_change_with_the_date_have_no_bound(rise, is_given, rng):
    days = rng.integers(200, size=1200)
    y = rng.integers(2, size=1200)
    dates = (pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")).strftime("%d/%m/%Y")
    table = pd.DataFrame({"label": y, "pred": y ^ (rng.random(1200) < 0.1 + rise * days / 200), "on": dates})
    assert (bound(table).value is not None) == is_given


def test_the_number_that_the_label_was_cut_from_names_no_samples(rng):
    minutes = rng.poisson(30, 600)
    table = pd.DataFrame({"label": minutes > 32, "pred": minutes + rng.normal(0, 4, 600) > 32})
    assert bound(table.assign(minutes=minutes)) == bound(table)


def test_samples_that_are_numbered_class_by_class_count_once():
    once = one_pass(0.2).sort_values("label").assign(n=np.arange(120))
    assert audit(pd.concat([once] * 4).sample(frac=1, random_state=0)).groups == 120
