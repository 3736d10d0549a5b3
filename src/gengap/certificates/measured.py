"""The scores of held-out predictions, with their intervals, and the calibration of their probabilities."""

from dataclasses import dataclass, replace

import numpy as np

from gengap.arrays import Array, squared_norms
from gengap.certificates.future import shared, undecided
from gengap.errors import InputError, option
from gengap.intake.predictions import Predictions, rows_by_code
from gengap.intake.predictions.scores import Answers
from gengap.metrics import find
from gengap.metrics.concentration import clopper_pearson
from gengap.metrics.intervals import effective_count, rate_interval
from gengap.metrics.metric import Metric
from gengap.metrics.scores import Need, Scores
from gengap.metrics.terms import of_mean

OF_NUMBERS = ("squared_error", "rmse", "absolute_error", "r2")
OF_CLASSES = (
    "accuracy",
    "balanced_accuracy",
    "f1",
    "precision",
    "recall",
    "roc_auc",
    "average_precision",
    "log_loss",
)
MOST_RANKED = 20  # classes, for a ranking that was not asked for: each takes a sort of all the rows
BINS = 10
FEWEST_IN_BIN = 20


@dataclass(frozen=True)
class Score:
    """In the metric's units. NaN where it is undefined on these rows."""

    value: float
    low: float
    high: float
    rows: int
    title: str


@dataclass(frozen=True)
class Bin:
    predicted: float  # the mean probability
    observed: Score  # the share of rows on which that came true


@dataclass(frozen=True)
class Calibration:
    of: str | None  # the class whose probability is judged; None for whichever is chosen
    value: float  # the mean distance between predicted and observed: the expected calibration error
    low: float
    high: float
    bins: tuple[Bin, ...]


def can_score(metric: Metric, answers: Answers) -> bool:
    if metric.need.is_ranked:
        return answers.ranks is not None
    return answers.probabilities is not None if metric.need.is_probabilistic else answers.decides


def _for_rows(metric: Metric, rows: Predictions) -> Metric:
    if rows.classes is None:
        return metric.for_targets(rows.truth)
    return metric.for_targets(rows.truth, rows.classes.labels, rows.classes.positive)


def ready(metric: Metric, rows: Predictions) -> Metric:
    metric = _for_rows(metric, rows)
    for name, answers in rows.models.items():
        if not can_score(metric, answers) and metric.reads_decisions:
            raise InputError(f"{metric.name} needs chosen classes. {undecided(name)}")
        if not can_score(metric, answers):
            held = "only the chosen classes" if answers.ranks is None else "scores that are none"
            raise InputError(
                f"{metric.name} needs probabilities, but {name!r} holds {held}. Give them in "
                f"{option('against' if name == rows.against else 'predicted')}."
            )
    return metric


def scores_of(rows: Predictions, answers: Answers, metric: Metric) -> Scores:
    """Build `Scores` with only the arrays that the metric reads, since slices and resamples copy them."""
    if rows.own_metric:
        losses = answers.chosen * 1.0
        truth = rows.truth if rows.has_mistakes else rows.truth[:, None]
        return Scores(truth, losses, answers.chosen, clusters=rows.groups, weights=rows.weights)
    if rows.classes is None:
        scores = Scores.of_residuals(rows.truth - answers.chosen, rows.truth, Need.RESIDUALS)
        return replace(scores, clusters=rows.groups, weights=rows.weights)
    losses = 2.0 * (answers.chosen != rows.truth)
    entropy = None
    if answers.probabilities is not None:
        of_truth = answers.probabilities[np.arange(len(losses)), rows.truth].astype(float)
        losses = squared_norms(answers.probabilities) - 2 * of_truth + 1
        entropy = -np.log(of_truth.clip(np.finfo(float).eps, 1))
    return Scores(
        rows.truth,
        losses,
        answers.chosen,
        entropy,
        ranks=answers.ranks if metric.need.is_ranked else None,
        probabilities=answers.probabilities if metric.need.keeps_probabilities else None,
        clusters=rows.groups,
        weights=rows.weights,
    )


