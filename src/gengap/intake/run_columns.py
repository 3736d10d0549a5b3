"""What the columns of a table of runs are called. A name counts whole, and never by a word inside it."""

import re
from dataclasses import replace
from typing import NamedTuple

from gengap.errors import InputError, listing, option
from gengap.formats.names import words
from gengap.metrics.table import METRICS, Metric

# Each metric's other names. Runs are never scored here, so one that gengap cannot compute needs only a
# title, and a metric with the same range and direction.
_NAMES: dict[str, str | tuple[str, str, str]] = {
    "accuracy": "acc accuracies top1",
    "error_rate": "errrate misclassification misclassificationrate classificationerror top1error top1err",
    "balanced_accuracy": "balancedacc bacc",
    "f1": "fscore fmeasure",
    "roc_auc": "auc auroc aucroc rocaucovr",
    "average_precision": "ap auprc prauc aucpr",
    "log_loss": "logloss mlogloss crossentropy crossentropyloss celoss nll nllloss",
    "squared_error": "mse mseloss",
    "absolute_error": "mae",
    "r2": "rsquared rsq",
    "rmse": "rootsquarederror",
    "recall": "sensitivity",
    "balanced_error": ("balanced error", "error_rate", "balancederrorrate"),
    "d2": ("D²", "r2", "d2absoluteerror d2pinball d2tweedie d2logloss d2brier"),
    "loss": ("loss", "log_loss", "losses"),
    "perplexity": ("perplexity", "log_loss", "ppl"),
    "mape": ("MAPE", "log_loss", "absolutepercentageerror"),
    "brier": ("Brier score", "log_loss", "brierloss"),
    "wer": ("word error rate", "log_loss", "worderrorrate"),  # which can exceed 1
    "cer": ("character error rate", "log_loss", "charactererrorrate"),
    "bleu": ("BLEU", "f1", "sacrebleu"),
    "rouge": ("ROUGE", "f1", "rougel rougelsum"),
    "iou": ("IoU", "f1", "miou jaccard"),
    "dice": ("Dice score", "f1", ""),
    "map": ("mAP", "f1", "map50b map5095b map5095 map05 map05095"),
    "ndcg": ("NDCG", "f1", ""),
    "exact_match": ("exact match", "f1", "em"),
}
_ROLES = {
    "rows": "n num size sizes rows samples maxsamples examples labels labelled labeled images labelledrows "
    "labeledsamples",
    "steps": "step steps globalstep maxsteps iter iters iteration iterations updates",
    "epochs": "epoch epochs",
    "tokens": "tokens tokensseen inputtokensseen",
    "examples seen": "examplesseen samplesseen imagesseen seenexamples",
    "parameters": "params param parameters parameter paramcount modelsize modelparams trainableparams",
    "score": "score scores error errors err metric value result",  # in a metric that is not named
    "learner": "model modelname modeltype modelnameorpath arch architecture backbone method learner "
    "algorithm estimator classifier",
    "setting": "name runname experiment variant config task dataset loss lr learningrate optimizer "
    "weightdecay dropout batchsize augmentation pretrained",
    "split": "split subset partition phase",
    "repeat": "seed seeds randomseed randomstate modelseed initseed splitseed run runid fold repeat rep "
    "repetition trial replicate replica id index",
    "state": "state status",
    "other": "unnamed time seconds runtime duration date created cost jobtype tags user notes hostname",
}
_SIDES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(
        ["test", "val", "valid", "validation", "eval", "dev", "holdout", "heldout", "cv"], "unseen"
    ),
}
_SETTINGS = {"params", "param", "config", "hparams", "tags"}  # trackers' prefixes of what was set
_AROUND_SCORES = re.compile(
    r"metrics?|summary|mean|avg|best|final|last|epoch|scores?|neg|percent|pct|macro|micro|weighted|binary"
    r"|multiclass|sparse|categorical|top\d+"
)
_AROUND_OTHERS = re.compile(r"n|num|number|of|count|total|set|data|dataset|sample|subset|abs|trainer|metrics")
UNITS = ("rows", "steps", "epochs", "tokens", "examples seen", "parameters")
LOG_UNITS = UNITS[1:-1]  # which count how long one run has trained


def _like(like: str, name: str, title: str) -> Metric:
    return replace(METRICS[like], name=name, title=title, one_sided=False)


RUN_METRICS = {name: _like(row[1], name, row[0]) for name, row in _NAMES.items() if isinstance(row, tuple)}
RUN_METRICS |= METRICS
_METRIC_OF = {
    spelling: name
    for name, row in (dict.fromkeys(METRICS, "") | _NAMES).items()
    for spelling in [name.replace("_", ""), *(row[2] if isinstance(row, tuple) else row).split()]
}
_ROLE_OF = {spelling: role for role, spellings in _ROLES.items() for spelling in spellings.split()}


class Meaning(NamedTuple):
    role: str | None  # a key of _ROLES; or "part" for one term of a loss, such as val/box_loss
    side: str | None  # "train" or "unseen"
    metric: str | None = None
    core: str = ""  # the name without its side, which a column of training scores shares


def meaning(name: str) -> Meaning:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=^n)(?=train|test)", " ", name).lower().replace("²", "2")
    parts = re.findall(r"[a-z0-9]+", spaced)
    side = next((_SIDES[part] for part in parts if part in _SIDES), None)
    parts = [part for part in parts if part not in _SIDES]
    core = "".join(parts)
    is_set = len(parts) > 1 and parts[0] in _SETTINGS
    bare = "".join(part for part in parts if not _AROUND_SCORES.fullmatch(part))
    for spelling in (core, bare, re.sub(r"(at)?\d+$", "", bare)):  # as in recall@5
        if spelling in _METRIC_OF:
            return Meaning("score", side, _METRIC_OF[spelling], core)
    own = parts[1:] if is_set else parts
    plain = "".join(part for part in own if not _AROUND_OTHERS.fullmatch(part)).rstrip("0123456789")
    role = _ROLE_OF.get(core) or _ROLE_OF.get("".join(own)) or _ROLE_OF.get(plain)
    is_score = _ROLE_OF.get(bare) == "score" if bare else side or "score" in parts
    if not role and side and parts[-1:] == ["loss"]:
        return Meaning("part", side, "loss", core)
    return Meaning(role or ("score" if is_score else None), side, None, core)


def names_a_loss(name: str) -> bool:
    """Whether a name suggests a loss. That is too weak to choose a metric by, but enough to ask."""
    return bool(words(name) & {"loss", "losses", "error", "errors", "err"})


def run_metric(name: str, better: str | None) -> Metric:
    """Look up a metric of runs. `better` gives the direction of one that gengap does not know."""
    if better not in (None, "higher", "lower"):
        raise InputError(f"better must be 'higher' or 'lower', not {better!r}.")
    known = RUN_METRICS.get(name) or RUN_METRICS.get(meaning(name).metric or "")
    if known and better in (None, "higher" if known.rises else "lower"):
        return known
    if better is None:
        raise InputError(
            f"The metric {name!r} is not one of {listing(RUN_METRICS, 30)}. Give "
            f"{option('better', 'higher')} for a score that rises toward 1, or {option('better', 'lower')} "
            "for a loss that falls toward 0."
        )
    return _like("f1" if better == "higher" else "log_loss", name, name)
