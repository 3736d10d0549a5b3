"""Users' own metrics: scikit-learn's scorers, and functions of labels and predictions.

Each is tried on made-up predictions for the real labels, which shows what it reads, which way is better,
its best value, and whether it takes weights.
"""

import inspect
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import xxhash
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer
from sklearn.utils.metaestimators import available_if

from gengap.arrays import Array
from gengap.capture import capturing
from gengap.errors import InputError, first_line
from gengap.metrics.metric import Family, Metric
from gengap.metrics.resampling import Resampled
from gengap.metrics.scores import Need, Prediction, Scores
from gengap.seeds import generator

TRIED_ROWS = 2000
COPIES = 20  # of the average row, where weights must be given as repeated rows
MOST_COPIED = 200_000
CONSTANTS = 12  # answers that are tried for the baseline
_FOR_NUMBERS = re.compile("error|deviance|explained_variance")
_SHARES = re.compile("f1|precision|jaccard|roc_auc|top_k")
_ONE_SIDED = re.compile("jaccard$|likelihood_ratio")
LEAST_PROBABILITY = 1e-15  # so that a logarithm of it is finite
# What a function gets, by the name of its second parameter. The first row that matches counts.
_RESPONSE_BY_NAME: dict[str, str | tuple[str, ...]] = {
    "prob": "predict_proba",
    "decision|margin|logit": "decision_function",
    "score": ("predict_proba", "decision_function"),
    "class|label": "predict",
}


class _Replay(BaseEstimator):
    """A stand-in estimator for a scorer, which replays predictions that were already made."""

    def __init__(self, scores: Scores, labels: Any, asked: set[Need]):
        self.scores = scores
        self.labels = labels
        self.asked = asked


class _Regressor(RegressorMixin, _Replay):
    def truth(self) -> Array:
        return _flat(self.scores.truth)

    def predict(self, X: None) -> Array:
        self.asked.add(Need.RESIDUALS)
        return _flat(self.scores.truth - self.scores.residuals)


class _Classifier(ClassifierMixin, _Replay):
    @property
    def classes_(self) -> Array:
        return np.sort(self.labels)

    def truth(self) -> Array:
        return self.labels[self.scores.truth]

    def predict(self, X: None) -> Array:
        """The predicted labels. A class that only the model knows gets a label that no row has."""
        assert self.scores.labels is not None
        if self.scores.labels.max() < len(self.labels):
            return self.labels[self.scores.labels]
        other = self.labels.max() + 1 if self.labels.dtype.kind in "biuf" else "(another class)"
        return np.append(self.labels, other)[np.minimum(self.scores.labels, len(self.labels))]

    @available_if(lambda self: self.scores.probabilities is not None)
    def predict_proba(self, X: None) -> Array:
        self.asked.add(Need.ALL_PROBABILITIES)
        assert self.scores.probabilities is not None
        return self.scores.probabilities[:, np.argsort(self.labels)]

    @available_if(lambda self: self.scores.ranks is not None)
    def decision_function(self, X: None) -> Array:
        self.asked.add(Need.RESPONSES)
        assert self.scores.ranks is not None
        ordered = self.scores.ranks[:, np.argsort(self.labels)]
        return ordered[:, 1] if len(self.labels) == 2 else ordered


def _with_log_odds(scores: Scores) -> Scores:
    """Add the margins that a logistic regression would have at these probabilities."""
    assert scores.probabilities is not None
    logs = np.log(scores.probabilities.clip(LEAST_PROBABILITY))
    centred = logs - logs.mean(1, keepdims=True)
    return replace(scores, ranks=2 * centred if logs.shape[1] == 2 else centred)


def _flat(values: Array) -> Array:
    return values[:, 0].copy() if values.shape[1] == 1 else values.copy()


def _repeated(scores: Scores) -> Scores:
    """Replace weights by repeating rows in proportion, which is exact for small whole weights."""
    assert scores.weights is not None
    counts = scores.weights
    if (counts % 1).any() or counts.sum() > MOST_COPIED:
        counts = scores.relative_weights() * np.clip(MOST_COPIED / len(scores), 1, COPIES)
    copies = np.diff(np.cumsum(counts).round(), prepend=0).astype(int)
    return replace(scores, weights=None).select(np.repeat(np.arange(len(scores)), copies))


