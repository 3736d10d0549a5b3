import numpy as np
import pandas as pd
import pytest

from gengap import InputError, extrapolate
from gengap.intake.run_columns import meaning

SIZES = [300, 600, 1200, 2400]
SCORES = np.array([0.61, 0.68, 0.73, 0.77])


def stacked(column, **scores):
    """The same sizes for each value of a column."""
    parts = [pd.DataFrame({"n": SIZES, column: name, "acc": own}) for name, own in scores.items()]
    return pd.concat(parts, ignore_index=True)


def means(result):
    return {one.name: pytest.approx(one.measured.score) for one in (result, *result.others)}


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("eval/r_squared", "r2"),
        ("mean_test_d2_pinball_score", "d2"),
        ("valid_balanced_error", "balanced_error"),
        ("val_acc_epoch", "accuracy"),
        ("metrics.testRMSE", "rmse"),
        ("test_neg_mean_absolute_error", "absolute_error"),
        ("recall@5", "recall"),
        ("val_acc_std", None),
        ("loss_scale", None),
        ("accumulation", None),
    ],
)
def test_a_name_counts_whole(name, metric):
    assert meaning(name).metric == metric


@pytest.mark.parametrize("column", ["eval_loss", "val_error", "hinge_loss"])
def test_a_loss_is_not_taken_for_an_accuracy(column):
    with pytest.raises(InputError, match="score_column"):
        extrapolate({"n": SIZES, column: 1 - SCORES}, metric="accuracy")


@pytest.mark.parametrize(
    "others",
    [
        {"Job Type": ["train", "train", "eval", "train"]},
        {"Tags": ["train", "test", "train", "train"]},
        {"tags": [["train", "big"], [], ["test"], ["a"]]},
        {"loss": ["hinge"] * 4},
        {"ood_acc": SCORES - 0.2},
        {"eval_samples_per_second": [90, 91, 92, 93]},
    ],
)
def test_trackers_other_columns_change_nothing(others):
    assert means(extrapolate(pd.DataFrame({"n": SIZES, "acc": SCORES, **others}))) == {None: SCORES}


def test_the_trainers_mean_over_steps_is_no_training_score():
    table = {"train_samples": SIZES, "eval_loss": 1 - SCORES, "train_loss": 1.1 - SCORES}
    assert extrapolate(table).measured.train_score is None


def test_another_training_loss_is_one():
    table = {"train_samples": SIZES, "val_loss": 1 - SCORES, "train_loss": 0.8 - SCORES}
    assert extrapolate(table).measured.train_score == pytest.approx(0.8 - SCORES)


@pytest.mark.parametrize("column", ["split", "scored_on"])
def test_a_third_split_is_left_out(column):
    table = stacked(column, train=SCORES + 0.2, test=SCORES, shifted=SCORES - 0.2)
    assert means(extrapolate(table)) == {None: SCORES}


def test_two_test_sets_are_two_curves():
    table = stacked("split", test_near=SCORES, test_far=SCORES - 0.2)
    assert means(extrapolate(table)) == {"split=test_near": SCORES, "split=test_far": SCORES - 0.2}


@pytest.mark.parametrize(("column", "prefix"), [("model", ""), ("optimizer", "optimizer="), ("hue", "hue=")])
def test_runs_that_differ_in_a_setting_are_not_averaged(column, prefix):
    result = extrapolate(stacked(column, a=SCORES - 0.1, b=SCORES))
    assert means(result) == {f"{prefix}b": SCORES, f"{prefix}a": SCORES - 0.1}


@pytest.mark.parametrize("column", ["seed", "fold", "split"])
def test_repeats_are_averaged(column):
    result = extrapolate(stacked(column, **{"1": SCORES - 0.01, "2": SCORES + 0.01}))
    assert means(result) == {None: SCORES}
    assert not result.warnings


def test_an_unknown_count_is_averaged_until_it_is_named():
    table = stacked("layers", **{"1": SCORES - 0.01, "2": SCORES + 0.01})
    assert [one.code for one in extrapolate(table).warnings] == ["mixed-runs"]
    assert extrapolate(table, curve_column="layers").name == "layers=2"


@pytest.mark.parametrize(
    "progress",
    [{"epoch": [1, 2, 3] * 4}, {"step": np.outer(SIZES, [1, 7, 13]).ravel()}],
    ids=["epoch", "step"],
)
def test_only_the_end_of_each_logged_run_counts(progress):
    logged = (SCORES[:, None] - [0.2, 0.1, 0]).ravel()
    result = extrapolate({"train_size": np.repeat(SIZES, 3), "val_acc": logged, **progress})
    assert means(result) == {None: SCORES}


def test_repeats_that_stopped_at_different_epochs_all_count():
    epochs = [9, 14, 11, 22, 17, 18, 30, 25, 41, 33, 52, 47]
    assert extrapolate({"n": np.repeat(SIZES, 3), "epoch": epochs, "acc": np.repeat(SCORES, 3)}).runs == 12


def test_a_log_with_steps_and_epochs_is_forecast_in_steps():
    assert extrapolate({"epoch": [0.5, 1, 1.5, 2], "step": SIZES, "eval_loss": 1 - SCORES}).unit == "steps"


def test_a_long_table_gives_the_metric_that_is_asked_for():
    table = {"n": SIZES * 2, "key": ["val_loss"] * 4 + ["val_acc"] * 4, "value": [*(2 - SCORES), *SCORES]}
    assert means(extrapolate(table, metric="accuracy")) == {None: SCORES}
    with pytest.raises(InputError, match="'val_loss', 'val_acc'"):
        extrapolate(table)
