"""Each row's own mark or loss, in place of labels and predictions."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gengap import InputError, audit

RNG = np.random.default_rng(8)
Y = RNG.integers(4, size=400)
NEW, OLD = (RNG.random(400) < rate for rate in (0.8, 0.65))
TOPICS = RNG.choice(["law", "maths"], 400)
LOSSES = RNG.exponential(size=400)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("acc", lambda right: right * 1.0),
        ("passed", lambda right: right),
        ("judged", lambda right: np.where(right, "correct", "incorrect")),
        ("is_wrong", lambda right: 1 - right),
        ("not_correct", lambda right: ~right),
        ("error_free", lambda right: right),
    ],
)
def test_marks_get_what_predictions_get(name, form):
    table = pd.DataFrame({name: form(NEW), "before": form(OLD), "topic": TOPICS, "unit": np.arange(400) // 4})
    found = audit(table, row_scores=name, against="before", by="topic", groups="unit", target_score=0.6)
    plain = audit(Y, Y + ~NEW, against=Y + ~OLD, by={"topic": TOPICS}, groups=table.unit, target_score=0.6)
    assert found.bounds["error_rate"].value == plain.bounds["error_rate"].value
    assert (found.difference, found.target) == (plain.difference, plain.target)
    assert found.scores["accuracy[topic=law]"] == plain.scores["accuracy[topic=law]"]


@pytest.mark.parametrize(("metric", "verdict"), [("loss", "better"), ("score", "worse")])
def test_numbers_get_students_paired_test(metric, verdict):
    other = LOSSES + RNG.normal(0.1, 0.3, 400)
    result = audit(row_scores=LOSSES, against=other, metric=metric)
    assert (
        result.scores[metric].value == pytest.approx(LOSSES.mean()) and result.difference.verdict == verdict
    )
    assert np.log(result.difference.p_value) == pytest.approx(
        np.log(stats.ttest_rel(LOSSES, other).pvalue), 0.1
    )


def test_a_loss_is_bounded_above_and_a_score_below():
    shares = np.minimum(LOSSES / 4, 1)
    loss = audit({"loss": shares}, row_scores="loss", loss_range=1, target_score=0.35)
    score = audit({"f1": 1 - shares}, row_scores="f1", loss_range=1, target_score=0.65)
    assert shares.mean() < loss.bounds["loss"].value == pytest.approx(1 - score.bounds["score"].value)
    assert loss.passed and score.passed and "at least 0.65 is certified" in " ".join(str(score).split())
    assert not audit({"f1": 1 - shares}, row_scores="f1", loss_range=1, target_score=0.75).passed
    assert audit({"reward": -shares}, row_scores="reward", loss_range=1).bounds["score"].value is None


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"target": Y, "acc": NEW * 1.0}, {"predicted": "acc"}, "row_scores"),
        ({"label": Y % 2, "is_correct": NEW}, {}, "row_scores"),
        ({"x": LOSSES}, {"row_scores": "x"}, "Is more of 'x' better"),
        ({"acc": NEW}, {"row_scores": "acc", "metric": "f1"}, "the metric is one of"),
        ({"x": Y, "acc": np.r_[np.nan, NEW[1:]]}, {"row_scores": "acc"}, "lacks a score"),
        ({"acc": TOPICS}, {"row_scores": "acc"}, "one number a row"),
    ],
)
def test_refusals(columns, options, cause):
    with pytest.raises(InputError, match=cause):
        audit(pd.DataFrame(columns), **options)


def harness_log(path, marks, order=range(400), task="sums"):
    """With the fields of lm-evaluation-harness 0.4, and a line for each item under each filter."""
    lines = [
        {
            "doc_id": item,
            "doc": {"question": f"What is {item} + 1?", "choices": {"label": ["A", "B"]}},
            "target": str(Y[item]),
            "arguments": {"gen_args_0": {"arg_0": f"Q: {item}", "arg_1": {"until": ["\n"]}}},
            "resps": [[["-0.5", "False"]]],
            "filtered_resps": [["-0.5", "False"]],
            "filter": name,
            "metrics": ["exact_match", "acc_norm"],
            "doc_hash": f"{task}{item:x}",
            "perplexity": -1.0 if right[item] else -3.0,
            "exact_match": float(right[item]),
            "acc_norm": 1.0,
        }
        for name, right in marks.items()
        for item in order
    ]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def test_logs_of_the_harness_are_read_as_they_are(tmp_path, run):
    new = harness_log(tmp_path / "new.jsonl", {"none": NEW})
    old = harness_log(tmp_path / "old.jsonl", {"none": OLD}, range(399, -1, -1))
    assert audit(new, against=old).difference == audit(row_scores=NEW, against=OLD).difference
    flags = "--row-scores", "exact_match", "--key", "doc_id", "--check", "--against"
    assert [run("audit", one, *flags, other).exit_code for one, other in ((new, old), (old, new))] == [0, 1]


def test_the_harness_logs_likelihoods_as_perplexity_and_numbers_every_task_alike(tmp_path):
    new, old = (
        harness_log(tmp_path / name, {"none": one}) for name, one in (("a.jsonl", NEW), ("b.jsonl", OLD))
    )
    assert audit(new, against=old, row_scores="perplexity").difference.verdict == "better"
    with pytest.raises(InputError, match="not of one task"):
        audit(new, against=harness_log(old, {"none": OLD}, task="capitals"))


def test_two_filters_are_not_twice_the_items(tmp_path):
    path = harness_log(tmp_path / "new.jsonl", {"strict": OLD, "flexible": NEW})
    both = audit(path, target_score=0.5)
    assert not both.passed and both.scores["accuracy[filter=strict]"].value == pytest.approx(OLD.mean())
    assert audit(path, row_scores="exact_match,flexible").bounds == audit(row_scores=NEW).bounds
