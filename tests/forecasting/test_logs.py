"""Training logs as their libraries write them, and where a run turns."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gengap import InputError, extrapolate
from gengap.forecasting.turn import find_turn

EPOCHS = np.arange(30)
TRAINING = 0.05 + np.exp(-EPOCHS / 5)
HELD_OUT = 0.4 + 0.5 * np.exp(-EPOCHS / 3) + 0.012 * EPOCHS
BEST = int(HELD_OUT.argmin())
STEPS = 100 * (EPOCHS + 1)


def keras(path):
    scores = {"accuracy": 1 - TRAINING / 2, "loss": TRAINING, "val_accuracy": 1 - HELD_OUT / 2}
    pd.DataFrame({"epoch": EPOCHS, **scores, "learning_rate": 1e-3, "val_loss": HELD_OUT}).to_csv(
        path, index=False
    )
    return BEST


def keras_history(path):
    path.write_text(json.dumps({"loss": TRAINING.tolist(), "val_loss": HELD_OUT.tolist()}))
    return BEST + 1


def lightning(path):
    lines = []
    for epoch, step in zip(EPOCHS, STEPS, strict=True):
        lines.append({"lr-Adam": 1e-3, "step": step - 100})
        lines += [
            {"epoch": epoch, "step": step - back, "train_loss": TRAINING[epoch] + back / 500 - 0.1}
            for back in (75, 25)
        ]
        lines.append({"epoch": epoch, "step": step - 1, "val_loss": HELD_OUT[epoch], "val_acc": 0.8})
    pd.DataFrame(
        [*lines, *({"epoch": 30, "step": 3000, name: 0.5} for name in ("val_loss", "test_loss"))]
    ).to_csv(path, index=False)
    return STEPS[BEST] - 1


def ultralytics(path):
    shares = {"box": 0.5, "cls": 0.3, "dfl": 0.2}
    sides = {"train": TRAINING, "val": HELD_OUT}
    log = {f"{side}/{name}_loss": shares[name] * sides[side] for side in sides for name in shares}
    log |= {
        "metrics/precision(B)": 0.7,
        "metrics/mAP50(B)": 1 - HELD_OUT,
        "metrics/mAP50-95(B)": 0.3,
        "lr/pg0": 0.01,
    }
    pd.DataFrame({"epoch": EPOCHS + 1, **log}).rename(columns=lambda name: name.rjust(23)).to_csv(
        path, index=False
    )
    return BEST + 1


def trainer(path):
    lines = []
    for epoch, step in zip(EPOCHS.tolist(), STEPS.tolist(), strict=True):
        lines.append({"epoch": epoch + 0.5, "step": step - 50, "loss": 2.0, "learning_rate": 1 / step})
        lines.append({"epoch": epoch + 1, "step": step, "loss": TRAINING[epoch], "learning_rate": 1 / step})
        lines.append(
            {
                "epoch": epoch + 1,
                "step": step,
                "eval_loss": HELD_OUT[epoch],
                "eval_f1": 0.8,
                "eval_runtime": 2,
            }
        )
    lines.append({"epoch": 30, "step": 3000, "train_loss": 0.3, "train_runtime": 99, "total_flos": 1e9})
    lines.append({"epoch": 30, "step": 3000, "eval_loss": HELD_OUT[BEST]})  # of the best checkpoint, reloaded
    path.write_text(
        json.dumps({"best_metric": None, "epoch": 30, "log_history": lines, "max_steps": 3000}, indent=2)
    )
    return STEPS[BEST]


@pytest.mark.parametrize("write", [keras, keras_history, lightning, ultralytics, trainer])
def test_a_librarys_log_gives_both_curves_and_the_turn(write, tmp_path):
    best_at = write(tmp_path / "log")
    result = extrapolate(tmp_path / "log")
    assert (result.best_at, result.others, result.warnings) == (best_at, (), ())
    assert result.measured.score == pytest.approx(HELD_OUT)
    assert result.measured.train_score == pytest.approx(TRAINING)
    gaps = HELD_OUT - TRAINING
    assert (result.turn.score, result.turn.gap, result.turn.last_gap) == pytest.approx(
        (HELD_OUT[BEST], gaps[BEST], gaps[-1])
    )
    assert "It overfits from epoch" in str(result)


def test_no_gain_is_forecast_after_a_turn(tmp_path):
    accuracy = 100 * (1 - HELD_OUT / 2)
    result = extrapolate(EPOCHS + 1, accuracy, metric="accuracy", unit="epochs", target_score=90)
    assert result.best_at == BEST + 1
    for one in (result, result.at([31, 10**5])):
        assert (one.score_high <= accuracy.max()).all() and (one.score <= accuracy[-1]).all()
        assert (one.score_low >= 0).all() and not one.chance_of(score=accuracy.max() + 0.1).any()
    assert "falls short of 90" in result.notes[-1]
    with pytest.raises(InputError, match="at its best"):
        result.labels_needed(score=90)
    assert [line.get_xdata()[0] for line in result.plot().axes[0].lines[-2:]] == [BEST + 1] * 2


def test_a_run_that_diverges_is_not_said_to_overfit():
    result = extrapolate(SimpleNamespace(history={"loss": HELD_OUT - 0.05, "val_loss": HELD_OUT}))
    assert result.best_at == BEST + 1 and "overfit" not in str(result)


def test_a_log_that_ends_in_nan_forecasts_no_gain():
    result = extrapolate(
        {"epoch": EPOCHS, "val_loss": np.where(EPOCHS < 9, TRAINING, np.nan), "val_acc": 1 - HELD_OUT / 2}
    )
    assert (result.best_at, result.turn.kind) == (8, "diverges") and "seems to diverge" in str(result)


@pytest.mark.parametrize("kept", [np.r_[0:30], np.r_[0:22, 18:30]], ids=["anew", "from a checkpoint"])
def test_a_resumed_log_is_one_run(kept):
    epochs = np.r_[0:15, 0:15] if len(kept) == 30 else kept
    result = extrapolate({"epoch": epochs, "loss": TRAINING[kept], "val_loss": HELD_OUT[kept]})
    assert result.best_at == BEST and result.measured.score == pytest.approx(HELD_OUT)


def test_runs_that_start_afresh_are_averaged():
    result = extrapolate({"epoch": np.tile(EPOCHS, 2), "val_loss": np.r_[HELD_OUT - 0.01, HELD_OUT + 0.01]})
    assert result.measured.score == pytest.approx(HELD_OUT)


@pytest.mark.parametrize("shift", [0.6, 2])
def test_a_loss_below_zero_keeps_its_sign(shift):
    result = extrapolate({"epoch": EPOCHS, "loss": TRAINING - shift, "val_loss": HELD_OUT - shift})
    assert (result.best_at, result.turn.score) == (BEST, pytest.approx(HELD_OUT[BEST] - shift))
    with pytest.raises(InputError, match="has not turned"):
        extrapolate({"epoch": EPOCHS, "val_loss": TRAINING - shift})


def test_a_run_may_be_best_at_its_first_epoch():
    assert extrapolate({"epoch": EPOCHS[:6], "val_loss": 0.4 + 0.08 * EPOCHS[:6]}).best_at == 0


def test_several_runs_are_ranked_by_where_each_would_stop():
    log = {"model": ["wide"] * 30 + ["small"] * 30, "epoch": np.tile(EPOCHS + 1, 2)}
    result = extrapolate(log | {"val_loss": np.r_[HELD_OUT, 0.65 + 0.5 / (EPOCHS + 1) ** 2]})
    assert [(one.name, one.best_at) for one in (result, *result.others)] == [
        ("wide", BEST + 1),
        ("small", None),
    ]
    assert "'wide' overfits" in str(result)


def test_more_rows_are_no_turn():
    assert extrapolate({"train_size": STEPS, "val_loss": HELD_OUT}).best_at is None


def test_turns_are_told_from_noise(rng):
    def found(curve):
        return np.mean(
            [find_turn(curve * np.exp(0.03 * rng.normal(size=30))) is not None for _ in range(200)]
        )

    assert found(HELD_OUT) > 0.9
    assert found(0.4 + 0.5 * np.exp(-EPOCHS / 3)) < 0.05
    assert find_turn(np.r_[TRAINING, 5]) is None  # one spike at the end


@given(st.lists(st.floats(0.01, 10), min_size=2, max_size=40), st.sampled_from([2.0**-10, 64]))
def test_a_turn_has_no_units_and_a_falling_loss_has_none(losses, factor):
    losses = np.array(losses)
    assert find_turn(losses) == find_turn(factor * losses)
    assert find_turn(np.sort(losses)[::-1]) is None