def score(metric: Metric, scores: Scores, level: float) -> Score:
    if not metric.is_resampled:  # the loss and its interval read the same terms, which may take a sort
        terms = metric.terms(scores)
        metric = replace(metric, row_terms=lambda *_: terms)
    loss = metric.loss(scores)
    if np.isnan(loss):
        return Score(np.nan, np.nan, np.nan, len(scores), metric.title)
    around = metric.interval(scores, level)
    low, high = metric.scores(around.low, around.high)
    return Score(float(metric.score(loss)), float(low), float(high), len(scores), metric.title)


def _usual_metrics(rows: Predictions, answers: Answers) -> list[Metric]:
    if rows.own_metric:
        return []
    classes = rows.classes
    usual = [find(name) for name in (OF_CLASSES if classes else OF_NUMBERS)]
    usual = [one for one in usual if can_score(one, answers)]
    if classes and classes.positive is None:
        usual = [one for one in usual if not one.need.is_ranked or len(classes.names) <= MOST_RANKED]
        usual = [replace(one, title=f"macro {one.title}") if one.one_sided else one for one in usual]
    return [_for_rows(one, rows) for one in usual]


def measure(rows: Predictions, answers: Answers, metric: Metric, level: float) -> dict[str, Score]:
    """Score the chosen metric and then the usual ones. Slices get the chosen metric and AUC."""
    metrics = {metric.name: metric} | {one.name: one for one in _usual_metrics(rows, answers)}
    found = {}
    of_slices = {}
    for name, one in metrics.items():
        scores = scores_of(rows, answers, one)
        found[name] = score(one, scores, level)
        for part in rows.slices if name in (metric.name, "roc_auc") else ():
            of_slices[f"{name}[{part.name}]"] = score(one, scores.select(part.rows), level)
    return found | of_slices


def _judged(rows: Predictions, answers: Answers) -> tuple[str | None, Array | None, Array]:
    """The class whose calibration is judged, its probabilities, and whether each row came true."""
    assert rows.classes is not None
    positive = rows.classes.positive
    chances = answers.probabilities
    if chances is not None and positive is not None:
        return rows.classes.names[positive], chances[:, positive], rows.truth == positive
    top = answers.confidence if chances is None else chances[np.arange(len(chances)), answers.chosen]
    return None, top, rows.truth == answers.chosen


def _share(events: Scores, level: float) -> Score:
    """The rate of events, with Wilson's interval widened to Clopper–Pearson's for rare events."""
    terms = of_mean(events.losses, events)
    share = float(terms.mean().clip(0, 1))
    around = rate_interval(terms, level, events.clusters, events.weights)
    rows = effective_count(events.relative_weights())
    low = 1 - clopper_pearson((1 - share) * rows, rows, (1 + level) / 2)
    high = clopper_pearson(share * rows, rows, (1 + level) / 2)
    return Score(share, min(around.low, low), max(around.high, high), len(events), "share")


def calibration(rows: Predictions, answers: Answers, level: float) -> Calibration | None:
    """Expected calibration error over quantile bins, with a range from simultaneous bin intervals."""
    if rows.classes is None:
        return None
    label, chances, came_true = _judged(rows, answers)
    if chances is None:
        return None
    count = int(np.clip(len(chances) // FEWEST_IN_BIN, 1, BINS))
    codes = np.searchsorted(np.quantile(chances, np.arange(1, count) / count), chances)
    everything = Scores(rows.truth, came_true * 1.0, clusters=rows.groups, weights=rows.weights)
    weights = everything.relative_weights()
    parts = [part for part in rows_by_code(codes, count) if weights[part].any()]
    bins = []
    for part in parts:
        observed = _share(everything.select(part), shared(level, len(parts)))
        bins.append(Bin(float(np.average(chances[part], weights=weights[part])), observed))
    predicted, value, low, high = np.array(
        [(b.predicted, b.observed.value, b.observed.low, b.observed.high) for b in bins]
    ).T
    distances = np.abs(
        [value, predicted.clip(low, high), np.where(2 * predicted < low + high, high, low)] - predicted
    )
    means = np.average(distances, 1, [weights[part].sum() for part in parts])
    return Calibration(label, float(means[0]), float(means[1]), float(means[2]), tuple(bins))
