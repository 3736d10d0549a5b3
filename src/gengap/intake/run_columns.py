"""What the columns of a table of runs are called, and which metric each names."""

import re
from collections.abc import Iterable
from dataclasses import replace

from gengap.errors import InputError, listing, option
from gengap.formats.names import words
from gengap.metrics.table import LOG_LOSS, METRICS, Metric

# Runs are never scored here, so a further metric needs only its range and its direction.
_LOSSES = {"loss": "loss", "rmse": "RMSE", "perplexity": "perplexity", "mape": "MAPE", "brier": "Brier score"}
_ERROR_RATES = {"wer": "word error rate", "cer": "character error rate"}  # which can exceed 1
_SHARES = {
    "precision": "precision",
    "recall": "recall",
    "bleu": "BLEU",
    "rouge": "ROUGE",
    "iou": "IoU",
    "dice": "Dice score",
    "map": "mAP",
    "ndcg": "NDCG",
    "exact_match": "exact match",
}


def _like(metric: Metric, name: str, title: str) -> Metric:
    return replace(metric, name=name, title=title, one_sided=False)


RUN_METRICS = {
    **METRICS,
    **{name: _like(LOG_LOSS, name, title) for name, title in (_LOSSES | _ERROR_RATES).items()},
    **{name: _like(METRICS["f1"], name, title) for name, title in _SHARES.items()},
}
# Words of a column's name, the more particular first.
_SPELLINGS = {
    "balanced_accuracy": "balanced bacc",
    "average_precision": "average+precision ap auprc prauc pr+auc",
    "rmse": "rmse root+squared",
    "squared_error": "mse squared",
    "mape": "mape absolute+percentage",
    "absolute_error": "mae absolute",
    "wer": "wer word+error",
    "error_rate": "error+rate err+rate misclassification top1+error top1+err",
    "log_loss": "log+loss logloss cross+entropy crossentropy nll",
    "accuracy": "accuracy acc acc1 top1 accuracies",
    "roc_auc": "auc auroc roc",
    "f1": "f1 f1score",
    "r2": "r2",
    "loss": "loss losses",
    "perplexity": "perplexity ppl",
    "iou": "iou miou",
    "map": "map map50 m+ap50 m+ap",
    "exact_match": "exact+match em",
    **{name: name for name in ("precision", "recall", "bleu", "rouge", "dice", "ndcg", "cer", "brier")},
}
_UNNAMED = {"score", "scores", "error", "errors", "err", "metric", "value", "result"}
_TRAINING = {"train", "training"}
_UNSEEN = {"test", "val", "valid", "validation", "eval", "dev", "holdout", "heldout", "cv"}
_SPREAD = {
    "std",
    "sd",
    "se",
    "sem",
    "stderr",
    "stdev",
    "var",
    "ci",
    "low",
    "high",
    "min",
    "max",
    "step",
    "epoch",
}
_COUNTS = {
    "n",
    "size",
    "sizes",
    "rows",
    "samples",
    "examples",
    "labels",
    "labelled",
    "labeled",
    "images",
    "ntrain",
}
_COUNT_FILLERS = {
    "num",
    "number",
    "of",
    "set",
    "data",
    "dataset",
    "sample",
    "subset",
    "abs",
    "count",
    "config",
    "params",
    "",
}


def metric_in(name: str) -> str | None:
    """The metric that a name spells, if any."""
    found = words(name) | {re.sub(r"[^a-z0-9]", "", name.lower())}
    for metric, spellings in _SPELLINGS.items():
        if any(set(spelling.split("+")) <= found for spelling in spellings.split()):
            return metric
    return None


def run_metric(name: str, better: str | None) -> Metric:
    """`better` says which way a metric that gengap does not know improves."""
    if better not in (None, "higher", "lower"):
        raise InputError(f"better must be 'higher' or 'lower', not {better!r}.")
    known = RUN_METRICS.get(name) or RUN_METRICS.get(metric_in(name) or "")
    if known and better in (None, "higher" if known.rises else "lower"):
        return known
    if better is None:
        raise InputError(
            f"The metric {name!r} is not one of {listing(RUN_METRICS, 30)}. Give "
            f"{option('better', 'higher')} for a score that rises toward 1, or {option('better', 'lower')} "
            "for a loss that falls toward 0."
        )
    return _like(METRICS["f1"] if better == "higher" else LOG_LOSS, name, name)


def _counts(name: str, marks: set[str]) -> bool:
    found = words(name)
    return bool(found & _COUNTS) and found <= _COUNTS | _COUNT_FILLERS | marks


def size_columns(names: Iterable[str]) -> list[str]:
    found = [name for name in names if _counts(name, _TRAINING)]
    return [name for name in found if words(name) & _TRAINING] or found


def test_row_columns(names: Iterable[str]) -> list[str]:
    return [name for name in names if _counts(name, _UNSEEN) and words(name) & _UNSEEN]


def is_for_unseen_rows(name: str) -> bool:
    return not words(name) & (_TRAINING | _SPREAD)


def is_score(name: str) -> bool:
    return bool(metric_in(name) or words(name) & _UNNAMED or words(name) <= _UNSEEN | _TRAINING | {"mean"})


def _scores(names: Iterable[str]) -> list[str]:
    return [name for name in names if is_score(name) and not words(name) & _SPREAD]


def unseen_columns(names: Iterable[str]) -> list[str]:
    """Beside `eval_loss`, a bare `loss` is that of training."""
    found = [name for name in _scores(names) if not words(name) & _TRAINING]
    return [name for name in found if words(name) & _UNSEEN] or found


def training_columns(names: Iterable[str], unseen: str) -> list[str]:
    """Those that differ from the column of unseen scores only in saying so."""
    marks = _UNSEEN | _TRAINING

    def matches(name: str) -> bool:
        same = words(name) - marks == words(unseen) - marks or metric_in(name) == (metric_in(unseen) or "")
        return same and not words(name) & _UNSEEN

    found = [name for name in _scores(names) if name != unseen and matches(name)]
    return [name for name in found if words(name) & _TRAINING] or (found if words(unseen) & _UNSEEN else [])


def looks_like_runs(names: Iterable[str]) -> bool:
    names = list(names)
    scored = any(
        metric_in(name) or (is_score(name) and words(name) & _UNSEEN) for name in unseen_columns(names)
    )
    return scored and bool(size_columns(names))
