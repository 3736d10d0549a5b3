"""The table of metrics, each of which equals scikit-learn's. A new metric is one more row."""

from dataclasses import replace
from functools import partial
from typing import Any

from gengap.arrays import Array
from gengap.metrics import baselines, terms
from gengap.metrics.metric import Family, Metric
from gengap.metrics.resampling import Resampled
from gengap.metrics.scores import Need


def _by_margins_for_many_classes(metric: Metric, truth: Array, labels: Array | None) -> Metric:
    """scikit-learn's scorer ranks by a model's margins, which order the rows unlike its probabilities."""
    return replace(metric, need=Need.RESPONSES) if labels is not None and len(labels) > 2 else metric


_NUMBERS: dict[str, Any] = {"need": Need.RESIDUALS, "for_classes": False, "for_numbers": True}
_ONE_SIDED: dict[str, Any] = {"family": Family.SHARE, "rises": True, "one_sided": True}
_RANKED: dict[str, Any] = {**_ONE_SIDED, "need": Need.RANKS}
_ACCURATE: dict[str, Any] = {"rises": True, "percent": True}
_TABLE = (
    Metric("accuracy", "accuracy", terms.mistakes, baselines.mistakes, Family.RATE, **_ACCURATE),
    Metric("error_rate", "error rate", terms.mistakes, baselines.mistakes, Family.RATE, percent=True),
    Metric(
        "balanced_accuracy",
        "balanced accuracy",
        terms.balanced_mistakes,
        baselines.balanced_mistakes,
        Family.SHARE,
        **_ACCURATE,
    ),
    Metric("f1", "F1", terms.f1, baselines.f1, **_ONE_SIDED),
    Metric("precision", "precision", terms.precision, baselines.precision, **_ONE_SIDED),
    # Always answering the positive class has a perfect recall, which is nothing to compare with.
    Metric("recall", "recall", terms.recall, baselines.guessing, baseline_title="guessing", **_ONE_SIDED),
    Metric("roc_auc", "ROC AUC", terms.roc_auc, lambda *_: 0.5, **_RANKED),
    Metric(
        "average_precision",
        "average precision",
        terms.average_precision,
        baselines.guessing,
        bind=_by_margins_for_many_classes,
        **_RANKED,
    ),
    Metric("log_loss", "log loss", terms.log_loss, baselines.log_loss, Family.MEAN, Need.PROBABILITIES),
    Metric(
        "squared_error",
        "squared error",
        terms.squared_error,
        baselines.squared_error,
        Family.SQUARES,
        for_numbers=True,
    ),
    Metric("rmse", "RMSE", terms.root_squared_error, baselines.root_squared_error, Family.MEAN, **_NUMBERS),
    Metric(
        "absolute_error",
        "absolute error",
        terms.absolute_error,
        baselines.absolute_error,
        Family.MEAN,
        **_NUMBERS,
    ),
    Metric("r2", "R²", terms.unexplained, lambda *_: 1.0, Family.SQUARES, rises=True, **_NUMBERS),
)
METRICS = {metric.name: metric for metric in _TABLE}
ACCURACY = METRICS["accuracy"]
LOG_LOSS = METRICS["log_loss"]
SQUARED_ERROR = METRICS["squared_error"]
# The papers' error, which is summed over outputs.
ERROR = replace(SQUARED_ERROR, row_terms=terms.error, constant_loss=baselines.error)


def recall_at_precision(least: float) -> Metric:
    return Metric(
        f"recall_at_precision_{least:g}",
        f"recall at {100 * least:g}% precision",
        Resampled(partial(terms.missed_at_precision, least)),
        partial(baselines.missed_at_precision, least),
        **_RANKED,
    )


def _negated(name: str, row: str) -> Metric:
    metric = METRICS[row]
    title = f"negated {metric.title}"
    return replace(metric, name=name, title=title, rises=True, best=0.0, for_classes=not metric.for_numbers)


def _macro(name: str, row: str) -> Metric:
    return replace(METRICS[row], name=name, title=f"macro {METRICS[row].title}", one_sided=False)


# scikit-learn's other names for these rows, in their own sign.
ALIASES = {
    metric.name: metric
    for metric in (
        _negated("neg_log_loss", "log_loss"),
        _negated("neg_mean_squared_error", "squared_error"),
        _negated("neg_root_mean_squared_error", "rmse"),
        _negated("neg_mean_absolute_error", "absolute_error"),
        _macro("roc_auc_ovr", "roc_auc"),
        *(_macro(f"{row}_macro", row) for row in ("f1", "precision", "recall")),
        *(
            replace(ACCURACY, name=name, title=name, percent=False)
            for name in ("f1_micro", "precision_micro", "recall_micro", "recall_weighted")
        ),
    )
}
