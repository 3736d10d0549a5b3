"""`analyze(X, y)` beside `analyze(train, test)`, and the options that the signatures name."""

import inspect

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, Ridge

import gengap
from gengap.intake.labels_or_test import sort_arguments

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 3))
Y = X @ RNG.normal(size=(3, 2)) + RNG.normal(size=(80, 2))
y = Y[:, 0]
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
TABLE = FRAME.assign(price=y)

INPUTS = {
    "array": X,
    "rows": X.tolist(),
    "sparse": sparse.csr_matrix(X),
    "frame": FRAME,
    "numbered frame": pd.DataFrame(X),
    "polars": pl.from_pandas(FRAME),
    "arrow": pa.Table.from_pandas(FRAME),
}
LABELS = {
    "array": y,
    "list": y.tolist(),
    "tuple": tuple(y),
    "series": pd.Series(y),
    "polars": pl.Series(y),
    "arrow": pa.chunked_array([y]),
    "column": y[:, None],
    "frame": TABLE[["price"]],
    "numbered frame": pd.DataFrame(y),
    "outputs": Y,
    "rows of outputs": Y.tolist(),
    "named outputs": pd.DataFrame(Y, columns=["price", "weight"]),
    "numbered outputs": pd.DataFrame(Y),
}


@pytest.mark.parametrize("inputs", INPUTS)
@pytest.mark.parametrize("labels", LABELS)
def test_labels_are_paired_with_their_inputs(inputs, labels):
    (first, second), test = sort_arguments(INPUTS[inputs], LABELS[labels], None, None)
    assert first is INPUTS[inputs] and second is LABELS[labels] and test is None


@pytest.mark.parametrize(
    ("inputs", "labels"),
    [
        *zip(INPUTS, LABELS, strict=False),
        ("frame", "frame"),
        ("array", "outputs"),
        ("frame", "named outputs"),
    ],
)
def test_the_fit_is_scikit_learns(inputs, labels):
    truth = Y if "outputs" in labels else y[:, None]
    errors = Ridge(1.0).fit(X, truth).predict(X).reshape(truth.shape) - truth
    result = gengap.analyze(INPUTS[inputs], LABELS[labels], ridge=1.0)
    assert result.measured.train_error == pytest.approx((errors**2).sum(1).mean())
    assert (result.rows, result.features, result.split.kind) == (80, 3, "random")


def test_texts_and_their_classes_may_be_lists():
    words = RNG.choice(["red", "green", "blue", "grey", "pink", "tan", "teal", "gold"], (80, 5))
    labels = ["good", "bad"] * 40
    texts = [f"a {label} one in {' '.join(own)}" for label, own in zip(labels, words, strict=True)]
    result = gengap.analyze(texts, labels)
    assert result.classes == ("bad", "good") and result.measured.accuracy == 1


def test_a_model_and_a_test_set_follow_the_labels():
    model = LinearRegression().fit(X[:40], y[:40])
    result = gengap.analyze(X[:40], y[:40], model, test=(X[40:], y[40:]))
    assert result.measured.test_error == pytest.approx(np.mean((model.predict(X[40:]) - y[40:]) ** 2))


@pytest.mark.parametrize(
    ("train", "test", "target"),
    [
        ((X, y), (X, y), None),
        ([X, y], [X, y], None),
        ((X, y), X, None),
        ((["a"] * 80, y), ["b"] * 80, None),
        (TABLE, TABLE, None),
        (TABLE, TABLE.rename(columns=str.upper), None),
        (TABLE, FRAME, None),
        (TABLE, TABLE, "price"),
        (pa.Table.from_pandas(TABLE), pl.from_pandas(TABLE), None),
        (pd.DataFrame(X), pd.DataFrame(X[:30]), None),
        (X, X, 0),
        (TABLE, "new.csv", None),
        ("old.csv", TABLE, None),
        ({"X": X, "y": y}, {"X": X, "y": y}, None),
        ([(X, y)] * 3, [(X, y)] * 3, None),
        (list(zip(X, y, strict=True)), list(zip(X, y, strict=True)), None),
    ],
)
def test_a_second_data_set_is_the_test_set(train, test, target):
    first, second = sort_arguments(train, test, None, target)
    assert first is train and second is test


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, X + 1), {}, "may be labels or a test set"),
        ((pd.DataFrame(X), pd.DataFrame(X + 1)), {}, "may be labels or a test set"),
        ((TABLE, TABLE.price), {"target": "price"}, "labels are given twice"),
        (((X, y), (X, y)), {"test": (X, y)}, "test set is given twice"),
        ((X, y[:70]), {}, "70"),
        ((X, X[:70]), {}, "70"),
        ((FRAME[::-1], TABLE.price), {}, "another order"),
        ((TABLE, "price"), {}, 'give target="price"'),
        ((Ridge(), X, y), {}, "The data comes first"),
    ],
)
def test_what_is_in_doubt_is_refused(arguments, options, message):
    with pytest.raises(gengap.InputError, match=message):
        gengap.analyze(*arguments, **options)


@pytest.mark.parametrize("function", [gengap.analyze, gengap.forecast, gengap.compare, gengap.certify])
def test_the_main_options_are_in_the_signature(function):
    main = {"target", "groups", "time", "horizon", "split", "sample_weight", "ignore"}
    assert main <= inspect.signature(function).parameters.keys()


def test_a_keyword_of_scikit_learn_gets_our_name_for_it():
    with pytest.raises(TypeError, match="for cv, give split; for scoring, give metric"):
        gengap.analyze(X, y, cv=5, scoring="r2")


@pytest.mark.parametrize(("labels", "note"), [(Y, "with 2 outputs"), (TABLE.price[::-1], "by position")])
def test_a_pairing_that_may_be_a_mistake_gets_a_note(labels, note):
    assert note in " ".join(gengap.analyze(FRAME, labels, ridge=1.0).notes)
    assert note not in " ".join(gengap.analyze(FRAME, TABLE.price, ridge=1.0).notes)
