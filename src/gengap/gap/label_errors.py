"""Which labels look wrong, judged by predictions from fits that never saw them."""

from dataclasses import dataclass

import numpy as np

from gengap.arrays import Array
from gengap.gap.causes.losses import Scored
from gengap.gap.causes.state import tables_of
from gengap.gap.causes.table import SEARCHED_ROWS, affordable
from gengap.geometry.nearby import nearby
from gengap.learners.base import Fit
from gengap.metrics.intervals import wilson
from gengap.metrics.scores import Scores
from gengap.samples.points import as_points, spread_rows
from gengap.samples.samples import Samples
from gengap.seeds import generator

FEWEST_LABELS = 50  # with fewer, the confident quarter is too small to show a share of wrong ones
CONFIDENT_SHARE = 0.25  # of the rows that are predicted as each class; a model seldom errs on these
EVEN = 1 / 3  # of all disagreements lie in the more confident half, if they are mostly wrong labels
ALL_ALIKE = 0.9  # share of the rows with one confidence, as from a model that gives only classes
FEWEST_DISAGREEMENTS = 5  # in that half
LEARNT = 1 / 3  # a model with more than this share of a constant answer's errors cannot judge labels
NEIGHBOURS = 30
COMPARED_CELLS = 4e6  # among which those are sought
REVIEWED = 500  # of the likeliest suspects are set against their neighbours
OUTLYING = 6  # root mean square errors of the other rows
MOST_OUTLIERS, OUTLIERS_SHARE = 0.02, 0.5  # so few rows with so much of the squared error are mistyped


@dataclass(frozen=True)
class LabelErrors:
    """The share of the training labels that are wrong, and the rows to check.

    Attributes:
        share, low, high: the estimate, with its range.
        is_upper_limit: whether hard rows cannot be told from wrong ones. `low` is then 0.
        rows: all suspects, the likeliest first, counted from 0.
        predicted: the class that each suspect seems to be.
    """

    share: float
    low: float
    high: float
    is_upper_limit: bool
    rows: tuple[int, ...]
    predicted: tuple[str, ...]


def _own_values(scores: Scores) -> Array:
    """The predicted probability of each row's label. Stored refits may lack it; the loss then gives it."""
    return 1 - np.sqrt(scores.losses / 2) if scores.own_values is None else scores.own_values


def _confidence(scores: Scores) -> Array:
    """The sum of the squared probabilities, which does not depend on the row's label."""
    return (scores.losses + 2 * _own_values(scores) - 1).round(9)


def _confidence_ranks(scores: Scores) -> Array:
    """Each row's rank by confidence within its predicted class, from 0 (the surest) to 1."""
    assert scores.labels is not None
    confidence = _confidence(scores)
    tie_breaks = generator().random(len(scores))
    ranks = np.zeros(len(scores))
    for label in np.unique(scores.labels):
        own = np.flatnonzero(scores.labels == label)
        ranks[own[np.lexsort((tie_breaks[own], -confidence[own]))]] = np.arange(len(own)) / len(own)
    return ranks


def confident(scored: Scored) -> Scored:
    """The half of the rows on which a disagreement is more likely the label's fault."""
    return scored.select(_confidence_ranks(scored.scores) < 0.5)


def disagreements(scores: Scores) -> Array:
    return np.not_equal(scores.truth, np.asarray(scores.labels))


def _telling_rows(scores: Scores) -> tuple[Array, Array, bool]:
    """Disagreements among the rows to count and among the confident half; and whether they are even.

    Wrong labels disagree however sure the model is, while its own mistakes gather where it is unsure. Where
    the disagreements are spread about evenly, the whole confident half can be counted.
    """
    wrong, ranks = disagreements(scores), _confidence_ranks(scores)
    half = wrong[ranks < 0.5]
    is_graded = np.unique(_confidence(scores), return_counts=True)[1].max() < ALL_ALIKE * len(scores)
    is_even = bool(is_graded and half.sum() >= max(EVEN * wrong.sum(), FEWEST_DISAGREEMENTS))
    return half if is_even else wrong[ranks < CONFIDENT_SHARE], half, is_even