@dataclass(frozen=True, eq=False)
class _Own:
    scorer: Callable[..., Any]
    labels: Array | None
    takes_weights: bool = True
    needs_margins: bool = False  # whether it fails on a model that has only probabilities
    best: float | None = None  # None for a loss
    _known: dict[bytes, float] = field(default_factory=dict, init=False, repr=False)

    def call(self, scores: Scores, asked: set[Need]) -> float:
        if scores.weights is not None and not self.takes_weights:
            scores = _repeated(scores)
        if self.needs_margins and scores.ranks is None:
            scores = _with_log_odds(scores)
        replay = (_Regressor if self.labels is None else _Classifier)(scores, self.labels, asked)
        weights = {} if scores.weights is None else {"sample_weight": scores.weights.copy()}
        with capturing(io.StringIO()):  # it may warn of classes that a resample lacks
            return float(self.scorer(replay, None, replay.truth(), **weights))

    def value(self, scores: Scores) -> float:
        """The scorer's value, cached by content, since seeded resampling repeats the same rows."""
        digest = xxhash.xxh3_128()
        predictions = scores.labels, scores.residuals, scores.ranks, scores.probabilities
        for values in (scores.truth, *predictions, scores.weights):
            digest.update(b"|" if values is None else values.tobytes() + b"|")
        if (key := digest.digest()) not in self._known:
            self._known[key] = self._computed(scores)
        return self._known[key]

    def _computed(self, scores: Scores) -> float:
        """Call the scorer. Any error or non-finite value means that it is undefined, and gives NaN."""
        try:
            value = self.call(scores, set())
        except Exception:
            return np.nan
        return value if np.isfinite(value) else np.nan

    def loss(self, scores: Scores, positive: int | None) -> float:
        return self.value(scores) if self.best is None else self.best - self.value(scores)

    def answering(self, truth: Array, answers: Array) -> Scores:
        """Build `Scores` from predicted numbers, or from each row's probabilities."""
        if self.labels is None:
            return Scores.of(Prediction(answers), truth, Need.RESIDUALS)
        prediction = Prediction.of_probabilities(answers.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
        return _with_log_odds(Scores.of(prediction, truth, Need.ALL_PROBABILITIES))

    def like(self, truth: Array, answers: Array) -> Scores:
        """Build `Scores` from predicted numbers or classes. A class gets a probability of 1."""
        if self.labels is not None:
            answers = (answers[:, None] == np.arange(len(self.labels))).astype(float)
        return self.answering(truth, answers)

    def baseline(self, truth: Array, positive: int | None, weights: Array | None) -> float:
        if self.labels is None:
            quantiles = np.quantile(truth, np.linspace(0, 1, CONSTANTS + 1), axis=0)
            constants = [np.average(truth, 0, weights), *quantiles]
        else:
            totals = np.bincount(truth, weights, len(self.labels))
            commonest = np.argsort(-totals)[:CONSTANTS, None]
            constants = [totals / totals.sum(), *(commonest == np.arange(len(totals))).astype(float)]
        answers = (self.answering(truth, np.tile(one, (len(truth), 1))) for one in constants)
        losses = [self.loss(replace(scores, weights=weights), positive) for scores in answers]
        return float(np.fmin.reduce(losses))


def _tried_rows(truth: Array) -> Array:
    """A sample of the labels to try the metric on, with every class in it."""
    rows = generator().permutation(len(truth))[:TRIED_ROWS]
    return truth[np.union1d(rows, np.unique(truth, return_index=True)[1]) if truth.ndim == 1 else rows]


def _spoilt(truth: Array, every: int) -> Array:
    """Make every nth answer wrong: another row's number, or the next class."""
    answers = truth.copy()
    if truth.ndim > 1:
        answers[::every] = generator().permutation(truth)[::every]
    else:
        rows = np.argsort(truth, kind="stable")[::every]
        answers[rows] = (truth[rows] + 1) % (truth.max() + 1)
    return answers


def _bind(scorer: Callable[..., Any], metric: Metric, truth: Array, labels: Array | None) -> Metric:
    own = _Own(scorer, labels)
    tried = _tried_rows(truth)
    poor = own.like(tried, _spoilt(tried, every=2 if truth.ndim == 1 else 1))
    asked: set[Need] = set()
    try:
        worse = own.call(poor, asked)
    except Exception as error:
        raise InputError(
            f"The metric {metric.name} fails on these labels: {first_line(error)}. It must give one number "
            "from the labels and the predictions alone."
        ) from error
    best = own.value(own.like(tried, tried))
    fair = own.value(own.like(tried, _spoilt(tried, every=8)))
    if not np.isfinite(best - worse) or best == worse or (fair - worse) * (best - worse) < 0:
        raise InputError(
            f"The metric {metric.name} gives {best:g} for perfect predictions and {worse:g} for poor ones. "
            "It needs a finite best value that poor predictions fall short of."
        )
    if worse and np.isclose(own.value(Scores.join([poor, poor])) / worse, 2, rtol=0.05):
        raise InputError(
            f"The metric {metric.name} is a total, so sets of different sizes cannot be compared by it. "
            "Divide it by the number of rows."
        )
    weighted = own.value(replace(poor, weights=generator().exponential(size=len(poor))))
    rises = best > worse
    if not rises and best < 0:
        raise InputError(f"The metric {metric.name} is better the further it is below 0. Change its sign.")
    half = tried[: len(tried) // 2 + 1]
    is_fixed = np.isclose(own.value(own.like(half, half)), best) and (rises or np.isclose(best, 0))
    best = round(best, 9) + 0.0 if is_fixed else best  # a log loss is clipped short of 0
    needs_margins = Need.RESPONSES in asked and np.isnan(own.value(replace(poor, ranks=None)))
    if Need.ALL_PROBABILITIES in asked and np.isfinite(own.value(replace(poor, probabilities=None))):
        asked.add(Need.RESPONSES)  # margins will do, where a model has no probabilities
    takes_weights = abs(weighted - worse) > 0
    own = replace(own, takes_weights=takes_weights, needs_margins=needs_margins, best=best if rises else None)
    return replace(
        metric,
        row_terms=Resampled(own.loss),
        constant_loss=own.baseline,
        need=max(asked, key=lambda need: need.value, default=Need.NOTHING),
        rises=rises,
        best=best,
        least_loss=0.0 if is_fixed else -np.inf,
    )


def _unbound(*_: Any) -> Any:
    raise AssertionError("A user's metric scores nothing before `for_targets`.")


def _could_take_probabilities(function: Callable[..., Any], truth: Array, labels: Array) -> bool:
    """Whether the function also works on probabilities, and gives other values than on classes."""
    on_classes = _Own(make_scorer(function), labels)
    on_probabilities = _Own(make_scorer(function, response_method="predict_proba"), labels)
    tried = _tried_rows(truth)
    rng = generator()
    chances = rng.dirichlet(np.ones(len(labels)), len(tried))
    values = []
    for chosen in (tried, _spoilt(tried, every=2)):
        shifts = (chances.argmax(1) - chosen)[:, None]  # which give the chosen class the largest chance
        answers = np.take_along_axis(chances, (np.arange(len(labels)) + shifts) % len(labels), 1)
        scores = on_classes.answering(tried, answers)
        values.append([on_classes.value(scores), on_probabilities.value(scores)])
    by_classes, by_probabilities = np.transpose(values)
    is_degenerate = np.isnan(by_probabilities).any() or np.isclose(*by_probabilities)
    return not is_degenerate and not np.allclose(by_classes, by_probabilities)


def _bind_function(
    function: Callable[..., Any], parameter: str, metric: Metric, truth: Array, labels: Array | None
) -> Metric:
    """Bind a function of labels and predictions. `parameter` is the name of its second argument."""
    if labels is None:
        return _bind(make_scorer(function), metric, truth, None)
    named = [response for name, response in _RESPONSE_BY_NAME.items() if re.search(name, parameter.lower())]
    if not named and _could_take_probabilities(function, truth, labels):
        raise InputError(
            f"{metric.title} may take the chosen classes or their probabilities, and gives another "
            f"value for each. Say which by naming its parameter {parameter!r} y_class or y_proba, or pass "
            'make_scorer(function, response_method="predict" or "predict_proba").'
        )
    scorer = make_scorer(function, response_method=named[0] if named else "predict")
    return _bind(scorer, metric, truth, labels)


def of_callable(given: Callable[..., Any]) -> Metric:
    """Make a metric of a scorer of (estimator, X, y), or of a function of labels and predictions."""
    try:
        parameters = list(inspect.signature(given).parameters.values())
    except ValueError as error:
        raise InputError(
            f"The metric {given!r} does not show its parameters. Wrap it in a function."
        ) from error
    positional = [one for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]
    required = [one for one in positional if one.default is one.empty and one.name != "sample_weight"]
    second = positional[1].name if len(positional) > 1 else ""
    is_scorer = len(required) > 2 or (len(positional) > 2 and second.upper() == "X")
    function = getattr(given, "_score_func", given)
    function = getattr(function, "func", function)
    name = getattr(function, "__name__", type(function).__name__).replace("<lambda>", "metric")
    second = "y_proba" if name in ("log_loss", "d2_log_loss_score") else second  # once named y_pred
    bind = partial(_bind, given) if is_scorer else partial(_bind_function, given, second)
    return Metric(name, f"{name}()", _unbound, _unbound, Family.MEAN, for_numbers=True, bind=bind)


def _bind_to_codes(scorer: Callable[..., Any], metric: Metric, truth: Array, labels: Array | None) -> Metric:
    """Bind a named scorer to class numbers. It takes 1 as positive, so the numbers may be reversed."""
    if labels is None:  # numbers
        return _bind(scorer, metric, truth, None)
    codes = np.arange(len(labels))
    return _bind(scorer, metric, truth, codes[::-1] if metric.positive == 0 else codes)


def of_scorer_name(name: str) -> Metric | None:
    if name not in get_scorer_names():
        return None
    for_numbers = bool(_FOR_NUMBERS.search(name))
    return Metric(
        name,
        name,
        _unbound,
        _unbound,
        Family.SHARE if _SHARES.match(name) else Family.MEAN,
        rises=True,
        for_classes=not for_numbers,
        for_numbers=for_numbers,
        one_sided=bool(_ONE_SIDED.search(name)),
        bind=partial(_bind_to_codes, get_scorer(name)),
    )
