"""The threshold at which held-out probabilities score best."""

from dataclasses import replace

import numpy as np

from gengap.metrics.metric import Metric
from gengap.metrics.scores import Scores, Threshold
from gengap.metrics.table import METRICS

CANDIDATES = 40  # quantiles of each side's probabilities, so that a rare class gets as many as the rest
ONE_WAY = ("recall", "precision")  # at their best at a useless extreme, so F1 chooses for them
TUNED = ("f1", "recall")  # for a rare class, these are often poor only because of the threshold


def best_threshold(metric: Metric, held_out: Scores, positive: int) -> float:
    """The threshold that scores best on these rows. That score is optimistic, so judge it on others."""
    assert held_out.probabilities is not None
    if metric.name in ONE_WAY:
        metric = replace(METRICS["f1"], positive=metric.positive)
    chances = held_out.probabilities[:, positive]
    inside = held_out.truth == positive
    shares = np.linspace(0, 1, CANDIDATES)
    sides = [np.quantile(chances[side], shares, method="nearest") for side in (inside, ~inside) if side.any()]
    steps = np.unique(np.r_[0, chances])
    # Halfway down to the next probability, so that new rows just under a candidate are on its side.
    places = np.unique(np.searchsorted(steps, np.concatenate(sides)))
    candidates = np.r_[0.5, (steps[places] + steps[np.maximum(places - 1, 0)]) / 2]
    losses = [replace(metric, threshold=Threshold(positive, value)).loss(held_out) for value in candidates]
    return float(candidates[np.nan_to_num(losses, nan=np.inf).argmin()])