def _outliers(losses: Array, truth: Array) -> Array:
    order = np.argsort(-losses, kind="stable")
    most = max(int(MOST_OUTLIERS * len(losses)), 1)
    usual = max(losses[order[most:]].mean() * OUTLYING**2, truth[order[most:]].var(0).sum())
    outliers = order[:most][losses[order[:most]] > usual]
    return outliers if losses[outliers].sum() > OUTLIERS_SHARE * losses.sum() else outliers[:0]


def _support(rows: Array, samples: Samples, fit: Fit) -> Array:
    """How many of each row's neighbours have its label, over how many would by chance."""
    known = np.union1d(rows, spread_rows(len(samples), affordable(samples, COMPARED_CELLS, SEARCHED_ROWS)))
    points = tables_of(samples, known, fit)[1]
    coordinates = as_points(points.values, points.categorical)
    _, neighbours = nearby(coordinates, NEIGHBOURS, np.searchsorted(known, rows))
    labels = samples.targets.values
    agreeing = (labels[known[neighbours]] == labels[rows, None]).sum(1)
    return (agreeing + 1) / (neighbours.shape[1] * np.bincount(labels)[labels[rows]] / len(labels) + 1)


def suspects(scored: Scored, samples: Samples, fit: Fit) -> Scored:
    """The rows of `samples` whose labels look wrong, the likeliest first.

    For classes, those are the disagreements with the least probability for their label, and the least
    support from their neighbours. For numbers, they are a few rows with most of the squared error.
    """
    scored = scored.select(np.unique(scored.rows, return_index=True)[1])  # a splitter may repeat rows
    scores = scored.scores
    if len(scores) < FEWEST_LABELS:
        return scored.select(np.zeros(0, int))
    if scores.labels is None:
        return scored.select(_outliers(scores.losses, scores.truth))
    count = round(_telling_rows(scores)[0].mean() * len(scores))
    chances = _own_values(scores)
    places = np.flatnonzero(disagreements(scores))
    places = places[np.argsort(chances[places], kind="stable")]
    if count:
        first = places[:REVIEWED]
        beliefs = chances[first].clip(1e-9) * _support(scored.rows[first], samples, fit)
        places[:REVIEWED] = first[np.argsort(beliefs, kind="stable")]
    return scored.select(places[:count])


def label_errors(held: Scored, suspected: Scored, samples: Samples, level: float) -> LabelErrors | None:
    """Estimate the share of wrong labels; None for regression, and for too few rows.

    The share is the disagreement among the confident rows. It is that of wrong labels alone only where the
    disagreements are spread evenly, and the model is far better than a constant answer.
    """
    classes, scores = samples.targets.classes, held.scores
    if not classes or len(scores) < FEWEST_LABELS:
        return None
    surest, surer_half, is_even = _telling_rows(scores)
    share = float(surest.mean())
    constant_errors = 1 - np.bincount(scores.truth).max() / len(scores)
    is_told_apart = is_even and bool(share <= LEARNT * constant_errors)
    around = wilson(share, len(surest), level)
    # People mislabel the clearest rows least often, so the range reaches up to the next clearest.
    # A weak model takes wrong labels that all go one way for the truth, and the range then takes in all rows.
    wider = surer_half if is_told_apart else disagreements(scores)
    high = max(around.high, wilson(float(wider.mean()), len(wider), level).high)
    predicted = np.array([*classes, "another class"])[np.minimum(suspected.scores.labels, len(classes))]  # type: ignore[arg-type]
    rows = samples.source_rows(suspected.rows)
    low = around.low if is_told_apart else 0.0
    return LabelErrors(share, low, high, not is_told_apart, tuple(rows.tolist()), tuple(predicted.tolist()))
